"""Rank ordering is green only if the event rate rises with the score."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SCORE_COLUMN_SPEC, get_check
from scipy import stats

import govreport
from govreport.stats.score_groups import ScoreGroup, compute_trend_p_value

GRADE_PROBABILITIES = {"A": 0.02, "B": 0.05, "C": 0.1, "D": 0.2}


def make_groups(row_counts, event_counts, design_effect=1):
    return [
        ScoreGroup(
            row_count=row_count,
            events=event_count,
            expected=0,
            effective_row_count=row_count / design_effect,
            rate_interval=(0, 1),
        )
        for row_count, event_count in zip(row_counts, event_counts, strict=True)
    ]


def validate_grades(event_counts):
    """Validate a model with 1,000 rows and one of `event_counts` in each grade."""
    frame = pd.concat(
        pd.DataFrame({"grade": grade, "pd": probability, "bad": (np.arange(1000) < event_count).astype(int)})
        for (grade, probability), event_count in zip(GRADE_PROBABILITIES.items(), event_counts, strict=True)
    )
    return govreport.validate(
        SCORE_COLUMN_SPEC | {"grade": {"column": "grade", "order": list(GRADE_PROBABILITIES)}}, val=frame, as_of=AS_OF
    )


@pytest.mark.parametrize("design_effect", [1, 4])
def test_trend_p_matches_scipy_rank_correlation(design_effect):
    """The Cochran-Armitage z is sqrt(n) times the correlation of the outcome with the group's score."""
    row_counts, event_counts = [100, 300, 50], [5, 24, 7]
    outcomes = np.concatenate([np.arange(rows) < events for rows, events in zip(row_counts, event_counts, strict=True)])
    correlation = stats.spearmanr(np.repeat(range(3), row_counts), outcomes).statistic
    expected = stats.norm.sf(correlation * math.sqrt(450 / design_effect))
    assert compute_trend_p_value(make_groups(row_counts, event_counts, design_effect)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("row_counts", "event_counts"), [([], []), ([9], [3]), ([9, 9], [0, 0]), ([9, 9], [9, 9]), ([9, 9], [math.nan] * 2)]
)
def test_trend_is_undefined_without_two_groups_and_both_outcomes(row_counts, event_counts):
    assert math.isnan(compute_trend_p_value(make_groups(row_counts, event_counts)))


def test_random_score_rarely_has_a_trend():
    samples = np.random.default_rng(0).binomial(200, 0.05, (1000, 10))
    p_values = np.array([compute_trend_p_value(make_groups([200] * 10, events)) for events in samples])
    assert (p_values < 0.01).mean() <= 0.02


@pytest.mark.parametrize("check_id", ["rank_order", "grade_order"])
@pytest.mark.parametrize(
    ("event_counts", "expected"), [((20, 50, 100, 200), "green"), ((90, 91, 92, 93), "not_assessed")]
)
def test_green_requires_an_upward_trend(check_id, event_counts, expected):
    check = get_check(validate_grades(event_counts), check_id)
    assert (check.value, check.status) == (1, expected)


def test_significant_reversal_between_grades_is_a_primary_red():
    check = get_check(validate_grades((20, 120, 50, 200)), "grade_order")
    assert (check.status, check.role) == ("red", "primary")
