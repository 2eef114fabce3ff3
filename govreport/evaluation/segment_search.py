"""The search for a weak segment: each half of the rows proposes candidates, which the other half tests."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.base_record import NAN
from govreport.evaluation.benchmark_records import SegmentRate, WeakSegment
from govreport.evaluation.segment_bins import SegmentBins
from govreport.stats.inference import Z95, Estimate, estimate_proportions
from govreport.stats.slice_contrast import ScoredOutcomes, SliceContrast
from govreport.stats.slice_search import MATERIAL_RATIO, BinnedInput, Slice, Weakness, search_slices, select_slice_rows

# Weighted Bonferroni: the share of the significance level that each half's candidate gets.
_ALPHA_SHARES: dict[Weakness, float] = {"calibration": 0.45, "ranking": 0.05}
_MAX_PREFERRED_P = 0.05  # below this, a material candidate precedes one that is only more significant
_SHARE_DECIMALS = 3


@dataclass(frozen=True)
class SampleHalf:
    rows: ScoredOutcomes  # `outcomes` is 1 for the rarer class
    inputs: Sequence[BinnedInput]
    row_counts: FloatArray  # the number of observations that each row stands for
    probabilities: FloatArray  # of the event, as the model predicts it; NaN if it has none
    is_event: BoolArray

    def count_members(self, row_mask: BoolArray) -> int:
        """Return the number of accounts in `row_mask` or, without ids, of observations."""
        clusters: IntArray | None = self.rows.cluster_indices
        return int(self.row_counts[row_mask].sum() if clusters is None else len(np.unique(clusters[row_mask])))

    def estimate_rate(self, row_mask: BoolArray) -> SegmentRate:
        weights, is_event = self.rows.weights[row_mask], self.is_event[row_mask]
        rate = float(np.average(is_event, weights=weights))
        variance = self.rows.compute_sum_variance(np.where(row_mask, self.is_event - rate, 0)) / weights.sum() ** 2
        effective_count = rate * (1 - rate) / variance if variance else self.count_members(row_mask)
        [observed] = estimate_proportions(np.array([rate * effective_count]), np.array([effective_count]))
        return SegmentRate(observed=observed, predicted=np.average(self.probabilities[row_mask], weights=weights))


class _Candidate(NamedTuple):
    bin_ranges: Slice
    weakness: Weakness
    contrast: SliceContrast
    p_value: float
    half: SampleHalf  # that tested it
    in_slice: BoolArray
    min_group_size: int

    @property
    def priority(self) -> tuple[bool, float]:
        is_material = not 1 / MATERIAL_RATIO <= self.contrast.ratio <= MATERIAL_RATIO
        return is_material and self.p_value < _MAX_PREFERRED_P, -self.p_value


@dataclass(frozen=True)
class SegmentSearcher:
    bins: Sequence[SegmentBins]
    min_group_size: int
    is_event_rarer: bool
    # By input: the factor by which the estimation error of its levels' own coefficients multiplies a variance.
    variance_factors: Sequence[float]

    def find_weak_segment(self, first: SampleHalf, second: SampleHalf) -> WeakSegment | None:
        candidates = [*self._iter_candidates(first, second), *self._iter_candidates(second, first)]
        return self._describe_candidate(max(candidates, key=lambda item: item.priority)) if candidates else None

    def _iter_candidates(self, search: SampleHalf, confirmation: SampleHalf) -> Iterator[_Candidate]:
        rows, fitted = search.rows, search.rows.recalibration.probabilities
        slices = search_slices(search.inputs, rows.basis[1], rows.outcomes, fitted, rows.weights)
        for weakness, bin_ranges in slices.items():
            in_slice = select_slice_rows(confirmation.inputs, bin_ranges)
            group_size = min(confirmation.count_members(in_slice), confirmation.count_members(~in_slice))
            if group_size < self.min_group_size:
                continue
            if weakness == "calibration":
                residual = (rows.weights * (rows.outcomes - fitted)) @ select_slice_rows(search.inputs, bin_ranges)
                contrast, direction = confirmation.rows.compare_odds(in_slice), math.copysign(1, residual)
            else:
                contrast, direction = confirmation.rows.compare_slopes(in_slice), -1
            variance_factor = max(self.variance_factors[bin_range.input_index] for bin_range in bin_ranges)
            contrast = contrast._replace(z=contrast.z / math.sqrt(variance_factor))
            p_value = float(special.ndtr(-direction * contrast.z)) / _ALPHA_SHARES[weakness]
            if not math.isnan(p_value):
                yield _Candidate(bin_ranges, weakness, contrast, p_value, confirmation, in_slice, group_size)

    def _describe_candidate(self, candidate: _Candidate) -> WeakSegment:
        half, in_slice, (ratio, z) = candidate.half, candidate.in_slice, candidate.contrast
        relative_margin = Z95 / abs(z) if abs(z) > 0.01 else NAN  # a test-based interval, which agrees with `z`
        if candidate.weakness == "ranking":
            margin = abs(ratio - 1) * relative_margin
            interval = ratio - margin, ratio + margin
        else:
            ratio = ratio if self.is_event_rarer else 1 / ratio
            factor = math.exp(np.minimum(abs(math.log(ratio)) * relative_margin, 20))
            interval = ratio / factor, ratio * factor
        return WeakSegment(
            conditions=[self.bins[index].describe_range(first, last) for index, first, last in candidate.bin_ranges],
            weakness=candidate.weakness,
            ratio=Estimate(value=ratio, interval=interval),
            p_value=min(candidate.p_value, 1),
            share=round(float(np.average(in_slice, weights=half.rows.weights)), _SHARE_DECIMALS),
            min_group_size=candidate.min_group_size,
            inside=half.estimate_rate(in_slice),
            outside=half.estimate_rate(~in_slice),
        )
