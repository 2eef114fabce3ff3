import math
from typing import NamedTuple

import numpy as np
import pytest
from helpers.frequency_tables import (
    SCORE,
    SURVEY_CORRECTION,
    WEIGHT_SCALES,
    Y,
    make_frequency_weighted_table,
    make_repeated_row_table,
    make_sampling_weighted_table,
    make_table_from_counts,
    make_table_from_rows,
    make_unweighted_table,
)
from pytest import approx
from scipy import stats

from govreport.stats.discrimination import CURVE_POINT_COUNT, Ranking, compute_ks_interval
from govreport.stats.frequency_table import FrequencyTable


class RankingStatistics(NamedTuple):
    auc: float
    auc_std_error: float
    ks: float
    ks_std_error: float
    ks_index: int


def compute_ranking_statistics(table):
    ranking = Ranking.from_table(table)
    auc = ranking.count_pairs().auc
    ks_index = ranking.find_ks_index()
    return RankingStatistics(auc, ranking.compute_auc_std_error(auc), *ranking.compute_ks(ks_index), ks_index)


def test_pairs_match_r():
    pairs = Ranking.from_table(make_unweighted_table()).count_pairs()
    assert (pairs.concordant, pairs.discordant, pairs.tied) == (27296, 9126, 214)  # concordance(y ~ s)$count
    # lrm(y ~ s)$stats[c("Gamma", "Tau-a")]
    assert (pairs.gamma, pairs.compute_tau_a(400)) == approx((0.498874306738, 0.227694235589))


def test_auc_and_delong_error_match_proc():
    actual = compute_ranking_statistics(make_unweighted_table())
    # r <- roc(y, s); auc(r); sqrt(var(r))
    assert (actual.auc, actual.auc_std_error) == approx((0.7479801288350, 0.0259246623668))


def test_weighted_auc_matches_survival():
    actual = compute_ranking_statistics(make_sampling_weighted_table())
    # concordance(y ~ s, weights = w), whose jackknife lacks DeLong's n / (n - 1)
    assert actual.auc == approx(0.733256486634)
    assert actual.auc_std_error == approx(0.0286065330667, rel=0.005)


def test_billions_of_pairs_are_counted_exactly():
    large_count = 100_000_001
    table = FrequencyTable(np.array([0.0, 1]), np.array([[large_count, 3], [1, large_count], [0, 0]], np.int32))
    pairs = Ranking.from_table(table).count_pairs()
    assert (pairs.concordant, pairs.discordant, pairs.tied) == (large_count**2, 3, 4 * large_count)


def test_ks_matches_scipy():
    actual = compute_ranking_statistics(make_unweighted_table())
    expected = stats.ks_2samp(SCORE[Y == 0], SCORE[Y == 1])
    assert (actual.ks, make_unweighted_table().keys[actual.ks_index]) == approx(
        (expected.statistic, expected.statistic_location)
    )
    is_at_or_below = expected.statistic_location >= SCORE
    assert actual.ks_std_error == approx(
        math.hypot(*(stats.sem(is_at_or_below[outcome == Y], ddof=0) for outcome in (0, 1)))
    )


def test_weighted_ks_matches_survey():
    ks, std_error = Ranking.from_table(make_sampling_weighted_table()).compute_ks(
        make_sampling_weighted_table().keys.searchsorted(-1)
    )
    # svyby(~as.numeric(s <= -1), ~y, d, svymean)
    assert (ks, std_error * SURVEY_CORRECTION) == approx(
        (0.638671875 - 0.280821917808, math.hypot(0.0308222923309, 0.042231840142))
    )


def test_constant_score_has_no_discrimination_with_sorted_outcomes():
    actual = compute_ranking_statistics(make_table_from_rows(np.ones(400), np.sort(Y)))
    assert (actual.auc, actual.auc_std_error, actual.ks) == (0.5, 0, 0)


def test_an_inverted_score_is_not_flipped():
    assert compute_ranking_statistics(make_table_from_rows(-SCORE, Y)).auc == approx(1 - 0.7479801288350)


def test_ks_tie_resolves_to_lowest_score():
    assert Ranking.from_table(make_table_from_counts([1, 2, 3], [0.3, 0.1, 0], [0, 0.1, 0.3])).find_ks_index() == 0


@pytest.mark.parametrize("outcomes", [[0, 0], [1, 1], [0, 2]])
def test_ranking_is_none_without_both_classes(outcomes):
    assert Ranking.from_table(make_table_from_rows([1, 2], outcomes)) is None


def test_auc_std_error_is_nan_for_one_event():
    assert math.isnan(compute_ranking_statistics(make_table_from_rows([1, 2, 3], [0, 1, 0])).auc_std_error)


def test_curve_has_bounded_length_and_exact_shares_and_attains_ks():
    rng = np.random.default_rng(4)
    outcomes = rng.random(5000) < 0.1
    scores = rng.normal(outcomes)
    ranking = Ranking.from_table(make_table_from_rows(scores, outcomes))
    curve = ranking.compute_curve(ranking.find_ks_index())
    assert len(curve.score) <= CURVE_POINT_COUNT + 2
    assert curve.score == sorted(curve.score, reverse=True)
    assert curve.events == approx([np.mean(scores[outcomes] >= score) for score in curve.score])
    assert curve.non_events == approx([np.mean(scores[~outcomes] >= score) for score in curve.score])
    assert (curve.events[-1], curve.non_events[-1]) == (1, 1)
    assert max(np.subtract(curve.events, curve.non_events)) == approx(ranking.compute_ks(ranking.find_ks_index()).value)


def test_frequency_weights_equal_repeated_rows():
    assert compute_ranking_statistics(make_frequency_weighted_table()) == approx(
        compute_ranking_statistics(make_repeated_row_table())
    )


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_results_are_invariant_to_sampling_weight_scale(scale):
    assert compute_ranking_statistics(make_sampling_weighted_table(scale)) == approx(
        compute_ranking_statistics(make_sampling_weighted_table())
    )


def test_ks_lower_bound_subtracts_bias():
    margin = stats.norm.isf(0.025) * 0.027  # 0.3 cubed, so its power of 4 / 3 is 0.0081
    assert compute_ks_interval(0.4, 0.027).interval == approx((0.4 - margin - 2 * 0.0081, 0.4 + margin))
    assert compute_ks_interval(0.5, 0.4).interval == (0, 1)


def test_curve_step_size_is_bounded_in_both_classes():
    curve = Ranking.from_table(
        make_table_from_counts(np.arange(1000), np.arange(1000, 0, -1), np.arange(1, 1001))
    ).compute_curve(500)
    for shares in (curve.events, curve.non_events):
        assert np.diff([0, *shares]).max() < 0.023  # 1 / 50, plus the share of one score
