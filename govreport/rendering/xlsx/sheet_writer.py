"""Appending rows to worksheets. A string is always written as text, so that user input never becomes a formula."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from xlsxwriter import Workbook
from xlsxwriter.format import Format

from govreport.base_record import Status
from govreport.formatting import DECIMALS, STATUS_LABELS, NumberFormat
from govreport.report.document import STATUS_COLOURS, STATUS_TINTS, NumberCell

_MAX_SHEET_NAME_LENGTH = 31  # Excel's limit
_LABEL_COLUMN_WIDTH = 36
_VALUE_COLUMN_WIDTH = 16
_LAST_SIZED_COLUMN_INDEX = 60
_LAST_HIGHLIGHTED_COLUMN_INDEX = 40
_HIGHLIGHTED_STATUSES: tuple[Status, ...] = ("green", "amber", "red")


@dataclass(frozen=True)
class Formula:
    expression: str  # without the leading "="
    format_code: str = "0.0000"


type CellValue = str | float | NumberCell | Formula | None


@dataclass(frozen=True)
class CellFormat:
    """The field names are XlsxWriter's format properties. None leaves a property at its default."""

    bold: bool | None = None
    italic: bool | None = None
    font_size: int | None = None
    font_color: str | None = None
    bg_color: str | None = None
    bottom: int | None = None  # a border style index
    text_wrap: bool | None = None
    num_format: str | None = None


PLAIN = CellFormat()
BOLD = CellFormat(bold=True)
ITALIC = CellFormat(italic=True)
_HEADER_FORMAT = CellFormat(bold=True, bottom=1, text_wrap=True)


class WorkbookWriter:
    def __init__(self, workbook: Workbook, accent_colour: str) -> None:
        self.workbook = workbook
        self.accent_colour = accent_colour
        self._formats: dict[CellFormat, Format] = {}

    def get_format(self, cell_format: CellFormat) -> Format:
        """Return the XlsxWriter format for `cell_format`, adding it to the workbook on first use."""
        if cell_format not in self._formats:
            properties = {name: value for name, value in asdict(cell_format).items() if value is not None}
            self._formats[cell_format] = self.workbook.add_format(properties)
        return self._formats[cell_format]

    def add_sheet(self, name: str, title: str) -> SheetWriter:
        """Append a worksheet whose first row is `title`."""
        sheet = SheetWriter(self, name[:_MAX_SHEET_NAME_LENGTH])
        sheet.write_row([title], CellFormat(bold=True, font_size=14, font_color=self.accent_colour))
        return sheet


class SheetWriter:
    """`next_row` is the 1-based number, as in a cell address, of the next row to be written."""

    def __init__(self, workbook_writer: WorkbookWriter, name: str) -> None:
        self.name = name
        self.next_row = 1
        self._workbook_writer = workbook_writer
        self._worksheet = workbook_writer.workbook.add_worksheet(name)
        self._worksheet.set_column(0, 0, _LABEL_COLUMN_WIDTH)
        self._worksheet.set_column(1, _LAST_SIZED_COLUMN_INDEX, _VALUE_COLUMN_WIDTH)
        self._worksheet.hide_gridlines(2)  # on screen and in print
        self._worksheet.set_landscape()
        self._worksheet.fit_to_pages(width=1, height=0)  # 0 allows any number of pages

    def get_cell_address(self, column: str, row: int) -> str:
        """Return an absolute address that is valid on any sheet."""
        return f"'{self.name}'!${column}${row}"

    def write_row(self, values: Iterable[CellValue], cell_format: CellFormat = PLAIN) -> int:
        """Append a row and return its number. None and non-finite numbers leave the cell empty."""
        row = self.next_row
        for column_index, value in enumerate(values):
            self._write_cell(row - 1, column_index, value, cell_format)
        self.next_row += 1
        return row

    def write_table_header(self, labels: Iterable[str], caption: str = "") -> None:
        """Append an empty row, `caption` unless it is empty, and the column `labels`."""
        self.next_row += 1
        if caption:
            self.write_row([caption], CellFormat(bold=True, font_color=self._workbook_writer.accent_colour))
        self.write_row(labels, _HEADER_FORMAT)

    def freeze_header(self) -> None:
        """Freeze the first column and the rows written so far."""
        self._worksheet.freeze_panes(self.next_row - 1, 1)

    def highlight_statuses(self) -> None:
        """Colour each cell written so far that equals a status label. The colour follows a recalculation."""
        for status in _HIGHLIGHTED_STATUSES:
            cell_format = CellFormat(font_color=STATUS_COLOURS[status], bg_color=STATUS_TINTS[status])
            rule = {
                "type": "formula",
                "criteria": f'EXACT(A1,"{STATUS_LABELS[status]}")',
                "format": self._workbook_writer.get_format(cell_format),
            }
            self._worksheet.conditional_format(0, 0, self.next_row, _LAST_HIGHLIGHTED_COLUMN_INDEX, rule)

    def _write_cell(self, row_index: int, column_index: int, value: CellValue, cell_format: CellFormat) -> None:
        get_format = self._workbook_writer.get_format
        match value:
            case Formula(expression, format_code):
                formula_format = get_format(replace(cell_format, num_format=format_code))
                # An empty cached result forces every spreadsheet program to calculate the formula.
                self._worksheet.write_formula(row_index, column_index, f"={expression}", formula_format, value="")
            case NumberCell():
                format_code = _get_format_code(value.number_format)
                self._write_cell(row_index, column_index, value.value, replace(cell_format, num_format=format_code))
            case str() if value.startswith("<r>") and value.endswith("</r>"):
                # write_string would emit this as rich-text XML, unescaped. A rich string needs three fragments.
                fragments = value[0], value[1], value[2:]
                self._worksheet.write_rich_string(row_index, column_index, *fragments, get_format(cell_format))
            case str():
                self._worksheet.write_string(row_index, column_index, value, get_format(cell_format))
            case _ if value is not None and math.isfinite(value):
                self._worksheet.write_number(row_index, column_index, value, get_format(cell_format))


def _get_format_code(number_format: NumberFormat) -> str:
    """Return the Excel number format code for `number_format`."""
    if number_format == "p":
        return '[<0.0001]"<0.0001";0.0000'
    decimal_count = DECIMALS[number_format]
    fraction = "." + "0" * decimal_count if decimal_count else ""
    return f"#,##0{fraction}%" if number_format in ("percent", "rate") else f"#,##0{fraction}"
