import math

import numpy as np
import pytest
from helpers.frequency_tables import (
    WEIGHT_SCALES,
    flatten_estimate,
    make_sampling_weighted_table,
    make_table_from_counts,
    make_table_from_rows,
)
from pytest import approx
from scipy import stats

from govreport.stats.binning import compute_decile_cuts
from govreport.stats.frequency_table import ClassCounts
from govreport.stats.stability import (
    BinDistribution,
    compute_log_ratios,
    compute_stability_index,
    compute_weights_of_evidence,
)

UNIFORM_VALUES = (np.arange(2000) + 0.5) / 2000


def make_distribution(*counts):
    return BinDistribution(counts=counts, effective_row_count=sum(counts))


def compute_symmetric_divergence(first, second):
    return stats.entropy(first, second) + stats.entropy(second, first)


def compute_psi(reference, sample):
    reference, sample = (make_table_from_rows(values, np.zeros(len(values))) for values in (reference, sample))
    cuts = compute_decile_cuts(reference.keys, reference.counts.row_counts)
    return compute_stability_index(
        BinDistribution.from_sums(reference.sum_by_bin(cuts)), BinDistribution.from_sums(sample.sum_by_bin(cuts))
    ).value


def test_index_equals_symmetric_kl_divergence():
    assert compute_stability_index(make_distribution(50, 30, 20), make_distribution(60, 90, 50)).value == approx(
        compute_symmetric_divergence([5, 3, 2], [6, 9, 5])
    )


def test_index_counts_half_a_row_for_bin_empty_in_one_distribution():
    expected = (1 - 0.8) * math.log(1 / 0.8) + (0.5 / 50 - 0.2) * math.log(0.5 / 50 / 0.2)
    assert compute_stability_index(make_distribution(80, 20), make_distribution(50, 0)).value == approx(expected)


def test_index_ignores_bin_empty_in_both_distributions():
    assert compute_stability_index(
        make_distribution(80, 0, 20), make_distribution(25, 0, 25)
    ) == compute_stability_index(make_distribution(80, 20), make_distribution(25, 25))


@pytest.mark.parametrize(("row_count", "tolerance"), [(100, 1e-6), (100_000, 1e-3)])
def test_the_interval_inverts_scipys_noncentral_chi_square(row_count, tolerance):
    actual = compute_stability_index(
        make_distribution(5 * row_count, 3 * row_count, 2 * row_count),
        make_distribution(6 * row_count, 9 * row_count, 5 * row_count),
        (1, 3),
    )
    scale = 1 / (10 * row_count) + 3 / (20 * row_count)
    tails = stats.ncx2.cdf(actual.value / scale, 2, np.array(actual.interval) / scale)
    assert tails == approx([0.975, 0.025], abs=tolerance)


def test_lower_bound_is_zero_for_shift_within_sampling_error():
    value, lower_bound, upper_bound = flatten_estimate(
        compute_stability_index(make_distribution(50, 50), make_distribution(47, 53))
    )
    assert 0 == lower_bound < value < upper_bound


def test_index_is_zero_for_one_bin_and_nan_without_rows():
    assert flatten_estimate(compute_stability_index(make_distribution(10), make_distribution(20))) == (0, 0, 0)
    assert math.isnan(compute_stability_index(make_distribution(10, 10), make_distribution(0, 0)).value)


@pytest.mark.parametrize("sample", [0.8 * UNIFORM_VALUES, UNIFORM_VALUES + 0.5, UNIFORM_VALUES - 0.5])
def test_psi_is_large_for_emptied_bins_or_out_of_range_values(sample):
    assert compute_psi(UNIFORM_VALUES, sample) > 0.25


def test_psi_is_robust_to_reference_outlier():
    normal = stats.norm.ppf(UNIFORM_VALUES)
    assert compute_psi([*normal, 9999], normal + 0.6) == approx(compute_psi(normal, normal + 0.6), rel=0.01)


def test_psi_measures_shift_in_binary_variable():
    assert compute_psi(UNIFORM_VALUES < 0.05, UNIFORM_VALUES < 0.5) == approx(
        compute_symmetric_divergence([95, 5], [50, 50])
    )


def test_weights_of_evidence_are_positive_where_events_are_rare():
    weights_of_evidence, contributions = compute_weights_of_evidence(
        make_table_from_counts([1, 2, 3], [500, 300, 200], [10, 30, 60]).counts
    )
    assert weights_of_evidence == approx(np.log([5, 1, 1 / 3]))
    assert contributions.sum() == approx(compute_symmetric_divergence([500, 300, 200], [10, 30, 60]))


def test_weights_of_evidence_are_nan_without_events():
    assert np.isnan(compute_weights_of_evidence(make_table_from_counts([1, 2], [5, 5], [0, 0]).counts)).all()


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_results_are_invariant_to_sampling_weight_scale(scale):
    def compute_stability_statistics(table):
        sums = table.sum_by_bin(np.array([-9, -2.9, -1]))  # includes an empty bin, which counts as half a row
        index = compute_stability_index(make_distribution(5, 20, 40, 35), BinDistribution.from_sums(sums))
        return [*flatten_estimate(index), *compute_weights_of_evidence(ClassCounts.from_sums(sums)).contributions]

    assert compute_stability_statistics(make_sampling_weighted_table(scale)) == approx(
        compute_stability_statistics(make_sampling_weighted_table())
    )


def test_normal_approximation_matches_noncentral_interval_for_large_index():
    reference, sample = (
        BinDistribution(counts=counts, effective_row_count=2e5) for counts in ([1] * 50, [1] * 25 + [2] * 25)
    )
    index = compute_stability_index(reference, sample)
    tails = stats.ncx2.cdf(index.value * 1e5, 49, np.array(index.interval) * 1e5)
    assert tails == approx([0.975, 0.025], abs=5e-4)


def test_log_ratio_is_zero_for_bin_empty_in_both_distributions():
    log_ratios, contributions = compute_log_ratios(
        BinDistribution(counts=[5, 0, 5], effective_row_count=10),
        BinDistribution(counts=[20, 0, 80], effective_row_count=100),
    )
    assert log_ratios == approx([math.log(0.4), 0, math.log(1.6)])
    assert contributions[1] == 0


def test_log_ratio_counts_half_a_row_in_either_distribution():
    populated, with_empty_bin = (
        BinDistribution(counts=[5, 5], effective_row_count=10),
        BinDistribution(counts=[100, 0], effective_row_count=100),
    )
    assert compute_log_ratios(populated, with_empty_bin).log_ratios == approx(np.log([2, 0.01]))
    assert compute_log_ratios(with_empty_bin, populated).log_ratios == approx(np.log([0.5, 100]))
