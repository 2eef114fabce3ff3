"""Detection of rows that contain no data: blank rows, and totals or remarks at the end of a table."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray
from govreport.data.parsing.aggregate_detection import is_last_row_aggregate
from govreport.data.parsing.cells import is_text
from govreport.data.readers.base import RawBatch

_MAX_TOTAL_ROW_COUNT = 3
_TOTAL_PATTERN = r"((grand |overall )?totals?|sum|average|mean|summe|gesamt(summe|ergebnis)?|totale|totaal|suma)\b"
_NAME_WITH_TOTAL_PREFIX = re.compile(rf"{_TOTAL_PATTERN}\W+\w.*", re.IGNORECASE)  # "Total Oil Ltd", or the id "SUM-17"
_FOOTER_LABEL = re.compile(
    rf"{_TOTAL_PATTERN}.{{0,20}}"
    r"|\(?\d[\d,]* (rows?|records?)\b.{0,20}|(source|notes?):.*|(exported|generated|printed) (on|at|by|from) .*"
    r"|end of (report|file|data)\.?|(total [^:]*|completion time|elapsed( time)?): *\d[\d\s.,:T+-]*",
    re.IGNORECASE,
)
_TRAILER_LABELS = {"TRAILER", "TRL", "EOF"}
_PROSE = re.compile(r"[^\W\d]{2}:? +\S")


def is_remark(line: str) -> bool:
    """Return whether `line` has several words, unlike the first value of a truncated row."""
    return bool(_PROSE.search(line))


def is_footer_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FOOTER_LABEL.fullmatch(cell.strip()))


def is_trailer_record(first_cell: str, chunk: bytes, line_offset: int) -> bool:
    """Return whether `first_cell` marks a trailer record, and is not a level that starts an earlier line of `chunk`."""
    return (
        first_cell.strip('" ').upper() in _TRAILER_LABELS and chunk.find(f"\n{first_cell}".encode(), 0, line_offset) < 0
    )


def find_data_rows(raw_batch: RawBatch) -> tuple[BoolArray, dict[str, int]]:
    """Return the mask of data rows, and the number of blank and of footer rows by display label."""
    is_blank = np.ones(raw_batch.row_count, bool)
    for cells in raw_batch.columns:
        is_blank &= _find_blank_cells(cells)
        if not is_blank.any():
            break
    is_data = ~is_blank
    footer_count = raw_batch.skipped_footer_count
    if raw_batch.is_last:
        for row_index in reversed(np.flatnonzero(is_data)[-_MAX_TOTAL_ROW_COUNT:].tolist()):
            if not _is_footer_row(raw_batch.columns, row_index):
                break
            is_data[row_index] = False
            footer_count += 1
    return is_data, {"blank rows": int(is_blank.sum()), "total or footer rows": footer_count}


def _find_blank_cells(cells: pa.Array) -> BoolArray:
    if is_text(cells):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))
    return np.asarray(cells.is_null())


def _is_footer_row(columns: list[pa.Array], row_index: int) -> bool:
    """Return whether the row's first non-blank cell is a footer label that occurs once in its column.

    A level that is named "Total" also occurs in other rows, or is in a complete row without sums or means.
    """
    filled_columns = [cells for cells in columns if not _find_blank_cells(cells.slice(row_index, 1)).item()]
    label_column = filled_columns[0]
    label = label_column[row_index]
    if not is_text(label_column) or not is_footer_label(label.as_py()):
        return False
    if len(filled_columns) == len(columns) and _is_record(columns, row_index):
        return False
    return bool(pc.sum(pc.equal(label_column, label)).as_py() == 1)


def _is_record(columns: list[pa.Array], row_index: int) -> bool:
    """Return whether the complete row at `row_index`, whose first cell is a footer label, is data."""
    label_column, *value_columns = columns
    label = label_column[row_index].as_py().strip()
    if _NAME_WITH_TOTAL_PREFIX.fullmatch(label):
        return True
    if not value_columns or not re.match(_TOTAL_PATTERN, label, re.IGNORECASE):
        return False
    preceding_indices = range(max(row_index - _MAX_TOTAL_ROW_COUNT, 0), row_index)
    footer_indices = [index for index in preceding_indices if is_footer_label(label_column[index].as_py())]
    compared_indices = np.delete(np.arange(row_index + 1), footer_indices)
    return not is_last_row_aggregate([cells.take(compared_indices) for cells in value_columns])
