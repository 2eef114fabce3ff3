"""Escalating to red a check that has been amber in too many consecutive reviews."""

from collections.abc import Iterable, Iterator

from govreport.checks.status import CheckResult
from govreport.config.policy import Policy
from govreport.results.run import Run


def escalate_checks(checks: Iterable[CheckResult], previous: Run, policy: Policy) -> Iterator[CheckResult]:
    """Yield `checks` with their streaks, and red in place of amber from `policy.escalate_after` on."""
    by_ascending_streak = sorted(previous.checks, key=lambda check: (check.streak, check.is_breach))
    previous_checks = {(check.id, check.subject): check for check in by_ascending_streak}
    for check in checks:
        streak = _compute_streak(check, previous_checks.get((check.id, check.subject)), bool(previous.spec.date))
        check = check.replace_fields(streak=streak)
        if check.status == "amber" and policy.escalate_after and streak >= policy.escalate_after:
            prefix = f"Escalated: outside its threshold in {streak} consecutive reviews."
            check = check.replace_fields(
                status="red",
                computed_status="red",
                reason=f"{prefix} {check.reason}",
                status_reason=f"{prefix} {check.status_reason}",
                within_noise=False,
                is_on_watch=False,
                is_escalated=True,
            )
        yield check


def _compute_streak(check: CheckResult, previous_check: CheckResult | None, is_dated: bool) -> int:
    """Only a green or ungraded result resets the streak. A breach on the same data does not extend it."""
    if check.status in ("green", "info"):
        return 0
    streak = previous_check.streak if previous_check else 0
    if not check.is_breach or check.carried:
        return streak
    if previous_check and previous_check.is_breach and streak:
        is_same_data = previous_check.sample == check.sample if is_dated else previous_check.value == check.value
        if is_same_data:
            return streak
    return streak + 1
