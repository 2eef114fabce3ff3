"""The chapters that the validator wrote, and one short section that names those that are empty."""

from govreport.formatting import format_list
from govreport.report.chapter_elements import convert_chapter
from govreport.report.context import ReportContext
from govreport.report.document import Section
from govreport.results.chapter_outline import list_missing_chapters, list_written_chapters
from govreport.results.named_results import NamedResults

__all__ = ["build_chapter_sections", "list_missing_chapters"]


def build_chapter_sections(context: ReportContext) -> list[Section]:
    run = context.run
    sections = []
    if chapters := list_written_chapters(run):
        named_results = NamedResults(run)
        lead = "This chapter was written for earlier results." if run.notes_are_stale else ""
        for number, chapter in enumerate(chapters, 1):
            text = named_results.substitute_names(chapter.text or "", f"the chapter {chapter.title!r}")
            elements = convert_chapter(chapter.replace_fields(text=text))
            sections.append(Section(f"chapter-{number}", chapter.title, lead, blocks=elements))
    if titles := list_missing_chapters(run):
        lead = f"The validator has not written {format_list((f'“{title}”' for title in titles), len(titles))}."
        sections.append(Section("missing-chapters", "Missing chapters", lead))
    return sections
