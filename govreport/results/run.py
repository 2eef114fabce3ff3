"""The record of a run, as typed objects. govreport.storage converts it to and from results.json."""

from datetime import date
from typing import Literal

from govreport.base_record import Record, Status
from govreport.checks.definition import CheckMetadata, Topic
from govreport.checks.overall_status import get_deciding_check, get_topic_contribution
from govreport.checks.recommendation import Recommendation
from govreport.checks.status import CheckResult
from govreport.config.model_spec import Spec
from govreport.config.notes import Decision, Notes, SignOff
from govreport.config.policy import NO_SUPPRESSION, Policy
from govreport.evaluation.records import CohortSummary
from govreport.evaluation.review import Extract
from govreport.evaluation.sample_loader import InputFile
from govreport.evaluation.validation import Evaluation
from govreport.outcomes.binary_metrics import Metrics
from govreport.results.cohort_parts import CohortParts
from govreport.results.decision import DecisionOrigin, SignOffState, StandingDecision
from govreport.results.finding_record import Finding

# Increased by each release that can give another status for the same inputs.
STATUS_RULES_VERSION = 2


class HistoryEntry(CohortSummary):
    """One point of the trends."""

    checks: list[CheckResult]
    restated_from: Metrics | None = None  # as an earlier run reported them, if they changed
    completed: bool = False  # an earlier run had it without outcomes
    is_extended: bool = False  # it gained a part, or a part's outcomes, and no earlier figure was replaced


class Focus(Record):
    """The cohorts on which a review's statuses are based."""

    newest: str
    judged: str | None  # the newest cohort with outcomes, or the pool that ends with it
    pooled: list[str] = []  # the cohorts of `judged`, if it is a pool
    # By breached check, the last cohort that counted as new data, if `judged` shares a cohort with that data.
    last_counted_cohorts: dict[str, str] = {}
    strays: list[str] = []  # undersized cohorts, which enter no status and no trend

    @property
    def outcome_cohorts(self) -> list[str]:
        """The cohorts whose outcomes are tested, in ascending order."""
        return self.pooled or ([self.judged] if self.judged else [])


class PreviousRun(Record):
    digest: str
    results_id: str
    as_of: date
    status: Status
    model_version: str | None
    model_changed: bool
    spec_changes: list[str]  # the changed spec keys, among those that select or weight rows
    same_inputs: bool
    status_rules_changed: bool = False
    topics: dict[str, Status]
    review_count: int  # in the chain before this run
    earlier_results_ids: list[str] = []  # of its own ancestors, newest first
    decision: StandingDecision | None = None  # the one in force for it


class StatusChange(Record):
    id: str
    sample: str | None
    subject: str | None
    before: Status
    now: Status


class PolicyChange(Record):
    before: Policy
    lights: list[StatusChange]


class Manifest(Record):
    inputs: list[InputFile]
    holdout: float | None = None
    versions: dict[str, str]


class RunHeader(Record):
    """The keys that come first in results.json."""

    format: Literal[2] = 2
    digest: str = ""  # of the stored form, which keeps the digest of the format that it was written in
    results_id: str = ""  # identifies what was computed; sign-offs refer to it
    kind: Literal["validation", "review"]
    as_of: date
    status: Status
    computed_status: Status
    recommendation: Recommendation
    decision: Decision | None = None  # the one in force, from this run's notes or inherited
    decision_origin: DecisionOrigin | None = None


class Run(Evaluation, RunHeader):
    status_rules_version: int = STATUS_RULES_VERSION
    checks: list[CheckResult]
    check_metadata: dict[str, CheckMetadata]  # by id, in display order
    findings: list[Finding] = []
    waived_findings: list[Finding] = []  # kept so that withdrawing a waiver raises them
    history: list[HistoryEntry]
    unrepaired: list[str]  # the samples whose calibration would be red even with a new intercept and slope
    focus: Focus | None = None
    cohort_parts: CohortParts = CohortParts()
    extract: Extract | None = None
    previous: PreviousRun | None = None
    policy_change: PolicyChange | None = None
    spec: Spec
    policy: Policy
    notes: Notes = Notes()
    manifest: Manifest

    @property
    def run_id(self) -> str:
        return self.digest[:16]

    @property
    def applied_min_cell_rows(self) -> int:
        """A format 1 run suppressed nothing, although its migrated policy has the default."""
        return NO_SUPPRESSION if self.status_rules_version == 1 else self.policy.min_cell_rows

    @property
    def pool_name(self) -> str | None:
        """The name of the pool of cohorts whose outcomes are tested. It is in `samples` unless it is carried."""
        return self.focus.judged if self.focus and self.focus.pooled else None

    @property
    def is_validated(self) -> bool:
        return any(sample.role != "dev" for sample in self.samples.values())

    @property
    def notes_are_stale(self) -> bool:
        return self.notes.results not in (None, self.results_id)

    @property
    def signatures(self) -> list[SignOff]:
        return [sign_off for sign_off in self.notes.sign_offs if sign_off.name]

    @property
    def is_signed(self) -> bool:
        return bool(self.signatures) and self.notes.results == self.results_id

    @property
    def sign_off_state(self) -> SignOffState:
        if not self.is_signed:
            return "Draft"
        return "Signed off" if self.signatures == self.notes.sign_offs else "Partly signed"

    @property
    def state(self) -> str:
        """The label of the document, which qualifies a sign-off that could be mistaken for an approval."""
        standing = self.standing_decision
        if not (self.is_signed and standing and standing.forbids_use(self.as_of)):
            return self.sign_off_state
        decision_label = "Model rejected" if standing.is_rejection else "Approval expired"
        return f"{decision_label}, report {self.sign_off_state.lower()}"

    @property
    def standing_decision(self) -> StandingDecision | None:
        if self.decision and self.decision_origin:
            return StandingDecision(decision=self.decision, origin=self.decision_origin)
        return None

    def list_checks(self, *topics: Topic) -> list[CheckResult]:
        return [check for check in self.checks if self.check_metadata[check.id].topic in topics]

    def get_deciding_check(self, topic: Topic) -> CheckResult | None:
        return get_deciding_check(self.checks, self.check_metadata, topic)

    def get_topic_status(self, topic: Topic) -> Status:
        check = self.get_deciding_check(topic)
        status = get_topic_contribution(check, self.check_metadata[check.id]) if check else "info"
        return "not_assessed" if status == "info" else status

    def is_superseded_red(self, check: CheckResult) -> bool:
        """Return whether `check` is a red in a cohort that a newer cohort of the same extract supersedes."""
        return check.role == "supporting" and not check.is_segment and self.policy.get_rule(check.id).role == "primary"
