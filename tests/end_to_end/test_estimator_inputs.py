"""Which columns are an estimator's inputs. Each expected AUC is scikit-learn's, on the model's own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import govreport

SPEC = {"model": "Cards", "target": "bad"}
ROW_COUNT = 1_200
RANDOM = np.random.default_rng(0)
FEATURES = pd.DataFrame({
    "customer": [f"C{index}" for index in range(ROW_COUNT)],
    "a b": RANDOM.normal(size=ROW_COUNT),
    "a_b": RANDOM.normal(size=ROW_COUNT),
    "gender": RANDOM.choice(["f", "m"], ROW_COUNT),
})  # fmt: skip
FRAME = FEATURES.assign(bad=(RANDOM.logistic(size=ROW_COUNT) < FEATURES["a b"] - 1).astype(int))


def predict_event(frame):
    return expit(frame["a b"] - 1)


def assert_inputs_and_auc(results, expected_inputs, probabilities):
    assert results.record.model.predictors == list(results.record.spec.predictors) == expected_inputs
    assert results.to_dict()["samples"]["dev"]["auc"] == pytest.approx(roc_auc_score(FRAME.bad, probabilities))


@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize("selection", [["a_b"], [2]])
def test_dropped_columns_are_not_inputs(selection, is_calibrated):
    model = make_pipeline(make_column_transformer((StandardScaler(), selection)), LogisticRegression())
    model = (CalibratedClassifierCV(model, cv=2) if is_calibrated else model).fit(FEATURES, FRAME.bad)
    results = govreport.validate(SPEC, FRAME.drop(columns="gender"), estimator=model)
    assert_inputs_and_auc(results, ["a_b"], model.predict_proba(FEATURES)[:, 1])


def test_passthrough_remainder_is_an_input():
    transformer = make_column_transformer(("drop", ["customer", "gender"]), remainder="passthrough")
    model = make_pipeline(transformer, LogisticRegression()).fit(FEATURES, FRAME.bad)
    results = govreport.validate(SPEC, FRAME, estimator=model)
    assert_inputs_and_auc(results, ["a b", "a_b"], model.predict_proba(FEATURES)[:, 1])


def test_function_predicts_a_text_event_but_a_booster_method_does_not():
    frame = FRAME[["a b"]].assign(bad=np.where(FRAME.bad, "Yes", "No"))
    spec = SPEC | {"target": {"column": "bad", "event": "Yes"}}
    assert_inputs_and_auc(govreport.validate(spec, frame, estimator=predict_event), ["a b"], predict_event(FRAME))
    with pytest.raises(govreport.InputError, match="event_class"):
        govreport.validate(spec, frame, estimator=train_booster().predict)


def train_booster():
    dataset = lightgbm.Dataset(FRAME[["a b"]], FRAME.bad)
    return lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": 4}, dataset, 5)


def test_ambiguous_lightgbm_input_requires_a_predictor():
    booster = train_booster()
    with pytest.raises(govreport.InputError) as caught:
        govreport.validate(SPEC, FRAME, estimator=booster)
    assert caught.value.code == "ambiguous_estimator_input"
    results = govreport.validate(SPEC | {"predictors": {"a b": "numeric"}}, FRAME, estimator=booster)
    assert_inputs_and_auc(results, ["a b"], booster.predict(FRAME[["a b"]]))


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_function_does_not_receive_an_identifier(dtype):
    with pytest.warns(UserWarning, match="does not receive 'customer'"):
        results = govreport.validate(SPEC, FRAME.astype({"customer": dtype}), estimator=predict_event)
    assert_inputs_and_auc(results, ["a b", "a_b", "gender"], predict_event(FRAME))
