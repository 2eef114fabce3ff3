import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import AS_OF, EQUATION, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from scipy.special import expit
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import govreport
from govreport.errors import InputError
from govreport.evaluation.perturbation.merging import merge_explanations
from govreport.report.context import ReportContext
from govreport.report.effect_charts import build_reversal_chart
from govreport.report.sections.explanation import build_explanation_section
from govreport.stats.effect_curves import select_grid
from govreport.stats.resampled_auc import ResampledAuc

DEV, OOT = make_loan_frame(4000, 1), make_loan_frame(4000, 2)
SIGNED_PREDICTORS = {"x": {"type": "numeric", "sign": "positive"}, "z": {"type": "numeric", "sign": "negative"}}
ESTIMATOR_SPEC = {"model": "Estimator", "target": "bad", "predictors": SIGNED_PREDICTORS}
SCENARIOS = {"stress": {"x": {"add": 0.5}, "z": {"multiply": 2}, "channel": {"set": "broker"}}}


def predict_equation(frame):
    return expit(-2.2 + frame.x - 0.7 * frame.z + frame.channel.map(EQUATION["coefficients"]["channel"]).astype(float))


def validate_equation(dev=DEV, **keys):
    return govreport.validate(SPEC | {"equation": EQUATION} | keys, dev=dev, as_of=AS_OF)


def validate_estimator(estimator, **keys):
    return govreport.validate(ESTIMATOR_SPEC | keys, dev=DEV, oot=OOT, estimator=estimator, as_of=AS_OF)


@cache
def explain_equation():
    return validate_equation(explanation={"scenarios": SCENARIOS}).record.samples["dev"]


def test_importance_agrees_with_scikit_learn():
    classifier = LogisticRegression().fit(DEV[["x", "z"]], DEV.bad)
    expected = permutation_importance(
        classifier, OOT[["x", "z"]], OOT.bad, scoring="roc_auc", n_repeats=20, random_state=0
    )
    sample = validate_estimator(classifier).record.samples["oot"]
    assert [item.predictor for item in sample.importance] == ["x", "z"]
    for item, mean in zip(sample.importance, expected.importances_mean, strict=True):
        assert item.value == pytest.approx(mean, abs=0.015)
        assert item.interval[0] < mean < item.interval[1]
    assert np.isnan(sample.explanation.sensitivities["x"].when_missing)  # the classifier rejects NaN
    assert np.isnan(sample.explanation.robustness.missing.value)


def test_contributions_give_the_results_of_rescoring():
    frame = pd.concat([DEV, OOT])  # large enough for both models to get the same number of draws
    rescored = govreport.validate(SPEC, dev=frame, estimator=predict_equation, as_of=AS_OF).record.samples["dev"]
    additive = validate_equation(frame).record.samples["dev"]
    assert [item.value for item in additive.importance] == pytest.approx(
        [item.value for item in rescored.importance], abs=1e-3
    )
    for name, curve in additive.explanation.curves.items():
        assert curve.means == pytest.approx(rescored.explanation.curves[name].means, abs=1e-3)


def test_curves_shocks_and_scenarios_equal_the_means_over_all_rows():
    explanation = explain_equation().explanation
    curve = explanation.curves["x"]
    assert curve.means == pytest.approx([predict_equation(DEV.assign(x=x)).mean() for x in curve.grid], rel=0.1)
    assert explanation.curves["channel"].levels == ["branch", "broker", "web"]
    sensitivity = explanation.sensitivities["x"]
    shocked = DEV.assign(x=DEV.x + sensitivity.shock)
    assert sensitivity.after_increase == pytest.approx(predict_equation(shocked).mean() - DEV.pd.mean(), rel=0.03)
    stressed = DEV.assign(x=DEV.x + 0.5, z=DEV.z * 2, channel="broker")
    assert explanation.scenarios["stress"].mean_after == pytest.approx(predict_equation(stressed).mean(), rel=0.03)


def test_scorecard_curve_is_in_points():
    scorecard = {"points": {"channel": {"branch": 30, "broker": 10, "web": 20}}}
    results = govreport.validate({"model": "Card", "target": "bad", "scorecard": scorecard}, dev=DEV, as_of=AS_OF)
    assert results.record.samples["dev"].explanation.curves["channel"].means == pytest.approx([30, 10, 20])


def test_results_do_not_depend_on_row_order_or_batching(monkeypatch):
    expected = explain_equation()
    monkeypatch.setattr("govreport.data.batch.BATCH_ROW_COUNT", 700)
    shuffled = validate_equation(DEV.sample(frac=1, random_state=0), explanation={"scenarios": SCENARIOS})
    sample = shuffled.record.samples["dev"]
    assert sample.importance == expected.importance
    assert sample.explanation.model_dump_json() == expected.explanation.model_dump_json()


@pytest.mark.parametrize("seed", range(6))
def test_no_grid_point_is_a_rare_value(seed):
    values = np.random.default_rng(seed).lognormal(4, 1, 300).round(seed % 3)
    grid, shares = select_grid(values, np.ones(300), np.ones(300), 5)
    assert len(grid) > 10
    assert shares.sum() == pytest.approx(1)
    assert not any(0 < np.count_nonzero(values == point) < 5 for point in grid)


def test_fall_in_auc_agrees_with_scikit_learn_under_ties():
    generator, outcome = np.random.default_rng(0), np.repeat([0, 1], 500)
    scores, changed = (outcome + generator.normal(size=(2, 1000)) * [[1], [2]]).round(1)
    fall = ResampledAuc(scores, np.arange(1000), np.ones(1000)).estimate_fall(changed)
    assert fall.value == pytest.approx(roc_auc_score(outcome, scores) - roc_auc_score(outcome, changed), abs=1e-4)


def test_reversal_breaches_and_is_charted():
    results = validate_estimator(lambda frame: expit(-2.2 + frame.x - 0.7 * frame.z + 2.5 * (frame.z > 0.6)))
    check = get_check(results, "monotonicity", "oot", "z")
    assert check.status == "red"
    assert "should fall with z, but rises" in check.summary
    assert get_check(results, "monotonicity", "oot", "x").status == "green"
    context = ReportContext(results.record)
    curve, reversal = build_reversal_chart(context, check).panels[0].series
    assert reversal.x[0] < 0.6 < reversal.x[-1]
    assert set(reversal.x) < set(curve.x)
    section = build_explanation_section(context)
    assert (section.key, section.status) == ("explainability", "red")


def test_boosted_model_of_monotone_data_passes():
    lightgbm = pytest.importorskip("lightgbm")
    classifier = lightgbm.LGBMClassifier(n_estimators=60, num_leaves=15, n_jobs=1, verbose=-1)
    results = validate_estimator(classifier.fit(DEV[["x", "z"]], DEV.bad))
    statuses = [check.status for check in results.record.checks if check.id in ("monotonicity", "robustness")]
    assert statuses == ["green"] * 5


def test_model_that_scores_missing_values_as_extreme_is_not_robust():
    results = validate_estimator(
        lambda frame: expit(-2.2 + frame.x.fillna(9) - 0.7 * frame.z.fillna(-9)), explanation={"missing_share": 0.15}
    )
    check = get_check(results, "robustness", "oot")
    assert check.is_breach
    assert "15% of each input's values are missing" in check.summary


def test_estimator_is_called_a_few_times_within_its_budget():
    row_counts = []
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 30))).add_prefix("x").assign(bad=DEV.bad)

    def predict_probabilities(inputs):
        row_counts.append(len(inputs))
        return expit(inputs.x0)

    spec = {"model": "Wide", "target": "bad", "predictors": dict.fromkeys(frame.columns[:-1], "numeric")}
    govreport.validate(spec, dev=frame, estimator=predict_probabilities, as_of=AS_OF)
    assert len(row_counts) <= 10
    assert sum(row_counts) < 100_000


def test_review_without_outcomes_has_curves_and_no_importance():
    review = govreport.review(validate_equation(), OOT.drop(columns="bad"), as_of="2027-01-05")
    [sample] = json.loads(review.record.model_dump_json())["samples"].values()
    assert sample["importance"] == []
    assert list(sample["explanation"]["curves"]) == ["x", "z", "channel"]


def test_merging_equal_parts_narrows_the_intervals():
    part = explain_equation()
    merged, expected = merge_explanations([part] * 4).importance[0], part.importance[0]
    assert merged.value == pytest.approx(expected.value)
    assert np.ptp(merged.interval) == pytest.approx(np.ptp(expected.interval) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "changes", "code"),
    [
        (SPEC, {"xx": {"add": 1}}, "unknown_predictor"),
        (SPEC, {"x": {"add": 1, "multiply": 2}}, "invalid_key_combination"),
        (SPEC, {"x": {"set": "high"}}, "invalid_value"),
        (SPEC, {"channel": {"add": 1}}, "inapplicable_key"),
        (SPEC, {"channel": {"set": "post"}}, "unknown_level"),
        (SCORE_COLUMN_SPEC, {"x": {"add": 1}}, "inapplicable_key"),
    ],
)
def test_invalid_scenario_is_rejected(spec, changes, code):
    with pytest.raises(InputError) as error:
        govreport.validate(spec | {"explanation": {"scenarios": {"stress": changes}}}, dev=DEV, as_of=AS_OF)
    assert error.value.code == code
