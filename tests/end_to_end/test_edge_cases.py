"""Inputs on which well-known tools silently return an incorrect result."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.fixtures import EQUATION, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from scipy import special, stats

from govreport import validate


def make_scored_frame(probabilities, seed=0):
    draws = np.random.default_rng(seed).random(len(probabilities))
    return pd.DataFrame({"pd": probabilities, "bad": (draws < probabilities).astype(int)})


def get_csi_check(baseline, current, predictor_type="numeric"):
    """Return the CSI check of a monitored predictor."""
    dev, oot = (make_loan_frame(len(values), seed).assign(v=values) for seed, values in enumerate([baseline, current]))
    return get_check(
        validate(SCORE_COLUMN_SPEC | {"predictors": {"v": predictor_type}}, dev, oot=oot), "csi", "oot", "v"
    )


def compute_psi(baseline, current):
    """Apply the textbook formula to two lists of bin shares."""
    return sum(
        (actual - expected) * math.log(actual / expected) for expected, actual in zip(baseline, current, strict=True)
    )


def make_normal_quantiles(row_count):
    return stats.norm.ppf((np.arange(row_count) + 0.5) / row_count)


def validate_fitted_model(frame, *names, **spec_keys):
    return validate(SPEC | {"predictors": dict.fromkeys(names, "numeric")} | spec_keys, frame)


def get_estimates(results, field="estimate"):
    model = results.record.model
    return [getattr(row, field) for row in (model.intercept, *model.coefficients)]


def fit_with_statsmodels(frame, *names):
    """Return the reference fit. The columns in `names` must be well conditioned."""
    return sm.Logit(frame.bad, sm.add_constant(frame[list(names)].astype(float))).fit(disp=0, tol=1e-12)


def test_psi_includes_empty_score_bins():
    grid = (np.arange(2000) + 0.5) / 2000
    psi = get_check(
        validate(SCORE_COLUMN_SPEC, make_scored_frame(grid), oot=make_scored_frame(0.7999 * grid, 1)), "psi"
    )
    assert psi.value == pytest.approx(compute_psi([0.1] * 10, [0.125] * 8 + [0.5 / 2000] * 2), rel=1e-3)
    assert psi.status == "red"


def test_csi_detects_a_shift_despite_an_outlier():
    values = make_normal_quantiles(4000)
    shares = np.diff(stats.norm.cdf(stats.norm.ppf(np.linspace(0, 1, 11)) - 0.6))
    for baseline, current in (
        [values, np.append(values[1:] + 0.6, 9999)],
        [np.append(values[:-1], 9999), values + 0.6],
    ):
        csi = get_csi_check(baseline, current)
        assert (csi.value, csi.status) == (pytest.approx(compute_psi([0.1] * 10, shares), abs=0.003), "red")


def test_csi_detects_new_missing_values():
    values = make_normal_quantiles(2000)
    csi = get_csi_check(values, np.where(np.arange(2000) % 10 < 3, np.nan, values))
    assert (csi.value, csi.status) == (pytest.approx(compute_psi([1, 0.5 / 2000], [0.7, 0.3])), "red")


def test_csi_detects_an_unseen_level():
    csi = get_csi_check(["a", "b"] * 1000, ["a", "b"] * 700 + ["new"] * 600, "categorical")
    assert (csi.value, csi.status) == (pytest.approx(compute_psi([1, 0.5 / 2000], [0.7, 0.3])), "red")


def test_csi_keeps_a_separate_bin_for_a_rare_flag():
    csi = get_csi_check([0] * 1900 + [1] * 100, [0, 1] * 1000)
    assert (csi.value, csi.status) == (pytest.approx(compute_psi([0.95, 0.05], [0.5, 0.5])), "red")  # 1.32


@pytest.mark.parametrize("offset", [-100, 100])
def test_csi_includes_values_outside_the_development_range(offset):
    values = make_normal_quantiles(2000)
    csi = get_csi_check(values, values + offset * (np.arange(2000) % 2))
    assert (csi.value, csi.status) == (pytest.approx(compute_psi([0.1] * 10, [0.05] * 9 + [0.55])), "red")


def test_constant_score_has_no_discrimination():
    results = validate(SCORE_COLUMN_SPEC, pd.DataFrame({"pd": 0.1, "bad": [0] * 900 + [1] * 100}))
    sample = results.record.samples["dev"]
    assert (sample.ks, sample.auc, results.status) == (0, 0.5, "red")


def test_tied_scores_are_invariant_to_row_order():
    rates = [0.02, 0.05, 0.1, 0.2, 0.4]
    frame = pd.DataFrame([(rate, int(row < 400 * rate)) for rate in rates for row in range(400)], columns=["pd", "bad"])
    ordered, shuffled = (
        validate(SCORE_COLUMN_SPEC, val=permuted)
        for permuted in (frame.sort_values("bad"), frame.sample(frac=1, random_state=0))
    )
    sample = ordered.record.samples["val"]
    assert [group.rate for group in sample.deciles] == pytest.approx(rates)
    assert sample.hosmer_lemeshow.chi2 == pytest.approx(
        0, abs=1e-9
    )  # each grade has exactly its expected number of events
    pd.testing.assert_frame_equal(ordered.checks, shuffled.checks)


def test_identical_rows_have_tied_scores():
    rng = np.random.default_rng(0)
    names = [f"x{index}" for index in range(37)]
    frame = pd.DataFrame(np.tile(rng.normal(size=37), (1003, 1)), columns=names).assign(bad=np.arange(1003) % 2)
    equation = {"intercept": -1, "coefficients": dict(zip(names, rng.normal(size=37) / 7, strict=True))}
    sample = validate({"model": "Wide", "target": "bad", "equation": equation}, val=frame).record.samples["val"]
    assert dict(sample.concordance) == {"concordant": 0, "discordant": 0, "tied": 501 * 502}


def test_undefined_metric_is_not_assessed():
    results = validate(SPEC, make_loan_frame(), make_loan_frame(seed=1).assign(bad=0))
    for name in ("auc", "ks", "gini_drop", "ks_drop", "rank_order", "calibration_slope"):
        check = get_check(results, name, "val")
        assert (check.status, check.reason) == ("not_assessed", "It has no bads.")


def test_estimates_are_accurate_for_values_near_1e9():
    frame = make_loan_frame()
    results = validate_fitted_model(frame.assign(x=frame.x + 1e9), "x", "z")
    expected = fit_with_statsmodels(frame, "x", "z")
    assert get_estimates(results)[1:] == pytest.approx(list(expected.params)[1:], rel=1e-5)
    assert get_estimates(results, "std_error")[1:] == pytest.approx(list(expected.bse)[1:], rel=1e-5)
    assert get_check(results, "collinearity", subject="x").value == pytest.approx(1 / (1 - frame.x.corr(frame.z) ** 2))


def test_auc_and_ks_are_exact_for_rare_events():
    frame = make_scored_frame(special.expit(-7 + make_normal_quantiles(60_000)))
    events, non_events = frame.pd[frame.bad == 1], frame.pd[frame.bad == 0]
    sample = validate(SCORE_COLUMN_SPEC, frame).record.samples["dev"]
    assert frame.bad.mean() < 0.002
    assert sample.auc == pytest.approx(stats.mannwhitneyu(events, non_events).statistic / len(events) / len(non_events))
    assert sample.ks == pytest.approx(stats.ks_2samp(events, non_events, method="asymp").statistic)


@pytest.mark.parametrize("level", ["broker", "branch"])  # the second is the reference
def test_level_without_events_is_named_in_the_convergence_check(level):
    frame = make_loan_frame()
    results = validate(SPEC, frame.assign(bad=frame.bad.where(frame.channel != level, 0)))
    convergence = get_check(results, "convergence")
    assert (convergence.status, results.status) == ("red", "red")
    assert f"channel = {level} (no events)" in convergence.reason
    [broker] = [row for row in results.to_dict()["model"]["coefficients"] if row["level"] == "broker"]
    assert [broker[key] for key in ("estimate", "std_error", "p_value", "odds_ratio")] == [None] * 4


@pytest.mark.parametrize("formula", ["x + z", "x", "0 * x + 1"])
def test_redundant_column_is_dropped_and_named(formula):
    frame = make_loan_frame()
    results = validate_fitted_model(frame.assign(extra=frame.eval(formula)), "x", "z", "extra")
    expected = fit_with_statsmodels(frame, "x", "z")
    check = get_check(results, "collinearity", subject="extra")
    assert check.status == "red"
    assert "extra" in check.reason
    assert get_estimates(results) == pytest.approx(list(expected.params))
    assert get_estimates(results, "std_error") == pytest.approx(list(expected.bse))


def test_estimates_are_accurate_for_a_large_predictor_and_its_square():
    frame = make_loan_frame().eval("x2 = x * x").eval("income = 1e9 + 1e8 * x").eval("square = income * income")
    results = validate_fitted_model(frame, "income", "square")
    expected = fit_with_statsmodels(frame, "x", "x2")
    intercept, linear, quadratic = expected.params  # x is income / 1e8 - 10
    assert get_estimates(results) == pytest.approx(
        [intercept - 10 * linear + 100 * quadratic, (linear - 20 * quadratic) / 1e8, quadratic / 1e16], rel=1e-5, abs=0
    )
    assert results.record.model.fit.minus_2_log_likelihood == pytest.approx(-2 * expected.llf)


def test_frequency_weights_equal_repeated_rows():
    frame = make_loan_frame(1000).assign(w=np.arange(1000) % 4 + 1)
    results = validate_fitted_model(frame, "x", "z", weight={"column": "w", "kind": "frequency"})
    expected = fit_with_statsmodels(frame.loc[frame.index.repeat(frame.w)], "x", "z")
    assert get_estimates(results) == pytest.approx(list(expected.params))
    assert get_estimates(results, "std_error") == pytest.approx(list(expected.bse))


def test_sampling_weights_give_weighted_estimates_and_robust_std_errors():
    frame = make_loan_frame(1000).eval("w = 500 - 400 * bad")
    results = validate_fitted_model(frame, "x", "z", weight={"column": "w", "kind": "sampling"})
    matrix = sm.add_constant(frame[["x", "z"]])
    expected = sm.GLM(frame.bad, matrix, sm.families.Binomial(), var_weights=frame.w).fit(cov_type="HC0", tol=1e-12)
    assert get_estimates(results) == pytest.approx(list(expected.params))
    assert get_estimates(results, "std_error") == pytest.approx(list(expected.bse), rel=2e-3)


@pytest.mark.parametrize(
    ("values", "event", "sign"),
    [(["No", "Yes"], "Yes", 1), (["No", "Yes"], "No", -1), ([False, True], True, 1), (["good", "bad"], "bad", 1)],
)
def test_event_value_determines_the_coefficient_signs(values, event, sign):
    frame = make_loan_frame()
    results = validate_fitted_model(
        frame.assign(bad=np.array(values)[frame.bad]), "x", "z", target={"column": "bad", "event": event}
    )
    assert get_estimates(results) == pytest.approx(list(sign * fit_with_statsmodels(frame, "x", "z").params))


def test_column_names_are_never_evaluated():
    frame = make_loan_frame()
    names = {"x": "I(1 / 0)", "z": "z + x - 1"}
    results = validate_fitted_model(frame.rename(columns=names), *names.values())
    assert results.record.model.predictors == list(names.values())
    assert get_estimates(results) == pytest.approx(list(fit_with_statsmodels(frame, "x", "z").params))


def test_incomplete_rows_are_counted():
    frame = make_loan_frame()
    frame.loc[:299, "x"] = np.nan
    frame["bad"] = frame.bad.where(frame.index < 2940)
    results = validate_fitted_model(frame, "x", "z")
    sample = results.record.samples["dev"]
    assert [(exclusion.reason, exclusion.row_count) for exclusion in sample.waterfall] == [
        ("missing", 300),
        ("no_outcome", 60),
    ]
    assert (sample.rows_read, sample.rows_used, get_check(results, "excluded_rows").value) == (3000, 2640, 0.12)
    assert get_estimates(results) == pytest.approx(list(fit_with_statsmodels(frame.dropna(), "x", "z").params))


def test_unseen_level_is_excluded_instead_of_scored_as_the_reference():
    new_frame = make_loan_frame(seed=1)
    new_frame.loc[:899, "channel"] = "phone"
    results = validate(SPEC, make_loan_frame(), oot=new_frame)
    assert results.record.samples["oot"].rows_used == 2100
    assert get_check(results, "excluded_rows", "oot").status == "red"


def test_columns_are_matched_by_name():
    new_frame = make_loan_frame(seed=1)
    results = validate(SPEC | {"equation": EQUATION}, make_loan_frame(), new_frame[new_frame.columns[::-1]])
    assert results.record.samples["val"].expected == pytest.approx(new_frame.pd.sum())


def test_constant_column_does_not_replace_the_intercept():
    new_frame = make_loan_frame(seed=1).assign(z=1.0)
    results = validate(SPEC | {"predictors": {"x": "numeric", "z": "numeric"}}, make_loan_frame(), new_frame)
    intercept, x_estimate, z_estimate = fit_with_statsmodels(make_loan_frame(), "x", "z").params
    assert results.record.samples["val"].expected == pytest.approx(
        special.expit(intercept + x_estimate * new_frame.x + z_estimate).sum()
    )
