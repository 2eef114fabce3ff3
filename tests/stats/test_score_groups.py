from itertools import pairwise

import numpy as np
import pytest
from helpers.frequency_tables import (
    SURVEY_CORRECTION,
    WEIGHT_SCALES,
    make_sampling_weighted_table,
    make_table_from_counts,
)
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from govreport.stats.score_groups import build_score_groups, find_reversals, split_scores


def make_groups_of_100(events, scale=1):
    counts = make_table_from_counts(range(len(events)), 100 - np.array(events), events).rescale_weights(scale).counts
    return build_score_groups(counts, counts.events)


def test_groups_have_score_range_counts_and_wilson_interval():
    table = make_table_from_counts([1, 2, 3], [20, 17, 5], [1, 2, 5])
    first, last = split_scores(table, np.array([1.0, 3, 6]), np.array([2]))
    assert (first.min_score, first.max_score, first.row_count, first.rate, first.predicted) == (
        1,
        2,
        40,
        3 / 40,
        4 / 40,
    )
    assert (last.min_score, last.max_score, last.events, last.expected) == (3, 3, 5, 6)
    assert first.rate_interval == approx((0.0258360257746, 0.1986423352431))  # prop.test(3, 40, correct = FALSE)


def test_effective_rows_give_the_design_based_error():
    (group,) = split_scores(
        make_sampling_weighted_table(), make_sampling_weighted_table().counts.events, np.array([], int)
    )
    std_error = (group.rate * (1 - group.rate) / group.effective_row_count) ** 0.5
    assert (group.rate, std_error * SURVEY_CORRECTION) == approx((0.2218844984802, 0.0194060784963))  # svymean(~y, d)


def test_a_reversal_matches_r():
    (actual,) = find_reversals(make_groups_of_100([30, 15]))
    # fisher.test(matrix(c(30, 70, 15, 85), 2), alternative = "greater")
    assert actual.p_value == approx(0.0085745113842)


def test_every_reversal_is_listed_and_adjusted_over_all_pairs():
    events = [5, 30, 15, 40, 28, 60, 59]
    pairs = [
        [[first_count, 100 - first_count], [second_count, 100 - second_count]]
        for first_count, second_count in pairwise(events)
    ]
    p_values = np.array([stats.fisher_exact(pair, alternative="greater").pvalue for pair in pairs])
    actual = find_reversals(make_groups_of_100(events))
    assert [reversal.position for reversal in actual] == [1, 3, 5]
    assert [reversal.p_value for reversal in actual] == approx(p_values[1::2])
    assert [reversal.adjusted_p for reversal in actual] == approx(multipletests(p_values, method="holm")[1][1::2])


@pytest.mark.parametrize("events", [[5], [0, 0, 10, 10, 100]])
def test_equal_rates_are_not_a_reversal(events):
    assert find_reversals(make_groups_of_100(events)) == []


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_reversals_and_effective_counts_are_invariant_to_weight_scale(scale):
    assert find_reversals(make_groups_of_100([30, 15, 0], scale)) == find_reversals(make_groups_of_100([30, 15, 0]))
    assert [group.effective_row_count for group in make_groups_of_100([0, 0], scale)] == approx([100, 100])
