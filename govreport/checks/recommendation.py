"""The stored recommendation of a run. govreport/results/diagnosis.py has the rules that choose it."""

from typing import Literal

from govreport.base_record import Record

Action = Literal["keep", "investigate", "recalibrate", "redevelop"]
ACTION_LABELS: dict[Action, str] = {
    "keep": "Keep using", "investigate": "Investigate", "recalibrate": "Recalibrate", "redevelop": "Redevelop",
}  # fmt: skip

Cause = Literal[
    "none", "level_shift", "ranking_loss", "overfit", "population_shift", "misspecification", "implementation",
    "insufficient_evidence", "stale_data", "incomplete_outcomes", "biased_exclusion", "overlap", "duplicate_rows",
    "leakage", "sentinel_values", "data_quality", "group_disparity",
]  # fmt: skip


class Recommendation(Record):
    action: Action
    cause: Cause | None  # None for an amber run of release 0.1.0, which made no diagnosis
    code: str  # of the rule that applied; it does not change when `reason` is reworded
    reason: str
    check_index: int | None = None  # in the run's checks, of the one that page one leads with


# A run is diagnosed from its other fields, so it is first built with this.
PENDING_RECOMMENDATION = Recommendation(action="investigate", cause="insufficient_evidence", code="", reason="")
