"""An estimate of the height of page one's elements in points, for Letter paper, which is shorter than A4."""

import math
from collections.abc import Iterable

from govreport.report.chart_elements import Chart
from govreport.report.document import (
    Cell,
    DecisionBanner,
    DocumentElement,
    FactList,
    MarkdownElement,
    Paragraph,
    StatusBanner,
    Table,
)

_PAGE_HEIGHT = 650  # below a masthead with a one-line title
_TITLE_LINE_HEIGHT = 24
_TITLE_LINE_LENGTH = 42  # this and the other lengths are in characters
_LINE_HEIGHT = 12.7
_LINE_LENGTH = 112
_FACT_LINE_LENGTH = 27
_FACTS_PER_ROW = 4
_BANNER_LINE_LENGTH = 74
_CELL_LINE_LENGTH = 44
CHART_MARGIN = 28  # the caption and the space around the figure


def estimate_free_height(title: str, elements: Iterable[DocumentElement]) -> float:
    title_overflow = _TITLE_LINE_HEIGHT if len(title) > _TITLE_LINE_LENGTH else 0
    return _PAGE_HEIGHT - title_overflow - sum(map(estimate_height, elements))


def estimate_height(element: DocumentElement) -> float:
    match element:
        case Paragraph(text=""):
            return 0
        case Paragraph(text, "alert"):
            return 14 + _estimate_text_height(text, _LINE_LENGTH - 8)
        case Paragraph(text, _, label):
            return (6 if label else 3) + _estimate_text_height(text)
        case MarkdownElement(_, markdown):
            return 22 + _estimate_text_height(markdown)
        case FactList(pairs):
            rows = (pairs[start : start + _FACTS_PER_ROW] for start in range(0, len(pairs), _FACTS_PER_ROW))
            return sum(12 + max(_estimate_text_height(value, _FACT_LINE_LENGTH) for _, value in row) for row in rows)
        case DecisionBanner():
            texts = [
                f"{element.title * 2}{element.detail}",
                *element.conditions,
                element.conflict,
            ]  # the title is large
            return 32 + sum(_estimate_text_height(text, _LINE_LENGTH - 8) for text in texts if text)
        case StatusBanner():
            return 40 + _estimate_text_height(element.reason, _BANNER_LINE_LENGTH)
        case Table() if element.rows:
            return 23 + sum(2 + max(map(_estimate_cell_height, row)) for row in element.rows)
        case Chart():
            return CHART_MARGIN + element.height
        case _:
            return 0


def _estimate_cell_height(cell: Cell) -> float:
    if isinstance(cell, str):
        return _estimate_text_height(cell, _CELL_LINE_LENGTH)
    return _LINE_HEIGHT * (2 if cell.aside else 1)


def _estimate_text_height(text: str, line_length: int = _LINE_LENGTH) -> float:
    return _LINE_HEIGHT * max(sum(math.ceil(len(line) / line_length) for line in text.splitlines()), 1)
