"""Events that are excluded by a blank date, weight or outcome."""

from functools import cache

import numpy as np
import pytest
from helpers.fixtures import SCORE_COLUMN_SPEC, get_check, make_loan_frame
from scipy import stats

from govreport import review, validate
from govreport.evaluation.value_screen_records import ProbabilityTotals

ROW_COUNT = 4000
SPEC = SCORE_COLUMN_SPEC | {"date": "day", "weight": {"column": "w", "kind": "sampling"}}
HORIZON_SPEC = SPEC | {"target": {"column": "bad", "horizon_months": 3}}
Q1, Q2, Q3, Q4 = "2025-03-31", "2025-06-30", "2025-09-30", "2025-12-31"


def make_cohort(day, seed, **options):
    return make_loan_frame(ROW_COUNT, seed, **options).assign(day=day, w=2.0)


DEV = make_cohort("2024-12-31", 0)
MISCALIBRATED = make_cohort(Q2, 2, lift=0.5)


def blank_events(frame, column, row_count=190):
    return frame.assign(**{column: frame[column].mask((frame.bad == 1) & (frame.bad.cumsum() <= row_count))})


def list_breached_samples(results):
    return [check.sample for check in results.record.checks if check.id == "exclusion_bias" and check.is_breach]


def list_green_outcome_checks(run, checks):
    return [
        check.id
        for check in checks
        if check.status == "green" and run.check_metadata[check.id].topic in ("calibration", "discrimination")
    ]


@cache
def create_red_review():
    return review(validate(SPEC, DEV, as_of="2024-12-31"), make_cohort(Q1, 1, lift=0.7), as_of=Q1)


@pytest.mark.parametrize(("column", "sample"), [("day", "the extract"), ("w", "the extract"), ("bad", "2025Q2")])
def test_blank_values_on_events_withhold_greens_and_closure(column, sample):
    results = review(create_red_review(), blank_events(MISCALIBRATED, column), as_of=Q2)
    run = results.record
    assert (list_breached_samples(results), run.recommendation.cause) == ([sample], "biased_exclusion")
    assert not list_green_outcome_checks(run, [*run.checks, *run.history[-1].checks])
    assert list_green_outcome_checks(run, run.history[-2].checks)
    assert not any(finding.closure_proposed for finding in run.findings)
    assert len(get_check(results, "exclusion_bias", sample).summary) < 250


def test_extract_breach_is_carried_until_the_cohort_is_corrected():
    frame = make_cohort(Q2, 2)
    breached = review(create_red_review(), blank_events(frame, "day"), as_of=Q2)
    unlabeled = review(breached, make_cohort(Q3, 3).drop(columns="bad"), as_of=Q3)
    assert list_breached_samples(unlabeled) == ["the extract"]
    assert not list_green_outcome_checks(unlabeled.record, unlabeled.record.checks)
    assert not list_breached_samples(review(breached, frame, as_of=Q2))


def test_undated_events_breach_a_validation_only_with_a_horizon():
    frame, event_count = blank_events(MISCALIBRATED, "day", 60), MISCALIBRATED.bad.sum()
    check = get_check(validate(HORIZON_SPEC, DEV, frame, as_of=Q4), "exclusion_bias", "val")
    table = [[60, 0], [event_count - 60, ROW_COUNT - event_count]]
    assert (check.value, check.status) == (pytest.approx(60 / event_count), "amber")
    assert check.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue, abs=0)
    assert not list_breached_samples(validate(SPEC, DEV, frame, as_of=Q4))


@pytest.mark.parametrize("column", ["day", "w", "bad"])
def test_random_blanks_do_not_breach(column):
    frame = MISCALIBRATED.assign(**{column: MISCALIBRATED[column].mask(MISCALIBRATED.index < 600)})
    assert not list_breached_samples(review(create_red_review(), frame, as_of=Q2))


def test_immature_rows_do_not_bias_the_comparisons():
    """The immature rows are riskier, and have an outcome only if it is an event."""
    frame = make_cohort(Q2, 2, shift=0.5)
    is_immature = frame.x > 0
    frame = frame.assign(day=frame.day.mask(is_immature, Q4), bad=frame.bad.mask(is_immature & (frame.bad == 0)))
    frame = frame.assign(day=frame.day.mask(frame.index < 400))
    assert not list_breached_samples(validate(HORIZON_SPEC, DEV, frame, as_of=Q4))


def test_sample_without_outcomes_stores_no_blank_outcomes():
    results = review(create_red_review(), MISCALIBRATED.assign(bad=np.nan), as_of=Q2)
    assert results.record.samples["2025Q2"].value_screens.unlabeled == ProbabilityTotals()


def test_blank_outcome_p_value_matches_permutation_test():
    frame = make_loan_frame(1000, 1)
    is_blank = frame.index.isin([*range(40), *frame.pd.nlargest(4).index])
    results = validate(SCORE_COLUMN_SPEC, DEV, frame.assign(bad=frame.bad.mask(is_blank)))
    check, expected_events = get_check(results, "exclusion_bias", "val"), frame.pd[is_blank].sum()
    rng, probabilities = np.random.default_rng(0), frame.pd.to_numpy()
    sums = np.array([rng.choice(probabilities, is_blank.sum(), replace=False).sum() for _ in range(40_000)])
    assert check.value == pytest.approx(expected_events / frame.pd.sum())
    assert check.p_value == pytest.approx((sums >= expected_events).mean(), rel=0.25)


def test_extract_breach_applies_to_a_cohort_that_a_later_part_extends():
    april, may = make_cohort("2025-04-30", 2), make_cohort("2025-05-31", 3)
    breached = review(create_red_review(), blank_events(april, "day"), as_of="2025-04-30")
    extended = review(breached, may, as_of="2025-05-31")
    assert list_breached_samples(extended) == ["the extract"]
    assert not list_green_outcome_checks(extended.record, extended.record.checks)
    assert not list_breached_samples(review(extended, april, as_of="2025-05-31"))
