"""Keeping the notes of a run when a rerun replaces it."""

from govreport.config.notes import FindingNote, Notes
from govreport.errors import InputError
from govreport.results.apply_notes import PERSISTENT_TEXT_KEYS, apply_notes
from govreport.results.decision import get_adverse_decision, get_strictness
from govreport.results.run import Run
from govreport.results.waivers import list_inherited_waivers


def carry_over_notes(run: Run, replaced: Run, source_name: str) -> Run:
    """Return `run` with the notes of `replaced` applied. Raise InputError if they do not apply to it."""
    notes = replaced.notes
    if replaced.results_id != run.results_id:
        notes = notes.replace_fields(waivers=list_inherited_waivers(replaced))
    if _get_previous_digest(replaced) != _get_previous_digest(run):
        # A note that only `replaced` has was either applied to it, or has been withdrawn from the previous run.
        if not _includes_persistent_notes(run.notes, notes):
            cause = "the previous run has changed, so its notes cannot be distinguished from those applied since"
            raise InputError(source_name, cause, "Give the notes again.", code="ambiguous_notes")
        notes = notes.replace_fields(findings=run.notes.findings, waivers=run.notes.waivers)
        notes = notes.replace_fields(**{key: getattr(run.notes, key) for key in PERSISTENT_TEXT_KEYS})
    if notes.model_dump() == run.notes.model_dump():
        return run
    if notes.results is None and replaced.results_id != run.results_id:
        # The id marks the decision, opinion and overrides as stale. It must not validate sign-offs that lacked one.
        notes = notes.replace_fields(results=replaced.results_id, sign_offs=[])
    return apply_notes(run, notes, source_name)


def list_dropped_notes(run: Run, replaced: Run) -> list[str]:
    """Describe the decision, the opinion and the manual findings that `replaced` has and `run` lacks."""
    finding_ids = {finding.id for finding in run.findings}
    descriptions = [
        f"the finding {finding.id!r}"
        for finding in replaced.findings
        if finding.check is None and finding.id not in finding_ids
    ]
    if replaced.notes.opinion and not replaced.notes_are_stale and not run.notes.opinion:
        descriptions.insert(0, "an opinion")
    if _is_decision_dropped(run, replaced):
        descriptions.insert(0, "a decision")
    return descriptions


def _is_decision_dropped(run: Run, replaced: Run) -> bool:
    """Return whether the notes of `replaced` have a valid decision that those of `run` neither keep nor replace."""
    adverse_decision = get_adverse_decision(replaced.notes.decision)
    if run.notes.decision is None:
        return bool(adverse_decision if replaced.notes_are_stale else replaced.notes.decision)
    return run.notes_are_stale and get_strictness(get_adverse_decision(run.decision)) < get_strictness(adverse_decision)


def _get_previous_digest(run: Run) -> str | None:
    return run.previous.digest if run.previous else None


def _includes_persistent_notes(notes: Notes, subset: Notes) -> bool:
    return (
        all(getattr(subset, key) in ("", getattr(notes, key)) for key in PERSISTENT_TEXT_KEYS)
        and all(waiver in notes.waivers for waiver in subset.waivers)
        and all(
            not value or value == getattr(notes.findings.get(finding_id, FindingNote()), key)
            for finding_id, note in subset.findings.items()
            for key, value in note
        )
    )
