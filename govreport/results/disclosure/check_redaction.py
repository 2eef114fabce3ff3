"""Removing the evidence on few rows from check results. Their statuses are kept."""

from collections.abc import Iterable, Iterator, Mapping

from govreport.checks.builtin.benchmark import WEAK_SEGMENT
from govreport.checks.builtin.data_quality import UNSEEN_LEVELS
from govreport.checks.builtin.exclusion_bias import EXCLUSION_BIAS
from govreport.checks.builtin.sentinel_values import SENTINEL_VALUES
from govreport.checks.context import CheckContext
from govreport.checks.definition import Measurement, SubjectLevel
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import CheckResult, assign_statuses
from govreport.config.policy import Policy
from govreport.evaluation.records import SampleResult
from govreport.results.disclosure.pooling import SMALL_SEGMENTS, list_small_segments
from govreport.results.disclosure.small_counts import is_small
from govreport.results.disclosure.suppression import is_small_sample

_FIGURE_FIELDS = ("value", "interval", "p_value", "misfit", "reversals", "effective_minority_count")


def redact_checks(
    checks: Iterable[CheckResult], samples: Mapping[str, SampleResult], min_cell_rows: int
) -> Iterator[CheckResult]:
    for check in checks:
        sample = None if check.carried else samples.get(check.sample or "")
        if sample and is_small_sample(sample, min_cell_rows):
            yield remove_figures(check, min_cell_rows)
        elif sample and any(is_small(count, min_cell_rows) for count in _list_described_counts(check, sample)):
            detail = f"The details are withheld, since they describe fewer than {min_cell_rows} rows."
            yield check.replace_fields(detail=detail, summary="", reason=f"{check.status_reason} {detail}")
        else:
            yield check


def _list_described_counts(check: CheckResult, sample: SampleResult) -> list[float]:
    """Return the size of each group that the text of `check` describes."""
    match check.id:
        case SENTINEL_VALUES.id:
            return [sentinel.group_size for sentinel in sample.value_screens.sentinels.get(check.subject or "", [])]
        case UNSEEN_LEVELS.id if check.subject in sample.profiles:
            return list(sample.profiles[check.subject].unseen_levels.values())
        case WEAK_SEGMENT.id if sample.segment_search and sample.segment_search.segment:
            return [sample.segment_search.segment.min_group_size]
        case EXCLUSION_BIAS.id:
            return [sample.value_screens.excluded.row_count]
    return []


def remove_figures(check: CheckResult, min_cell_rows: int) -> CheckResult:
    cause = f"its figures are withheld, since they describe fewer than {min_cell_rows} rows"
    reason = f"{cause.capitalize()}."
    return check.replace_fields(
        **{name: Measurement.model_fields[name].default for name in _FIGURE_FIELDS},
        detail="",
        summary=f"A check on {check.sample} is outside its threshold, and {cause}." if check.is_breach else "",
        not_assessed_reason=cause,
        status_reason=reason,
        reason=reason,
    )


def find_small_segment_breaches(context: CheckContext, registry: CheckRegistry, policy: Policy) -> list[CheckResult]:
    """Return the proven breaches that pooling could dilute, unnamed. `context` has the sample before pooling."""
    small_segments = [
        SubjectLevel(column=column, level=level)
        for column in context.sample.segments
        for level in list_small_segments(context.sample, column, policy.min_cell_rows)
    ]
    if not small_segments:
        return []
    checks = assign_statuses(registry.measure_sample(context, "population", "outcome"), registry.catalog, policy)
    breaches = {}
    for check in sorted(checks, key=lambda check: check.status == "red"):  # a red replaces an amber
        segment = check.subject_level
        if segment and segment in small_segments and check.is_segment and check.is_breach and not check.within_noise:
            subject = SubjectLevel(column=segment.column, level=f"one of the {SMALL_SEGMENTS}")
            breaches[check.id, segment.column] = remove_figures(check, policy.min_cell_rows).replace_fields(
                subject=str(subject), subject_level=subject, baseline_value=Measurement().baseline_value
            )
    return list(breaches.values())
