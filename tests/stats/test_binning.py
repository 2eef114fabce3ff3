import numpy as np
import pytest
from helpers.frequency_tables import (
    WEIGHT_SCALES,
    X,
    make_sampling_weighted_table,
    make_table_from_counts,
    make_unweighted_table,
)
from numpy.testing import assert_array_equal

from govreport.stats.binning import (
    compute_decile_cuts,
    compute_exact_decile_cuts,
    compute_hosmer_lemeshow_splits,
    compute_median,
    compute_monotone_cuts,
    compute_quantiles,
    upgrade_exact_cuts,
)
from govreport.stats.frequency_table import ClassCounts


@pytest.mark.parametrize("scale", [1, *WEIGHT_SCALES])
def test_deciles_match_r(scale):
    values, row_counts = np.unique(X, return_counts=True)
    # quantile(x, 1:9/10, type = 1)
    assert compute_decile_cuts(values, row_counts * scale) == pytest.approx(
        [-1.6, -1.2, -0.8, -0.4, 0, 0.4, 0.8, 1.2, 1.6]
    )


@pytest.mark.parametrize("scale", [1, 0.1])
def test_integer_rank_is_not_rounded_up(scale):
    actual = compute_quantiles(np.arange(1, 101), np.full(100, scale), np.arange(1, 10) / 10)
    assert actual.tolist() == list(range(10, 100, 10))


@pytest.mark.parametrize("row_counts", [[1, 1, 1, 1], [2, 1, 1, 1], [3, 1, 1, 1], [1, 1, 1, 9]])
def test_median_matches_numpy_on_repeated_rows(row_counts):
    values = np.array([1.0, 2, 4, 8])
    assert compute_median(values, np.array(row_counts)) == np.median(values.repeat(row_counts))


def test_value_with_over_a_tenth_of_rows_has_separate_bin():
    values, row_counts = np.arange(100.0), np.ones(100)
    row_counts[47] = 12
    bin_indices = compute_decile_cuts(values, row_counts).searchsorted([46.5, 47, 47.5])
    assert len(set(bin_indices)) == 3


def test_low_cardinality_values_are_binned_apart_from_unseen_values():
    bin_indices = compute_decile_cuts(np.array([0.0, 1]), np.array([999, 1])).searchsorted([-1, 0, 0.5, 1, 2])
    assert bin_indices.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("tie_counts", "expected_sizes"),
    [
        # SAS PROC LOGISTIC in Allison, Logistic Regression Using SAS, 2nd ed.: the death penalty model
        ([6, 24, 6, 22, 10, 18, 6, 6, 4, 1, 4, 8, 3, 3, 3, 10, 1, 8, 4], [6, 24, 6, 22, 10, 18, 16, 16, 16, 13]),
        # SAS PROC LOGISTIC in the StepReg repository: the remission model
        ([1] * 11 + [2, 1, 1, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1], [3, 3, 3, 4, 3, 3, 3, 3, 2]),
        ([1] * 104, [10] * 9 + [14]),  # at most ten groups
        ([50, 46, 4], [50, 50]),  # a last group below 5% of the rows is merged with the previous group
        ([100], [100]),
    ],
)
def test_hosmer_lemeshow_groups_match_sas(tie_counts, expected_sizes):
    tie_counts = np.array(tie_counts)
    assert [group.sum() for group in np.split(tie_counts, compute_hosmer_lemeshow_splits(tie_counts))] == expected_sizes


@pytest.mark.parametrize("direction", [1, -1])
def test_monotone_cuts_pool_adjacent_violators(direction):
    events = np.array([10, 30, 20, 40])[::direction]
    assert compute_monotone_cuts(make_table_from_counts([1, 2, 3, 4], 100 - events, events)).tolist() == [1, 3]


def test_bin_without_events_is_merged_with_adjacent_bin():
    assert compute_monotone_cuts(make_table_from_counts([1, 2, 3], [100, 90, 50], [0, 10, 50])).tolist() == [2]


@pytest.mark.parametrize(
    "table",
    [
        make_table_from_counts([1], [5], [5]),
        make_table_from_counts([1, 2], [5, 0], [0, 5]),
        make_table_from_counts([1, 2], [5, 5], [0, 0]),
    ],
)
def test_monotone_cuts_are_empty_without_two_bins_with_both_classes(table):
    assert not len(compute_monotone_cuts(table))


def test_monotone_bins_have_increasing_rates_and_min_share():
    counts = ClassCounts.from_sums(
        make_unweighted_table().sum_by_bin(compute_monotone_cuts(make_unweighted_table(), min_share=0.12))
    )
    assert len(counts.row_counts) > 2
    assert (np.diff(counts.events / counts.row_counts) > 0).all()
    assert counts.row_counts.min() >= 48


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_monotone_cuts_ignore_the_scale_of_weights(scale):
    assert_array_equal(
        compute_monotone_cuts(make_sampling_weighted_table(scale)),
        compute_monotone_cuts(make_sampling_weighted_table()),
    )


def test_tenth_group_contains_all_remaining_rows():
    assert_array_equal(compute_hosmer_lemeshow_splits(np.ones(14)), np.arange(1, 10))


@pytest.mark.parametrize(("row_counts", "split_indices"), [([95, 5], [1]), ([96, 4], [])])
def test_last_group_is_merged_only_below_five_percent(row_counts, split_indices):
    assert compute_hosmer_lemeshow_splits(np.array(row_counts, float)).tolist() == split_indices


def test_value_with_exactly_a_tenth_of_rows_has_no_separate_bin():
    cuts = compute_exact_decile_cuts(np.arange(19.0), np.array([2.0] + [1.0] * 18))
    assert_array_equal(cuts, np.arange(0, 18, 2))


@pytest.mark.parametrize("grade_count", [1, 2, 6, 10, 18])
@pytest.mark.parametrize("decimals", [4, 6])
def test_rounded_grade_probabilities_stay_in_their_bins(grade_count, decimals):
    probabilities = np.geomspace(0.01234567, 0.4567891, grade_count)
    scores, rounded_scores = (np.log(p / (1 - p)) for p in (probabilities, probabilities.round(decimals)))
    for dev_scores in (scores, rounded_scores):
        cuts = compute_decile_cuts(dev_scores, np.ones(grade_count))
        assert_array_equal(cuts.searchsorted(scores), cuts.searchsorted(rounded_scores))


def test_rounded_spike_among_continuous_values_stays_in_its_bin():
    values = np.sort(np.append(np.random.default_rng(0).normal(-3, 1, 5000), -3.123456))
    cuts = compute_decile_cuts(values, np.where(values == -3.123456, 2000, 1))
    bin_indices = cuts.searchsorted([-3.2, -3.1235, -3.123456, -3.12, -3.05])
    assert (bin_indices - bin_indices[2]).tolist() == [-1, 0, 0, 0, 1]


def test_fraction_beside_a_flag_is_a_new_value():
    assert compute_decile_cuts(np.array([0.0, 1]), np.ones(2)).searchsorted([0, 0.2, 1 + 1e-7]).tolist() == [1, 2, 3]


def test_stored_exact_cuts_are_upgraded_only_if_all_isolate_values():
    values, weights = np.array([0.031, 0.062, 0.105]), np.ones(3)
    assert_array_equal(
        upgrade_exact_cuts(compute_exact_decile_cuts(values, weights)), compute_decile_cuts(values, weights)
    )
    assert upgrade_exact_cuts(np.array([0.1, 0.2])).tolist() == [0.1, 0.2]


@pytest.mark.parametrize("seed", range(30))
def test_rounding_tolerance_keeps_cuts_sorted_and_isolated_values_in_their_bins(seed):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.normal(0, 10.0 ** rng.integers(-2, 4), rng.integers(1, 60)).round(rng.integers(4)))
    weights = rng.pareto(1, len(values)) + 1
    exact_cuts, cuts = compute_exact_decile_cuts(values, weights), compute_decile_cuts(values, weights)
    assert (np.diff(cuts) > 0).all()
    assert_array_equal(
        cuts.searchsorted(exact_cuts[np.isin(exact_cuts, values)]), np.flatnonzero(np.isin(exact_cuts, values))
    )


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("flagged_events", "expected_cuts"), [(136, [0]), (12, [])])
def test_flag_below_min_share_is_kept_only_if_its_rate_differs(direction, flagged_events, expected_cuts):
    events = np.array([440, flagged_events])[::direction]
    table = make_table_from_counts([0, 1], np.array([9780, 220])[::direction] - events, events)
    assert compute_monotone_cuts(table).tolist() == expected_cuts


def test_monotone_cut_lies_between_frequent_fractional_values():
    assert compute_monotone_cuts(make_table_from_counts([0.25, 0.75], [90, 50], [10, 50])).tolist() == [0.5]
