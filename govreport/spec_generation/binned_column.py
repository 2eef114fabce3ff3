"""A candidate predictor in the bins that the checks use: levels or deciles, then special codes, then missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray, NumericArray
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.stats.binning import compute_decile_cuts
from govreport.stats.discrimination import Ranking
from govreport.stats.frequency_table import ClassCounts, FrequencyTable, Weights, count_outcomes

_PRIOR_ROW_COUNT = 4


@dataclass(frozen=True)
class BinnedColumn:
    profile: ColumnProfile
    is_categorical: bool
    special_codes: list[float]
    bin_indices: IntArray  # by row
    regular_bin_count: int  # the number of levels or deciles
    counts: ClassCounts

    @classmethod
    def from_levels(cls, profile: ColumnProfile, outcomes: IntArray) -> Self:
        levels = profile.levels
        level_count = len(levels.names)
        bin_indices = np.where(levels.codes < 0, level_count, levels.codes)
        return cls(profile, True, [], bin_indices, level_count, _count_classes(bin_indices, level_count + 1, outcomes))

    @classmethod
    def from_numbers(cls, profile: ColumnProfile, special_codes: list[float], outcomes: IntArray) -> Self:
        row_numbers = profile.get_row_numbers()
        amounts = row_numbers[~profile.missing_mask & ~np.isin(row_numbers, special_codes)]
        cut_points = compute_decile_cuts(*np.unique(amounts, return_counts=True))
        decile_count = len(cut_points) + 1
        bin_indices = cut_points.searchsorted(row_numbers).astype(np.int16)
        for index, code in enumerate(special_codes):
            bin_indices[row_numbers == code] = decile_count + index
        missing_bin = decile_count + len(special_codes)
        bin_indices[profile.missing_mask] = missing_bin
        counts = _count_classes(bin_indices, missing_bin + 1, outcomes)
        return cls(profile, False, special_codes, bin_indices, decile_count, counts)

    @property
    def missing_bin(self) -> int:
        return self.regular_bin_count + len(self.special_codes)

    def compute_smoothed_rates(self) -> FloatArray:
        """Shrink each bin's event rate towards the overall rate, or many small levels would predict perfectly."""
        events, row_counts = self.counts.events, self.counts.row_counts
        prior_events = _PRIOR_ROW_COUNT * events.sum() / row_counts.sum()
        return np.asarray((events + prior_events) / (row_counts + _PRIOR_ROW_COUNT), float)

    def compute_auc(self) -> float:
        return compute_auc(self.compute_smoothed_rates(), self.counts.non_events, self.counts.events)


def compute_auc(scores: FloatArray, non_events: NumericArray | BoolArray, events: NumericArray | BoolArray) -> float:
    """Return the AUC of `scores`, given the number of non-events and events at each, or 0.5 if it is undefined."""
    sums = np.array([non_events, events, np.zeros(len(events))], float)
    ranking = Ranking.from_table(FrequencyTable.group_by_key(scores, sums))
    return ranking.count_pairs().auc if ranking else 0.5


def _count_classes(bin_indices: IntArray, bin_count: int, outcomes: IntArray) -> ClassCounts:
    return ClassCounts.from_sums(count_outcomes(bin_indices, bin_count, outcomes, Weights()))
