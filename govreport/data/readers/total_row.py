"""Removal of a total row that has no label: a last row that equals the sums of the rows above it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from govreport.config.sample import ReadOptions
from govreport.data.parsing.aggregate_detection import is_plausible_sum
from govreport.data.parsing.cells import CellParseError
from govreport.data.parsing.footer_detection import find_data_rows
from govreport.data.parsing.numbers import parse_numbers
from govreport.data.readers.base import RawBatch, RawBatchTask, RawPartition, RawTable
from govreport.errors import InputError

_SCREEN_ROW_COUNT = 200
_MIN_ADDEND_COUNT = 5  # with fewer non-zero values, a row can equal their sum by chance
_RELATIVE_TOLERANCE = 1e-3  # an export rounds the addends and the total separately


def skip_unlabelled_total(table: RawTable, read_options: ReadOptions, source_name: str) -> RawTable:
    """Return `table`, which must have one partition, with a last row of column sums counted as a footer."""

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        [partition] = table.create_partitions(column_indices)
        names = [table.header[index] for index in column_indices]
        row_filter = _TotalRowFilter(partition, names, read_options.na, f"{source_name}, {table.row_noun}")
        return [row_filter.iter_batch_tasks]

    return replace(table, create_partitions=create_partitions)


@dataclass(frozen=True)
class _TotalRowFilter:
    partition: RawPartition
    column_names: list[str]
    missing_tokens: list[str]
    location_prefix: str

    def iter_batch_tasks(self) -> Iterator[RawBatchTask]:
        return (partial(self._filter_batch, read_batch) for read_batch in self.partition())

    def _filter_batch(self, read_batch: RawBatchTask) -> RawBatch:
        batch = read_batch()
        if not batch.is_last:
            return batch
        is_data, _ = find_data_rows(batch)
        if not is_data.any():
            return batch
        row_index = int(np.flatnonzero(is_data)[-1])
        summed_names = [
            name
            for index, name in enumerate(self.column_names)
            if any(self._is_column_sum(batch.columns[index][: row_index + 1], index, mark) for mark in ".,")
        ]
        if not summed_names:
            return batch
        if len(summed_names) == 1 and sum(cells[row_index].is_valid for cells in batch.columns) > 1:
            cause = f"the last row could be a total, because its {summed_names[0]!r} is the sum of the rows above"
            remedy = "Delete the row or, if it is an account, move it up."
            location = f"{self.location_prefix} {batch.first_row_number + row_index}"
            raise InputError(location, cause, remedy, code="ambiguous_total_row")
        columns = [pa.concat_arrays([cells[:row_index], cells[row_index + 1 :]]) for cells in batch.columns]
        return replace(batch, columns=columns, skipped_footer_count=batch.skipped_footer_count + 1)

    def _is_column_sum(self, last_cells: pa.Array, column_index: int, decimal_separator: str) -> bool:
        """Return whether the last of `last_cells` is the sum of its column. Only a plausible sum costs a pass."""
        parse = partial(parse_numbers, decimal_separator=decimal_separator, missing_tokens=self.missing_tokens)
        try:
            if not all(is_plausible_sum(parse(cells)) for cells in (last_cells[-_SCREEN_ROW_COUNT:], last_cells)):
                return False
            [total] = parse(last_cells[-1:])
            addend_sum, addend_count = -total, -1  # the pass includes the last row
            for read_batch in self.partition():
                batch = read_batch()
                is_data, _ = find_data_rows(batch)
                numbers = np.nan_to_num(parse(batch.columns[column_index].filter(is_data)))
                addend_sum += numbers.sum()
                addend_count += int(np.count_nonzero(numbers))
        except CellParseError:  # not a numeric column, or not with this separator
            return False
        return addend_count >= _MIN_ADDEND_COUNT and math.isclose(addend_sum, total, rel_tol=_RELATIVE_TOLERANCE)
