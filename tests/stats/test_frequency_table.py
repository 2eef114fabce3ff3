import numpy as np
import pandas as pd
import pytest
from helpers.frequency_tables import (
    SCORE,
    W,
    Y,
    make_frequency_weighted_table,
    make_repeated_row_table,
    make_sampling_weighted_table,
    make_sampling_weights,
    make_table_from_counts,
    make_table_from_rows,
    make_unweighted_table,
)
from numpy.testing import assert_allclose, assert_array_equal

from govreport.stats.frequency_table import (
    EVENT,
    NON_EVENT,
    FrequencyTable,
    Weights,
    compute_totals,
    get_squared_weight_sums,
    get_weight_sums,
)


@pytest.mark.parametrize("shares", [(0.8, 0.1, 0.1), (0.1, 0.8, 0.1), (0.1, 0.1, 0.8)])
def test_counts_match_crosstab_for_any_most_frequent_outcome(shares):
    outcome = np.random.default_rng(1).choice(3, 400, p=shares)
    crosstab = pd.crosstab(outcome, SCORE)
    table = make_table_from_rows(SCORE, outcome)
    assert_array_equal(table.keys, crosstab.columns)
    assert_array_equal(table.sums, crosstab)


def test_sampling_weights_produce_squared_weight_sums():
    crosstab = pd.crosstab(Y, SCORE, W**2, aggfunc="sum").fillna(0)
    assert_array_equal(get_weight_sums(make_sampling_weighted_table().sums), make_frequency_weighted_table().sums)
    assert_array_equal(get_squared_weight_sums(make_sampling_weighted_table().sums)[[NON_EVENT, EVENT]], crosstab)
    assert [totals.sum() for totals in compute_totals(make_sampling_weighted_table().sums)] == [W.sum(), (W**2).sum()]


def test_frequency_weights_equal_repeated_rows():
    assert_array_equal(make_frequency_weighted_table().sums, make_repeated_row_table().sums)


@pytest.mark.parametrize("weights", [Weights(), Weights(W), make_sampling_weights(W)])
@pytest.mark.parametrize("split_indices", [[], [1], [0, 130, 130, 399]])
def test_merged_table_is_invariant_to_row_order_and_batches(weights, split_indices):
    batches = np.split(np.random.default_rng(2).permutation(400), split_indices)
    merged = FrequencyTable.merge_tables(
        [make_table_from_rows(SCORE[row_indices], Y[row_indices], weights[row_indices]) for row_indices in batches]
    )
    expected = make_table_from_rows(SCORE, Y, weights)
    assert_array_equal(merged.keys, expected.keys)
    assert_array_equal(merged.sums, expected.sums)


def test_bins_are_right_closed_and_outer_bins_are_unbounded():
    table = make_table_from_counts([-1e300, 1, 2, 1e300], [1, 2, 4, 8], [0, 0, 0, 0])
    assert table.sum_by_bin(np.array([1, 1.5, 2]))[NON_EVENT].tolist() == [3, 0, 4, 8]


def test_filter_labeled_drops_keys_with_only_unknown_outcomes():
    assert make_table_from_rows([1, 2, 3, 3], [0, 2, 1, 2]).filter_labeled().keys.tolist() == [1, 3]


def test_effective_counts_match_kish_formula():
    # (1 + 3)^2 / (1 + 9) non-events, and two events of equal weight
    table = make_table_from_rows([1, 2, 3, 4], [0, 0, 1, 1], make_sampling_weights(np.array([1.0, 3, 5, 5])))
    assert table.counts.compute_effective_counts() == pytest.approx((1.6, 2))


def test_rescaling_equals_scaled_weights_and_inflation_divides_effective_counts():
    assert_allclose(make_sampling_weighted_table().rescale_weights(0.3).sums, make_sampling_weighted_table(0.3).sums)
    assert make_unweighted_table().rescale_weights(7, inflation=2).counts.compute_effective_counts() == pytest.approx(
        (258 / 2, 142 / 2)
    )


@pytest.mark.parametrize("outcomes", [[0, 0], [0, 1], [1, 1]])
def test_design_effect_equals_constant_weight_even_with_empty_class(outcomes):
    counts = make_table_from_rows([1, 2], outcomes, make_sampling_weights(np.full(2, 50.0))).counts
    assert_allclose(counts.compute_design_effects(np.array([0.0, 1.0])), 50)


def test_squared_weights_default_to_frequency_weights():
    values, weight = np.array([1.0, 2.0]), np.array([3.0, 5.0])
    assert_array_equal(Weights(weight).apply_weights(values), [3, 10])
    assert_array_equal(Weights(weight).apply_squared_weights(values), [3, 10])
    assert_array_equal(make_sampling_weights(weight).apply_squared_weights(values), [9, 50])


def test_totals_sum_outcomes_by_key():
    table = make_table_from_rows([1, 1, 2], [0, 1, 2], make_sampling_weights(np.array([2.0, 3.0, 4.0])))
    assert_array_equal(compute_totals(table.sums), [[5, 4], [13, 16]])
