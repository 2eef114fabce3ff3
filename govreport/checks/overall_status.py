"""Combining check results into the status of a topic and of a run."""

import math
from collections.abc import Iterable, Sequence

from govreport.base_record import Status
from govreport.checks.definition import CheckCatalog, CheckMetadata, Topic
from govreport.checks.status import CheckResult
from govreport.checks.validity import is_validity_breach

STATUS_SEVERITY: dict[Status, int] = {"info": 0, "green": 1, "not_assessed": 2, "amber": 3, "red": 4}


def get_effective_status(check: CheckResult, *, ignore_override: bool = False) -> Status:
    """Return what `check` contributes to the status of its topic and of the run."""
    if check.waiver and not ignore_override:
        return "info"
    status = check.computed_status if ignore_override else check.status
    if check.role == "primary":
        return status
    return "amber" if check.role == "supporting" and status == "red" else "info"


def get_topic_contribution(check: CheckResult, metadata: CheckMetadata) -> Status:
    """A validity breach shows in its topic even when it is supporting, and so leaves the run not assessed."""
    if is_validity_breach(check, metadata) and check.status == "amber":
        return "amber"
    return get_effective_status(check)


def get_worst_status(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUS_SEVERITY.__getitem__, default="info")


def compute_overall_status(checks: Iterable[CheckResult], *, is_validated: bool) -> Status:
    """`is_validated` says that a sample other than development was tested, without which a run is never green."""
    worst_status = get_worst_status(map(get_effective_status, checks))
    best_possible: Status = "green" if is_validated and worst_status != "info" else "not_assessed"
    return get_worst_status([worst_status, best_possible])


def get_deciding_check(checks: Sequence[CheckResult], catalog: CheckCatalog, topic: Topic) -> CheckResult | None:
    """Return the check that sets the status of `topic`. Ties go to the first in `catalog`, then the latest sample."""
    check_ids = list(catalog)
    sample_names = list(dict.fromkeys(check.sample for check in checks))

    def get_priority(check: CheckResult) -> tuple[float, ...]:
        return (
            STATUS_SEVERITY[get_topic_contribution(check, catalog[check.id])],
            is_validity_breach(check, catalog[check.id]),
            check.role == "primary",
            0 if check.role == "info" else STATUS_SEVERITY[check.status],
            not check.within_noise,
            not check.is_on_watch,
            not check.is_segment,
            -check_ids.index(check.id),
            sample_names.index(check.sample),
            0 if math.isnan(check.value) else check.value,
        )

    return max((check for check in checks if catalog[check.id].topic == topic), key=get_priority, default=None)
