"""The chapters that a validation is expected to have, and those that are still empty."""

from govreport.config.chapter import Chapter
from govreport.config.chapter_markdown import has_content
from govreport.results.run import Run

_LIMITATIONS_TITLE = "Limitations"


def build_outline(run: Run) -> dict[str, str]:
    """Return the prompt of each outline chapter, by title. A review and a format 1 run have no outline."""
    if run.kind != "validation" or run.status_rules_version == 1:
        return {}
    event_name = run.spec.target.event_label or run.spec.target.column
    definition_title = "Default definition" if "default" in event_name.casefold() else "Event definition"
    return {
        "Conceptual soundness": "Whether the method, the predictors and the assumptions suit the model's use.",
        definition_title: "How the outcome is defined, and whether the data applies that definition throughout.",
        "Data lineage": "The source systems, the transformations, and the reconciliations that you checked.",
        "Documents reviewed": "Each document, with its version and date.",
        _LIMITATIONS_TITLE: "Where the model should not be relied on, and the compensating controls.",
    }


def list_chapters(run: Run) -> list[Chapter]:
    """Return the chapters in the notes of `run` or, if there are none, its outline."""
    return run.notes.chapters or [Chapter(title=title) for title in build_outline(run)]


def list_written_chapters(run: Run) -> list[Chapter]:
    return [chapter for chapter in run.notes.chapters if has_content(chapter.text or "")]


def list_missing_chapters(run: Run) -> list[str]:
    """Return the titles of the empty chapters. The notes' `limitations` stand in for the chapter of that title."""
    return [
        chapter.title
        for chapter in list_chapters(run)
        if not has_content(chapter.text or "") and not (chapter.title == _LIMITATIONS_TITLE and run.notes.limitations)
    ]
