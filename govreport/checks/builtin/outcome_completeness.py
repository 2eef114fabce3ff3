"""The measurements of `outcome_completeness`: outcomes that are renamed, absent, or fewer than in earlier periods."""

import math
from collections.abc import Iterator, Mapping
from statistics import median

from govreport.checks.definition import Measurement
from govreport.errors import format_quoted_list
from govreport.formatting import format_count, format_list, format_number, truncate_text
lazy from govreport.checks.context import CheckContext
lazy from govreport.checks.outcome_series import build_outcome_series, iter_restatements
lazy from govreport.data.cohorts import CohortSpan, get_last_ended_month, parse_cohort_name
lazy from govreport.data.target_encoding import normalize_target_value
lazy from govreport.stats.shortfall import MAX_TOLERATED_RATIO, Shortfall, compare_periods, find_shortfall

_DEFAULT_HORIZON_MONTHS = 12  # without a horizon, the age from which rows must have outcomes
_BLOCKING_MONTHS = 12  # after maturity; an older cohort without outcomes is only named
_MAX_LEVEL_FACTOR = 1.25  # a period with more events than this times the expected number hides no excess
_MAX_ATTRIBUTED_P = 0.1  # a shortfall with a larger p is reported on the newest sample, rather than on its own
_MIN_ROW_COUNT = 5
_MIN_ROW_SHARE = 0.05  # of the median period; a smaller one holds stray rows
_MAX_LISTED_NAMES = 4
_MAX_COLUMN_LENGTH = 40
_SHORTFALL_ADVICE = "Confirm that these outcomes are loaded and final before changing the model."
_RESTATEMENT_ADVICE = (
    "The breach stands until these outcomes are sent again, two later cohorts have outcomes, or a waiver accepts it."
)


def measure_outcome_completeness(context: CheckContext) -> Iterator[Measurement]:
    """Yield at most one measurement per sample. Absent outcomes take precedence over a shortfall."""
    measurements: dict[str | None, Measurement] = {}
    for measure in (
        _measure_renamed_target,
        _measure_blank_target,
        _measure_unlabeled_cohorts,
        _measure_unlabeled_months,
        _measure_shortfall,
    ):
        for measurement in measure(context):
            measurements.setdefault(measurement.sample, measurement)
    yield from measurements.values()


def _create_absence_measurement(sample_name: str, evidence: str, advice: str) -> Measurement:
    return Measurement(sample=sample_name, value=0, p_value=0, detail=evidence, summary=f"{evidence} {advice}")


def _measure_renamed_target(context: CheckContext) -> Iterator[Measurement]:
    non_event = normalize_target_value(context.baseline.non_event or "")
    for name, sample in reversed(list(context.run.samples.items())):
        columns = [
            truncate_text(candidate.column, _MAX_COLUMN_LENGTH)
            for candidate in sorted(sample.outcome_timing.outcome_candidates, key=lambda item: bool(item.non_event))
            if candidate.non_event is None or normalize_target_value(candidate.non_event) == non_event
        ]
        if columns and sample.is_mature:
            target = truncate_text(context.spec.target.column, _MAX_COLUMN_LENGTH)
            evidence = (
                f"The extract has no column {target!r}, so {format_count(sample.rows_read, 'row')} of "
                f"{context.describe_sample(name)} lack outcomes, but {format_quoted_list(columns[:1])} looks like it."
            )
            yield _create_absence_measurement(name, evidence, "Rename that column if it is the outcome, or drop it.")
            return


def _measure_blank_target(context: CheckContext) -> Iterator[Measurement]:
    """Without a horizon every outcome counts as final, so a review's target column must not be blank throughout."""
    run = context.run
    if (
        not run.is_review
        or context.spec.target.horizon_months
        or any(sample.has_outcomes for sample in run.samples.values())
    ):
        return
    labeled_names = {
        entry.name for entry in run.previous_cohorts if entry.role == "oot" and entry.figures.labeled_row_count
    }
    names = [
        name
        for name, sample in run.samples.items()
        if sample.outcome_timing.has_blank_target and name not in labeled_names
    ]
    if names:
        target = truncate_text(context.spec.target.column, _MAX_COLUMN_LENGTH)
        rows = format_count(sum(run.samples[name].rows_read for name in names), "row")
        evidence = f"The column {target!r} is blank for {format_list(names, _MAX_LISTED_NAMES)} ({rows})."
        advice = "Load the outcomes. If they are not due yet, set target.horizon_months or leave the column out."
        yield _create_absence_measurement(max(names), evidence, advice)


def _get_months_since_maturity(context: CheckContext, span: CohortSpan) -> int:
    """Return the whole months since the outcomes of `span` became due, which is negative before then."""
    horizon = context.spec.target.horizon_months or _DEFAULT_HORIZON_MONTHS
    return get_last_ended_month(context.run.as_of) - span.last_month - horizon


def _compute_min_row_count(row_counts: list[float]) -> float:
    return max(_MIN_ROW_COUNT, _MIN_ROW_SHARE * median(row_counts or [0]))


def _describe_unlabeled(row_counts: Mapping[str, float]) -> str:
    names, rows = format_list(row_counts, _MAX_LISTED_NAMES), format_count(sum(row_counts.values()), "row")
    return f"Outcomes are due for {names} ({rows}), but none were supplied."


def _measure_unlabeled_cohorts(context: CheckContext) -> Iterator[Measurement]:
    """Measure the mature cohorts of a review's chain that never had outcomes."""
    run = context.run
    if not (run.is_review and context.spec.date):
        return
    cohorts = [(entry.name, entry.figures) for entry in run.previous_cohorts if entry.role == "oot"]
    cohorts += run.samples.items()
    labeled_names = {name for name, metrics in cohorts if metrics.labeled_row_count}
    min_row_count = _compute_min_row_count([metrics.scored_row_count for _, metrics in cohorts])
    row_counts = {name: metrics.scored_row_count for name, metrics in cohorts}
    ages = {
        name: age
        for name in sorted(row_counts.keys() - labeled_names)
        if row_counts[name] >= min_row_count
        and (span := parse_cohort_name(name))
        and (age := _get_months_since_maturity(context, span)) >= 0
    }
    if not ages:
        return
    newest = max(ages)
    evidence = _describe_unlabeled({name: row_counts[name] for name in reversed(ages)})
    if ages[newest] <= _BLOCKING_MONTHS or newest > max(labeled_names, default=""):
        yield _create_absence_measurement(newest, evidence, "Send these cohorts again with their outcomes.")
    else:
        reason = f"{evidence} They were due over a year ago, and later cohorts have outcomes"
        yield Measurement(sample=newest, not_applicable_reason=reason)


def _measure_unlabeled_months(context: CheckContext) -> Iterator[Measurement]:
    """Measure the mature months without outcomes. In a review, only cohorts that have other outcomes count."""
    run, date_column = context.run, context.spec.date
    for name, sample in run.samples.items():
        if not date_column or sample.role != "oot" or (run.is_review and not sample.has_outcomes):
            continue
        timing = sample.outcome_timing
        min_row_count = _compute_min_row_count([month.labeled_row_count for month in timing.months.values()])
        row_counts = {}
        for month, row_count in reversed(timing.unlabeled_months.items()):
            span = parse_cohort_name(month)
            if span and row_count >= min_row_count:
                age = _get_months_since_maturity(context, span.get_enclosing_span(date_column.cohorts))
                if age >= 0 and not (run.is_review and age > _BLOCKING_MONTHS and name != max(run.samples)):
                    row_counts[month] = row_count
        if row_counts:
            yield _create_absence_measurement(name, _describe_unlabeled(row_counts), "Load them, and test again.")


def _measure_shortfall(context: CheckContext) -> Iterator[Measurement]:
    has_probability = context.model.scorer.scale.has_probability
    max_level = _MAX_LEVEL_FACTOR * (1 if has_probability else context.baseline.sample.event_rate)
    candidates = list(_iter_shortfalls(context, max_level))
    if not candidates:
        return
    shortfall, comparison, advice = min(candidates, key=lambda candidate: candidate[0].p_value)
    measurement = _create_shortfall_measurement(context, shortfall, comparison, advice)
    if shortfall.p_value < _MAX_ATTRIBUTED_P:
        sample_names = list(dict.fromkeys(period.sample for period in shortfall.window))
    else:
        sample_names = [name for name, item in context.run.samples.items() if item.role == "oot" and item.has_outcomes][
            -1:
        ]
    yield from (measurement.replace_fields(sample=name) for name in sample_names)


def _iter_shortfalls(context: CheckContext, max_level: float) -> Iterator[tuple[Shortfall, str, str]]:
    """Yield each shortfall with a description of its reference, and the advice."""
    if shortfall := find_shortfall(*build_outcome_series(context), max_level):
        yield shortfall, "in nearby periods", _SHORTFALL_ADVICE
    for new_periods, old_periods in iter_restatements(context):
        shortfall = compare_periods(new_periods, old_periods, 1)  # the season is the same
        if shortfall and shortfall.level <= min(max_level, MAX_TOLERATED_RATIO * shortfall.reference_level):
            yield shortfall, "in an earlier extract", _RESTATEMENT_ADVICE


def _create_shortfall_measurement(
    context: CheckContext, shortfall: Shortfall, comparison: str, advice: str
) -> Measurement:
    window, has_probability = shortfall.window, context.model.scorer.scale.has_probability
    period_names = (
        context.describe_sample(period.name) if period.name in context.run.samples else period.name
        for period in (window[0], window[-1])
    )
    names = " to ".join(dict.fromkeys(period_names))
    statistic = "observed / expected" if has_probability else f"the {context.event.rate}"
    level, reference_level = (
        format_number(value, "ratio" if has_probability else "rate")
        for value in (shortfall.level, shortfall.reference_level)
    )
    events = context.event.format_count(math.fsum(period.observed for period in window))
    evidence = f"In {names}, {statistic} is {level} ({events}), against {reference_level} {comparison}."
    return Measurement(
        value=shortfall.level / shortfall.reference_level,
        p_value=shortfall.p_value,
        detail=evidence,
        summary=f"{evidence} {advice}",
    )
