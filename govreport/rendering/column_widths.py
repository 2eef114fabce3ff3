"""Distributes the available width among a table's columns, from the font metrics of their text.

WeasyPrint's automatic table layout takes a quarter of the PDF rendering time, and lets a wide table overflow the page.
All widths are in em.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from govreport.rendering.fonts import measure_text_width

_MAX_WORD_WIDTH = 11.0  # in a body cell, a wider word is broken
MAX_HEADER_WORD_WIDTH = 20.0  # about 40 characters; only an identifier is wider
_MAX_LINE_WIDTH = 34.0  # a wider line is wrapped


class ColumnWidth(NamedTuple):
    minimum: float  # the width at which no word is broken
    preferred: float  # the width at which no line is wrapped

    def add_padding(self, padding: float) -> ColumnWidth:
        return ColumnWidth(self.minimum + padding, self.preferred + padding)


class TableLayout(NamedTuple):
    """Templates unpack the result of the `fitted` filter in this order."""

    width_fractions: list[float]  # one per column, with a sum of 1
    font_scale: float  # below 1 if the minimum widths exceed the available width


def measure_column(wrappable_texts: Iterable[str], unbreakable_widths: Iterable[float] = ()) -> ColumnWidth:
    """Return the width of a column whose `wrappable_texts` may wrap at spaces."""
    lines = set(wrappable_texts)
    words = {word for line in lines for word in line.split(" ")}
    word_width = min(max(map(measure_text_width, words), default=0), _MAX_WORD_WIDTH)
    line_width = min(max(map(measure_text_width, lines), default=0), _MAX_LINE_WIDTH)
    minimum = max([word_width, *unbreakable_widths])
    return ColumnWidth(minimum, max(line_width, minimum))


def measure_header_words(header: str, spanners: Sequence[tuple[str, int]], column_index: int) -> float:
    """Return the column width at which no word of `header`, or of the spanner above it, is broken."""
    spanner_widths = [_measure_longest_word(label) / span for label, span in spanners for _ in range(span)]
    return max([_measure_longest_word(header), *spanner_widths[column_index : column_index + 1]])


def _measure_longest_word(text: str) -> float:
    return min(max(map(measure_text_width, text.split(" "))), MAX_HEADER_WORD_WIDTH)


def distribute_width(columns: Sequence[ColumnWidth], available_width: float) -> TableLayout:
    """Interpolate every column between its minimum and preferred width, and divide any surplus equally."""
    total_minimum = sum(column.minimum for column in columns)
    total_preferred = sum(column.preferred for column in columns)
    growth_fraction = 1.0
    if total_preferred > total_minimum:
        growth_fraction = min(max((available_width - total_minimum) / (total_preferred - total_minimum), 0), 1)
    surplus_per_column = max(available_width - total_preferred, 0) / len(columns)
    widths = [minimum + (preferred - minimum) * growth_fraction + surplus_per_column for minimum, preferred in columns]
    total_width = sum(widths)
    return TableLayout([width / total_width for width in widths], min(available_width / total_minimum, 1))
