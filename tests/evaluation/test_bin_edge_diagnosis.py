"""The implementation check tells a bin edge from a coefficient. Production is simulated with `pandas.cut`."""

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SCORE_COLUMN_SPEC, get_check, make_loan_frame

import govreport
from govreport.data import batch

EDGES = {"age": [30, 45], "income": [20_000, 50_000]}
POINTS = {"age": [10, 20, 30], "income": [5, 15, 25]}  # equal steps, so that one predictor can mimic the other


def make_frame(edges=None, points=None, left_closed=(), seed=0):
    rng = np.random.default_rng(seed)
    frame = make_loan_frame(2000, seed).assign(age=rng.integers(20, 60, 2000), income=rng.integers(1, 16, 2000) * 5000)
    frame["points"] = 0
    for name, cuts in (EDGES | (edges or {})).items():
        indices = pd.cut(frame[name], [-np.inf, *cuts, np.inf], right=name not in left_closed, labels=False)
        frame["points"] += np.array((POINTS | (points or {}))[name])[indices]
    return frame


def validate_scorecard(frame, left_closed=()):
    predictors = {
        name: {"type": "numeric", "bins": cuts, "closed": "left" if name in left_closed else "right"}
        for name, cuts in EDGES.items()
    }
    score = {"column": "points", "kind": "points", "higher_is": "safer"}
    spec = {"model": "M", "target": "bad", "predictors": predictors, "scorecard": {"points": POINTS}, "score": score}
    results = govreport.validate(spec, frame, as_of=AS_OF)
    return results.record.samples["dev"].implementation, get_check(results, "implementation")


@pytest.mark.parametrize("names", [["age"], ["income"], ["age", "income"]])
def test_opposite_closure_is_named_and_its_remedy_works(names):
    frame = make_frame(left_closed=names)
    reconciliation, check = validate_scorecard(frame)
    diagnosis = reconciliation.suspect_bin_edges
    assert {closure.predictor: closure.edges for closure in diagnosis.closures} == {name: EDGES[name] for name in names}
    assert diagnosis.explained_share == 1
    assert check.status == "red"
    assert f"`closed: left` for {' and '.join(names)}." in check.detail
    assert "precision" not in check.detail
    assert validate_scorecard(frame, names)[1].status == "green"


def test_left_closed_spec_is_told_to_close_right():
    _, check = validate_scorecard(make_frame(), ["age"])
    assert "age (30 and 45)" in check.detail and "`closed: right` for age" in check.detail


@pytest.mark.parametrize("left_closed", [(), ("age",)])
@pytest.mark.parametrize(
    ("edges", "specified", "implied"), [([33, 45], 30, 33), ([30, 41], 45, 41), ([29, 45], 30, 29)]
)
def test_misplaced_edge_is_located(edges, specified, implied, left_closed):
    frame = make_frame({"age": edges}, left_closed=left_closed, seed=implied)
    reconciliation, check = validate_scorecard(frame, left_closed)
    assert reconciliation.suspect_coefficient is None
    assert f"bin edge of age: production seems to use {implied} where the spec has {specified}." in check.detail


def test_edge_is_not_estimated_from_a_few_rows():
    frame = make_frame().astype({"age": float})
    frame.loc[0, ["age", "income", "points"]] = 30.123, 10_000, 15
    _, check = validate_scorecard(frame)
    assert "a higher edge where the spec has 30" in check.detail


@pytest.mark.parametrize("age_points", [[10, 23, 30], [10, 30, 30]])
def test_wrong_points_are_not_attributed_to_an_edge(age_points):
    reconciliation, _ = validate_scorecard(make_frame(points={"age": age_points}))
    assert reconciliation.suspect_bin_edges is None
    assert reconciliation.suspect_coefficient.implied == pytest.approx(age_points[1])


@pytest.mark.parametrize("fault", [{"edges": {"age": [33, 45]}}, {"left_closed": ["age", "income"]}])
def test_diagnosis_is_independent_of_row_order_and_batching(fault, monkeypatch):
    frame = make_frame(**fault)
    expected = validate_scorecard(frame)[0]
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 300)
    assert validate_scorecard(frame.sort_values("age"))[0] == expected


@pytest.mark.parametrize(("differing_row_count", "expected_status"), [(0, "green"), (40, "red")])
def test_estimator_is_compared_with_the_production_score(differing_row_count, expected_status):
    frame = make_loan_frame(1000)
    frame["pd"] = 1 / (1 + np.exp(2 - frame.x)) * np.where(frame.index < differing_row_count, 0.9, 1)
    spec = SCORE_COLUMN_SPEC | {"predictors": {"x": "numeric"}}
    results = govreport.validate(spec, frame, estimator=lambda rows: 1 / (1 + np.exp(2 - rows.x)), as_of=AS_OF)
    check = get_check(results, "implementation")
    assert (check.value, check.status) == (differing_row_count, expected_status)
    assert "coefficient" not in check.detail
    assert ("same version of the model" in check.detail) == bool(differing_row_count)
