"""The report of each model type contains the content that is specific to that type."""

import pytest
from helpers.comparison import EQUATION_SPEC, MINIMAL_SPEC, SCALING, SCORE_COLUMN, run_validation, to_points
from helpers.fixtures import EXAMPLES, SPEC, make_loan_frame
from scipy.special import logit

POINTS_COLUMN = {"column": "points", "kind": "points", "higher_is": "safer"}
GRADE = {"column": "rating", "order": ["A", "B", "C"], "previous": "rating", "correlation": 0.1}
BINNED_PREDICTORS = {
    "x": {"type": "numeric", "bins": "auto"},
    "z": {"type": "numeric", "bins": [0], "coding": "levels"},
}
SCORECARD = {"predictors": {"x": {"type": "numeric", "bins": [0]}}, "scorecard": {"points": {"x": [570, 530]}}}
SPEC_AND_EXPECTED_TEXT_BY_MODEL_TYPE = {
    "equation": (
        EQUATION_SPEC | {"score": SCORE_COLUMN, "challengers": {"new": {"refit": "val"}}},
        "Replication on the development",
    ),
    "bare points": (
        MINIMAL_SPEC | {"score": POINTS_COLUMN, "grade": GRADE, "segments": "channel"},
        "no mapping to a probability",
    ),
    "score": (SPEC | {"score": SCORE_COLUMN, "grade": GRADE, "challengers": {"old": POINTS_COLUMN}}, "Jeffreys"),
    "fitted scorecard": (MINIMAL_SPEC | {"predictors": BINNED_PREDICTORS, "scaling": SCALING}, "Base points"),
    "frozen scorecard": (MINIMAL_SPEC | SCORECARD | {"score": POINTS_COLUMN}, "Rows that differ"),
    "weighted panel": (
        SPEC | {"id": "account", "weight": {"column": "w", "kind": "sampling"}, "fit": "firth"},
        "clustered on the id",
    ),
    "oversampled lasso": (
        SPEC
        | {"target": {"column": "bad", "population_rate": 0.02}, "interactions": [["x", "channel"]]}
        | {"fit": {"method": "l1", "strength": 0.02}},
        "to undo oversampling",
    ),
}


def make_scored_frame(seed):
    frame = make_loan_frame(800, seed, lift=seed / 2)
    return frame.assign(
        points=to_points(logit(frame.pd)).round(),
        rating=(frame.pd > 0.1).map({False: "A", True: "B"}),
        account=frame.id // 2,
        w=1 + frame.index % 3,
    )


@pytest.mark.parametrize("model_type", SPEC_AND_EXPECTED_TEXT_BY_MODEL_TYPE)
def test_html_report_contains_model_specific_text(model_type, tmp_path):
    spec, expected_text = SPEC_AND_EXPECTED_TEXT_BY_MODEL_TYPE[model_type]
    run_validation(spec, make_scored_frame(0), make_scored_frame(1)).write(tmp_path, "html")
    assert expected_text in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "expected_status"), [("scorecard", "green"), ("vendor_score", "amber")])
def test_example_runs_with_default_options(name, expected_status, tmp_path):
    results = run_validation(EXAMPLES / name / "model.yaml")
    assert results.status == expected_status
    assert tmp_path / "report.html" in results.write(tmp_path, "html")
