"""Grades from a column or from a master scale."""

import numpy as np
import pandas as pd
import pytest
from helpers.comparison import MINIMAL_SPEC, SCORE_COLUMN, run_validation
from helpers.fixtures import get_check, make_loan_frame
from pytest import approx

from govreport.errors import InputError

MASTER_SCALE = {"A": 0.05, "B": 0.15, "C": 0.4, "D": 1}
GRADE_COLUMN = {"column": "rating", "order": list(MASTER_SCALE)}


def make_graded_frame():
    frame = make_loan_frame()
    frame["pd"] = frame.pd.round(2).clip(0.01)  # so that some scores equal a grade's upper bound
    return frame.assign(rating=pd.cut(frame.pd, [0, *MASTER_SCALE.values()], labels=list(MASTER_SCALE)).astype(str))


def validate_grades(grade, frame):
    return run_validation(MINIMAL_SPEC | {"score": SCORE_COLUMN, "grade": grade}, val=frame)


def test_master_scale_and_grade_column_match_pandas_aggregation():
    frame = make_graded_frame()
    from_column, from_scale = (
        validate_grades(grade, frame).record.samples["val"] for grade in (GRADE_COLUMN, {"scale": MASTER_SCALE})
    )
    excluded = {"outcome_timing"}  # it records the unused columns
    assert from_column.model_dump_json(exclude=excluded) == from_scale.model_dump_json(exclude=excluded)
    expected = frame.groupby("rating").agg(row_count=("bad", "size"), events=("bad", "sum"), expected=("pd", "sum"))
    assert np.array([(grade.row_count, grade.events, grade.expected) for grade in from_scale.grades]) == approx(
        expected.to_numpy()
    )
    assert from_scale.grade_summary.herfindahl == approx(((expected.row_count / len(frame)) ** 2).sum())


def test_p_values_match_the_example_in_the_methods_page():
    frame = pd.DataFrame({"pd": 0.01, "rating": "A", "bad": [1] * 15 + [0] * 985})
    grade = validate_grades(GRADE_COLUMN | {"correlation": 0.1}, frame).record.samples["val"].grades[0]
    assert (grade.jeffreys_p, grade.binomial_p) == approx((0.06323, 0.08241), abs=5e-6)
    assert grade.correlated_p > 0.2


def test_empty_grade_is_not_assessed_and_underestimated_grade_is_red():
    frame = make_graded_frame().query("rating != 'D'")
    frame.loc[frame.index[frame.rating == "A"][:200], "bad"] = 1
    results = validate_grades(GRADE_COLUMN | {"correlation": 0.1}, frame)
    statuses = [get_check(results, "grade_calibration", subject=name).status for name in "ABD"]
    assert statuses == ["red", "green", "not_assessed"]
    assert get_check(results, "grade_order").status == "red"


def test_migration_matrix_counts_transitions_and_new_accounts():
    frame = make_graded_frame()
    frame["previous_rating"] = frame.rating.shift(1).mask(frame.index % 9 == 0)
    migration = (
        validate_grades({"scale": MASTER_SCALE, "previous": "previous_rating"}, frame)
        .record.samples["val"]
        .grade_summary.migration
    )
    assert migration == pd.crosstab(frame.previous_rating.fillna("new"), frame.rating).to_numpy().tolist()


def test_rows_with_missing_grade_or_above_the_scale_are_counted_as_ungraded():
    frame = make_graded_frame()
    with_missing = (
        validate_grades(GRADE_COLUMN, frame.assign(rating=frame.rating.mask(frame.index < 40)))
        .record.samples["val"]
        .grade_summary
    )
    above_scale = validate_grades({"scale": {"A": 0.05, "B": 0.4}}, frame).record.samples["val"].grade_summary
    assert (with_missing.ungraded_row_count, with_missing.overall.row_count) == (40, 2960)
    assert above_scale.ungraded_row_count == (frame.pd > 0.4).sum()


def test_grade_missing_from_the_order_is_rejected():
    with pytest.raises(InputError) as raised:
        validate_grades(GRADE_COLUMN | {"order": ["A", "B", "C"]}, make_graded_frame())
    assert raised.value.code == "unknown_grade"
    assert "'rating' contains 'D'" in raised.value.cause


def test_grades_of_unscaled_points_have_an_order_check_but_no_p_values():
    frame = make_graded_frame()
    score = {"column": "points", "kind": "points", "higher_is": "riskier"}
    results = run_validation(
        MINIMAL_SPEC | {"score": score, "grade": GRADE_COLUMN}, val=frame.assign(points=frame.pd * 1000)
    )
    assert get_check(results, "grade_order").status == "green"
    assert {(grade["jeffreys_p"], grade["binomial_p"]) for grade in results.to_dict()["samples"]["val"]["grades"]} == {
        (None, None)
    }
