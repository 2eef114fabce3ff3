"""The validator's decision: which one is in force for a run, and which one the next run inherits."""

from datetime import date
from typing import Literal

from govreport.base_record import Record
from govreport.config.notes import Decision, DecisionOutcome

SignOffState = Literal["Draft", "Partly signed", "Signed off"]

DECISION_LABELS: dict[DecisionOutcome, str] = {  # in ascending order of strictness
    "approved": "Approved",
    "approved_with_conditions": "Approved with conditions",
    "restricted": "Restricted",
    "rejected": "Rejected",
}


class DecisionOrigin(Record):
    """The run whose notes gave a decision."""

    as_of: date
    results_id: str
    sign_off_state: SignOffState
    signature_count: int = 0
    is_stale: bool = False  # its notes named other results
    precedes_baseline: bool = False  # a new baseline has been validated since


class StandingDecision(Record):
    decision: Decision
    origin: DecisionOrigin

    @property
    def is_rejection(self) -> bool:
        return self.decision.outcome == "rejected"

    def is_expired(self, as_of: date) -> bool:
        """Return whether the permission to use the model has ended by `as_of`. A rejection grants none."""
        return not self.is_rejection and self.decision.expires is not None and self.decision.expires < as_of

    def forbids_use(self, as_of: date) -> bool:
        return self.is_rejection or self.is_expired(as_of)


def get_strictness(decision: Decision | None) -> int:
    return list(DECISION_LABELS).index(decision.outcome) if decision else -1


def get_adverse_decision(decision: Decision | None) -> Decision | None:
    """Return `decision` if it is a restriction or a rejection. Only those apply beyond the results that they name."""
    return decision if decision and decision.outcome in ("restricted", "rejected") else None


def inherit_decision(previous: StandingDecision | None, *, is_new_baseline: bool) -> StandingDecision | None:
    """A new baseline ends an approval, since a change to a model that is given as a score column is undetectable."""
    if previous is None or not is_new_baseline:
        return previous
    if get_adverse_decision(previous.decision) is None:
        return None
    return previous.replace_fields(origin=previous.origin.replace_fields(precedes_baseline=True))


def resolve_decision(inherited: StandingDecision | None, proposed: StandingDecision | None) -> StandingDecision | None:
    """Return the decision in force, given the `inherited` one and the one `proposed` by the run's own notes."""
    if proposed is None or (proposed.origin.is_stale and get_adverse_decision(proposed.decision) is None):
        return inherited
    if inherited is None:
        return proposed
    # Fewer signers than gave a rejection or a restriction cannot lift it.
    required_count = inherited.origin.signature_count if get_adverse_decision(inherited.decision) else 0
    if proposed.origin.sign_off_state == "Signed off" and proposed.origin.signature_count >= required_count:
        return proposed
    if get_strictness(proposed.decision) > get_strictness(inherited.decision):
        return proposed
    if proposed.origin.is_stale or inherited.origin.sign_off_state != "Draft":
        return inherited
    is_repetition = proposed.decision.model_dump() == inherited.decision.model_dump()
    return inherited if is_repetition and proposed.origin.sign_off_state == "Draft" else proposed
