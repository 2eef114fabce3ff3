from typing import get_args

import pytest
from helpers.fixtures import SPEC, make_loan_frame
from helpers.reviews import make_cohort, make_green_review, make_red_review, run_review

import govreport
from govreport.checks.recommendation import Cause
from govreport.report.cause_chart import build_cause_chart
from govreport.report.context import ReportContext


def build_chart(run, **recommendation_fields):
    recommendation = run.recommendation.replace_fields(**recommendation_fields)
    return build_cause_chart(ReportContext(run.replace_fields(recommendation=recommendation)))


def test_level_shift_shows_observed_and_predicted_rates_by_quarter():
    cohort = make_cohort("2025Q4", lift=0.7)
    chart = build_chart(run_review(make_red_review(), "2025Q4", cohort).record)
    observed, predicted = chart.panels[0].series
    assert "rate by quarter" in chart.caption
    assert (observed.y[-1], predicted.y[-1]) == pytest.approx((cohort.bad.mean(), cohort.pd.mean()), rel=1e-4)
    assert observed.x[-1] - observed.x[-2] == 183  # days from 1 April to 1 October


def test_leakage_shows_the_leaking_predictor():
    frame = make_loan_frame()
    frame["z"] += 6 * frame.bad
    run = govreport.validate(SPEC, frame, holdout=0.3).record
    chart = build_chart(run)
    rates = chart.panels[0].series[0].y
    assert run.recommendation.cause == "leakage"
    assert "rate by z in" in chart.caption
    assert rates[0] == 0
    assert rates[-1] > 0.9


@pytest.mark.parametrize(
    ("cause", "expected"),
    [("none", "rate by score band"), ("overfit", "Gini by sample"), ("population_shift", "Share of observations")],
)
def test_cause_selects_the_chart(cause, expected):
    assert expected in build_chart(make_green_review().record, cause=cause).caption


@pytest.mark.parametrize("cause", get_args(Cause))
def test_every_cause_has_one_full_width_panel(cause):
    chart = build_chart(make_red_review().record, cause=cause)
    assert (len(chart.panels), chart.across) == (1, 1)
