"""The text of the validator's decision, which page one, the terminal and the committee pack share."""

from collections.abc import Iterator
from datetime import date

from govreport.base_record import Status
from govreport.checks.recommendation import ACTION_LABELS
from govreport.config.notes import DecisionOutcome
from govreport.formatting import format_date
from govreport.report.document import DecisionBanner
from govreport.report.review_schedule import get_sign_off_date
from govreport.results.decision import DECISION_LABELS, StandingDecision, get_adverse_decision
from govreport.results.run import Run
from govreport.results.sign_offs import iter_sign_off_violations

NO_DECISION_LABEL = "No decision yet"
NO_OBJECTION_LABEL = "No objection from the tests"
_OUTCOME_TONES: dict[DecisionOutcome, Status] = {
    "approved": "green",
    "approved_with_conditions": "amber",
    "restricted": "amber",
    "rejected": "red",
}


def build_decision_banner(run: Run) -> DecisionBanner:
    standing = run.standing_decision
    if standing is None:
        return DecisionBanner(NO_DECISION_LABEL, "not_assessed", _describe_missing_decision(run))
    return DecisionBanner(
        title=format_decision_label(standing, run.as_of),
        tone=get_decision_tone(standing, run.as_of),
        detail=" ".join(_iter_details(run, standing)),
        conditions=standing.decision.conditions,
        conflict=describe_conflict(standing, run.status, run.as_of),
    )


def format_decision_label(standing: StandingDecision, as_of: date) -> str:
    if standing.is_expired(as_of):
        return "Restricted approval expired" if standing.decision.outcome == "restricted" else "Approval expired"
    return DECISION_LABELS[standing.decision.outcome]


def get_decision_tone(standing: StandingDecision, as_of: date) -> Status:
    return "red" if standing.is_expired(as_of) else _OUTCOME_TONES[standing.decision.outcome]


def format_action_label(run: Run) -> str:
    """Return the label of the computed recommendation for the run's own decision and date."""
    return format_action_label_on(run, run.standing_decision, run.as_of)


def format_action_label_on(run: Run, standing: StandingDecision | None, as_of: date) -> str:
    """The label of `keep` advises further use only in a review, and only if `standing` allows it on `as_of`."""
    is_use_limited = standing is not None and (standing.is_expired(as_of) or get_adverse_decision(standing.decision))
    if run.recommendation.action == "keep" and (run.kind == "validation" or is_use_limited):
        return NO_OBJECTION_LABEL
    return ACTION_LABELS[run.recommendation.action]


def describe_conflict(standing: StandingDecision, status: Status, as_of: date) -> str:
    """Return how the computed `status` disagrees with `standing`, or "" if it does not."""
    outcome = standing.decision.outcome
    if standing.is_expired(as_of):
        return "The computed status is green, but that does not renew the approval." if status == "green" else ""
    if get_adverse_decision(standing.decision):
        if status == "green":
            return f"The computed status is green, but the model is {outcome}. The decision prevails."
        if status == "red" and outcome == "restricted":
            return "The model remains in restricted use, although the computed status is red."
        return ""
    if status == "not_assessed":
        return "The model is approved, although the tests could not assess it."
    if status == "red":
        return "The model is approved, although the computed status is red."
    if status == "amber" and not standing.decision.conditions:
        return "The model is approved without conditions, although the computed status is amber."
    return ""


def iter_decision_alerts(run: Run) -> Iterator[str]:
    """Yield a sentence for each irregular sign-off, and for a decision in the notes that is not in force."""
    if run.is_signed:
        for violation in iter_sign_off_violations(run.signatures, run.as_of):
            yield f"The sign-off is irregular: {violation.cause}."
    proposed = run.notes.decision
    if proposed is None or (run.decision and proposed.model_dump() == run.decision.model_dump()):
        return
    label = DECISION_LABELS[proposed.outcome].lower()
    if run.notes_are_stale:
        yield f"The decision in the notes ({label}) was given for other results, so it does not apply."
    else:
        yield f"The decision in the notes ({label}) lacks the signatures to replace the standing one."


def _describe_missing_decision(run: Run) -> str:
    if run.previous and run.previous.decision:
        earlier = run.previous.decision
        state = "has expired" if earlier.is_expired(run.as_of) else "does not cover this new baseline"
        return f"The approval as of {format_date(earlier.origin.as_of)} {state}."
    return "The validator has not recorded a decision. The computed status is not an approval."


def _iter_details(run: Run, standing: StandingDecision) -> Iterator[str]:
    origin, expiry_date = standing.origin, standing.decision.expires
    if origin.is_stale:
        yield "Given for earlier results, and stands until it is replaced."
    elif origin.results_id == run.results_id:
        signed_on = get_sign_off_date(run)
        opening = f"Decided on {format_date(signed_on)}, for" if signed_on else "Given for"
        yield f"{opening} the results as of {format_date(origin.as_of)}."
    elif standing.is_expired(run.as_of):
        yield f"Decided on the results of {format_date(origin.as_of)}."
    else:
        yield f"Standing since {format_date(origin.as_of)}."
    earlier = run.previous.decision if run.previous else None
    if earlier and earlier.is_rejection and not standing.is_rejection:
        yield f"It replaces the rejection as of {format_date(earlier.origin.as_of)}."
    if origin.precedes_baseline:
        yield "It predates this baseline, which needs a decision of its own."
    if expiry_date and standing.is_rejection:
        yield f"Due for reconsideration on {format_date(expiry_date)}; it stands until it is replaced."
    elif expiry_date:
        yield f"{'Expired' if standing.is_expired(run.as_of) else 'Expires'} on {format_date(expiry_date)}."
    elif not standing.is_rejection:
        yield "No expiry date is set."
    if origin.sign_off_state != "Signed off" and not origin.is_stale:
        yield "The decision is not signed." if origin.sign_off_state == "Draft" else "The decision is partly signed."
