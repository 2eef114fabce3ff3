"""Cut points for binning. Bins are right-closed, and the first and last are unbounded."""

import math

import numpy as np
lazy from scipy import special
lazy from scipy.optimize import isotonic_regression

from govreport.array_types import BoolArray, FloatArray, IntArray, NumericArray
from govreport.stats.frequency_table import ClassCounts, FrequencyTable

GROUP_COUNT = 10
_ROUNDING_TOLERANCE = 1e-12  # makes rescaled weights give the same cut points as integer counts
_MIN_TIED_SHARE = 0.02  # a cut at a value with more of the weight is moved off that value
_GAP_FRACTION = 1 / 3  # of the distance to the nearest value; the middle third is left for new values
_SPIKE_RELATIVE_TOLERANCE = 0.01
_INTEGER_RELATIVE_TOLERANCE = 0.05
_MIN_DISTINCT_BIN_SIZE = 20  # the effective rows that a bin below `min_share` requires
_MAX_DISTINCT_BIN_P = 0.001


def compute_quantiles(values: FloatArray, weights: NumericArray, shares: FloatArray) -> FloatArray:
    """Return the element of the sorted `values` at rank ceil(share * total weight), for each of `shares`."""
    cumulative_weights = weights.cumsum()
    ranks = shares * cumulative_weights[-1] * (1 - _ROUNDING_TOLERANCE)
    return np.asarray(values[cumulative_weights.searchsorted(ranks)])


def compute_median(values: FloatArray, weights: NumericArray) -> float:
    return float(compute_quantiles(values, weights, np.array([0.5, 0.5 + 1e-10])).mean())


def compute_decile_cuts(values: FloatArray, weights: NumericArray) -> FloatArray:
    """Return the cuts of the stability bins, which tolerate a different rounding of `values`."""
    return add_rounding_tolerance(compute_exact_decile_cuts(values, weights), values, weights)


def compute_exact_decile_cuts(values: FloatArray, weights: NumericArray) -> FloatArray:
    """Return the deciles, and cuts that give a separate bin to any value with over a tenth of the weight.

    With at most `GROUP_COUNT` distinct `values`, every value has a separate bin, cut at it and one float below.
    """
    if len(values) <= GROUP_COUNT:
        cuts = isolated_values = values
    else:
        isolated_values = values[weights > weights.sum() / GROUP_COUNT * (1 + _ROUNDING_TOLERANCE)]
        cuts = compute_quantiles(values, weights, np.arange(1, GROUP_COUNT) / GROUP_COUNT)
    return np.unique(np.concatenate([cuts, isolated_values, np.nextafter(isolated_values, -np.inf)]))


def add_rounding_tolerance(cuts: FloatArray, values: FloatArray, weights: NumericArray) -> FloatArray:
    """Return `cuts`, from `compute_exact_decile_cuts`, with each cut at a frequent value moved off that value.

    A separate bin becomes an interval centred on its value. The bins between such intervals collect new values.
    """
    is_lower_cut = np.zeros(len(cuts), bool)
    is_lower_cut[:-1] = np.nextafter(cuts[:-1], np.inf) == cuts[1:]
    upper_indices = np.flatnonzero(~is_lower_cut)
    edges = cuts[upper_indices]
    is_isolated = np.roll(is_lower_cut, 1)[upper_indices]
    value_indices = values.searchsorted(edges)

    tolerances = _GAP_FRACTION * _compute_nearest_gaps(values, value_indices)
    # Amid continuous values the nearest gap is negligible, so a spike's bin also takes the values closest to it.
    edge_gaps = _compute_nearest_gaps(edges, np.arange(len(edges)))
    spike_tolerances = np.minimum(_SPIKE_RELATIVE_TOLERANCE * np.abs(edges), _GAP_FRACTION * edge_gaps)
    is_integer = edges == np.round(edges)
    spike_tolerances = np.maximum(spike_tolerances, np.where(np.isfinite(tolerances), tolerances, 0))
    tolerances = np.where(is_isolated & ~is_integer, spike_tolerances, tolerances)
    # Rounding to fewer decimals leaves an integer unchanged, so a fraction beside a flag is a new value.
    integer_tolerances = np.clip(_INTEGER_RELATIVE_TOLERANCE * np.abs(edges), _INTEGER_RELATIVE_TOLERANCE, 0.5)
    tolerances = np.where(is_integer, np.minimum(tolerances, integer_tolerances), tolerances)
    tolerances[~(is_isolated | _is_frequent(weights, value_indices, _MIN_TIED_SHARE))] = 0

    tolerant_cuts = cuts.astype(np.float64)
    tolerant_cuts[upper_indices] += tolerances
    tolerant_cuts[upper_indices[is_isolated] - 1] -= tolerances[is_isolated]
    return np.maximum.accumulate(tolerant_cuts)


def upgrade_exact_cuts(cuts: FloatArray) -> FloatArray:
    """Add the rounding tolerance to stored `cuts` that only isolate values. Return any others unchanged."""
    values = cuts[1::2]
    if not len(values) or not np.array_equal(cuts[::2], np.nextafter(values, -np.inf)):
        return cuts
    return add_rounding_tolerance(cuts, values, np.ones(len(values)))


def _compute_nearest_gaps(values: FloatArray, indices: IntArray) -> FloatArray:
    """Return the distance from each `values[indices]` to its nearest neighbour, or infinity if it has none."""
    padded_values = np.concatenate([[-np.inf], values, [np.inf]])
    lower_gaps: FloatArray = values[indices] - padded_values[indices]
    upper_gaps: FloatArray = padded_values[indices + 2] - values[indices]
    return np.asarray(np.fmin(lower_gaps, upper_gaps))


def _is_frequent(weights: NumericArray, indices: IntArray, min_share: float) -> BoolArray:
    return np.asarray(weights[indices] > weights.sum() * min_share * (1 + _ROUNDING_TOLERANCE))


def compute_hosmer_lemeshow_splits(row_counts: NumericArray) -> IntArray:
    """Return the indices at which SAS PROC LOGISTIC starts a new group. `row_counts` is by ascending distinct score."""
    cumulative_counts = np.round(row_counts.cumsum(), 6)
    total_count = cumulative_counts[-1]
    target_size = math.floor(total_count / GROUP_COUNT + 0.5)
    split_indices: list[int] = []
    start = 0
    grouped_count = 0.0
    while len(split_indices) < GROUP_COUNT - 1:
        # Add every score whose rows all fit. Add one more if the group is below `target_size` and half its rows fit.
        stop = max(int(cumulative_counts.searchsorted(grouped_count + target_size, "right")), start + 1)
        group_size = cumulative_counts[stop - 1] - grouped_count
        if stop < len(row_counts) and group_size < target_size:
            next_count = cumulative_counts[stop] - cumulative_counts[stop - 1]
            if group_size + next_count // 2 <= target_size:
                stop += 1
        if stop >= len(row_counts):
            break
        split_indices.append(stop)
        start = stop
        grouped_count = float(cumulative_counts[stop - 1])
    if split_indices and total_count - grouped_count < total_count / (2 * GROUP_COUNT):
        split_indices.pop()
    return np.array(split_indices, int)


def compute_monotone_cuts(table: FrequencyTable, initial_bin_count: int = 20, min_share: float = 0.025) -> FloatArray:
    """Return cuts that give a monotone event rate, with both classes and `min_share` of the weight in every bin.

    A smaller bin is kept if its event rate differs significantly from that of each neighbour.
    """
    cuts = _compute_initial_cuts(table, initial_bin_count)
    counts = ClassCounts.from_sums(table.sum_by_bin(cuts))
    event_rates = counts.events / counts.row_counts
    isotonic_fits = [
        isotonic_regression(event_rates, weights=counts.row_counts, increasing=is_increasing).x
        for is_increasing in (True, False)
    ]
    best_fit = min(isotonic_fits, key=lambda fit: float(counts.row_counts @ (fit - event_rates) ** 2))
    cuts = cuts[np.abs(np.diff(best_fit)) > _ROUNDING_TOLERANCE]
    while len(cuts):
        counts = ClassCounts.from_sums(table.sum_by_bin(cuts))
        has_both_classes = counts.events * counts.non_events > 0
        shares = np.where(has_both_classes, counts.row_counts / counts.row_counts.sum(), 0)
        shares[has_both_classes & _find_distinct_bins(counts)] = 1
        smallest_index = int(shares.argmin())
        if shares[smallest_index] >= min_share:
            break
        # Merge the smallest bin into the neighbour with the closest event rate.
        rate_differences = np.abs(np.diff(counts.events / counts.row_counts))
        adjacent_cut_indices = [index for index in (smallest_index - 1, smallest_index) if 0 <= index < len(cuts)]
        cuts = np.delete(cuts, min(adjacent_cut_indices, key=rate_differences.__getitem__))

    # A cut at a frequent non-integer moves halfway to the next value, so that rounding up does not change its bin.
    indices = table.keys.searchsorted(cuts)
    is_moved = (cuts != np.round(cuts)) & _is_frequent(table.counts.row_counts, indices, _MIN_TIED_SHARE)
    midpoints = cuts + (table.keys[indices + 1] - cuts) / 2
    next_values: FloatArray = table.keys[indices + 1]
    uses_midpoint: BoolArray = is_moved & (midpoints < next_values)
    return np.where(uses_midpoint, midpoints, cuts)


def convert_to_lower_edges(cuts: FloatArray, values: FloatArray) -> FloatArray:
    """Return the edges of left-closed bins that partition the sorted `values` as the right-closed `cuts` do."""
    return np.where(np.isin(cuts, values), values[values.searchsorted(cuts, "right")], cuts)


def _compute_initial_cuts(table: FrequencyTable, bin_count: int) -> FloatArray:
    """Return the quantiles, and a cut below each value that fills a bin, which separates a rare value from it."""
    values, weights = table.keys, table.counts.row_counts
    indices = values.searchsorted(compute_quantiles(values, weights, np.arange(1, bin_count) / bin_count))
    spike_indices = indices[_is_frequent(weights, indices, 1 / bin_count) & (indices > 0)]
    # In a quantile sketch, the float below a spike is a grid entry, and has no label distinct from the spike's.
    spike_indices = spike_indices[np.nextafter(values[spike_indices - 1], np.inf) < values[spike_indices]]
    indices = np.union1d(indices, spike_indices - 1)
    return np.asarray(values[indices[indices < len(values) - 1]])


def _find_distinct_bins(counts: ClassCounts) -> BoolArray:
    """Return whether the G-test on effective counts separates each bin's event rate from that of both neighbours."""
    effective_sizes = counts.row_counts / counts.compute_design_effects(counts.events / counts.row_counts)
    cells = np.array([counts.non_events, counts.events]) / counts.row_counts * effective_sizes

    def compute_log_likelihoods(cell_counts: FloatArray) -> FloatArray:
        return np.asarray(special.xlogy(cell_counts, cell_counts / cell_counts.sum(axis=0)).sum(axis=0))

    separate = compute_log_likelihoods(cells)
    statistics = 2 * (separate[:-1] + separate[1:] - compute_log_likelihoods(cells[:, :-1] + cells[:, 1:]))
    is_significant = np.concatenate([[True], statistics > special.chdtri(1, _MAX_DISTINCT_BIN_P), [True]])
    return np.asarray(is_significant[:-1] & is_significant[1:] & (effective_sizes >= _MIN_DISTINCT_BIN_SIZE))
