"""Pooling a cohort that has too few events with the cohorts before it."""

from collections.abc import Iterator, Mapping

from govreport.checks.status import COUNT_TOLERANCE, CheckResult
from govreport.config.policy import Policy
from govreport.results.cohort_parts import StoredCohort, list_unlabeled_ranges
from govreport.results.cohort_periods import get_cohort_start
from govreport.results.run import Focus, Run

MAX_POOLED_MONTHS = 36


def has_enough_events(minority_count: float, policy: Policy) -> bool:
    return minority_count >= policy.min_events - COUNT_TOLERANCE


def list_poolable_cohorts(cohorts: Mapping[str, StoredCohort], policy: Policy) -> list[str]:
    """Return the fewest newest `cohorts` with outcomes that have `policy.min_events`, or all within the time limit.

    The list is in ascending order. It stops at a cohort that is invalid, or that lacks the outcomes of a part.
    """
    names: list[str] = []
    minority_count = 0.0
    for name in sorted(cohorts, reverse=True):
        cohort = cohorts[name]
        if cohort.is_stray or not any(part.has_outcomes for part in cohort.parts):
            continue
        is_too_old = bool(names) and get_cohort_start(names[0]) - get_cohort_start(name) >= MAX_POOLED_MONTHS
        if is_too_old or cohort.is_invalid or list_unlabeled_ranges(cohort.parts):
            break
        names.append(name)
        minority_count += sum(part.effective_minority_count for part in cohort.parts)
        if has_enough_events(minority_count, policy):
            break
    return names[::-1]


def _get_breach_key(check: CheckResult) -> str:
    return f"{check.id} {check.subject}" if check.subject else check.id


def _get_last_counted_cohort(check: CheckResult, previous: Run, focus: Focus) -> str | None:
    """Return the last cohort that counted as new data for the breach `check` of `previous`, if `focus` has it too."""
    previous_focus = previous.focus
    if not (previous_focus and focus.judged and check.is_breach and check.sample == previous_focus.judged):
        return None
    if not (previous_focus.pooled or (focus.pooled and previous.check_metadata[check.id].scope == "outcome")):
        return None
    last_name = previous_focus.last_counted_cohorts.get(_get_breach_key(check), previous_focus.outcome_cohorts[-1])
    return last_name if focus.outcome_cohorts[0] <= last_name else None


def relabel_shared_data(previous: Run, focus: Focus) -> Iterator[CheckResult]:
    """Yield the checks of `previous`. A breach on data that `focus.judged` shares gets that sample name."""
    for check in previous.checks:
        is_shared = _get_last_counted_cohort(check, previous, focus) is not None
        yield check.replace_fields(sample=focus.judged) if is_shared else check


def find_last_counted_cohorts(previous: Run, focus: Focus) -> dict[str, str]:
    """Return `Focus.last_counted_cohorts`. Without it, pools that each overlap the last would never be new data."""
    return {
        _get_breach_key(check): name
        for check in previous.checks
        if (name := _get_last_counted_cohort(check, previous, focus))
    }
