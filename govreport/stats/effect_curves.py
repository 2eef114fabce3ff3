"""The grid of a partial dependence curve, and the curve's largest reversal."""

import math

import numpy as np

from govreport.array_types import FloatArray
from govreport.stats.inference import Estimate
from govreport.stats.rounding import find_round_value_between

MIN_POINT_SHARE = 0.02  # a value or level with this share of the rows is a grid point
_QUANTILES = np.arange(1, 20) / 20 + 1e-9  # offset from the boundaries between integer weights
_MIN_STEP_COUNT = 50  # rounding steps across the grid
_WINDOW_SHARE = 0.2
_WINDOW_STARTS = np.linspace(0, 1 - _WINDOW_SHARE, 17)
_MAX_UNSMOOTHED_POINT_COUNT = 3


def select_grid(
    values: FloatArray, weights: FloatArray, row_counts: FloatArray, min_row_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return rounded quantiles of `values`, and the share of `weights` that is nearest to each.

    No point equals a value that fewer than `min_row_count` rows have, as counted by `row_counts`.
    """
    distinct_values, indices = np.unique(values, return_inverse=True)
    shares, counts = np.bincount(indices, weights) / weights.sum(), np.bincount(indices, row_counts)
    cumulative_shares = shares.cumsum()
    is_frequent = (shares >= MIN_POINT_SHARE) & (counts >= min_row_count)
    quantile_indices = np.searchsorted(cumulative_shares, _QUANTILES)
    quantiles = distinct_values[quantile_indices[~is_frequent[quantile_indices]]]
    if len(quantiles):
        spread = np.ptp(distinct_values[quantile_indices]) or abs(quantiles[0]) or 1.0
        gaps = np.diff(np.unique(quantiles))
        step = min(spread / _MIN_STEP_COUNT, gaps.min(initial=np.inf))
        quantiles = quantiles.round(-math.floor(math.log10(step)))
        next_indices = np.searchsorted(distinct_values, quantiles, side="right")
        is_rare = (distinct_values[next_indices - 1] == quantiles) & (counts[next_indices - 1] < min_row_count)
        upper_bounds = np.append(distinct_values, np.inf)[next_indices]
        for index in np.flatnonzero(is_rare):
            quantiles[index] = find_round_value_between(float(quantiles[index]), float(upper_bounds[index]))
    points = np.concatenate([quantiles, distinct_values[is_frequent]])
    grid = np.unique(points[~np.isin(points, distinct_values[counts < min_row_count])]) + 0.0
    boundaries = np.searchsorted(distinct_values, (grid[1:] + grid[:-1]) / 2)
    return grid, np.diff(np.append(0, cumulative_shares)[boundaries], prepend=0, append=1)


def find_largest_fall(scores: FloatArray, shares: FloatArray) -> tuple[Estimate, int, int]:
    """Return the largest fall of the mean of `scores` along the grid, and the indices of its start and end.

    `scores` is indexed by grid point and row. The curve is first averaged over windows of `_WINDOW_SHARE` of the
    population, which removes the local steps of a tree ensemble.
    """
    windows = np.eye(len(shares))
    if len(shares) > _MAX_UNSMOOTHED_POINT_COUNT:
        ends, starts = shares.cumsum(), _WINDOW_STARTS[:, None]
        overlaps = np.minimum(ends, starts + _WINDOW_SHARE) - np.maximum(ends - shares, starts)
        windows = overlaps.clip(min=0).round(12) / _WINDOW_SHARE
    means = scores.mean(axis=1)
    smoothed = windows @ means
    end = int(np.argmax(np.maximum.accumulate(smoothed) - smoothed))
    start = int(np.argmax(smoothed[: end + 1]))
    falls = (windows[start] - windows[end]) @ scores
    size = Estimate.from_std_error(max(float(falls.mean()), 0), float(falls.std() / np.sqrt(len(falls))), min_value=0)
    start_index = int(np.where(windows[start] > 0, means, -np.inf).argmax())
    return size, start_index, int(np.where(windows[end] > 0, means, np.inf).argmin())
