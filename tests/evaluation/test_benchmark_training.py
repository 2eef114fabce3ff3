import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import govreport
from govreport.evaluation.benchmark_records import BENCHMARK_NAME
from govreport.report.builder import build_document

SPEC = {"model": "External", "target": "bad", "predictors": {"x": "numeric", "y": "numeric", "group": "categorical"}}


def predict_additive(frame):
    return special.expit(-2 + frame.x.fillna(1.5) + 0.3 * frame.y.abs() + 0.5 * (frame.group == "b"))


def predict_interaction(frame):
    return special.expit(-2 + 0.5 * frame.x.fillna(0) + frame.x.fillna(0) * frame.y)


def draw_rows(seed, predict):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=6_000), "y": rng.normal(size=6_000)})
    frame = frame.assign(x=frame.x.mask(rng.random(6_000) < 0.05), group=rng.choice(["a", "b"], 6_000))
    return frame.assign(bad=(rng.random(6_000) < predict(frame)).astype(int))


def get_section(results):
    return next(section for section in build_document(results.record).sections if section.key == "benchmark")


def test_benchmark_matches_an_additive_model_and_scores_every_row():
    dev, val = draw_rows(0, predict_additive), draw_rows(1, predict_additive)
    results = govreport.validate(SPEC, dev=dev, val=val, estimator=predict_additive)
    comparison = results.record.samples["val"].challengers[BENCHMARK_NAME]
    assert comparison.model_auc == pytest.approx(roc_auc_score(val.bad, predict_additive(val)))
    assert comparison.auc == pytest.approx(comparison.model_auc, abs=0.008)
    section = get_section(results)
    assert not section.lead.startswith("The model's complexity is justified")
    assert section.blocks[0].text.startswith("Overfitting is within the thresholds")


def test_interaction_justifies_complexity_and_review_uses_the_frozen_benchmark():
    dev, oot, later = (draw_rows(seed, predict_interaction) for seed in range(3))
    results = govreport.validate(SPEC, dev=dev, oot=oot, estimator=predict_interaction)
    review = govreport.review(results, later, estimator=predict_interaction)
    assert review.record.challengers == results.record.challengers
    for run in (results, review):
        assert get_section(run).lead.startswith("The model's complexity is justified")


def test_run_continues_without_a_benchmark():
    oot = draw_rows(1, predict_additive)
    results = govreport.validate(SPEC, oot=oot, estimator=predict_additive)
    assert get_section(results).lead.startswith("No logistic benchmark was fitted")


def test_failed_fit_is_reported(monkeypatch):
    def raise_singular_matrix(*arguments):
        raise np.linalg.LinAlgError("Singular matrix")

    monkeypatch.setattr("govreport.evaluation.benchmark_training.fit_logistic_model", raise_singular_matrix)
    results = govreport.validate(SPEC, dev=draw_rows(0, predict_additive), estimator=predict_additive)
    assert "could not be fitted" in get_section(results).lead
