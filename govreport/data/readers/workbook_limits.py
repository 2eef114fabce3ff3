"""Size limits that are checked before a zipped workbook is loaded into memory."""

import re
from typing import IO
from zipfile import ZipFile

from govreport.errors import InputError

MAX_UNCOMPRESSED_BYTES = 2 * 2**30
MAX_CELL_COUNT = 100_000_000
_SHEET_PREFIX_BYTES = 4096
_CHUNK_BYTES = 2**22
_CHUNK_OVERLAP_BYTES = 200  # so that a cell tag that spans two chunks is matched
_DIMENSION_TAG = re.compile(rb'dimension ref="\w+:(?P<column>[A-Z]{1,3})(?P<row>\d{1,9})"')
_FILLED_CELL_TAG = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[^/]')


def validate_workbook_size(archive: ZipFile, source_name: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
        cause = f"the uncompressed workbook exceeds the limit of {MAX_UNCOMPRESSED_BYTES // 2**30} GiB"
        raise _create_size_error(source_name, cause)
    for member_name in archive.namelist():
        if member_name.startswith("xl/worksheets/"):
            with archive.open(member_name) as sheet_file:
                _validate_sheet_extent(sheet_file, source_name)


def _validate_sheet_extent(sheet_file: IO[bytes], source_name: str) -> None:
    """Limit the bounding rectangle of the values, which calamine allocates in full however sparse it is."""
    chunk = sheet_file.read(_SHEET_PREFIX_BYTES)
    dimension = _DIMENSION_TAG.search(chunk)
    if dimension and to_column_number(dimension["column"]) * int(dimension["row"]) <= MAX_CELL_COUNT:
        return
    # The declared dimension includes cells that have only a format, and some writers omit it.
    last_column = b"A"
    last_row_number = 1
    while True:
        if references := _FILLED_CELL_TAG.findall(chunk):
            last_column = max({last_column, *(column for column, _ in references)}, key=to_column_number)
            _, row_digits = references[-1]
            last_row_number = max(last_row_number, int(row_digits))
        if to_column_number(last_column) * last_row_number > MAX_CELL_COUNT:
            last_cell = f"{last_column.decode()}{last_row_number}"
            cause = f"a sheet extends to cell {last_cell}, which exceeds the limit of {MAX_CELL_COUNT:,} cells"
            raise _create_size_error(source_name, cause)
        next_chunk = sheet_file.read(_CHUNK_BYTES)
        if not next_chunk:
            return
        chunk = chunk[-_CHUNK_OVERLAP_BYTES:] + next_chunk


def to_column_number(column_letters: bytes) -> int:
    column_number = 0
    for letter in column_letters:
        column_number = 26 * column_number + letter - ord("A") + 1
    return column_number


def _create_size_error(source_name: str, cause: str) -> InputError:
    return InputError(source_name, cause, "Save only the table, as CSV or Parquet.", code="workbook_too_large")
