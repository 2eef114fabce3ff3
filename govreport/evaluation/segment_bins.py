"""The bins of an input from which the search for a weak segment forms its slices."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import FloatArray
from govreport.data.batch import RowBatch
from govreport.evaluation.benchmark_records import SegmentCondition
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.stats.slice_search import MIN_SLICE_SHARE, BinnedInput

_CUT_PROBABILITIES = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


@dataclass(frozen=True)
class SegmentBins:
    column: str
    cuts: list[float]  # the inclusive upper edge of each range but the last
    levels: list[str]  # of the bins after the ranges, except the last, which pools the rare levels
    binned: BinnedInput

    @classmethod
    def from_encoder(cls, encoder: PredictorEncoder, batch: RowBatch, weights: FloatArray) -> Self:
        """Levels, special codes and missing values are those of `encoder`, whose names are safe to store."""
        binning, encoder_bins = encoder.binning, encoder.assign_bins(batch).astype(np.intp)
        is_numeric = binning.cuts is not None
        first_level_bin = binning.regular_bin_count if is_numeric else 0
        is_amount = encoder_bins < first_level_bin
        values = batch.get_numbers(encoder.name)[is_amount] if is_numeric else np.empty(0)
        cuts = compute_rounded_cuts(values, weights[is_amount])
        range_count = len(cuts) + 1 if is_numeric else 0

        shares = np.bincount(encoder_bins, weights, binning.bin_count) / weights.sum()
        level_bins = [index for index in range(first_level_bin, binning.bin_count) if shares[index] >= MIN_SLICE_SHARE]
        pooled_bin = range_count + len(level_bins)
        new_bins = np.full(binning.bin_count, pooled_bin)
        new_bins[level_bins] = range(range_count, pooled_bin)
        bin_indices = new_bins[encoder_bins]
        bin_indices[is_amount] = np.searchsorted(cuts, values)
        names = binning.get_bin_names() if level_bins else []
        levels = [names[index] for index in level_bins]
        return cls(encoder.name, cuts, levels, BinnedInput(bin_indices, range_count, len(levels)))

    def describe_range(self, first_bin: int, last_bin: int) -> SegmentCondition:
        if first_bin >= self.binned.range_count:
            return SegmentCondition(column=self.column, level=self.levels[first_bin - self.binned.range_count])
        return SegmentCondition(
            column=self.column,
            above=self.cuts[first_bin - 1] if first_bin else None,
            at_most=self.cuts[last_bin] if last_bin < len(self.cuts) else None,
        )


def compute_rounded_cuts(values: FloatArray, weights: FloatArray) -> list[float]:
    """Return quantiles, each rounded to the largest power of ten within the distance to its nearest neighbour."""
    if not len(values):
        return []
    order = np.argsort(values)
    cumulative_shares = np.round(weights[order].cumsum() / weights.sum(), 9)
    quantiles = np.unique(values[order[np.searchsorted(cumulative_shares, _CUT_PROBABILITIES)]])
    gaps = np.diff(quantiles, prepend=-np.inf, append=np.inf)
    cuts = {
        round(quantile, -math.floor(math.log10(gap) + 1e-9)) + 0.0 if math.isfinite(gap) else quantile
        for quantile, gap in zip(quantiles.tolist(), np.minimum(gaps[:-1], gaps[1:]).tolist(), strict=True)
    }
    return sorted(cut for cut in cuts if values[order[0]] <= cut < values[order[-1]])
