"""Excel and OpenDocument workbooks."""

import datetime
import re
from collections.abc import Collection, Sequence
from functools import partial
from types import NoneType
from typing import NamedTuple

import pyarrow as pa
from python_calamine import CellError

from govreport.config.sample import ReadOptions
from govreport.data.data_path import DataPath
from govreport.data.parsing.categories import format_level
from govreport.data.parsing.cells import is_text
from govreport.data.parsing.footer_detection import is_footer_label
from govreport.data.parsing.header_detection import (
    HEADER_SEARCH_ROW_COUNT,
    find_header_index,
    normalize_column_name,
    score_header_match,
)
from govreport.data.parsing.swapped_dates import has_swapped_dates
from govreport.data.readers import workbook_limits
from govreport.data.readers.base import RawPartition, RawTable, split_into_batches
from govreport.data.readers.sheet import CorruptWorkbookError, Row, Sheet, SheetEntry, SheetLayout
from govreport.data.readers.xls import list_xls_sheets
from govreport.data.readers.zipped_workbook import list_zipped_sheets
from govreport.errors import InputError, format_quoted_list, suggest_closest_name

# The libraries have no exception type for encryption, so search for the encryption markers of .xlsx and .xls.
_ENCRYPTION_MARKER = re.compile(
    "EncryptedPackage".encode("utf_16_le") + rb"|\x09\x08\x10\0\0\x06.{14}(\x86\0{3})?/\0", re.DOTALL
)


class _SheetPreview(NamedTuple):
    name: str
    leading_rows: list[Row]
    header_index: int
    matched_column_count: int


def open_workbook(
    data_path: DataPath, expected_columns: Collection[str], read_options: ReadOptions, batch_row_count: int
) -> RawTable:
    source_name = data_path.display_path
    content = data_path.read_prefix(workbook_limits.MAX_UNCOMPRESSED_BYTES + 1)
    try:
        entries = list_zipped_sheets(content, source_name) if content.startswith(b"PK") else list_xls_sheets(content)
        sheet, preview = _select_sheet(entries, expected_columns, read_options, source_name)
        layout = sheet.read_layout()
    except CorruptWorkbookError:
        raise _create_open_error(content, source_name) from None

    header = read_options.columns or _format_row(preview.leading_rows[preview.header_index])
    column_count = len(preview.leading_rows[0])
    if len(header) != column_count:
        cause = f"the sheet has {column_count} columns, but `read.columns` has {len(header)} names"
        raise InputError(source_name, cause, "Correct `read.columns`.", code="column_count_mismatch")
    first_data_index = 0 if read_options.columns else preview.header_index + 1
    row_offset, _ = sheet.origin
    first_row_number = row_offset + first_data_index + 1
    expected_names = set(map(normalize_column_name, expected_columns))

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        rows = _read_rows(sheet, first_data_index)
        for row_index, column_index in _list_unsaved_formulas(sheet, layout, rows):
            if row_index >= first_data_index and column_index in column_indices:
                cause = f"the column {header[column_index]!r} contains a formula with no saved value"
                remedy = "Open the workbook in Excel, recalculate it, and save it."
                location = f"{source_name}, row {row_offset + row_index + 1}"
                raise InputError(location, cause, remedy, code="unsaved_formula")
        data_rows = rows[first_data_index:]
        columns = [_convert_column([row[index] for row in data_rows]) for index in column_indices]
        for index, cells in zip(column_indices, columns, strict=True):
            is_checked = is_text(cells) and normalize_column_name(header[index]) in expected_names
            if is_checked and has_swapped_dates(row[index] for row in data_rows):
                raise _create_swapped_dates_error(header[index], source_name)
        return [partial(split_into_batches, columns, first_row_number, batch_row_count)]

    header_location = "named in the spec" if read_options.columns else f"row {first_row_number - 1}"
    read_settings = {"format": "Excel", "sheet": preview.name, "header": header_location}
    data_row_indices = range(row_offset + first_data_index, row_offset + sheet.row_count)
    if hidden_count := sum(len(_intersect_ranges(rows, data_row_indices)) for rows in layout.hidden_rows):
        read_settings["hidden or filtered rows"] = f"{hidden_count:,}, all included"
    return RawTable(header, create_partitions, read_settings, may_have_non_data_rows=True)


def _intersect_ranges(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _list_unsaved_formulas(sheet: Sheet, layout: SheetLayout, rows: list[Row]) -> list[tuple[int, int]]:
    """Return the row and column index of each formula without a value, except in a row labelled as a total."""
    row_offset, column_offset = sheet.origin
    positions = [(row - row_offset, column - column_offset) for row, column in layout.unsaved_formulas]
    return [
        (row_index, column_index)
        for row_index, column_index in positions
        if not (0 <= row_index < len(rows) and is_footer_label(next(filter(None, rows[row_index]), None)))
    ]


def _create_swapped_dates_error(column_name: str, source_name: str) -> InputError:
    cause = (
        f"the column {column_name!r} mixes date cells whose days are all 12 or less with text dates whose days are "
        "all above 12, so Excel has probably swapped the day and the month of the date cells"
    )
    remedy = "Use the original CSV file, or import it into Excel again with the correct date order for that column."
    return InputError(source_name, cause, remedy, code="swapped_day_and_month")


def _create_open_error(content: bytes, source_name: str) -> InputError:
    if _ENCRYPTION_MARKER.search(content):
        cause = "the workbook is protected by a password"
        return InputError(source_name, cause, "Save a copy without a password.", code="encrypted_workbook")
    cause = "the file is not an Excel workbook, or it is truncated or corrupt"
    remedy = "Export it again. A zipped CSV file must be extracted, or compressed with gzip instead."
    return InputError(source_name, cause, remedy, code="corrupt_file")


def _select_sheet(
    entries: list[SheetEntry], expected_columns: Collection[str], read_options: ReadOptions, source_name: str
) -> tuple[Sheet, _SheetPreview]:
    """Return the sheet `read_options.sheet`, or else the one visible sheet that has the most `expected_columns`."""
    previews: list[_SheetPreview] = []
    best: tuple[Sheet, _SheetPreview] | None = None  # only this sheet stays in memory
    for entry in _list_candidate_sheets(entries, read_options.sheet, source_name):
        sheet = entry.load()
        if preview := _preview_sheet(entry.name, sheet, expected_columns):
            previews.append(preview)
            if best is None or preview.matched_column_count > best[1].matched_column_count:
                best = sheet, preview
    if best is None:
        remedy = "Export it again, or set `read.sheet` to a hidden sheet."
        raise InputError(source_name, "the visible sheets of the workbook are empty", remedy, code="empty_file")
    _, best_preview = best
    if best_preview.matched_column_count or read_options.columns:
        _require_single_table(best_preview, previews, source_name)
    return best


def _require_single_table(selected: _SheetPreview, previews: list[_SheetPreview], source_name: str) -> None:
    setting = f"`read: {{sheet: {selected.name!r}}}`"
    tied_names = [preview.name for preview in previews if preview.matched_column_count == selected.matched_column_count]
    if len(tied_names) > 1:
        cause = f"several sheets could be the table: {format_quoted_list(tied_names)}"
        raise InputError(source_name, cause, f"Select one in the spec: {setting}.", code="ambiguous_sheet")
    for preview in previews:
        if not preview.matched_column_count and _is_continuation(preview, selected):
            cause = f"the sheet {preview.name!r} has no header, and seems to continue the rows of {selected.name!r}"
            remedy = f"Export all rows as one CSV file or, to read one sheet only, add {setting} to the spec."
            raise InputError(source_name, cause, remedy, code="continuation_sheet")


def _is_continuation(preview: _SheetPreview, selected: _SheetPreview) -> bool:
    """Return whether the first row of `preview` has the width and the cell types of the data rows of `selected`."""
    first_row = preview.leading_rows[0]
    columns = list(zip(*selected.leading_rows[selected.header_index + 1 :], strict=True))
    filled_count = sum(cell is not None for cell in first_row)
    if not len(columns) / 2 < filled_count <= len(first_row) <= len(columns):
        return False
    for cell, column in zip(first_row, columns, strict=False):  # trailing columns may be empty
        cell_types = {_classify_cell(value) for value in column if value is not None}
        if cell is not None and cell_types and _classify_cell(cell) not in cell_types:
            return False
    return True


def _classify_cell(cell: object) -> str:
    """Return "text" or "value". A number or date that is stored as text is a value."""
    return "text" if isinstance(cell, str) and any(map(str.isalpha, cell)) else "value"


def _list_candidate_sheets(entries: list[SheetEntry], sheet_name: str | None, source_name: str) -> list[SheetEntry]:
    if not sheet_name:
        return [entry for entry in entries if entry.is_visible]
    matches = [entry for entry in entries if entry.name.strip().casefold() == sheet_name.strip().casefold()]
    if not matches:
        remedy = suggest_closest_name(sheet_name, [entry.name for entry in entries])
        raise InputError(source_name, f"there is no sheet {sheet_name!r}", remedy, code="missing_sheet")
    return matches


def _preview_sheet(name: str, sheet: Sheet, expected_columns: Collection[str]) -> _SheetPreview | None:
    """Return None if `sheet` is empty."""
    rows = _read_rows(sheet, HEADER_SEARCH_ROW_COUNT, HEADER_SEARCH_ROW_COUNT)
    if not rows:
        return None
    text_rows = [_format_row(row) for row in rows]
    header_index = find_header_index(text_rows, expected_columns)
    header_score = score_header_match(text_rows[header_index], expected_columns)
    return _SheetPreview(name, rows, header_index, header_score.matched_column_count)


def _read_rows(sheet: Sheet, first_data_index: int, max_row_count: int | None = None) -> list[Row]:
    """Return the cell values. A merged range stores its value once, so copy it to each of its cells.

    A title or header is copied only downwards, and a footer that spans columns is not copied.
    """
    rows = sheet.read_values(max_row_count)
    row_offset, column_offset = sheet.origin
    for (top, left), (bottom, right) in sheet.merged_ranges:
        row_index, column_index = top - row_offset, left - column_offset
        if not (0 <= row_index < len(rows) and 0 <= column_index < len(rows[0])):
            continue
        value = rows[row_index][column_index]
        if left < right and is_footer_label(value):
            continue
        width = min(right - left + 1, len(rows[0]) - column_index) if row_index >= first_data_index else 1
        for row in rows[row_index : bottom - row_offset + 1]:
            row[column_index : column_index + width] = [value] * width
    return rows


def _format_row(row: Row) -> list[str]:
    return ["" if cell is None else _format_cell(cell) for cell in row]


def _format_cell(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if not isinstance(cell, float):
        return str(cell)
    text = format_level(cell)
    _, _, decimals = text.partition(".")
    # Among text cells, the point in 1.234 could be read as a thousands separator. The point in 1.2340 cannot.
    return f"{text}0" if len(decimals) == 3 else text


def _convert_column(cells: Sequence[object]) -> pa.Array:
    cell_types = set(map(type, cells)) - {NoneType}
    if cell_types <= {float, int}:
        return pa.array(cells, pa.float64())
    if cell_types <= {datetime.date, datetime.datetime}:
        return pa.array(cells, pa.date32())
    if cell_types == {str}:
        return pa.array(cells, pa.string())
    return pa.array([None if cell is None else _format_cell(cell) for cell in cells], pa.string())
