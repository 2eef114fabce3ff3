"""Ending the watch on an amber that recurs."""

from collections.abc import Iterator, Sequence

from govreport.checks.status import CheckResult
from govreport.checks.thresholds import get_breach_direction
from govreport.config.policy import Policy


def end_recurring_watches(
    checks: Sequence[CheckResult], previous_checks: Sequence[CheckResult], policy: Policy, *, is_dated: bool = False
) -> Iterator[CheckResult]:
    """Yield `checks`. One that other data has also breached, in the same direction, is no longer on watch.

    `is_dated` says that a sample's name identifies its cohort. Undated reviews reuse one name for different data.
    """
    breaches: dict[tuple[str, str | None, int], list[CheckResult]] = {}
    for check in (*previous_checks, *checks):
        if check.is_breach:
            breaches.setdefault(_get_breach_key(check, policy), []).append(check)
    for check in checks:
        if check.is_on_watch and any(
            _confirms_breach(other, check, is_dated=is_dated) for other in breaches[_get_breach_key(check, policy)]
        ):
            check = check.replace_fields(is_on_watch=False)
        yield check


def _get_breach_key(check: CheckResult, policy: Policy) -> tuple[str, str | None, int]:
    amber_limit = policy.get_rule(check.id).amber
    return check.id, check.subject, get_breach_direction(amber_limit, check.value) if amber_limit else 0


def _confirms_breach(other: CheckResult, check: CheckResult, *, is_dated: bool) -> bool:
    """The same cohort or the same value is not new data, but a watch that has ended stays ended."""
    is_same_data = (is_dated and other.sample == check.sample) or other.value == check.value
    return not is_same_data or not other.is_on_watch
