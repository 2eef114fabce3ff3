"""Applying the chapters of a notes file to a run, and binding the sign-offs to their content."""

import warnings

from govreport.config.chapter import Chapter
from govreport.config.notes import Notes
from govreport.errors import InputError, Notice
from govreport.results.chapter_outline import list_written_chapters
from govreport.results.chapters import is_for_earlier_run, select_chapters
from govreport.results.digests import compute_json_digest
from govreport.results.named_results import NamedResults
from govreport.results.run import Run
from govreport.results.sign_offs import has_retained_signature


def apply_chapters(run: Run, merged_notes: Notes, new_notes: Notes | None, source_name: str) -> Notes:
    """Return `merged_notes` with the chapters to store. `run` has its results id, and its notes before the merge."""
    if new_notes is None:
        return merged_notes
    if is_for_earlier_run(run, new_notes) and any(chapter.text for chapter in new_notes.chapters):
        message = f"The chapters in {source_name} belong to an earlier run, so this review omits them."
        warnings.warn(Notice(message), stacklevel=1)
    chapters = select_chapters(run, new_notes)
    updated_run = run.replace_fields(notes=merged_notes.replace_fields(chapters=chapters, chapters_id=None))
    if written_chapters := list_written_chapters(updated_run):
        named_results = NamedResults(run)
        for chapter in written_chapters:
            named_results.substitute_names(chapter.text or "", f"{source_name}, chapter {chapter.title!r}")
    if not updated_run.is_signed:
        return updated_run.notes
    _require_signed_content(run, updated_run, new_notes, source_name)
    return updated_run.notes.replace_fields(chapters_id=_compute_chapters_id(chapters) if chapters else None)


def _compute_chapters_id(chapters: list[Chapter]) -> str:
    return compute_json_digest([[chapter.title, chapter.text, chapter.images] for chapter in chapters])[:12]


def _require_signed_content(run: Run, updated_run: Run, new_notes: Notes, source_name: str) -> None:
    """Raise InputError if the chapters differ from those that a sign-off of `updated_run` was given for."""
    chapters_id = _compute_chapters_id(updated_run.notes.chapters)
    if chapters_id == (new_notes.chapters_id or _compute_chapters_id(run.notes.chapters)):
        return
    if new_notes.chapters_id or has_retained_signature(run, updated_run.notes):
        cause = "a chapter or one of its images has changed since the sign-off"
        remedy = f"Restore it, or clear the sign-offs. To sign the new content, set `chapters_id: {chapters_id}`."
        raise InputError(source_name, cause, remedy, code="chapters_changed")
