"""The rules on sign-offs: one role per person, and no date before the results."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import combinations
from typing import NamedTuple

from govreport.config.notes import Notes, SignOff
from govreport.errors import InputError
from govreport.formatting import format_date
from govreport.results.run import Run


class SignOffViolation(NamedTuple):
    code: str
    cause: str
    remedy: str


def iter_sign_off_violations(sign_offs: Sequence[SignOff], as_of: date) -> Iterator[SignOffViolation]:
    for first, second in combinations(sign_offs, 2):
        if not (first.name and second.name) or _normalize_name(first.role) == _normalize_name(second.role):
            continue
        if _normalize_name(first.name) == _normalize_name(second.name):
            cause = f"{first.name} signs as both {first.role} and {second.role}"
            yield SignOffViolation("same_signer", cause, "Have a different person sign in each role.")
    for sign_off in sign_offs:
        if sign_off.date and sign_off.date < as_of:
            cause = (
                f"{sign_off.name} signs as {sign_off.role} on {format_date(sign_off.date)}, "
                f"before the results of {format_date(as_of)}"
            )
            yield SignOffViolation("sign_off_before_results", cause, f"Give a date on or after {as_of}.")


def validate_new_sign_offs(run: Run, notes: Notes, source_name: str) -> None:
    """Raise InputError if `notes` add a violation to `run`. Sign-offs for other results are void, so they pass."""
    if notes.results not in (None, run.results_id):
        return
    stored_violations = set(iter_sign_off_violations(run.signatures if run.is_signed else [], run.as_of))
    for violation in iter_sign_off_violations(notes.sign_offs, run.as_of):
        if violation not in stored_violations:
            raise InputError(source_name, violation.cause, violation.remedy, code=violation.code)
    if notes.decision and not _is_same_decision(notes, run.notes) and has_retained_signature(run, notes):
        is_added_by_later_signer = run.notes.decision is None and run.sign_off_state == "Partly signed"
        if not is_added_by_later_signer:
            cause, remedy = "the decision has changed since the sign-off", "Restore it, or sign again with new dates."
            raise InputError(source_name, cause, remedy, code="decision_changed")


def has_retained_signature(run: Run, notes: Notes) -> bool:
    """Return whether `notes` repeat a signature that `run` already has."""
    return run.is_signed and any(signature in notes.sign_offs for signature in run.signatures)


def _is_same_decision(first: Notes, second: Notes) -> bool:
    return first.model_dump(include={"decision"}) == second.model_dump(include={"decision"})


def _normalize_name(name: str) -> str:
    """Ignore case, punctuation and the order "surname, given name"."""
    return "".join(filter(str.isalnum, "".join(reversed(name.casefold().split(",")))))
