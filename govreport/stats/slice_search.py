"""The search for the slice of one or two inputs in which a score fits the outcomes worst, relative to the rest.

The statistics are score tests against a recalibrated score, so an error of level or slope that all rows share
selects no slice. They only order the candidates. `slice_contrast` gives the p-value, on other rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, FloatArray, IntArray

type Weakness = Literal["calibration", "ranking"]

MATERIAL_RATIO = 1.5  # of the odds, or of the score's slope, between a slice and the other rows
MIN_SLICE_SHARE = 0.02
_MAX_SLICE_SHARE = 0.6
_MIN_INFORMATION = 3.0  # the variance of a slice's event count, which is about the count expected
_MAX_PAIRED_INPUTS = 10  # pairs are formed among the inputs with the highest statistics
_PENALTY_FACTOR = 2.5  # times the log of the number of conditions of one form, subtracted from a chi-square
_MATERIAL_BONUS = 1e9  # orders every material slice before the others


class BinRange(NamedTuple):
    """The bins from `first_bin` to `last_bin`, inclusive, of the input at `input_index`."""

    input_index: int
    first_bin: int
    last_bin: int


type Slice = tuple[BinRange, ...]


@dataclass(frozen=True)
class BinnedInput:
    """The bins are `range_count` ranges of a number, `level_count` levels, and one that no slice selects."""

    bin_indices: IntArray
    range_count: int
    level_count: int

    @property
    def bin_count(self) -> int:
        return self.range_count + self.level_count + 1

    def take_rows(self, row_indices: IntArray) -> BinnedInput:
        return BinnedInput(self.bin_indices[row_indices], self.range_count, self.level_count)


@dataclass(frozen=True)
class _Conditions:
    """The candidate conditions on one input, one per row of each array."""

    bounds: IntArray  # the first and the last bin
    membership: FloatArray  # 1 for each bin within `bounds`
    penalties: FloatArray


def select_slice_rows(inputs: Sequence[BinnedInput], bin_ranges: Slice) -> BoolArray:
    masks = [
        (inputs[index].bin_indices >= first_bin) & (inputs[index].bin_indices <= last_bin)
        for index, first_bin, last_bin in bin_ranges
    ]
    return np.asarray(np.all(masks, axis=0))


def search_slices(
    inputs: Sequence[BinnedInput], scores: FloatArray, outcomes: FloatArray, fitted: FloatArray, weights: FloatArray
) -> dict[Weakness, Slice]:
    """Return the worst slice for each weakness. `fitted` holds the recalibrated probabilities.

    `outcomes` is 1 for the rarer class.
    """
    residuals, variances = weights * (outcomes - fitted), weights * fitted * (1 - fitted)
    centred = scores - np.average(scores, weights=variances)
    row_terms = [weights, residuals, variances, residuals * centred, variances * centred, variances * centred**2]
    totals = np.array([terms.sum() for terms in row_terms])
    slope = float((variances * centred) @ special.logit(fitted)) / totals[-1]

    def sum_by_bin(bin_indices: IntArray, bin_count: int) -> FloatArray:
        return np.array([np.bincount(bin_indices, terms, bin_count) for terms in row_terms])

    best: dict[Weakness, tuple[float, Slice]] = {}

    def update_best(sums: FloatArray, conditions_by_input: dict[int, _Conditions]) -> float:
        """`sums` has one axis for `row_terms`, then one for each input. Return the highest priority."""
        all_penalties = [conditions.penalties for conditions in conditions_by_input.values()]
        penalties = all_penalties[0] if len(all_penalties) == 1 else np.add.outer(*all_penalties)
        max_priority = -math.inf
        for weakness, statistics in _iter_statistics(sums, totals, slope):
            priorities = np.round(statistics - penalties, 6)  # floating-point error must not break a tie
            position = np.unravel_index(priorities.argmax(), priorities.shape)
            priority = float(priorities[position])
            max_priority = max(max_priority, priority)
            if priority > best.get(weakness, (-math.inf,))[0]:
                pairs = zip(conditions_by_input.items(), position, strict=True)
                best[weakness] = priority, tuple(BinRange(i, *item.bounds[row].tolist()) for (i, item), row in pairs)
        return max_priority

    priorities, pair_conditions = {}, {}
    for index, binned in enumerate(inputs):
        sums = sum_by_bin(binned.bin_indices, binned.bin_count)
        conditions = _list_conditions(binned.range_count, binned.level_count, interior_step=1)
        if len(conditions.bounds):
            priorities[index] = update_best(sums @ conditions.membership.T, {index: conditions})
            pair_conditions[index] = _list_conditions(binned.range_count, binned.level_count, interior_step=2)
    paired_indices = sorted(priorities, key=lambda index: -priorities[index])[:_MAX_PAIRED_INPUTS]
    for first, second in combinations(sorted(paired_indices), 2):
        shape = inputs[first].bin_count, inputs[second].bin_count
        cell_indices = inputs[first].bin_indices * shape[1] + inputs[second].bin_indices
        sums = sum_by_bin(cell_indices, math.prod(shape)).reshape(-1, *shape)
        sums = pair_conditions[first].membership @ sums @ pair_conditions[second].membership.T
        update_best(sums, {first: pair_conditions[first], second: pair_conditions[second]})
    return {weakness: bin_ranges for weakness, (_, bin_ranges) in best.items()}


@cache
def _list_conditions(range_count: int, level_count: int, interior_step: int) -> _Conditions:
    """List the tails, the interior ranges whose edges are at every `interior_step`th cut, and the levels."""
    tails = [bounds for cut in range(1, range_count) for bounds in ((0, cut - 1), (cut, range_count - 1))]
    edges = range(interior_step, range_count, interior_step)
    interior = [(lower, upper - 1) for lower, upper in combinations(edges, 2)]
    levels = [(index, index) for index in range(range_count, range_count + level_count)]
    bounds = np.array([*tails, *interior, *levels], np.intp).reshape(-1, 2)
    form_sizes = [len(tails)] * len(tails) + [len(tails) + 4 * len(interior)] * len(interior)
    form_sizes += [len(levels) + 1] * len(levels)
    bin_indices = np.arange(range_count + level_count + 1)
    membership = (bin_indices >= bounds[:, :1]) & (bin_indices <= bounds[:, 1:])
    return _Conditions(bounds, membership.astype(np.float64), _PENALTY_FACTOR * np.log(form_sizes))


def _iter_statistics(sums: FloatArray, totals: FloatArray, slope: float) -> Iterator[tuple[Weakness, FloatArray]]:
    """Yield each weakness with a chi-square for each slice, or -inf for a slice that is too small or too large."""
    weight, residual, variance, score_residual, score_variance, squared_score_variance = sums
    total_weight, _, total_variance, _, _, total_slope_information = totals
    share = weight / total_weight
    is_eligible = (share >= MIN_SLICE_SHARE) & (share <= _MAX_SLICE_SHARE) & (variance >= _MIN_INFORMATION)

    def rank_slices(chi_squares: FloatArray, information: FloatArray, is_material: BoolArray) -> FloatArray:
        is_valid = is_eligible & (information > 1e-6 * variance)
        return np.asarray(np.where(is_valid, chi_squares + _MATERIAL_BONUS * is_material, -np.inf))

    with np.errstate(divide="ignore", invalid="ignore"):
        # The information that remains once the intercept and the slope of all rows are estimated.
        information = variance - variance**2 / total_variance - score_variance**2 / total_slope_information
        ratio = np.maximum(1 + residual / information, 1e-9)
        # The Poisson deviance, because a squared z would favour small slices, whose counts are skewed.
        deviance = 2 * information * (ratio * np.log(ratio) - ratio + 1)
        is_material = (ratio > MATERIAL_RATIO) | (ratio < 1 / MATERIAL_RATIO)
        calibration = rank_slices(deviance, information, is_material)

        within_information = squared_score_variance - score_variance**2 / variance
        information = within_information * (1 - within_information / total_slope_information)
        slope_change = (score_residual - residual * score_variance / variance) / information
        chi_squares = np.minimum(slope_change * np.sign(slope), 0) ** 2 * information
        ranking = rank_slices(chi_squares, information, 1 + slope_change / slope < 1 / MATERIAL_RATIO)
    yield "calibration", calibration
    yield "ranking", ranking
