"""The spec's keys reach the adapters. Each expected AUC is scikit-learn's, on the model's own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import govreport

RANDOM = np.random.default_rng(0)
INPUTS = pd.DataFrame({"net income": RANDOM.normal(size=600), "age": RANDOM.normal(size=600)})
IS_EVENT = RANDOM.logistic(size=600) < 2 * INPUTS["net income"]
FRAME = INPUTS.iloc[:, ::-1].assign(bad=np.where(IS_EVENT, "yes", "no"))
SPEC = {"model": {"name": "Loans"}, "target": {"column": "bad", "event": "yes"}}


def get_auc(results):
    return results.to_dict()["samples"]["dev"]["auc"]


def test_event_class_selects_the_label_of_a_booster():
    booster = lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1).fit(INPUTS, ~IS_EVENT).booster_
    with pytest.raises(govreport.InputError, match="event_class"):
        govreport.validate(SPEC, FRAME, estimator=booster)
    results = govreport.validate(SPEC | {"estimator": {"event_class": 0}}, FRAME, estimator=booster)
    assert get_auc(results) == pytest.approx(roc_auc_score(IS_EVENT, -booster.predict(INPUTS)))
    assert results.record.spec.estimator.event_class == "0"  # a review needs it


def test_predictors_name_the_inputs_of_a_model_fitted_on_an_array():
    classifier = LogisticRegression().fit(INPUTS.to_numpy(), FRAME.bad)
    spec = SPEC | {"predictors": {name: {"type": "numeric"} for name in INPUTS}}
    expected = roc_auc_score(IS_EVENT, classifier.predict_proba(INPUTS.to_numpy())[:, 1])
    results = govreport.validate(spec, FRAME, estimator=classifier)
    assert get_auc(results) == pytest.approx(expected, abs=1e-4)
