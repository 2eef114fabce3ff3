"""Renders table rows as HTML. A report has thousands of cells, which is too slow in a template.

House styles select the CSS classes that this module writes, so their names must not change.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from govreport.rendering.column_widths import (
    MAX_HEADER_WORD_WIDTH,
    ColumnWidth,
    TableLayout,
    distribute_width,
    measure_column,
    measure_header_words,
)
from govreport.rendering.fonts import measure_text_width
from govreport.report.document import Cell, IntervalHeader, StatusCell, Table, TextCell

_NUMERIC_CLASS = "n"
_AFTER_NUMERIC_CLASS = "after"
_LONG_WORD_PATTERN = re.compile(r"\S{21}")
# In em. These correspond to the rules in report.css.
_CELL_PADDING = 1.1
_AFTER_NUMERIC_PADDING = 1.9
_INTERVAL_PADDING = 0.4
_INTERVAL_FONT_SIZE = 0.92
_STATUS_SYMBOL_WIDTH = 1.2


class _Column(NamedTuple):
    label: str
    css_class: str
    cells: Sequence[Cell]
    has_interval_column: bool  # the intervals are in a separate HTML column, so that the values are aligned
    interval_label: str


def compute_table_layout(table: Table, available_width: float) -> TableLayout:
    """Return the layout that fits `table` in `available_width` em."""
    widths: list[ColumnWidth] = []
    for column in _build_columns(table):
        header_width = measure_header_words(column.label, table.spanners, len(widths))
        widths.append(_measure_value_column(column, header_width))
        if column.has_interval_column:
            widths.append(_measure_interval_column(column))
    return distribute_width(widths, available_width)


def render_head_and_body(table: Table, anchors: Collection[str]) -> Markup:
    """Return the <thead> and <tbody> of `table`. A cell is a hyperlink only if its `link` is in `anchors`."""
    columns = _build_columns(table)
    spanner_cells = "".join(
        f'<th colspan="{column_count}" class="{"over" if label else ""}">{escape(label)}</th>'
        for label, column_count in table.spanners
    )
    spanner_row = f'<tr class="spanners">{spanner_cells}</tr>' if spanner_cells else ""
    header_cells = "".join(element for column in columns for element in _render_header_cell(column))
    body_rows = "\n".join(
        _render_element("tr", _render_cells(row, columns, anchors), "continued" if is_continuation else "")
        for row, is_continuation in zip(table.rows, table.continuation_mask, strict=True)
    )
    return Markup(f"<thead>{spanner_row}<tr>{header_cells}</tr></thead>\n<tbody>\n{body_rows}\n</tbody>")


def _build_columns(table: Table) -> list[_Column]:
    columns: list[_Column] = []
    cells_by_column = zip(*table.rows, strict=True)
    for header, is_numeric, cells in zip(table.header, table.numeric_column_mask, cells_by_column, strict=True):
        if is_numeric:
            css_class = _NUMERIC_CLASS
        elif columns and columns[-1].css_class == _NUMERIC_CLASS:
            css_class = _AFTER_NUMERIC_CLASS
        else:
            css_class = ""
        has_interval_column = bool(table.caption) and any(map(_get_interval_text, cells))
        if has_interval_column and isinstance(header, IntervalHeader):
            label, interval_label = header.label, header.INTERVAL_LABEL
        else:
            label, interval_label = header, ""
        columns.append(_Column(label, css_class, cells, has_interval_column, interval_label))
    return columns


def _get_interval_text(cell: Cell) -> str:
    value_cell = cell.value if isinstance(cell, StatusCell) else cell
    return "" if value_cell is None or isinstance(value_cell, str | TextCell) else value_cell.aside


def _measure_value_column(column: _Column, header_width: float) -> ColumnWidth:
    wrappable_texts = [column.label]
    unbreakable_widths = [header_width]
    for cell in column.cells:
        if isinstance(cell, str):
            wrappable_texts.append(cell)
        elif isinstance(cell, TextCell):
            wrappable_texts += [cell.text, cell.aside]
        elif isinstance(cell, StatusCell):
            unbreakable_widths.append(measure_text_width(cell.text) + _STATUS_SYMBOL_WIDTH)
            wrappable_texts.append(cell.aside)
        else:
            unbreakable_widths.append(measure_text_width(cell.text))
            if not column.has_interval_column:
                unbreakable_widths.append(measure_text_width(cell.aside))
    padding = _AFTER_NUMERIC_PADDING if column.css_class == _AFTER_NUMERIC_CLASS else _CELL_PADDING
    return measure_column(wrappable_texts, unbreakable_widths).add_padding(padding)


def _measure_interval_column(column: _Column) -> ColumnWidth:
    texts = [IntervalHeader.INTERVAL_LABEL, *map(_get_interval_text, column.cells)]
    width = max(map(measure_text_width, texts)) * _INTERVAL_FONT_SIZE + _INTERVAL_PADDING
    return ColumnWidth(width, width)


def _render_element(tag: str, content: str, *css_classes: str, title: str = "") -> str:
    attributes = {"class": " ".join(filter(None, css_classes)), "title": title}
    attribute_text = "".join(f' {name}="{value}"' for name, value in attributes.items() if value)
    return f"<{tag}{attribute_text}>{content}</{tag}>"


def _get_word_break_class(text: str) -> str:
    """Allow a break inside a long word, so that it cannot make the table wider than the page."""
    return "break" if _LONG_WORD_PATTERN.search(text) else ""


def _render_header_cell(column: _Column) -> Iterator[str]:
    has_overlong_word = any(measure_text_width(word) > MAX_HEADER_WORD_WIDTH for word in column.label.split(" "))
    yield _render_element("th", escape(column.label), column.css_class, "break" if has_overlong_word else "")
    if column.has_interval_column:
        yield _render_element("th", column.interval_label, "aside")


def _render_cells(row: Sequence[Cell], columns: Sequence[_Column], anchors: Collection[str]) -> str:
    elements = (
        element for cell, column in zip(row, columns, strict=True) for element in _render_cell(cell, column, anchors)
    )
    return "".join(elements)


def _render_cell(cell: Cell, column: _Column, anchors: Collection[str]) -> Iterator[str]:
    """Yield the <td> of `cell`, and a second one if `column` has an interval column."""
    if isinstance(cell, str):
        cell = TextCell(cell)
    content = str(escape(cell.text))
    cell_class = tint_class = title = ""
    if isinstance(cell, TextCell):
        cell_class = _get_word_break_class(cell.text)
        if cell.link in anchors:
            content = f'<a href="#{cell.link}">{content}</a>'
    elif isinstance(cell, StatusCell):
        cell_class = f"light {cell.status}"
        if cell.value:
            cell_class += " heat"
            tint_class = f"tint-{cell.status}"
            title = cell.label
    annotation = cell.aside if isinstance(cell, TextCell | StatusCell) or not column.has_interval_column else ""
    if annotation:
        content += f" <small>{escape(annotation)}</small>"
    yield _render_element("td", content, column.css_class, cell_class, tint_class, title=title)
    if column.has_interval_column:
        yield _render_element("td", escape(_get_interval_text(cell)), "aside", tint_class)
