"""Reviews of extracts that hold only a fraction of a cohort."""

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import get_check, make_loan_frame
from helpers.reviews import (
    DATED_SPEC,
    get_finding,
    get_summary_text,
    make_baseline,
    make_cohort,
    make_green_review,
    make_red_review,
    run_review,
)

import govreport
from govreport.errors import InputError


def make_daily_cohort(start_date, end_date, **drift):
    """Return distinct rows for each `start_date`, since repeated rows under new dates breach `freshness`."""
    frame = make_loan_frame(3000, pd.Timestamp(start_date).toordinal(), **drift)
    return frame.assign(opened=np.resize(pd.date_range(start_date, end_date), len(frame)))


@pytest.mark.parametrize("make_previous", [make_baseline, make_green_review])
def test_undersized_new_cohort_is_rejected(make_previous):
    with pytest.raises(InputError, match="3 rows of 2025Q2"):
        run_review(make_previous(), "2025Q2", make_cohort("2025Q2").head(3))


def test_undersized_newest_cohort_beside_complete_cohort_is_not_green():
    cohort = make_daily_cohort("2025-04-01", "2025-06-30")
    results = run_review(make_green_review(), "2025Q3", cohort, make_cohort("2025Q3").head(3))
    assert get_check(results, "psi", "2025Q3").status == "not_assessed"
    assert results.status == "not_assessed"
    assert not any(check.is_breach for check in results.record.checks)
    assert results.record.recommendation.action != "keep"


def test_first_days_of_cohort_are_reviewed():
    frame = make_cohort("2025Q2").head(20).assign(opened="2025-04-01")
    assert govreport.review(make_green_review(), frame, as_of="2025-04-02").record.focus.newest == "2025Q2"


def test_small_portfolio_is_reviewed():
    results = run_review(make_baseline(), "2025Q1", make_cohort("2025Q1").head(70))
    assert run_review(results, "2025Q2", make_cohort("2025Q2").head(20)).record.focus.newest == "2025Q2"


@pytest.mark.parametrize(
    ("end_date", "as_of", "is_partial"),
    [
        ("2025-04-30", "2025-09-30", True),
        ("2025-05-31", "2025-06-30", True),
        ("2025-04-30", "2025-04-30", False),
        ("2025-06-20", "2025-06-30", False),
    ],
)
def test_partly_covered_cohort_is_disclosed_and_proposes_no_closure(end_date, as_of, is_partial):
    previous = run_review(make_baseline(), "2025Q1", make_daily_cohort("2025-01-01", "2025-03-31", lift=0.7))
    results = govreport.review(previous, make_daily_cohort("2025-04-01", end_date), as_of=as_of)
    assert ("2025Q2 has ended, but its observations cover only" in get_summary_text(results)) == is_partial
    assert get_finding(results).closure_proposed != is_partial


def test_coverage_of_first_review_is_compared_with_development():
    baseline = govreport.validate(DATED_SPEC, make_daily_cohort("2024-01-01", "2024-12-31"), as_of="2024-12-31")
    results = run_review(baseline, "2025Q1", make_daily_cohort("2025-01-01", "2025-01-31"))
    assert "2025Q1 has ended" in get_summary_text(results)


def test_snapshot_cohort_is_not_partial():
    results = run_review(make_red_review(), "2025Q3", make_daily_cohort("2025-07-15", "2025-07-15"))
    assert "has ended" not in get_summary_text(results)
    assert get_finding(results).closure_proposed
