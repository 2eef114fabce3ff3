"""Searching the text of a PDF's pages for the content of a document."""

import re
import textwrap
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from pypdfium2 import PdfDocument, PdfPage, PdfTextPage
from pypdfium2 import raw as pdfium

from govreport.report.document import (
    Cell,
    DecisionBanner,
    Document,
    DocumentElement,
    FindingCard,
    Paragraph,
    Section,
    SignatureLines,
    StatusBanner,
    StatusCell,
    Table,
    TableGroup,
)

# `[U+XXXX]` is printed in place of a character that no font has.
_IGNORED_TEXT_PATTERN = re.compile(r"\[U\+[0-9A-F]+\]|[^0-9A-Za-z.%<>≤≥−]")
# Non-Latin scripts can be extracted in another order, and a long cell can be split between pages.
_MAX_TEXT_LENGTH = 300
_EXTRACTABLE_TEXT_PATTERN = re.compile(rf"[\s -~\xa0-\u017f\u2010-\u2026\u20a0-\u20bf−≤≥]{{0,{_MAX_TEXT_LENGTH}}}")
_DECISION_NAME = "the decision"
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents


class PageComparison(NamedTuple):
    mislabelled_page_numbers: list[int]  # of the pages whose run id or page number is missing or wrong
    mismatches: list[str]  # the names of the elements that differ


class _ExpectedRow(NamedTuple):
    element_name: str  # for messages, such as "table 3"
    cells: Sequence[Cell]


def compare_pages(pdf_content: bytes, run_id: str, document: Document | None) -> PageComparison:
    """Compare each page's footer with `run_id`, and the pages' text with `document` unless it is None."""
    with _PDFIUM_LOCK, closing(PdfDocument(pdf_content)) as pdf:
        pages = [load_text_page(page) for page in pdf]
        page_texts = [normalize_page_text(page.get_text_range()) for page in pages]
        mislabelled_page_numbers = [
            page_number
            for page_number, text in enumerate(page_texts, start=1)
            if run_id not in text or f"Page{page_number}of{len(pages)}" not in text
        ]
        if document is None:
            return PageComparison(mislabelled_page_numbers, [])
        element_name = find_first_mismatch(document, "".join(page_texts))
        mismatches = [element_name] if element_name else []
        _summary, *sections = document.sections  # the summary's status is its banner, which was compared above
        mismatches += [
            f"the status of {section.title}" for section in sections if not _has_section_status(pages, section)
        ]
    return PageComparison(mislabelled_page_numbers, mismatches)


def load_text_page(page: PdfPage) -> PdfTextPage:
    """Return the text of `page` without its right-to-left runs, which are deactivated in memory.

    PDFium reverses the word order of a line with such a run, which would move the other cells of a table row.
    """
    text_page = page.get_textpage()
    if not any(map(_is_right_to_left, set(text_page.get_text_range()))):
        return text_page
    for index in range(text_page.count_chars()):
        if _is_right_to_left(chr(pdfium.FPDFText_GetUnicode(text_page, index))):
            pdfium.FPDFPageObj_SetIsActive(pdfium.FPDFText_GetTextObject(text_page, index), False)
    text_page.close()
    return page.get_textpage()


def _is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def normalize_page_text(text: str) -> str:
    """Remove whitespace, hyphens, ligatures and all else that depends on line breaks or fonts."""
    return _IGNORED_TEXT_PATTERN.sub("", "".join(text.split()).translate(_LIGATURES))


def find_first_mismatch(document: Document, normalized_text: str) -> str | None:
    """Return the name of the first element with a row that is not in `normalized_text` after the preceding row."""
    offset, previous_name = 0, ""
    summary = document.sections[0]
    for section in document.sections:
        # After page one, a paragraph can be split between pages.
        elements = (element for element in section.blocks if section is summary or not isinstance(element, Paragraph))
        for row in chain.from_iterable(map(_iter_expected_rows, elements)):
            for substring in _iter_expected_substrings(row.cells):
                start = normalized_text.find(substring, offset)
                if start == -1:
                    # The sign-off section repeats the decision. If that copy matched, page one's copy differs.
                    is_skipped = section is summary and substring in normalized_text[:offset]
                    return previous_name if is_skipped and previous_name == _DECISION_NAME else row.element_name
                offset = start + len(substring)
                if substring:
                    previous_name = row.element_name
    return None


def _iter_expected_rows(element: DocumentElement) -> Iterator[_ExpectedRow]:
    match element:
        case DecisionBanner():
            yield _ExpectedRow(_DECISION_NAME, ["Validator's decision", element.title, element.detail])
            for text in (*element.conditions, element.conflict):
                yield _ExpectedRow(_DECISION_NAME, textwrap.wrap(text, _MAX_TEXT_LENGTH))
        case Paragraph(text, "body" | "alert" | "point", label):
            name = f"the paragraph {label}" if label else "a paragraph of the summary"
            yield _ExpectedRow(name, [f"{label}." if label else "", *textwrap.wrap(text, _MAX_TEXT_LENGTH)])
        case FindingCard():
            yield _ExpectedRow("the findings", [element.severity, element.title])
            for fact in element.facts:
                yield _ExpectedRow("the findings", fact)
        case StatusBanner():
            yield _ExpectedRow("the overall status", [element.cause])
            cells: list[Cell] = ["Overall status", element.light, "Recommendation", element.action, element.reason]
            yield _ExpectedRow("the overall status", cells)
        case SignatureLines():
            for role, signature_text in element.lines:
                yield _ExpectedRow("the sign-offs", [signature_text or "Not signed", role])
        case Table() | TableGroup():
            element_name = f"table {element.number}" if element.number else "an unnumbered table"
            tables = element.tables if isinstance(element, TableGroup) else [element]
            for table in tables:
                for row in table.rows:
                    yield _ExpectedRow(element_name, row)


def _iter_expected_substrings(cells: Iterable[Cell]) -> Iterator[str]:
    """Yield the normalized text of `cells`, split at each text that cannot be extracted reliably."""
    substring = ""
    for cell in cells:
        for text in _list_cell_texts(cell):
            if _EXTRACTABLE_TEXT_PATTERN.fullmatch(text):
                substring += text
            else:
                yield normalize_page_text(substring)
                substring = ""
    yield normalize_page_text(substring)


def _list_cell_texts(cell: Cell) -> list[str]:
    if isinstance(cell, str):
        return [cell]
    if isinstance(cell, StatusCell) and cell.value and cell.value.aside:
        return [cell.text, cell.aside, cell.value.aside]
    return [cell.text, cell.aside]


def _has_section_status(pages: Sequence[PdfTextPage], section: Section) -> bool:
    """Return whether the status label of `section`, if it has one, is on the same line as its heading.

    The label is a CSS float, so it is located by its coordinates and not by its order in the text.
    """
    if section.status is None:
        return True
    heading = f"{section.number} {section.title}"
    label = StatusCell(section.status).label
    expected_lines = {normalize_page_text(heading + label), normalize_page_text(label + heading)}
    for page in pages:
        searcher = page.search(heading, match_case=True)
        for character_index, _ in iter(searcher.get_next, None):
            _, bottom, _, top = page.get_charbox(character_index)
            if normalize_page_text(page.get_text_bounded(bottom=bottom, top=top)) in expected_lines:
                return True
    return False
