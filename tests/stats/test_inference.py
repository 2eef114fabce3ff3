import math

import numpy as np
import pytest
import statsmodels.api as sm
from helpers.frequency_tables import X, Y, Z, flatten_estimate
from pytest import approx

from govreport.stats.inference import (
    ChiSquare,
    Estimate,
    adjust_holm,
    compute_relative_decrease,
    compute_two_sided_p,
    compute_wald_test,
    estimate_proportions,
)


def test_chi_square_matches_sas():
    # PROC LOGISTIC on the remission data
    assert ChiSquare.from_statistic(6.5168, 7).p_value == approx(0.4809, abs=5e-5)


def test_p_is_one_for_chi_square_rounded_below_zero():
    assert ChiSquare.from_statistic(-1e-13, 2).p_value == 1


@pytest.mark.parametrize(("chi2", "df"), [(math.nan, 2), (3.0, 0)])
def test_p_is_nan_for_nan_statistic_or_zero_df(chi2, df):
    assert math.isnan(ChiSquare.from_statistic(chi2, df).p_value)


def test_normal_interval_is_clipped_and_propagates_nan():
    assert Estimate.from_std_error(0.9, 0.1, 0, 1).interval == approx((0.9 - 0.1959964, 1))
    assert np.isnan(Estimate.from_std_error(0.9, math.nan, 0, 1).interval).all()


def test_wilson_interval_matches_r():
    (estimate,) = estimate_proportions(np.array([3]), np.array([40]))
    assert flatten_estimate(estimate) == approx(
        (0.075, 0.0258360257746, 0.1986423352431)
    )  # prop.test(3, 40, correct = FALSE)


def test_wilson_interval_contains_proportion_of_0_or_1():
    trial_counts = np.arange(1.0, 200)
    assert {estimate.interval[0] for estimate in estimate_proportions(0 * trial_counts, trial_counts)} == {0}
    assert {estimate.interval[1] for estimate in estimate_proportions(trial_counts, trial_counts)} == {1}


def test_relative_decrease_matches_car():
    # deltaMethod(c(a = .6, b = .45), "1 - b/a", vcov. = diag(c(.02, .03)^2))
    assert flatten_estimate(compute_relative_decrease(0.6, 0.02, 0.45, 0.03)) == approx(
        (0.25, 0.14043468243, 0.35956531757)
    )


@pytest.mark.parametrize("baseline", [0, -0.2, math.nan])
def test_relative_decrease_is_nan_for_nonpositive_baseline(baseline):
    assert math.isnan(compute_relative_decrease(baseline, 0.02, 0.45, 0.03).value)


def test_wald_matches_car():
    fit = sm.Logit(Y, np.column_stack([X, Z, np.ones(400)])).fit(disp=False)
    test = compute_wald_test(fit.params[:2], fit.cov_params()[:2, :2])
    # linearHypothesis(glm(y ~ x + z, binomial), c("x", "z"))
    assert (test.chi2, test.df) == approx((68.31091, 2))
    assert test.p_value == approx(1.4672e-15, rel=1e-4, abs=0)


def test_wald_p_is_nan_for_singular_covariance():
    assert math.isnan(compute_wald_test(np.ones(2), np.ones((2, 2))).p_value)


def test_two_sided_p_matches_rms():
    # val.prob(p, y)[c("S:z", "S:p")]
    assert compute_two_sided_p(2.01957895729513) == compute_two_sided_p(-2.01957895729513) == approx(0.04342707967281)


def test_holm_matches_r():
    adjusted = adjust_holm(np.array([0.01, 0.04, math.nan, 0.03, 0.005, 0.6]))
    # p.adjust(c(.01, .04, NA, .03, .005, .6), "holm")
    assert adjusted == approx([0.04, 0.09, math.nan, 0.09, 0.025, 0.6], nan_ok=True)
    assert adjust_holm(np.array([0.6, 0.7])).tolist() == [1, 1]
