"""The stored form of a finding."""

from datetime import date
from typing import Literal

from govreport.base_record import Record, Status
from govreport.checks.recommendation import Cause
from govreport.config.notes import Closure, Severity


class BreachExtent(Record):
    """How far a finding's checks are breached in one run."""

    severity: Severity  # as computed
    status: Status = "green"
    subjects: list[str] = []
    excess: float = 0  # the signed distance from the amber threshold


class FindingEdit(Record):
    """A person's title or severity for a computed finding, and the breach for which they gave it."""

    title: str | None
    severity: Severity | None
    reason: str
    as_of: date  # of the run to which it was first applied
    breach: BreachExtent
    is_lapsed: bool = False  # a later breach was worse


class Finding(Record):
    id: str
    check: str | None  # None if a person raised it
    key: str  # matches it with its checks from one run to the next
    is_segment: bool = False
    state: Literal["open", "closed"] = "open"
    title: str
    severity: Severity
    cause: Cause | None = None  # None if a person raised it, and in a format 1 run
    evidence: str
    impact: str = ""
    action: str = ""
    subjects: list[str] = []  # of its latest breaches, worst first
    computed_title: str = ""  # without `subjects`
    computed_severity: Severity | None = None  # None if a person raised it
    edit: FindingEdit | None = None
    raised: date
    age_days: int = 0
    status: Status | None = None  # of its checks in this run, if they were run
    owner: str | None = None
    due: date | None = None
    response: str = ""
    closed: Closure | None = None
    closed_earlier: bool = False  # before this run
    overdue: bool = False
    follows: str | None = None  # the id of the closed finding whose breach recurred

    @property
    def closure_proposed(self) -> bool:
        return self.state == "open" and self.status == "green"
