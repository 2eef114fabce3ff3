"""Named frequency tables that merge across batches in bounded memory."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from govreport.array_types import FloatArray
from govreport.stats.frequency_table import FrequencyTable

MAX_EXACT_ROW_COUNT = 20_000_000
QUANTIZATION_STEP = 1e-4
ID_SAMPLING_FACTOR = 64
MAX_PENDING_VALUES = 2_000_000
_MERGE_CHUNK_KEY_COUNT = 200_000


def quantize_scores(scores: FloatArray) -> FloatArray:
    return np.round(scores / QUANTIZATION_STEP) * QUANTIZATION_STEP


def quantize_table(table: FrequencyTable) -> FrequencyTable:
    return FrequencyTable.group_by_key(quantize_scores(table.keys), table.sums, has_sorted_runs=True)


def subsample_ids(table: FrequencyTable[np.uint64]) -> FrequencyTable[np.uint64]:
    return table.filter_keys(table.keys % ID_SAMPLING_FACTOR == 0)


@dataclass(frozen=True)
class FrequencyTableSet[Key: np.number = np.float64]:
    """Named frequency tables that are merged on demand.

    Above `MAX_EXACT_ROW_COUNT` rows, `thin_table` is applied to every table to bound memory use. It must commute with
    merging, so that the result does not depend on how the rows were split into batches.
    """

    tables_by_name: Mapping[Any, list[FrequencyTable[Key]]]  # the unmerged tables by name, which is any hashable value
    row_count: int
    thin_table: Callable[[FrequencyTable[Key]], FrequencyTable[Key]]
    is_thinned: bool = False
    pending_row_count: int = 0  # rows in thinned tables that are not merged yet

    def __add__(self, other: FrequencyTableSet[Key]) -> FrequencyTableSet[Key]:
        row_count = self.row_count + other.row_count
        if row_count <= MAX_EXACT_ROW_COUNT:
            return FrequencyTableSet(self._concatenate_tables(other), row_count, self.thin_table)
        first, second = self._thin_tables(), other._thin_tables()
        tables_by_name = first._concatenate_tables(second)
        pending_row_count = first.pending_row_count + second.pending_row_count
        if pending_row_count > MAX_PENDING_VALUES:
            tables_by_name = {name: [FrequencyTable.merge_tables(tables)] for name, tables in tables_by_name.items()}
            pending_row_count = 0
        return FrequencyTableSet(
            tables_by_name, row_count, self.thin_table, is_thinned=True, pending_row_count=pending_row_count
        )

    def get_merged_table(self, *names: Hashable) -> FrequencyTable[Key] | None:
        """Return the tables under all of `names` merged into one, or None if there are none."""
        tables = [table for name in names for table in self.tables_by_name.get(name, ())]
        return _merge_in_chunks(tables) if tables else None

    def _thin_tables(self) -> FrequencyTableSet[Key]:
        if self.is_thinned:
            return self
        tables_by_name = {name: list(map(self.thin_table, tables)) for name, tables in self.tables_by_name.items()}
        return FrequencyTableSet(
            tables_by_name, self.row_count, self.thin_table, is_thinned=True, pending_row_count=self.row_count
        )

    def _concatenate_tables(self, other: FrequencyTableSet[Key]) -> dict[Hashable, list[FrequencyTable[Key]]]:
        return dict(self.tables_by_name) | {
            name: self.tables_by_name.get(name, []) + tables for name, tables in other.tables_by_name.items()
        }


def _merge_in_chunks[Key: np.number](tables: list[FrequencyTable[Key]]) -> FrequencyTable[Key]:
    """Merge one key range at a time, which needs a third of the memory of a single merge and fits the CPU cache."""
    key_count = sum(len(table.keys) for table in tables)
    if len(tables) == 1 or key_count <= _MERGE_CHUNK_KEY_COUNT:
        return FrequencyTable.merge_tables(tables)
    longest_keys = max((table.keys for table in tables), key=len)
    stride = max(len(longest_keys) * _MERGE_CHUNK_KEY_COUNT // key_count, 1)
    boundary_keys = longest_keys[stride::stride]
    bounds_by_table = [pairwise([0, *table.keys.searchsorted(boundary_keys), len(table.keys)]) for table in tables]

    keys = np.empty(key_count, longest_keys.dtype)
    sums = np.empty((len(tables[0].sums), key_count), np.result_type(*{table.sums.dtype for table in tables}))
    merged_count = 0
    for chunk_bounds in zip(*bounds_by_table, strict=True):
        chunk = FrequencyTable.merge_tables(
            [
                FrequencyTable(table.keys[start:stop], table.sums[:, start:stop])
                for table, (start, stop) in zip(tables, chunk_bounds, strict=True)
            ]
        )
        destination = slice(merged_count, merged_count + len(chunk.keys))
        keys[destination] = chunk.keys
        sums[:, destination] = chunk.sums
        merged_count += len(chunk.keys)
    return FrequencyTable(keys[:merged_count], sums[:, :merged_count])
