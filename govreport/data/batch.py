"""A batch of rows, with each column converted to the type that the spec requires."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray
lazy import pyarrow as pa

from govreport.array_types import BoolArray, DateArray, FloatArray, HashArray, IntArray

BATCH_ROW_COUNT = 65_536
MISSING_CODE = -1

type ColumnType = Literal["number", "level", "date", "id"]
type ColumnValues = FloatArray | DateArray | HashArray | CategoricalColumn


def resolve_batch_row_count(batch_row_count: int | None) -> int:
    """Return `batch_row_count`, or the current value of `BATCH_ROW_COUNT` if it is None."""
    return BATCH_ROW_COUNT if batch_row_count is None else batch_row_count


class ColumnKey(NamedTuple):
    """A column and its parsed type. A numeric predictor that is also a segment has two keys."""

    column_type: ColumnType
    column: str


@dataclass(frozen=True)
class CategoricalColumn:
    codes: IntArray  # an index into `names`, or MISSING_CODE
    names: list[str]
    # The cells as they were read, for an estimator. None if normalization and folding changed none of them.
    verbatim: CategoricalColumn | None = None

    def __getitem__(self, rows: IntArray | BoolArray) -> CategoricalColumn:
        return CategoricalColumn(self.codes[rows], self.names, self.verbatim and self.verbatim[rows])

    def map_levels(
        self, map_level: Callable[[str], object], missing: object, dtype: DTypeLike = np.intp
    ) -> NDArray[Any]:
        """Return `map_level(name)` for each row, or `missing` if it has no level. Each name is mapped once."""
        lookup_table = np.array([*map(map_level, self.names), missing], dtype)  # MISSING_CODE indexes the last entry
        return np.asarray(lookup_table[self.codes])

    def count_levels(self, frequency_weights: FloatArray | None = None) -> dict[str, int]:
        """Return the row count of each level that occurs."""
        row_counts = np.bincount(self.codes + 1, frequency_weights, len(self.names) + 1)[1:]  # bin 0 is MISSING_CODE
        return {name: int(row_count) for name, row_count in zip(self.names, row_counts, strict=True) if row_count}


@dataclass(frozen=True)
class RowOrigins:
    """The location of each row in its source, and its id before hashing."""

    source_name: str
    row_numbers: IntArray
    ids: pa.Array | None

    def __getitem__(self, rows: IntArray) -> RowOrigins:
        return RowOrigins(self.source_name, self.row_numbers[rows], None if self.ids is None else self.ids.take(rows))


@dataclass(frozen=True)
class RowBatch:
    """A missing number is NaN, and a missing date is NaT. An id is a hash, which is 0 if the id is missing."""

    position: tuple[int, int]  # the partition index, and the batch index within the partition
    row_count: int
    columns: dict[ColumnKey, ColumnValues]
    origins: RowOrigins | None = None  # read only for the differences file

    def get_numbers(self, column: str) -> FloatArray:
        return cast(FloatArray, self.columns[ColumnKey("number", column)])

    def get_dates(self, column: str) -> DateArray:
        return cast(DateArray, self.columns[ColumnKey("date", column)])

    def get_ids(self, column: str) -> HashArray:
        return cast(HashArray, self.columns[ColumnKey("id", column)])

    def get_levels(self, column: str) -> CategoricalColumn:
        return cast(CategoricalColumn, self.columns[ColumnKey("level", column)])

    def filter_rows(self, row_mask: BoolArray) -> RowBatch:
        return self if row_mask.all() else self.take_rows(np.flatnonzero(row_mask))

    def take_rows(self, row_indices: IntArray) -> RowBatch:
        columns = {column_key: values[row_indices] for column_key, values in self.columns.items()}
        return RowBatch(self.position, len(row_indices), columns, self.origins and self.origins[row_indices])
