"""The outcome checks of a sample that was added up from parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from govreport.checks.builtin.discrimination import CHALLENGER
from govreport.checks.context import CheckContext
from govreport.checks.definition import Measurement
from govreport.checks.overall_status import STATUS_SEVERITY
from govreport.checks.registry import CheckRegistry, run_check
from govreport.checks.status import CheckResult, assign_status
from govreport.config.policy import Policy
from govreport.evaluation.records import SampleResult
from govreport.formatting import format_list
from govreport.results.cohort_parts import format_date_range, get_date_range, list_unlabeled_ranges

_NO_PAIRED_TEST = "its paired test cannot be added up from separate extracts"


def measure_outcomes(
    registry: CheckRegistry, policy: Policy, context: CheckContext, parts: Sequence[SampleResult]
) -> list[Measurement]:
    """Run the outcome checks on `context`, whose sample is the sum of `parts`."""
    measurements = registry.measure_sample(context, "outcome")
    if len(parts) == 1:
        return measurements
    breaches = sorted(
        _find_challenger_breaches(policy, context, parts),
        key=lambda check: (STATUS_SEVERITY[check.status], check.value),
    )
    worst_breaches = {check.subject: check.to_measurement() for check in breaches}
    measurements = [
        worst_breaches.get(item.subject, item.replace_fields(not_assessed_reason=_NO_PAIRED_TEST))
        if item.id == CHALLENGER.id
        else item
        for item in measurements
    ]
    if unlabeled_ranges := list_unlabeled_ranges(parts):
        reason = f"its rows of {format_list(map(format_date_range, unlabeled_ranges), 2)} have no outcomes yet"
        return [item.replace_fields(insufficient_evidence_reason=reason) for item in measurements]
    return measurements


def _find_challenger_breaches(
    policy: Policy, context: CheckContext, parts: Sequence[SampleResult]
) -> Iterator[CheckResult]:
    for part in parts:
        for measurement in run_check(CHALLENGER, replace(context, sample=part)):
            detail = f"{measurement.detail} This is for the rows of {format_date_range(get_date_range(part))} alone."
            check = assign_status(measurement.replace_fields(detail=detail), CHALLENGER.metadata, policy)
            if check.is_breach:
                yield check
