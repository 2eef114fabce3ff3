"""Calibration checks, and their allowance for the error of fitted coefficients."""

import math
from functools import cache

import numpy as np
import pytest
import statsmodels.api as sm
from helpers.fixtures import AS_OF, EQUATION, SPEC, get_check, make_loan_frame
from helpers.reviews import get_table_cells
from scipy import special, stats

import govreport
from govreport.formatting import format_number
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.fit_error import (
    adjust_group_p_value,
    adjust_hosmer_lemeshow,
    compute_line_covariance,
    widen_ratio,
)
from govreport.stats.inference import ChiSquare, Estimate
from govreport.stats.score_groups import ScoreGroup

RATES = special.expit(np.linspace(-6, -1, 10))
NO_FIT_ERROR = np.zeros((2, 2))


def make_test(row_count, events, rates=RATES):
    """Return the out-of-sample Hosmer-Lemeshow test of groups that have `row_count` rows each."""
    variances = row_count * rates * (1 - rates)
    test = ChiSquare.from_statistic(((events - row_count * rates) ** 2 / variances).sum(), len(rates))
    groups = [
        ScoreGroup(
            row_count=row_count,
            events=event_count,
            expected=row_count * rate,
            effective_row_count=row_count,
            rate_interval=(0, 1),
        )
        for event_count, rate in zip(events, rates, strict=True)
    ]
    misfit = math.sqrt(max(test.chi2 - test.df, 0) / variances.sum())
    return HosmerLemeshow(**dict(test), misfit=misfit, groups=groups, design_effects=[1] * len(rates))


def fit_groups(row_count, events, design):
    return sm.GLM(np.column_stack([events, row_count - events]), design, sm.families.Binomial()).fit()


@cache
def run_validation(policy="standard", lift=0.0):
    spec = SPEC | {"segments": ["channel", "region"]}
    dev, oot = (
        frame.assign(region=np.where(frame.id % 2, "north", "south"))
        for frame in (make_loan_frame(1500), make_loan_frame(3000, 1, lift=lift))
    )
    return govreport.validate(spec, dev=dev, oot=oot, policy=policy, as_of=AS_OF)


def compute_log_margin(estimate):
    return math.log(estimate.interval[1] / estimate.value)


def test_line_covariance_matches_statsmodels():
    events = np.random.default_rng(0).binomial(1000, RATES)
    fitted_rates = fit_groups(1000, events, sm.add_constant(special.logit(RATES))).fittedvalues
    expected = fit_groups(1000, events, sm.add_constant(special.logit(fitted_rates))).cov_params()
    assert compute_line_covariance(make_test(1000, events, fitted_rates)) == pytest.approx(expected, rel=1e-4)


def test_adjusted_p_without_fit_error_is_that_of_the_statsmodels_deviance():
    events = np.array([2, 0, 0, 1, 3, 2, 9, 8, 20, 25])
    deviance = sm.families.Binomial().deviance(events / 100, RATES, var_weights=100)
    test = make_test(100, events)
    adjusted = adjust_hosmer_lemeshow(test, NO_FIT_ERROR)
    assert adjusted.p_value == pytest.approx(stats.chi2.sf(deviance, 10))
    assert adjusted.misfit == test.misfit


def test_adjusted_p_holds_its_level_when_the_line_is_estimated():
    rng = np.random.default_rng(0)
    design = sm.add_constant(special.logit(RATES))
    p_values = []
    for _ in range(200):
        dev_events, val_events = rng.binomial(300, RATES), rng.binomial(900, RATES)
        fitted_rates = fit_groups(300, dev_events, design).fittedvalues
        covariance = compute_line_covariance(make_test(300, dev_events, fitted_rates))
        test = make_test(900, val_events, fitted_rates)
        p_values.append((test.p_value, adjust_hosmer_lemeshow(test, covariance).p_value))
    unadjusted_rate, adjusted_rate = (np.array(p_values) < 0.05).mean(axis=0)
    assert unadjusted_rate > 0.2
    assert 0.02 <= adjusted_rate <= 0.09


def test_adjusted_misfit_keeps_a_real_error_against_a_small_development_sample():
    covariance = compute_line_covariance(make_test(200, 200 * RATES))
    test = make_test(100_000, 100_000 * special.expit(special.logit(RATES) + 0.8))
    adjusted = adjust_hosmer_lemeshow(test, covariance)
    # By hand: on the same groups, the mean variance of a fitted line is 2 / sum(n p (1 - p)).
    assert adjusted.fit_variance == pytest.approx(2 / (200 * RATES * (1 - RATES)).sum())
    assert adjusted.misfit > 0.7
    assert adjusted.p_value < 0.001


def test_group_p_value_is_rescaled_by_the_variance_of_the_intercept():
    # By hand: 400 * 0.5 * 0.5 * 0.03 = 3, so the variance is 4 times as large and z = -3 becomes -1.5.
    adjusted_p = adjust_group_p_value(stats.norm.cdf(-3), 400, 0.5, np.diag([0.03, 0]))
    assert adjusted_p == pytest.approx(stats.norm.cdf(-1.5))


@pytest.mark.parametrize("ratio", [Estimate(), Estimate(value=0, interval=(0, 2))])
def test_ratio_without_a_logarithm_is_not_widened(ratio):
    assert widen_ratio(ratio, Estimate(value=1, interval=(0.5, 2))) is ratio


def test_intervals_include_the_error_of_development():
    results = run_validation()
    dev, oot = results.record.samples.values()
    expected_margin = math.hypot(compute_log_margin(dev.observed_expected), compute_log_margin(oot.observed_expected))
    assert compute_log_margin(get_check(results, "observed_expected", "oot")) == pytest.approx(expected_margin)
    slope = oot.calibration_slope
    expected_margin = math.hypot(slope.interval[1] - slope.value, slope.value * (dev.calibration_slope.interval[1] - 1))
    assert get_check(results, "calibration_slope", "oot").interval[1] == pytest.approx(slope.value + expected_margin)


def test_only_a_segment_with_its_own_coefficient_uses_its_development_error():
    run = run_validation().record
    dev, oot = run.samples.values()
    holm_factors = []
    for column, level, training_metrics in [
        ("channel", "web", dev.segments["channel"]["web"]),
        ("region", "north", dev),
    ]:
        check = get_check(run_validation(), "observed_expected", "oot", f"{column} = {level}")
        margins = (
            compute_log_margin(item.observed_expected) for item in (training_metrics, oot.segments[column][level])
        )
        holm_factors.append(compute_log_margin(check) / math.hypot(*margins))
    assert holm_factors == pytest.approx([stats.norm.isf(0.025 / 5) / stats.norm.isf(0.025)] * 2)


def test_unadjusted_p_stays_the_value_and_the_report_shows_both():
    results = run_validation()
    test = results.record.samples["oot"].hosmer_lemeshow
    check = get_check(results, "hosmer_lemeshow", "oot")
    assert check.value == test.p_value != check.p_value
    *_, adjusted_row = get_table_cells(results, "Calibration, with 95% intervals")
    assert adjusted_row[-2:] == [format_number(check.p_value, "p"), format_number(check.misfit, "stat")]


def test_classic_policy_makes_no_allowance():
    results = run_validation("classic")
    oot = results.record.samples["oot"]
    check = get_check(results, "hosmer_lemeshow", "oot")
    assert (check.p_value, check.misfit) == (oot.hosmer_lemeshow.p_value, oot.hosmer_lemeshow.misfit)
    assert get_check(results, "observed_expected", "oot").interval == oot.observed_expected.interval


def test_model_fitted_elsewhere_gets_no_allowance():
    spec = {"model": "Given", "target": "bad", "equation": EQUATION}
    results = govreport.validate(spec, make_loan_frame(), make_loan_frame(seed=1), as_of=AS_OF)
    expected_interval = results.record.samples["val"].observed_expected.interval
    assert get_check(results, "observed_expected", "val").interval == expected_interval


@pytest.mark.parametrize("check_id", ["observed_expected", "hosmer_lemeshow"])
def test_level_shift_is_still_red(check_id):
    assert get_check(run_validation(lift=0.8), check_id, "oot").status == "red"
