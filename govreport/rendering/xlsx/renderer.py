"""The workbook: each section's tables as unrounded numbers, then formulas that recompute statistics and statuses."""

import datetime
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import xlsxwriter

from govreport.config.style import Style
from govreport.formatting import STATUS_LABELS
from govreport.rendering.xlsx.check_list import write_check_list
from govreport.rendering.xlsx.sheet_writer import BOLD, ITALIC, CellValue, SheetWriter, WorkbookWriter
from govreport.rendering.xlsx.statistic_formulas import write_statistic_sheets
from govreport.rendering.xlsx.status_formulas import write_status_sheets
from govreport.report.document import (
    Cell,
    DecisionBanner,
    Document,
    DocumentElement,
    FactList,
    FindingCard,
    Heading,
    IntervalHeader,
    MarkdownElement,
    NumberCell,
    Paragraph,
    SignatureLines,
    StatusBanner,
    StatusCell,
    Table,
    TableGroup,
)
from govreport.results.run import Run


class _ColumnExpansion(NamedTuple):
    """The extra worksheet columns of one table column: two for an interval, and one for a heat map's status."""

    has_interval: bool
    has_status: bool

    @classmethod
    def from_cells(cls, cells: Sequence[Cell]) -> Self:
        return cls(
            has_interval=any(number_cell and number_cell.aside for number_cell in map(_get_number_cell, cells)),
            has_status=any(isinstance(cell, StatusCell) and cell.value for cell in cells),
        )


def to_xlsx(run: Run, document: Document, style: Style) -> bytes:
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as workbook:
        creation_time = datetime.datetime.combine(run.as_of, datetime.time())
        workbook.set_properties({"title": document.title, "created": creation_time})
        workbook_writer = WorkbookWriter(workbook, style.colours.accent)
        _write_section_sheets(workbook_writer, document, style)
        write_check_list(workbook_writer, run)
        statistic_cells = write_statistic_sheets(workbook_writer, run)
        write_status_sheets(workbook_writer, run, statistic_cells)
    return stream.getvalue()


def _write_section_sheets(workbook_writer: WorkbookWriter, document: Document, style: Style) -> None:
    subtitle = " · ".join(filter(None, [document.footer, document.state, style.marking]))
    for section in document.sections:
        sheet = workbook_writer.add_sheet(f"{section.number} {section.title}", f"{document.title}: {section.title}")
        sheet.write_row([subtitle])
        if section.status:
            sheet.write_row(["Light", STATUS_LABELS[section.status]], BOLD)
        sheet.write_row([section.lead])
        for element in section.blocks:
            _write_element(sheet, element)
        sheet.highlight_statuses()


def _write_element(sheet: SheetWriter, element: DocumentElement) -> None:
    """Charts, figures and paragraphs of the style "guide" are omitted."""
    match element:
        case Table():
            _write_table(sheet, element, _format_caption(element))
        case TableGroup():
            for index, table in enumerate(element.tables):
                _write_table(sheet, table, _format_caption(element) if index == 0 else "")
            sheet.write_row([element.note], ITALIC)
        case Paragraph() if element.style != "guide":
            sheet.write_row([f"{element.label}. {element.text}" if element.label else element.text])
        case Heading():
            sheet.write_row([])
            sheet.write_row([f"{element.number} {element.text}".strip()], BOLD)
        case MarkdownElement(label="", markdown=markdown):
            for line in filter(None, markdown.split("\n\n")):
                sheet.write_row([line])
        case MarkdownElement():
            sheet.write_row([element.label, element.markdown or "None has been given yet."])
        case FactList(pairs):
            for pair in pairs:
                sheet.write_row(pair)
        case SignatureLines(lines):
            for role, signature in lines:
                sheet.write_row([role, signature or "Not signed"])
        case StatusBanner():
            sheet.write_row(["Computed from the tests", element.cause])
            sheet.write_row(["Overall status", element.light.label, element.light.aside], BOLD)
            sheet.write_row(["Recommendation", element.action, element.reason], BOLD)
        case DecisionBanner():
            _write_decision(sheet, element)
        case FindingCard():
            _write_finding(sheet, element)


def _write_decision(sheet: SheetWriter, banner: DecisionBanner) -> None:
    sheet.write_row(["Validator's decision", banner.title], BOLD)
    if banner.detail:
        sheet.write_row([None, banner.detail])
    for condition in banner.conditions:
        sheet.write_row(["Condition", condition])
    if banner.conflict:
        sheet.write_row([None, banner.conflict], BOLD)


def _write_finding(sheet: SheetWriter, card: FindingCard) -> None:
    sheet.write_row([])
    sheet.write_row([card.title], BOLD)
    for label, text in [("Severity", card.severity), *card.facts, *card.passages]:
        sheet.write_row([label, text or "None has been given yet."])


def _format_caption(table: Table | TableGroup) -> str:
    return f"Table {table.number}. {table.caption}" if table.number else ""


def _write_table(sheet: SheetWriter, table: Table, caption: str) -> None:
    expansions = [_ColumnExpansion.from_cells(cells) for cells in zip(*table.rows, strict=True)]
    sheet.write_table_header(_iter_header_labels(table, expansions), caption)
    for row in table.rows:
        values: list[CellValue] = []
        for cell, expansion in zip(row, expansions, strict=True):
            values += _expand_cell(cell, expansion)
        sheet.write_row(values)
    if table.note:
        sheet.write_row([table.note], ITALIC)


def _iter_header_labels(table: Table, expansions: Sequence[_ColumnExpansion]) -> Iterator[str]:
    """Yield one label per worksheet column. A spanner's label prefixes the header of each column that it covers."""
    prefixes = [label for label, column_count in table.spanners for _ in range(column_count)]
    for prefix, header, expansion in zip(prefixes or [""] * len(expansions), table.header, expansions, strict=True):
        label = header.label if isinstance(header, IntervalHeader) else header
        yield f"{prefix} {label}".strip()
        if expansion.has_interval:
            yield from ("95% from", "to")
        if expansion.has_status:
            yield "Light"


def _expand_cell(cell: Cell, expansion: _ColumnExpansion) -> Iterator[CellValue]:
    """Yield one value per worksheet column."""
    number_cell = _get_number_cell(cell)
    if number_cell is None:
        yield cell if isinstance(cell, str) else _append_annotation(cell.text, cell.aside)
    elif number_cell.number_format == "flag":
        yield number_cell.text
    else:
        yield number_cell

    if expansion.has_interval:
        if number_cell and number_cell.interval:
            yield from (NumberCell(bound, number_cell.number_format) for bound in number_cell.interval)
        else:
            yield from (None, None)
    if expansion.has_status:
        yield _append_annotation(cell.label, cell.aside) if isinstance(cell, StatusCell) else None


def _get_number_cell(cell: Cell) -> NumberCell | None:
    content = cell.value if isinstance(cell, StatusCell) else cell
    return content if isinstance(content, NumberCell) else None


def _append_annotation(text: str, annotation: str) -> str:
    if not annotation:
        return text
    return f"{text} {annotation}" if annotation.startswith("(") else f"{text} ({annotation})"
