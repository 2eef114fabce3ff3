"""Sheets of an .xls workbook, through xlrd: calamine skips damaged records, or aborts the process on them."""

import io
from functools import partial

lazy import xlrd  # type: ignore[import-untyped]

from govreport.data.readers.sheet import CorruptWorkbookError, Row, Sheet, SheetEntry, SheetLayout


def list_xls_sheets(content: bytes) -> list[SheetEntry]:
    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except MemoryError:
        raise
    except Exception as error:  # xlrd raises arbitrary built-in exceptions on damaged records
        raise CorruptWorkbookError from error
    return [
        SheetEntry(sheet.name, not sheet.visibility, partial(_load_sheet, sheet, book.datemode))
        for sheet in book.sheets()
    ]


def _load_sheet(sheet: xlrd.sheet.Sheet, date_mode: int) -> Sheet:
    _require_declared_extent(sheet)
    rows = [[_convert_cell(cell, date_mode) for cell in cells] for cells in sheet.get_rows()]
    filled_rows = [index for index, row in enumerate(rows) if any(cell is not None for cell in row)]
    filled_columns = {index for row in rows for index, cell in enumerate(row) if cell is not None}
    top, bottom = min(filled_rows, default=0), max(filled_rows, default=-1)
    left, right = min(filled_columns, default=0), max(filled_columns, default=-1)

    def read_values(max_row_count: int | None) -> list[Row]:
        return [(row + [None] * (right + 1))[left : right + 1] for row in rows[top : bottom + 1][:max_row_count]]

    merged_ranges = [
        ((row_start, column_start), (row_stop - 1, column_stop - 1))
        for row_start, row_stop, column_start, column_stop in sheet.merged_cells
    ]
    layout = SheetLayout([range(index, index + 1) for index, row in sheet.rowinfo_map.items() if row.hidden])
    return Sheet((top, left), bottom + 1 - top, merged_ranges, read_values, lambda: layout)


def _require_declared_extent(sheet: xlrd.sheet.Sheet) -> None:
    """Compare the cells with the DIMENSIONS record, which xlrd exposes only as private attributes."""
    declared_row_count, declared_column_count = sheet._dimnrows, sheet._dimncols
    if declared_row_count <= 1:  # an empty sheet, or a writer that does not maintain the record
        return
    last_row = sheet.rowinfo_map.get(declared_row_count - 1)
    is_formatted = last_row and (last_row.has_default_xf_index or last_row.height_mismatch or last_row.hidden)
    lacks_rows = sheet.nrows < declared_row_count - 1 and not is_formatted  # some writers count one row too many
    has_stray_value = any(
        cell_type not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
        for index in range(sheet.nrows)
        for cell_type in sheet.row_types(index, declared_column_count + 1 if index <= declared_row_count else 0)
    )
    if lacks_rows or has_stray_value:
        raise CorruptWorkbookError


def _convert_cell(cell: xlrd.sheet.Cell, date_mode: int) -> object:
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#ERROR")
        case xlrd.XL_CELL_DATE:
            try:
                timestamp = xlrd.xldate_as_datetime(cell.value, date_mode)
            except OverflowError, ValueError:  # a number beyond the calendar, in a date format
                return cell.value
            if 0 <= cell.value < 1:
                return timestamp.time()
            return timestamp if cell.value % 1 else timestamp.date()
    return None if cell.value == "" else cell.value
