"""A worksheet, independent of the workbook's format. Positions are zero-based, from cell A1."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

type Row = list[object]  # None for an empty cell
type CellPosition = tuple[int, int]  # the row and the column
type CellRange = tuple[CellPosition, CellPosition]  # the first and the last cell


class CorruptWorkbookError(Exception):
    """The workbook cannot be parsed, or contradicts itself."""


@dataclass(frozen=True)
class SheetLayout:
    """The properties of a sheet that its values do not show."""

    hidden_rows: list[range] = field(default_factory=list)
    unsaved_formulas: list[CellPosition] = field(default_factory=list)


class Sheet(NamedTuple):
    origin: CellPosition  # of the first value that `read_values` returns
    row_count: int
    merged_ranges: list[CellRange]
    read_values: Callable[[int | None], list[Row]]  # takes the maximum row count
    read_layout: Callable[[], SheetLayout]


class SheetEntry(NamedTuple):
    name: str
    is_visible: bool
    load: Callable[[], Sheet]
