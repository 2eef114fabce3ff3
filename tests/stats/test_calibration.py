import math

import numpy as np
import pytest
from helpers.frequency_tables import (
    SCORE,
    SURVEY_CORRECTION,
    WEIGHT_SCALES,
    Y,
    compute_std_error,
    flatten_estimate,
    make_frequency_weighted_table,
    make_repeated_row_table,
    make_sampling_weighted_table,
    make_sampling_weights,
    make_table_from_counts,
    make_table_from_rows,
    make_unweighted_table,
)
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

from govreport.stats.calibration import (
    MAX_LOG_ODDS,
    compute_brier_score,
    compute_hosmer_lemeshow,
    compute_observed_expected,
    compute_spiegelhalter_z,
    fit_calibration_line,
    to_log_odds,
)
from govreport.stats.frequency_table import EVENT, NON_EVENT, get_squared_weight_sums

# SAS PROC LOGISTIC in Allison, Logistic Regression Using SAS, 2nd ed.: chi-square 4.3925 on 8 df, p 0.8201
ROW_COUNTS = np.array([6, 24, 6, 22, 10, 18, 16, 16, 16, 13])
OBSERVED = np.array([0, 0, 1, 2, 1, 3, 8, 10, 13, 12])
EXPECTED = np.array([0.11, 1.04, 0.39, 1.98, 1.38, 3.38, 5.56, 10.30, 13.52, 12.34])


def run_grouped_hosmer_lemeshow(row_counts, events, probability, *, is_training_sample=False):
    row_counts, probability = np.array(row_counts), np.array(probability)
    return compute_hosmer_lemeshow(
        make_table_from_counts(to_log_odds(probability), row_counts - events, events),
        probability,
        is_training_sample=is_training_sample,
    )


def compute_grouped_statistics(table):
    test = compute_hosmer_lemeshow(table, expit(table.keys), is_training_sample=False)
    return [test.chi2, test.misfit]


def compute_ungrouped_statistics(table):
    probability, counts = expit(table.keys), table.counts
    return [
        compute_spiegelhalter_z(counts, probability),
        *flatten_estimate(compute_brier_score(counts, probability)),
        *flatten_estimate(compute_observed_expected(counts, counts.row_counts @ probability)),
        *flatten_estimate(fit_calibration_line(table, free_slope=True).get_estimate(1)),
        *flatten_estimate(fit_calibration_line(table, free_slope=False).get_estimate(0)),
    ]


def test_hosmer_lemeshow_matches_sas():
    test = run_grouped_hosmer_lemeshow(ROW_COUNTS, OBSERVED, EXPECTED / ROW_COUNTS, is_training_sample=True)
    assert [group.row_count for group in test.groups] == ROW_COUNTS.tolist()
    assert (test.chi2, test.df, test.p_value) == approx((4.3925, 8, 0.8201), rel=0.005)  # SAS prints E to two places
    assert test.misfit == 0


def test_hosmer_lemeshow_on_holdout_equals_pearson_test():
    test = run_grouped_hosmer_lemeshow([100, 100, 100], [20, 30, 70], [0.1, 0.2, 0.5])
    # Six cells, less the three fixed group sizes
    pearson = stats.chisquare([20, 30, 70, 80, 70, 30], [10, 20, 50, 90, 80, 50], ddof=2)
    assert (test.chi2, test.df, test.p_value) == approx((pearson.statistic, 3, pearson.pvalue), rel=1e-9)
    assert test.misfit == approx(math.sqrt((pearson.statistic - 3) / (9 + 16 + 25)))


def test_misfit_approximates_log_odds_error():
    probability = np.linspace(0.05, 0.5, 10)
    test = run_grouped_hosmer_lemeshow([1e6] * 10, 1e6 * expit(logit(probability) + 0.1), probability)
    assert test.misfit == approx(0.1, rel=0.03)


def test_hosmer_lemeshow_p_is_nan_for_two_groups():
    test = run_grouped_hosmer_lemeshow([50, 50], [5, 20], [0.1, 0.4])
    assert len(test.groups) == 2
    assert math.isnan(test.p_value)


def test_group_with_probability_0_or_1_contributes_only_on_mismatch():
    assert run_grouped_hosmer_lemeshow([100] * 3, [0, 20, 100], [0, 0.2, 1]).chi2 == approx(0)
    assert run_grouped_hosmer_lemeshow([100] * 3, [1, 20, 100], [0, 0.2, 1]).p_value == 0


def test_hosmer_lemeshow_keeps_its_size_when_non_events_are_sampled():
    rng, probability = np.random.default_rng(3), np.linspace(0.02, 0.2, 10)
    chi2 = []
    for _ in range(150):
        events = rng.binomial(4000, probability)
        sampled_non_events = rng.binomial(4000 - events, 0.1)
        table = make_table_from_counts(logit(probability), 10 * sampled_non_events, events).rescale_weights(1, 2)
        get_squared_weight_sums(table.sums)[[NON_EVENT, EVENT]] = 100 * sampled_non_events, events
        test = compute_hosmer_lemeshow(table, probability, is_training_sample=False)
        chi2.append(test.chi2 / test.df)
    assert np.mean(chi2) == approx(1, abs=0.12)  # about 2 if the weights were taken as counts


def test_observed_expected_has_the_binomial_error_of_its_log():
    margin_factor = math.exp(stats.norm.ppf(0.975) * math.sqrt((1 - 15 / 1000) / 15))  # Debray and others (2017)
    assert flatten_estimate(compute_observed_expected(make_table_from_counts([0], [985], [15]).counts, 10)) == approx(
        (1.5, 1.5 / margin_factor, 1.5 * margin_factor)
    )


def test_weighted_observed_expected_matches_survey():
    counts = make_sampling_weighted_table().counts
    actual = compute_observed_expected(counts, counts.row_counts @ expit(make_sampling_weighted_table().keys))
    # svymean(~y, d); weighted.mean(p, w)
    assert actual.value == approx(0.2218844984802 / 0.288871159368)
    assert math.log(actual.interval[1] / actual.value) * SURVEY_CORRECTION == approx(
        1.959964 * 0.0194060784963 / 0.2218844984802
    )


def test_observed_expected_has_poisson_bound_without_events_and_is_nan_without_rows():
    assert flatten_estimate(compute_observed_expected(make_table_from_counts([0], [500], [0]).counts, 5)) == approx(
        (0, 0, stats.gamma.ppf(0.975, 1) / 5)
    )
    assert np.isnan(flatten_estimate(compute_observed_expected(make_table_from_counts([0], [0], [0]).counts, 0))).all()


def test_brier_and_spiegelhalter_match_rms():
    counts, probability = make_unweighted_table().counts, expit(make_unweighted_table().keys)
    # val.prob(p, y)[c("Brier", "S:z")]
    assert compute_brier_score(counts, probability).value == approx(0.18947264778544)
    assert compute_spiegelhalter_z(counts, probability) == approx(2.01957895729513)


def test_weighted_brier_matches_survey():
    actual = compute_brier_score(make_sampling_weighted_table().counts, expit(make_sampling_weighted_table().keys))
    # svymean(~I((y - p)^2), d)
    assert (actual.value, compute_std_error(actual) * SURVEY_CORRECTION) == approx((0.15830241099358, 0.00999004931941))


@pytest.mark.parametrize("weight", [1, 30])
def test_spiegelhalter_z_is_defined_without_events(weight):
    counts = make_table_from_rows(
        np.zeros(100), np.zeros(100), make_sampling_weights(np.full(100, float(weight)))
    ).counts
    # At a single probability it is the binomial z: (0 - 10) / sqrt(100 * 0.1 * 0.9)
    assert compute_spiegelhalter_z(counts, np.array([0.1])) == approx(-10 / 3)


@pytest.mark.parametrize(
    ("table", "params", "std_errors"),
    [
        (
            make_unweighted_table(),
            [0.110875050384, 0.841848738164],
            [0.137934496586, 0.109366433079],
        ),  # glm(y ~ s, binomial)
        (make_unweighted_table(), [0.217869469490], [0.118546356568]),  # glm(y ~ offset(s), binomial)
        # svyglm(y ~ s, d, family = quasibinomial), and the same with offset(s)
        (
            make_sampling_weighted_table(),
            [-0.558593561607, 0.793796254677],
            [0.145835484255 / SURVEY_CORRECTION, 0.119833554268 / SURVEY_CORRECTION],
        ),
        (make_sampling_weighted_table(), [-0.438314399655], [0.132298888307 / SURVEY_CORRECTION]),
    ],
)
def test_calibration_line_matches_r(table, params, std_errors):
    line = fit_calibration_line(table, free_slope=len(params) == 2)
    assert line.params == approx(params, rel=1e-9)
    assert [compute_std_error(line.get_estimate(index)) for index in range(len(params))] == approx(std_errors)


def test_calibration_line_recovers_parameters_across_chunks():
    scores = np.linspace(-6, 2, 70_000)
    events = expit(0.3 + 0.7 * scores)
    assert fit_calibration_line(make_table_from_counts(scores, 1 - events, events), free_slope=True).params == approx(
        [0.3, 0.7]
    )


def test_calibration_line_excludes_probabilities_of_0_and_1():
    assert to_log_odds(np.array([0, 0.5, 1])).tolist() == [-MAX_LOG_ODDS, 0, MAX_LOG_ODDS]
    table = make_table_from_rows([*SCORE, -MAX_LOG_ODDS, MAX_LOG_ODDS], [*Y, 1, 0])
    assert fit_calibration_line(table, free_slope=True).params == approx(
        fit_calibration_line(make_unweighted_table(), free_slope=True).params
    )


@pytest.mark.parametrize(
    "table",
    [
        make_table_from_counts([-1, 1], [1e6, 0], [0, 1e6]),
        make_table_from_counts([-1, 1], [0, 1e6], [1e6, 0]),
        make_table_from_counts([-40, 0, 40], [5, 5, 0], [0, 5, 5]),
        make_table_from_counts([-1], [90], [10]),
        make_table_from_counts([-1, 1], [90, 10], [0, 0]),
    ],
)
def test_calibration_line_is_none_without_finite_estimate(table):
    assert fit_calibration_line(table, free_slope=True) is None


def test_intervals_scale_with_square_root_of_inflation():
    counts, probability = make_unweighted_table().counts, expit(make_unweighted_table().keys)
    line = fit_calibration_line(make_unweighted_table(), free_slope=True)
    assert compute_std_error(line.get_estimate(1, 4)) == approx(2 * compute_std_error(line.get_estimate(1)))
    assert compute_std_error(compute_brier_score(counts, probability, 4)) == approx(
        2 * compute_std_error(compute_brier_score(counts, probability))
    )
    assert compute_observed_expected(counts, 142, 4).interval == approx(
        np.square(compute_observed_expected(counts, 142).interval)
    )


@pytest.mark.parametrize("compute_statistics", [compute_grouped_statistics, compute_ungrouped_statistics])
def test_frequency_weights_equal_repeated_rows(compute_statistics):
    assert compute_statistics(make_frequency_weighted_table()) == approx(compute_statistics(make_repeated_row_table()))


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_results_are_invariant_to_sampling_weight_scale(scale):
    expected = compute_ungrouped_statistics(make_sampling_weighted_table())
    assert compute_ungrouped_statistics(make_sampling_weighted_table(scale)) == approx(expected)


@pytest.mark.parametrize("scale", [1e-6, 1 / 400, 0.37])
def test_small_weights_are_grouped_as_whole_rows(scale):
    table = make_unweighted_table()
    assert compute_grouped_statistics(table.rescale_weights(scale)) == approx(compute_grouped_statistics(table))


def test_inflation_scales_poisson_bound():
    bound = stats.chi2.ppf(0.975, 2) / 2
    assert compute_observed_expected(make_table_from_counts([0], [100], [0]).counts, 5, inflation=3).interval == approx(
        (0, 3 * bound / 5)
    )


def test_spiegelhalter_variance_uses_sampling_weight_of_each_class():
    weight = np.array([2.0] * 15 + [9.0] * 10)
    table = make_table_from_rows([0] * 25, [1] * 15 + [0] * 10, make_sampling_weights(weight))
    variance = 120 * (0.2 * 2 * 0.8**2 + 0.8 * 9 * 0.2**2)
    assert compute_spiegelhalter_z(table.counts, np.array([0.2])) == approx((30 - 120 * 0.2) / math.sqrt(variance))
