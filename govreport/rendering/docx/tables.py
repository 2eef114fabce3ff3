"""Renders a table as WordprocessingML, with columns fitted to the available width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from govreport.rendering.column_widths import ColumnWidth, distribute_width, measure_column, measure_header_words
from govreport.rendering.docx import ooxml
from govreport.rendering.docx.styles import CELL_FONT_SIZE
from govreport.rendering.fonts import measure_text_width
from govreport.report.document import STATUS_TINTS, Cell, StatusCell, Table, TextCell

_CELL_PADDING = 1.5  # em
_STATUS_SYMBOL_WIDTH = 1.3  # em
_MAX_HEADER_WIDTH = 12  # em; a wider header is wrapped
_BOLD_WIDTH_FACTOR = 1.08  # Word's bold face is wider than the measured face
_MIN_FONT_SIZE = 5  # points
_AFTER_NUMERIC_INDENT = '<w:ind w:left="100"/>'  # separates a text column from a numeric column to its left
_MAX_UNSPLIT_ROW_COUNT = 13  # a longer table may continue on the next page
_MAX_UNSPLIT_CELL_LENGTH = 600  # characters; with a longer cell, a row may continue on the next page


class _CellText(NamedTuple):
    text: str
    inline_annotation: str = ""
    second_line: str = ""


@dataclass(frozen=True)
class TableRenderer:
    table_style_id: str
    cell_style_id: str
    font_width_factor: float  # the maximum width of the document's font, relative to the report's font

    def render_table(self, table: Table, width_twips: int) -> str:
        columns = [_measure_cells(table, index) for index in range(len(table.header))]
        width_em = width_twips / ooxml.TWIPS_PER_POINT / CELL_FONT_SIZE / self.font_width_factor
        layout = distribute_width(columns, width_em)
        font_size = max(CELL_FONT_SIZE * layout.font_scale, _MIN_FONT_SIZE) if layout.font_scale < 1 else 0
        alignments = _get_column_alignments(table)
        header_rows = self._render_header_rows(table, alignments, font_size)
        return ooxml.build_table(
            header_rows + self._render_body_rows(table, alignments, font_size),
            [int(fraction * width_twips) for fraction in layout.width_fractions],
            header_row_count=len(header_rows),
            style_id=self.table_style_id,
            can_split_rows=any(
                _count_characters(cell) > _MAX_UNSPLIT_CELL_LENGTH for row in table.rows for cell in row
            ),
        )

    def _render_header_rows(self, table: Table, alignments: Sequence[str], font_size: float) -> list[list[str]]:
        def render_header_cell(label: str, alignment: str, column_span: int = 1) -> str:
            run = ooxml.build_run(label, is_bold=True, size=font_size)
            paragraph = ooxml.build_paragraph(self.cell_style_id, run, ooxml.KEEP_WITH_NEXT + alignment)
            return ooxml.build_cell(paragraph, column_span=column_span, is_bottom_aligned=True)

        spanner_row = [render_header_cell(label, ooxml.ALIGN_CENTRE, span) for label, span in table.spanners]
        header_row = list(map(render_header_cell, table.header, alignments, strict=True))
        return [spanner_row, header_row] if spanner_row else [header_row]

    def _render_body_rows(self, table: Table, alignments: Sequence[str], font_size: float) -> list[list[str]]:
        """Keep a short table on one page. Otherwise keep together the first two rows, the last two and each group."""
        row_count = len(table.rows)
        is_short = row_count <= _MAX_UNSPLIT_ROW_COUNT and table.is_terse
        continuation_mask = table.continuation_mask
        rows = []
        for row_number, row in enumerate(table.rows, 1):
            is_last = row_number == row_count
            keeps_with_next = not is_last and (
                is_short or row_number in (1, row_count - 1) or continuation_mask[row_number]
            )
            pagination = ooxml.KEEP_WITH_NEXT if keeps_with_next else ""
            rows.append(
                [
                    self._render_cell(table, cell, pagination + alignment, font_size, is_bold=table.total and is_last)
                    for cell, alignment in zip(row, alignments, strict=True)
                ]
            )
        return rows

    def _render_cell(self, table: Table, cell: Cell, properties: str, font_size: float, *, is_bold: bool) -> str:
        text, inline_annotation, second_line = _get_cell_text(table, cell)
        if isinstance(cell, StatusCell):
            runs = ooxml.build_status_runs(cell, font_size)
        else:
            runs = ooxml.build_run(text, is_bold=is_bold, size=font_size)
        if inline_annotation:
            runs += ooxml.build_run(f" {inline_annotation}", colour=ooxml.MUTED_COLOUR, size=font_size)
        if second_line:
            runs += ooxml.build_run(f"\n{second_line}", colour=ooxml.MUTED_COLOUR, size=font_size)
        fill_colour = STATUS_TINTS[cell.status] if isinstance(cell, StatusCell) and cell.value else ""
        return ooxml.build_cell(ooxml.build_paragraph(self.cell_style_id, runs, properties), fill_colour=fill_colour)


def _get_column_alignments(table: Table) -> list[str]:
    """Return the paragraph properties that align each column."""
    alignments = []
    follows_numeric = False
    for is_numeric in table.numeric_column_mask:
        if is_numeric:
            alignments.append(ooxml.ALIGN_RIGHT)
        else:
            alignments.append(_AFTER_NUMERIC_INDENT if follows_numeric else "")
        follows_numeric = is_numeric
    return alignments


def _count_characters(cell: Cell) -> int:
    return len(cell) if isinstance(cell, str) else len(cell.text) + len(cell.aside)


def _get_cell_text(table: Table, cell: Cell) -> _CellText:
    if isinstance(cell, str):
        return _CellText(cell)
    if isinstance(cell, StatusCell):
        return _CellText(cell.text, cell.value.aside if cell.value else "", cell.aside)
    if table.caption and not isinstance(cell, TextCell):
        return _CellText(cell.text, inline_annotation=cell.aside)
    return _CellText(cell.text, second_line=cell.aside)


def _measure_cells(table: Table, column_index: int) -> ColumnWidth:
    """Return the width of a column of `table`, including padding."""
    header = table.header[column_index]
    wrappable_texts = []
    unbreakable_widths = [measure_header_words(header, table.spanners, column_index) * _BOLD_WIDTH_FACTOR]
    for cell in (row[column_index] for row in table.rows):
        text, inline_annotation, second_line = _get_cell_text(table, cell)
        if isinstance(cell, str | TextCell):
            wrappable_texts += [text, second_line]
        elif isinstance(cell, StatusCell):
            unbreakable_widths.append(_measure_bold_width(f"{text} {inline_annotation}") + _STATUS_SYMBOL_WIDTH)
            wrappable_texts.append(second_line)
        else:
            unbreakable_widths += [measure_text_width(f"{text} {inline_annotation}"), measure_text_width(second_line)]
    minimum, preferred = measure_column(wrappable_texts, unbreakable_widths)
    header_width = min(_measure_bold_width(header), _MAX_HEADER_WIDTH)
    return ColumnWidth(minimum, max(preferred, header_width)).add_padding(_CELL_PADDING)


def _measure_bold_width(text: str) -> float:
    return measure_text_width(text) * _BOLD_WIDTH_FACTOR
