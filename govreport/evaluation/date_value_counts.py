"""Detection of period-level predictors, which have one value per date, as a macroeconomic input does.

A mismatch is a row whose value differs from the mode of its date. More rows never reduce the number of mismatches,
so discarding a predictor once it has too many gives the same result for any batching and row order.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from govreport.array_types import DateArray, FloatArray, IntArray, NumericArray

_MAX_MISMATCH_COUNT = 1000
_MAX_MISMATCH_SHARE = 0.02  # of the mismatches that the same values would have if they were unrelated to the date
_MIN_CHANCE_MISMATCH_COUNT = 30
_MIN_DATE_COUNT = 3
_INITIAL_PAIR_COUNT = 4096


@dataclass(frozen=True)
class DateValueCounts:
    """The row count of each distinct pair of a day and a value, sorted by day."""

    days: IntArray
    values: FloatArray
    row_counts: IntArray
    is_discarded: bool = False

    def __add__(self, other: DateValueCounts) -> DateValueCounts:
        if self.is_discarded or other.is_discarded:
            return _DISCARDED
        return _count_distinct_pairs(
            np.concatenate([self.days, other.days]),
            np.concatenate([self.values, other.values]),
            np.concatenate([self.row_counts, other.row_counts]),
        )

    def count_mismatches(self) -> int:
        if not len(self.days):
            return 0
        _, day_starts = np.unique(self.days, return_index=True)
        return int(self.row_counts.sum() - np.maximum.reduceat(self.row_counts, day_starts).sum())

    @property
    def is_period_level(self) -> bool:
        """A rare flag has few mismatches too, so they are compared with the number that chance would give."""
        date_count, row_count = len(np.unique(self.days)), int(self.row_counts.sum())
        if date_count < _MIN_DATE_COUNT:
            return False
        _, value_indices = np.unique(self.values, return_inverse=True)
        mode_share = np.bincount(value_indices, self.row_counts).max() / row_count
        chance_count = float((row_count - date_count) * (1 - mode_share))
        return chance_count >= _MIN_CHANCE_MISMATCH_COUNT and (
            self.count_mismatches() <= _MAX_MISMATCH_SHARE * chance_count
        )


_DISCARDED = DateValueCounts(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), is_discarded=True)


def count_values_by_date(dates: DateArray, values_by_name: Mapping[str, NumericArray]) -> dict[str, DateValueCounts]:
    """Return the counts of each predictor, over the rows that have both a date and a value."""
    days, has_date = dates.view(np.int64), ~np.isnat(dates)
    order = np.argsort(days.astype(np.uint16), kind="stable")  # a radix sort, which makes equal days adjacent
    first_rows, second_rows = order[:-1:2], order[1::2]
    is_same_day = (days[first_rows] == days[second_rows]) & has_date[first_rows]
    first_rows, second_rows = first_rows[is_same_day], second_rows[is_same_day]

    def count_values(values: NumericArray) -> DateValueCounts:
        # Each disjoint pair of rows with one day and two values contains a mismatch, which gives a cheap lower bound.
        for pairs in (slice(_INITIAL_PAIR_COUNT), slice(None)):
            first, second = values[first_rows[pairs]], values[second_rows[pairs]]
            if np.count_nonzero((first < second) | (first > second)) > _MAX_MISMATCH_COUNT:
                return _DISCARDED
        is_recorded = has_date & ~np.isnan(values)
        recorded_days = days[is_recorded]
        return _count_distinct_pairs(recorded_days, values[is_recorded].astype(float), np.ones_like(recorded_days))

    return {name: count_values(values) for name, values in values_by_name.items()}


def _count_distinct_pairs(days: IntArray, values: FloatArray, row_counts: IntArray) -> DateValueCounts:
    if not len(days):
        return DateValueCounts(days, values, row_counts)
    order = np.lexsort((values, days))
    days, values = days[order], values[order]
    starts = np.flatnonzero(np.append(True, (days[1:] != days[:-1]) | (values[1:] != values[:-1])))
    counts = DateValueCounts(days[starts], values[starts], np.add.reduceat(row_counts[order], starts))
    return _DISCARDED if counts.count_mismatches() > _MAX_MISMATCH_COUNT else counts
