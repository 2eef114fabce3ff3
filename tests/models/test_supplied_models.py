"""Equations and score columns, which are validated without refitting."""

import numpy as np
import pandas as pd
import pytest
from helpers.comparison import (
    EQUATION_SPEC,
    MINIMAL_SPEC,
    SCALING,
    SCORE_COLUMN,
    find_differences,
    get_exclusion_counts,
    run_validation,
    to_points,
)
from helpers.fixtures import EQUATION, SPEC, get_check, make_loan_frame
from pytest import approx
from scipy.special import expit, logit

from govreport.errors import InputError

DEV = make_loan_frame()
VAL = make_loan_frame(seed=1)
POINTS_COLUMN = {"column": "points", "kind": "points", "higher_is": "safer"}


def make_equation_spec(**coefficients):
    """Return a spec with EQUATION, in which `coefficients` are added or replaced."""
    return MINIMAL_SPEC | {"equation": EQUATION | {"coefficients": EQUATION["coefficients"] | coefficients}}


def test_supplied_equation_scores_with_its_specified_coefficients():
    results = run_validation(EQUATION_SPEC, make_loan_frame(lift=1), VAL)
    assert results.record.model.intercept.estimate == -2.2
    assert results.record.samples["val"].expected == approx(VAL.pd.sum())
    assert get_check(results, "observed_expected", "dev").status == "red"
    assert results.record.samples["dev"].hosmer_lemeshow.df == 10
    assert get_check(results, "replication", subject="intercept").status == "red"


def test_replication_equals_a_direct_fit():
    fitted = run_validation(SPEC, DEV).record.model
    replication = run_validation(EQUATION_SPEC, DEV).record.model.replication
    assert [row.specified for row in replication] == [-2.2, 1, -0.7, 0.6, 0.3]
    assert [(row.refitted, row.std_error) for row in replication] == [
        approx((parameter.estimate, parameter.std_error)) for parameter in (fitted.intercept, *fitted.coefficients)
    ]


def test_replication_converts_effect_coding_with_interactions_to_reference_coding():
    effects = {
        "x": 1.1,
        "z": -0.7,
        "channel": {"branch": -0.3, "broker": 0.4, "web": -0.1},
        "x*channel": {"branch": -0.1, "broker": 0.15, "web": -0.05},
    }
    results = run_validation(MINIMAL_SPEC | {"equation": {"intercept": -1.9, "coefficients": effects}}, DEV)
    assert {(row.predictor, row.level): row.specified for row in results.record.model.replication} == approx({
        (None, None): -2.2, ("x", None): 1, ("z", None): -0.7, ("channel", "broker"): 0.7, ("channel", "web"): 0.2,
        ("x*channel", "broker"): 0.25, ("x*channel", "web"): 0.05,
    })  # fmt: skip


def test_replication_is_not_assessed_with_a_redundant_term():
    results = run_validation(make_equation_spec(x=0.5, twin=0.5), DEV.assign(twin=DEV.x))
    assert get_check(results, "collinearity", subject="twin").status == "red"
    assert set(results.checks.query("id == 'replication'").status) == {"not_assessed"}


def test_equation_scores_include_interactions():
    results = run_validation(make_equation_spec(**{"x*z": 0.2, "z*channel": {"web": 0.5}}), val=VAL)
    log_odds = logit(VAL.pd) + 0.2 * VAL.x * VAL.z + 0.5 * VAL.z * (VAL.channel == "web")
    assert results.record.samples["val"].expected == approx(expit(log_odds).sum())


def test_coefficient_table_equals_inline_equation(tmp_path):
    (tmp_path / "estimates.csv").write_text(
        "Variable,ClassVal0,DF,Estimate\nIntercept,,1,-2.2\nx,,1,1.0\nz,,1,-0.7\n"
        "channel,branch,0,0\nchannel,broker,1,0.6\nchannel,web,1,0.3\n"
    )
    results = run_validation(MINIMAL_SPEC | {"equation": {"file": str(tmp_path / "estimates.csv")}}, DEV, VAL)
    assert find_differences(results, run_validation(EQUATION_SPEC, DEV, VAL)) == {}


@pytest.mark.parametrize(
    ("table", "expected_code"),
    [
        ("term,estimate\nx,1\nz,2\n", "incomplete_equation"),
        ("term,estimate\nIntercept,1\nx,1\nx,2\n", "duplicate_coefficient"),
        ("term,estimate\nIntercept,1\nx,\n", "incomplete_coefficient_row"),
        ("term,size\nIntercept,1\nx,1\n", "missing_column"),
    ],
)
def test_invalid_coefficient_table_is_rejected(tmp_path, table, expected_code):
    (tmp_path / "estimates.csv").write_text(table)
    with pytest.raises(InputError) as error_info:
        run_validation(MINIMAL_SPEC | {"equation": {"file": str(tmp_path / "estimates.csv")}}, DEV)
    assert error_info.value.code == expected_code


def test_level_without_coefficient_is_counted_as_excluded():
    results = run_validation(make_equation_spec(channel={"branch": 0, "broker": 0.6}), DEV, VAL)
    sample = results.record.samples["val"]
    is_web = VAL.channel == "web"
    assert get_exclusion_counts(sample) == {("unseen", "channel"): is_web.sum()}
    assert sample.expected == approx(VAL.pd[~is_web].sum())
    assert get_check(results, "excluded_rows", "val").status == "red"


def test_unseen_level_maps_to_the_zero_coefficient_level_rather_than_the_most_frequent():
    spec = make_equation_spec(channel={"branch": -0.6, "broker": 0, "web": -0.3})
    spec["predictors"] = {"channel": {"type": "categorical", "unseen": "reference"}}
    sample = run_validation(spec, DEV, VAL.assign(channel="kiosk")).record.samples["val"]
    assert sample.expected == approx(expit(-2.2 + VAL.x - 0.7 * VAL.z).sum())


@pytest.mark.parametrize("term", ["age", "x*age"])
def test_preprocessing_is_not_fitted_on_validation_data(term):
    spec = make_equation_spec(**{term: 0.1}) | {"predictors": {"age": {"type": "numeric", "missing": "median"}}}
    with pytest.raises(InputError, match=r"(?s)'age'.*development"):
        run_validation(spec, val=VAL.assign(age=VAL.z))


def test_development_data_without_scored_events_is_rejected():
    with pytest.raises(InputError, match=f"{(DEV.bad == 0).sum():,} rows") as error_info:
        run_validation(EQUATION_SPEC, DEV.assign(x=DEV.x.mask(DEV.bad == 1)), VAL)
    assert error_info.value.code == "single_class"


ROUNDINGS = {
    "none": lambda scores: scores,
    "2 decimals": lambda scores: scores.round(2),
    "4 decimals": lambda scores: scores.round(4),
    "3 digits": lambda scores: scores.map("{:.3g}".format).astype(float),
    "single precision": lambda scores: scores.astype("float32"),
    "percent": lambda scores: scores.map("{:.2%}".format),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_reconciliation_tolerates_rounding_and_detects_a_mistyped_coefficient(rounding):
    val = VAL.assign(pd=ROUNDINGS[rounding](VAL.pd))
    results = run_validation(EQUATION_SPEC | {"score": SCORE_COLUMN}, val=val)
    assert get_check(results, "implementation").status == "green"

    mistyped_spec = make_equation_spec(channel={"branch": 0, "broker": 0.66, "web": 0.3})
    results = run_validation(mistyped_spec | {"score": SCORE_COLUMN}, val=val)
    suspect = results.record.samples["val"].implementation.suspect_coefficient
    assert get_check(results, "implementation").status == "red"
    assert (suspect.term, suspect.specified, suspect.implied) == ("channel = broker", 0.66, approx(0.6, abs=0.01))


def test_reconciliation_counts_differing_and_blank_production_scores():
    scores = VAL.pd.round(4)
    scores[5] += 0.0002
    scores[9] = np.nan
    results = run_validation(EQUATION_SPEC | {"score": SCORE_COLUMN}, val=VAL.assign(pd=scores))
    reconciliation = results.record.samples["val"].implementation
    assert reconciliation.compared_row_count == 3000
    assert reconciliation.differing_row_count == 2
    assert reconciliation.blank_row_count == 1
    assert reconciliation.suspect_coefficient is None


def test_two_incorrect_coefficients_give_no_suspect():
    results = run_validation(make_equation_spec(x=1.1, z=-0.8) | {"score": SCORE_COLUMN}, val=VAL)
    reconciliation = results.record.samples["val"].implementation
    assert reconciliation.differing_row_count > 2900
    assert reconciliation.suspect_coefficient is None


def test_production_points_are_reconciled_through_scaling():
    val = VAL.assign(points=to_points(logit(VAL.pd)).round())
    production_score = {"score": POINTS_COLUMN, "scaling": SCALING}
    assert get_check(run_validation(EQUATION_SPEC | production_score, val=val), "implementation").status == "green"

    results = run_validation(make_equation_spec(z=-0.75) | production_score, val=val)
    suspect = results.record.samples["val"].implementation.suspect_coefficient
    assert (suspect.term, suspect.implied) == ("z", approx(-0.7, abs=0.002))


def get_headline_metrics(results):
    sample = results.record.samples["val"]
    return [sample.auc, sample.auc_std_error, sample.ks, sample.psi]


def get_calibration_metrics(results):
    sample = results.record.samples["val"]
    return [sample.expected, sample.brier.value, sample.calibration_slope.value, sample.hosmer_lemeshow.chi2]


def add_points(frame):
    rounded = frame.pd.round(9)  # otherwise scores that differ in the last bit tie only as points
    return frame.assign(pd=rounded, points=to_points(logit(rounded)))


def test_probability_and_scaled_points_give_equal_metrics():
    dev, val = add_points(DEV), add_points(VAL)
    probability_results, points_results = (
        run_validation(MINIMAL_SPEC | {"score": score}, dev, val)
        for score in (SCORE_COLUMN, POINTS_COLUMN | {"scaling": SCALING})
    )
    assert get_headline_metrics(points_results) + get_calibration_metrics(points_results) == approx(
        get_headline_metrics(probability_results) + get_calibration_metrics(probability_results)
    )
    sample = probability_results.record.samples["val"]
    assert [sample.expected, sample.brier.value] == approx([VAL.pd.sum(), ((VAL.bad - VAL.pd) ** 2).mean()])


def test_unscaled_points_have_no_calibration_metrics():
    dev, val = add_points(DEV), add_points(VAL)
    results = run_validation(MINIMAL_SPEC | {"score": POINTS_COLUMN, "cutoff": 540}, dev, val)
    assert get_headline_metrics(results) == approx(
        get_headline_metrics(run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN}, dev, val))
    )
    assert np.isnan(get_calibration_metrics(results)).all()
    for check_id in ("observed_expected", "hosmer_lemeshow"):
        assert get_check(results, check_id, "val").status == "not_assessed"
    assert results.record.samples["val"].confusion.true_positives == val.bad[val.points <= 540].sum()


def test_points_with_incorrect_direction_are_red_rather_than_inverted():
    results = run_validation(MINIMAL_SPEC | {"score": POINTS_COLUMN | {"higher_is": "riskier"}}, val=add_points(VAL))
    assert get_check(results, "auc").value < 0.25
    assert results.status == "red"


def test_predictors_of_a_score_column_are_only_monitored():
    shifted = make_loan_frame(seed=1, shift=1)
    results = run_validation(SPEC | {"score": SCORE_COLUMN}, DEV, shifted.assign(z=shifted.z.mask(shifted.index < 100)))
    assert results.record.samples["val"].rows_used == 3000
    assert get_check(results, "csi", "val", "x").status == "red"


def test_blank_score_is_counted_as_excluded():
    val = VAL.assign(pd=VAL.pd.mask(VAL.index < 30))
    sample = run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN}, val=val).record.samples["val"]
    assert get_exclusion_counts(sample) == {("no_score", "pd"): 30}
    assert (sample.rows_used, sample.excluded_share) == (2970, 0.01)


@pytest.mark.parametrize(
    "spec",
    [
        MINIMAL_SPEC | {"score": SCORE_COLUMN},
        EQUATION_SPEC | {"score": SCORE_COLUMN},
        SPEC | {"challengers": {"c": SCORE_COLUMN}},
    ],
)
@pytest.mark.parametrize("value", [1.01, -0.01])
def test_probability_outside_0_to_1_is_rejected(spec, value):
    with pytest.raises(InputError, match=f"'pd'.* {value}") as error_info:
        run_validation(spec, DEV.assign(pd=DEV.pd.mask(DEV.index == 7, value)))
    assert error_info.value.code == "probability_out_of_range"


def test_events_with_zero_probability_give_a_red_hosmer_lemeshow_test():
    val = pd.concat([VAL, VAL.head(400).assign(pd=0.0, bad=1)])
    results = run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN}, val=val)
    assert get_check(results, "hosmer_lemeshow").status == "red"


def test_replication_distinguishes_a_squared_term_from_its_main_effect():
    replication = run_validation(make_equation_spec(**{"x*x": 0.1}), DEV).record.model.replication
    x_terms = [(row.predictor, row.specified) for row in replication if "x" in (row.predictor or "")]
    assert x_terms == [("x", 1), ("x*x", 0.1)]
