"""An approximate frequency table for a numeric predictor with too many rows to keep every distinct value.

Each value is rounded up to the next entry of a grid, so counts are exact for any cut point in the grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from govreport.array_types import FloatArray, NumericArray
from govreport.config.predictor import Predictor
from govreport.models.preprocessing.binning import Binning
from govreport.stats.frequency_table import FrequencyTable, compute_totals

MAX_SAMPLED_VALUES = 16_384  # the table is exact for up to this many distinct values
_FREQUENT_VALUE_SHARE = 0.005  # the share of a batch's weight from which a value is counted separately


@dataclass(frozen=True)
class QuantileSketch:
    """The mergeable state from which the grid is built. Each array holds predictor values."""

    sampled_values: FloatArray  # distinct values, sampled by hash so that row order has no effect
    frequent_values: FloatArray  # frequent in at least one batch, which includes all that are frequent overall
    value_range: FloatArray  # the minimum and maximum without special codes; empty if there are no such values
    specified_cuts: FloatArray  # the spec's bin edges, and the cuts that isolate its special codes

    @classmethod
    def from_table(cls, frequency_table: FrequencyTable, predictor: Predictor) -> Self:
        values = frequency_table.keys + 0.0  # converts -0.0 to 0.0, which has a different hash
        weights, _ = compute_totals(frequency_table.sums)
        binning = Binning.from_cuts(predictor.bins if isinstance(predictor.bins, list) else [], predictor)
        return cls(
            sampled_values=_sample_values(values),
            frequent_values=values[weights >= _FREQUENT_VALUE_SHARE * weights.sum()],
            value_range=_get_range(values[~np.isin(values, binning.special)]),
            specified_cuts=np.append(binning.inclusive_cuts, _compute_isolating_cuts(np.array(binning.special))),
        )

    def __add__(self, other: QuantileSketch) -> QuantileSketch:
        return QuantileSketch(
            sampled_values=_sample_values(np.union1d(self.sampled_values, other.sampled_values)),
            frequent_values=np.union1d(self.frequent_values, other.frequent_values),
            value_range=_get_range(np.union1d(self.value_range, other.value_range)),
            specified_cuts=self.specified_cuts,
        )

    def build_grid(self) -> FloatArray:
        return self._build_grid_isolating(self.frequent_values)

    def build_frequency_table(self, grid_sums: NumericArray) -> FrequencyTable:
        """Return the table for `grid_sums`, which has one column for each entry of `build_grid()`.

        Only values that are frequent overall stay isolated, so that the result does not depend on the batches.
        """
        full_table = FrequencyTable(self.build_grid(), grid_sums)
        weights, _ = compute_totals(grid_sums)
        is_frequent = weights > 2 * _FREQUENT_VALUE_SHARE * weights.sum()
        is_frequent &= np.isin(full_table.keys, self.frequent_values)
        grid = self._build_grid_isolating(full_table.keys[is_frequent])
        sums = sum_on_grid(full_table.filter_keys(weights > 0), grid)
        grid_weights, _ = compute_totals(sums)
        return FrequencyTable(grid, sums).filter_keys(grid_weights > 0)

    def _build_grid_isolating(self, isolated_values: FloatArray) -> FloatArray:
        isolating_cuts = _compute_isolating_cuts(isolated_values)
        return np.unique(np.concatenate([self.sampled_values, isolating_cuts, self.value_range, self.specified_cuts]))


def sum_on_grid(frequency_table: FrequencyTable, grid: FloatArray) -> NumericArray:
    """Round each key up to the next entry of `grid`, and return the sums with one column for each entry."""
    grid_indices = grid.searchsorted(frequency_table.keys)
    return np.array([np.bincount(grid_indices, outcome_sums, len(grid)) for outcome_sums in frequency_table.sums])


def _sample_values(values: FloatArray) -> FloatArray:
    """Return the MAX_SAMPLED_VALUES entries of `values` with the smallest hashes."""
    if len(values) <= MAX_SAMPLED_VALUES:
        return values
    return values[pd.util.hash_array(values).argpartition(MAX_SAMPLED_VALUES)[:MAX_SAMPLED_VALUES]]


def _get_range(sorted_values: FloatArray) -> FloatArray:
    return sorted_values[[0, -1]] if len(sorted_values) else sorted_values


def _compute_isolating_cuts(values: FloatArray) -> FloatArray:
    """Return `values` and the float below each, so that no other value is rounded up to one of `values`."""
    return np.append(values, np.nextafter(values, -np.inf))
