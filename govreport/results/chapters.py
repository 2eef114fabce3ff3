"""Which chapters a run keeps when notes are applied to it, or when a rerun replaces it."""

from govreport.config.chapter import Chapter
from govreport.config.notes import Notes
from govreport.results.chapter_outline import build_outline, list_written_chapters
from govreport.results.run import Run


def select_chapters(run: Run, new_notes: Notes) -> list[Chapter]:
    """Return the chapters that `run` stores once `new_notes` are applied. An untouched outline is stored as none."""
    if "chapters" not in new_notes.model_fields_set or is_for_earlier_run(run, new_notes):
        return run.notes.chapters
    chapters = [chapter.replace_fields(file=None) for chapter in new_notes.chapters]
    return [] if chapters == [Chapter(title=title) for title in build_outline(run)] else chapters


def list_dropped_chapters(run: Run, replaced: Run) -> list[str]:
    """Describe each written chapter of `replaced` of which `run` has neither the title nor the text."""
    chapters = list_written_chapters(run)
    return [
        f"the chapter {old.title!r}"
        for old in list_written_chapters(replaced)
        if not any(old.title == new.title or old.text == new.text for new in chapters)
    ]


def is_for_earlier_run(run: Run, notes: Notes) -> bool:
    """Return whether `run` is a review, and `notes` are those of an earlier run of its chain."""
    link = run.previous
    return run.kind == "review" and link is not None and notes.results in (link.results_id, *link.earlier_results_ids)
