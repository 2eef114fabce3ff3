"""Counts of the minority outcome by hash bucket, which show whether matched rows also have equal outcomes.

The counts of a copy follow those of its source. The counts of accounts that are observed again do not.
"""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, IntArray
from govreport.stats.frequency_table import EVENT, NON_EVENT
from govreport.stats.row_keys import compute_minority_class
from govreport.stats.row_matching import HashSet

type OutcomeComparison = Literal["equal", "different", "inconclusive"]

_MIN_MEAN_ROW_COUNT = 32  # per bucket
_MIN_MEAN_MINORITY_COUNT = 2  # per bucket
_MAX_STORED_COUNT = 255
_MIN_BUCKET_COUNT = 8
_MIN_MATCHED_MINORITY_COUNT = 20
_CHANCE_AGREEMENT = 0.4  # the share of minority outcomes that recur in the same accounts under a strong model
_MIN_COPY_AGREEMENT = 0.9  # below 1, because clipping biases the estimate
_MAX_SURPLUS_SHARE = 0.02
_EQUAL_P_VALUE = 0.001
_DIFFERENT_P_VALUE = 0.01


@dataclass(frozen=True)
class OutcomeBuckets:
    """A bucket holds the hashes whose `prefix_bit_count` highest bits equal its index. `counts` has the first ones."""

    counts: IntArray
    prefix_bit_count: int

    @classmethod
    def from_hash_set(cls, hash_set: HashSet, prefix_bit_count: int, max_bucket_count: int) -> Self:
        """Return the exact counts, which must not be stored."""
        is_minority = _find_minority_rows(hash_set)
        return cls(_count_by_bucket(hash_set, is_minority, prefix_bit_count, max_bucket_count), prefix_bit_count)

    @classmethod
    def create_clipped(cls, hash_set: HashSet, max_bucket_count: int) -> Self:
        """Return counts that determine no row's outcome: none is 0, or the number of labeled rows in its bucket."""
        is_minority, is_labeled = _find_minority_rows(hash_set), np.isin(hash_set.states, (EVENT, NON_EVENT))
        bucket_count = min(is_minority.sum() // _MIN_MEAN_MINORITY_COUNT, is_labeled.sum() // _MIN_MEAN_ROW_COUNT)
        if bucket_count < _MIN_BUCKET_COUNT:
            return cls(np.zeros(0, np.int64), 0)
        prefix_bit_count = hash_set.sampling_level + int(bucket_count).bit_length() - 1
        counts, row_counts = (
            _count_by_bucket(hash_set, rows, prefix_bit_count, max_bucket_count) for rows in (is_minority, is_labeled)
        )
        return cls(np.minimum(counts, row_counts - 1).clip(1, _MAX_STORED_COUNT), prefix_bit_count)

    def merge_part(self, other: Self) -> Self:
        first, second = self._align_counts(other)
        prefix_bit_count = min(self.prefix_bit_count, other.prefix_bit_count)
        return type(self)((first + second).clip(max=_MAX_STORED_COUNT), prefix_bit_count)

    def compare_outcomes(self, reference: OutcomeBuckets, matched_share: float) -> OutcomeComparison:
        """Compare the outcomes of the `matched_share` of the rows that also occur in `reference`."""
        counts, reference_counts = self._align_counts(reference)
        matched_count = matched_share * counts.sum()
        if len(counts) < _MIN_BUCKET_COUNT or matched_count < _MIN_MATCHED_MINORITY_COUNT:
            return "inconclusive"
        # Only unmatched rows can raise the count of a copy above that of its source.
        if (counts - reference_counts).clip(min=0).sum() > (1 - matched_share + _MAX_SURPLUS_SHARE) * counts.sum():
            return "different"
        deviations, reference_deviations = counts - counts.mean(), reference_counts - reference_counts.mean()
        sum_of_squares = reference_deviations @ reference_deviations
        if not sum_of_squares:
            return "inconclusive"
        # The least-squares slope estimates the share of the minority rows of `reference` that recur as such.
        slope = deviations @ reference_deviations / sum_of_squares
        residuals, degrees_of_freedom = deviations - slope * reference_deviations, len(counts) - 2
        std_error = math.sqrt(residuals @ residuals / degrees_of_freedom / sum_of_squares)
        copy_slope = matched_count / reference_counts.sum()
        upper_limit = slope - special.stdtrit(degrees_of_freedom, _DIFFERENT_P_VALUE) * std_error
        if upper_limit < _MIN_COPY_AGREEMENT * copy_slope:
            return "different"
        lower_limit = slope + special.stdtrit(degrees_of_freedom, _EQUAL_P_VALUE) * std_error
        return "equal" if lower_limit > _CHANCE_AGREEMENT * copy_slope else "inconclusive"

    def _align_counts(self, other: OutcomeBuckets) -> tuple[IntArray, IntArray]:
        """Return the counts of `self` and `other` in the coarser buckets, as far as both cover them."""
        prefix_bit_count = min(self.prefix_bit_count, other.prefix_bit_count)
        first_width, second_width = (1 << (part.prefix_bit_count - prefix_bit_count) for part in (self, other))
        bucket_count = min(len(self.counts) // first_width, len(other.counts) // second_width)
        return (
            self.counts[: bucket_count * first_width].reshape(bucket_count, first_width).sum(axis=1),
            other.counts[: bucket_count * second_width].reshape(bucket_count, second_width).sum(axis=1),
        )


def _find_minority_rows(hash_set: HashSet) -> BoolArray:
    states = hash_set.states
    minority, _ = compute_minority_class(int(np.sum(states == NON_EVENT)), int(np.sum(states == EVENT)))
    return np.asarray(states == minority)


def _count_by_bucket(hash_set: HashSet, rows: BoolArray, prefix_bit_count: int, max_bucket_count: int) -> IntArray:
    bucket_count = min((1 << prefix_bit_count) >> hash_set.sampling_level, max_bucket_count)
    boundaries = np.arange(bucket_count + 1, dtype=np.uint64) << np.uint64(hash_set.bit_count - prefix_bit_count)
    return np.diff(hash_set.hashes[rows].searchsorted(boundaries))
