"""Bins, weights of evidence and points."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.comparison import MINIMAL_SPEC, SCALING, SCORE_COLUMN, get_exclusion_counts, run_validation
from helpers.fixtures import get_check, make_loan_frame
from pytest import approx
from scipy.special import expit

from govreport.errors import InputError

DEV = make_loan_frame()
VAL = make_loan_frame(seed=1, shift=0.4)
EDGES = [-0.5, 0, 1]
SCORECARD_SPEC = MINIMAL_SPEC | {
    "predictors": {"x": {"type": "numeric", "bins": EDGES, "missing": "level"}},
    "scorecard": {
        "base_points": 480,
        "points": {"x": [90, 65, 45, 15, 50], "channel": {"branch": 18, "broker": 0, "web": 9}},
    },
}
PRODUCTION_SCORE = {"score": {"column": "points", "kind": "points", "higher_is": "safer"}}


def assign_bins(frame):
    return pd.cut(frame.x, [-np.inf, *EDGES, np.inf], labels=False).fillna(4).astype(int)


def compute_woe(groups, bad):
    return np.log(groups[bad == 0].value_counts(normalize=True) / groups[bad == 1].value_counts(normalize=True))


def add_points(frame):
    frame = frame.assign(x=frame.x.round(1).mask(frame.index % 20 == 0))  # rounded, so that some values equal an edge
    points = np.array([90, 65, 45, 15, 50])[assign_bins(frame)] + frame.channel.map(
        {"branch": 18, "broker": 0, "web": 9}
    )
    return frame.assign(points=480 + points)


def test_woe_is_fitted_on_development_data_and_matches_statsmodels():
    predictors = {
        "x": {"type": "numeric", "bins": EDGES, "missing": "level"},
        "channel": {"type": "categorical", "coding": "woe"},
    }
    dev, val = add_points(DEV), add_points(VAL)
    woe_by_bin = compute_woe(assign_bins(dev), dev.bad).sort_index()
    woe_by_channel = compute_woe(dev.channel, dev.bad)

    def build_design_matrix(frame):
        return np.column_stack(
            [np.ones(len(frame)), assign_bins(frame).map(woe_by_bin), frame.channel.map(woe_by_channel)]
        )

    expected_fit = sm.Logit(dev.bad, build_design_matrix(dev)).fit(disp=0)
    _, *expected_slopes = expected_fit.params
    record = run_validation(MINIMAL_SPEC | {"predictors": predictors}, dev, val).record
    encoder = record.model.scorer.encoders["x"]
    assert encoder.levels == ["<= -0.5", "(-0.5, 0]", "(0, 1]", "> 1", "(missing)"]
    assert encoder.woe == approx(woe_by_bin.tolist())
    assert [coefficient.estimate for coefficient in record.model.coefficients] == approx(expected_slopes)
    assert record.samples["val"].expected == approx(expected_fit.predict(build_design_matrix(val)).sum())


def test_level_coded_bins_predict_each_bins_event_rate():
    spec = MINIMAL_SPEC | {"predictors": {"x": {"type": "numeric", "bins": EDGES, "coding": "levels"}}}
    record = run_validation(spec, DEV, VAL).record
    assert len(record.model.coefficients) == 3
    assert record.samples["val"].expected == approx(
        assign_bins(VAL).map(DEV.bad.groupby(assign_bins(DEV)).mean()).sum()
    )


def test_automatic_bins_are_monotone_and_ignore_validation_data():
    spec = MINIMAL_SPEC | {"predictors": {name: {"type": "numeric", "bins": "auto"} for name in "xz"}}
    record = run_validation(spec, DEV, VAL).record
    assert record.model.scorer == run_validation(spec, DEV).record.model.scorer
    for name, direction in (("x", -1), ("z", 1)):
        encoder = record.model.scorer.encoders[name]
        groups = pd.cut(DEV[name], [-np.inf, *encoder.binning.cuts, np.inf], labels=False)
        assert encoder.woe == approx(compute_woe(groups, DEV.bad).sort_index().tolist())
        assert len(encoder.woe) > 4
        assert (direction * np.diff(encoder.woe) > 0).all()
        assert groups.value_counts(normalize=True).min() >= 0.025


def test_scorecard_metrics_equal_those_of_its_points_column():
    dev, val = add_points(DEV), add_points(VAL)
    results = run_validation(SCORECARD_SPEC | PRODUCTION_SCORE, dev, val)
    actual = results.record.samples["val"]
    expected = run_validation(MINIMAL_SPEC | PRODUCTION_SCORE, dev, val).record.samples["val"]
    assert (actual.concordance, actual.ks, actual.psi) == (expected.concordance, expected.ks, expected.psi)
    assert get_check(results, "implementation", "val").status == "green"
    assert get_check(results, "observed_expected", "val").status == "not_assessed"
    score_shift = results.record.baseline.compute_score_shift(actual)
    assert sum(score_shift.values()) == approx(val.points.mean() - dev.points.mean())


def test_scaling_converts_scorecard_points_to_probabilities():
    val = add_points(VAL)
    val["pd"] = expit(-np.log(50) - (val.points - 600) / 20 * np.log(2))
    results = run_validation(SCORECARD_SPEC | {"scaling": SCALING, "score": SCORE_COLUMN}, val=val)
    assert results.record.samples["val"].expected == approx(val.pd.sum())
    assert get_check(results, "implementation").status == "green"


@pytest.mark.parametrize("scaling", [{}, {"scaling": SCALING}])
def test_one_point_error_in_one_bin_is_red_and_identifies_the_bin(scaling):
    val = add_points(VAL)
    is_altered = assign_bins(val) == 2
    results = run_validation(
        SCORECARD_SPEC | PRODUCTION_SCORE | scaling, val=val.assign(points=val.points + is_altered)
    )
    reconciliation = results.record.samples["val"].implementation
    assert (reconciliation.differing_row_count, results.status) == (is_altered.sum(), "red")
    suspect = reconciliation.suspect_coefficient
    assert (suspect.term, suspect.specified, suspect.implied) == ("x = (0, 1]", 45, approx(46))


def test_points_keyed_by_bin_name_exclude_rows_in_an_omitted_bin():
    points = {"x": {"<=-0.5": 90, "(-0.5,0]": 65, "(0, 1]": 45, "missing": 50}}
    val = add_points(VAL)
    sample = run_validation(SCORECARD_SPEC | {"scorecard": {"points": points}}, val=val).record.samples["val"]
    assert get_exclusion_counts(sample) == {("unseen", "x"): (val.x > 1).sum()}


@pytest.mark.parametrize(
    ("points", "expected_code", "expected_pattern"),
    [
        ({"x": [1, 2, 3]}, "coefficient_count_mismatch", "'x'.* 5 .* 3 "),
        ({"x": {"(0, 2]": 1}}, "unknown_bin", r"'x'.*'\(0, 2\]'"),
        ({"z": [1, 2]}, "missing_bin_edges", "'z'"),
    ],
)
def test_points_that_do_not_match_the_bins_are_rejected(points, expected_code, expected_pattern):
    with pytest.raises(InputError, match=expected_pattern) as error_info:
        run_validation(SCORECARD_SPEC | {"scorecard": {"points": points}}, val=VAL)
    assert error_info.value.code == expected_code
