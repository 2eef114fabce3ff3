"""Segments, challengers, oversampling and selection, score shifts and recalibration."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.comparison import EQUATION_SPEC, MINIMAL_SPEC, SCORE_COLUMN, run_validation
from helpers.fixtures import SPEC, get_check, make_loan_frame
from pytest import approx
from scipy.special import expit, logit

from govreport.errors import InputError

DEV, VAL = make_loan_frame(), make_loan_frame(seed=1)


def test_segment_metrics_equal_those_of_its_rows_as_a_sample():
    val = VAL.assign(channel=VAL.channel.mask(VAL.index < 200))
    segments = (
        run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN, "segments": "channel"}, DEV, val)
        .record.samples["val"]
        .segments["channel"]
    )
    assert sum(metrics.scored_row_count for metrics in segments.values()) == 3000
    for level, segment_frame in val.groupby(val.channel.fillna("(missing)")):
        expected = run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN}, val=segment_frame).record.samples["val"]
        actual = segments[level]
        assert (actual.auc, actual.auc_std_error, actual.ks, *actual.observed_expected.interval) == approx(
            (expected.auc, expected.auc_std_error, expected.ks, *expected.observed_expected.interval)
        )


def test_red_segment_is_reported_when_the_whole_sample_is_green():
    val = pd.concat(
        [make_loan_frame(20_000, 1).assign(shop="old"), make_loan_frame(700, 2, shift=1, lift=0.8).assign(shop="new")]
    )
    dev = DEV.assign(shop=np.where(DEV.index % 2, "old", "new"))
    results = run_validation(EQUATION_SPEC | {"segments": "shop"}, dev, val)
    for name in ("observed_expected", "psi"):
        statuses = [get_check(results, name, "val", subject).status for subject in (None, "shop = old", "shop = new")]
        assert statuses == ["green", "green", "red"]
    assert results.status != "green"


def test_challenger_is_compared_on_rows_that_both_models_score():
    val = VAL.assign(x=VAL.x.mask(VAL.index < 300), pd=VAL.pd.mask(VAL.index > 2500))
    spec = MINIMAL_SPEC | {"predictors": {"x": "numeric"}, "challengers": {"full": SCORE_COLUMN}}
    results, complete_case_results = (
        run_validation(spec, DEV.drop(columns="pd"), frame) for frame in (val, val.dropna())
    )
    actual, expected = (run.record.samples["val"].challengers["full"] for run in (results, complete_case_results))
    assert (actual.auc, actual.model_auc, actual.p_value) == approx(
        (expected.auc, expected.model_auc, expected.p_value)
    )
    assert get_check(results, "challenger", "val", "full").status == "amber"


def test_challenger_with_identical_ranking_has_zero_gain():
    challenger = {"column": "points", "kind": "points", "higher_is": "safer"}
    results = run_validation(
        MINIMAL_SPEC | {"score": SCORE_COLUMN, "challengers": {"c": challenger}}, val=VAL.assign(points=-VAL.pd)
    )
    metrics = results.record.samples["val"].challengers["c"]
    assert (metrics.gain.value, metrics.p_value) == (0, 1)


@pytest.mark.parametrize("spec", [SPEC, EQUATION_SPEC])
def test_refitted_challenger_equals_a_direct_fit_on_its_sample(spec):
    recent = make_loan_frame(seed=2, lift=0.7)
    results = run_validation(spec | {"challengers": {"new": {"refit": "oot"}}}, DEV, VAL, oot=recent)
    actual = results.record.samples["val"].challengers["new"]
    expected = run_validation(SPEC, recent, VAL).record.samples["val"]
    assert (actual.auc, actual.metrics.expected, actual.brier.value) == approx(
        (expected.auc, expected.expected, expected.brier.value)
    )
    assert get_check(results, "challenger", "oot", "new").status == "info"


def test_refit_on_unknown_sample_is_rejected():
    with pytest.raises(InputError) as raised:
        run_validation(SPEC | {"challengers": {"new": {"refit": "recent"}}}, DEV)
    assert raised.value.code == "unknown_sample"
    assert "'recent'" in raised.value.cause


def test_score_shift_terms_sum_to_the_change_in_mean_log_odds():
    shifted = make_loan_frame(seed=1, shift=0.5)
    record = run_validation(EQUATION_SPEC, DEV, shifted).record
    shifts = record.baseline.compute_score_shift(record.samples["val"])
    assert sum(shifts.values()) == approx(logit(shifted.pd).mean() - logit(DEV.pd).mean())
    assert next(iter(shifts.items())) == ("x", approx(shifted.x.mean() - DEV.x.mean()))


def test_recalibration_metrics_equal_those_of_the_recalibrated_score():
    val = make_loan_frame(seed=1, lift=0.8)
    results = run_validation(EQUATION_SPEC, DEV, val)
    recalibration = results.record.samples["val"].recalibration
    intercept, slope = sm.Logit(val.bad, sm.add_constant(logit(val.pd))).fit(disp=0).params.tolist()
    recalibrated = run_validation(
        MINIMAL_SPEC | {"score": SCORE_COLUMN}, val.assign(pd=expit(intercept + slope * logit(val.pd)))
    )
    sample = recalibrated.record.samples["dev"]
    assert [recalibration.intercept, recalibration.slope] == approx([intercept, slope])
    assert (recalibration.brier, recalibration.hosmer_lemeshow.p_value) == approx(
        (sample.brier.value, sample.hosmer_lemeshow.p_value)
    )
    assert (get_check(results, "observed_expected", "val").status, results.record.unrepaired) == ("red", [])


def test_oversampling_correction_shifts_only_the_intercept_and_restores_calibration():
    population = make_loan_frame(20_000)
    oversampled_frame = population[(population.bad == 1) | (population.index % 5 == 0)]
    population_rate = population.bad.mean()
    spec = SPEC | {
        "target": {"column": "bad", "population_rate": population_rate},
        "samples": {"val": {"oversampled": True}},
    }
    results = run_validation(spec, oversampled_frame, oversampled_frame[::2], oot=make_loan_frame(20_000, 1))
    uncorrected = run_validation(SPEC, oversampled_frame).record
    model, dev = results.record.model, results.record.samples["dev"]
    assert model.coefficients == uncorrected.model.coefficients
    assert model.intercept.estimate == approx(
        uncorrected.model.intercept.estimate + logit(population_rate) - logit(oversampled_frame.bad.mean())
    )
    assert dev.event_rate == approx(population_rate)
    assert (dev.auc, dev.auc_std_error) == approx(
        (uncorrected.samples["dev"].auc, uncorrected.samples["dev"].auc_std_error)
    )
    assert [sample.observed_expected.value for sample in results.record.samples.values()] == approx([1] * 3, abs=0.04)
    assert [get_check(results, "observed_expected", name).status for name in ("val", "oot")] == ["info", "green"]
    assert get_check(results, "psi", "oot").value < 0.01


def test_firth_fit_converges_under_separation():
    dev = DEV.assign(bad=DEV.bad.mask(DEV.channel == "web", 0))
    uncorrected, firth = run_validation(SPEC, dev), run_validation(SPEC | {"fit": "firth"}, dev)
    assert uncorrected.record.model.separated == ["channel = web (no events)"]
    assert [get_check(results, "convergence").status for results in (uncorrected, firth)] == ["red", "green"]


@pytest.mark.parametrize("method", ["l1", "l2"])
def test_penalized_fit_omits_std_errors_and_p_values(method):
    model = run_validation(SPEC | {"fit": {"method": method, "strength": 0.01}}, DEV).to_dict()["model"]
    assert {(coefficient["std_error"], coefficient["p_value"]) for coefficient in model["coefficients"]} == {
        (None, None)
    }
    assert model["fit"]["aic"] is None


@pytest.mark.parametrize("method", ["backward", "forward", "stepwise"])
def test_selection_keeps_main_effects_of_an_interaction_and_may_select_no_term(method):
    rng = np.random.default_rng(4)
    dev = DEV.assign(u=rng.normal(size=3000), bad=(rng.random(3000) < expit(DEV.x + DEV.x * DEV.z + DEV.z / 4)) * 1)
    spec = MINIMAL_SPEC | {
        "predictors": dict.fromkeys("xzu", "numeric"),
        "interactions": [["x", "z"]],
        "selection": method,
    }
    assert list(run_validation(spec, dev).record.model.terms) == ["x", "z", "x*z"]
    empty = run_validation(MINIMAL_SPEC | {"predictors": {"u": "numeric"}, "selection": method}, dev)
    assert (empty.record.model.predictors, empty.status) == ([], "red")


def test_oversampling_is_corrected_without_a_development_sample():
    spec = EQUATION_SPEC | {"samples": {"oot": {"oversampled": True}}}
    with pytest.raises(InputError) as raised:
        run_validation(spec, val=VAL, oot=DEV)
    assert raised.value.code == "missing_population_rate"
    assert "'oot'" in raised.value.cause
    samples = run_validation(
        spec | {"target": {"column": "bad", "population_rate": 0.02}}, val=VAL, oot=DEV
    ).record.samples
    assert [sample.event_rate for sample in samples.values()] == approx([VAL.bad.mean(), 0.02])


def test_challenger_column_missing_from_every_sample_is_rejected():
    with pytest.raises(InputError) as raised:
        run_validation(SPEC | {"challengers": {"c": SCORE_COLUMN | {"column": "gbm"}}}, DEV, VAL)
    assert raised.value.code == "missing_column"
    assert "'gbm'" in raised.value.cause
