"""Bounded, mergeable multisets of row keys. A key is a hash of a row, with its outcome code in the two lowest bits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from govreport.array_types import HashArray, IntArray
from govreport.stats.frequency_table import EVENT, NON_EVENT, OUTCOME_CODES

STATE_BIT_COUNT = 2
STATE_MASK = 2**STATE_BIT_COUNT - 1
HASH_BIT_COUNT = 64 - STATE_BIT_COUNT
MAX_KEY_COUNT = 2**20


def create_keys(hashes: HashArray, outcomes: IntArray) -> HashArray:
    return np.asarray((hashes & ~np.uint64(STATE_MASK)) | outcomes.astype(np.uint64))


def compute_minority_class(non_event_count: int, event_count: int) -> tuple[int, float]:
    """Return the outcome code of the rarer class and its share, which is 0 if both counts are 0."""
    minority_rate = min(non_event_count, event_count) / max(non_event_count + event_count, 1)
    return EVENT if event_count <= non_event_count else NON_EVENT, minority_rate


@dataclass(frozen=True)
class RowGroups:
    """Rows grouped by hash. Only the hashes whose `sampling_level` highest bits are 0 are present."""

    hashes: HashArray  # sorted and distinct, of HASH_BIT_COUNT bits
    outcome_counts: IntArray  # shape (outcome code, hash)
    sampling_level: int

    @cached_property
    def sizes(self) -> IntArray:
        return np.asarray(self.outcome_counts.sum(axis=0, dtype=np.int32))


@dataclass(frozen=True)
class RowKeys:
    """The keys of `row_count` rows. Above MAX_KEY_COUNT they are subsampled by hash, so equal rows stay together."""

    chunks: list[HashArray]
    row_count: int
    sampling_level: int = 0

    @classmethod
    def from_keys(cls, keys: HashArray) -> Self:
        return cls([keys], len(keys))._subsample_keys(len(keys))

    def __add__(self, other: RowKeys) -> RowKeys:
        row_count = self.row_count + other.row_count
        first, second = self._subsample_keys(row_count), other._subsample_keys(row_count)
        return RowKeys(first.chunks + second.chunks, row_count, first.sampling_level)

    def group_rows(self) -> RowGroups:
        keys = np.concatenate(self.chunks)
        keys.sort()
        hashes, outcomes = keys >> STATE_BIT_COUNT, keys.astype(np.uint8) & STATE_MASK
        is_first = np.ones(len(keys), bool)
        is_first[1:] = hashes[1:] != hashes[:-1]
        outcome_counts = np.array([outcomes == code for code in OUTCOME_CODES], np.int32)
        if not is_first.all():
            starts = np.flatnonzero(is_first)
            hashes, outcome_counts = hashes[starts], np.add.reduceat(outcome_counts, starts, axis=1, dtype=np.int32)
        return RowGroups(hashes, outcome_counts, self.sampling_level)

    def _subsample_keys(self, total_row_count: int) -> Self:
        """The level depends only on `total_row_count`, so the result does not depend on the order of merging."""
        level = (max(total_row_count - 1, 0) // MAX_KEY_COUNT).bit_length()
        if level == self.sampling_level:
            return self
        return type(self)([keys[keys < 1 << (64 - level)] for keys in self.chunks], self.row_count, level)
