import pandas as pd
import pytest
from helpers.fixtures import make_loan_frame
from helpers.reviews import DATED_SPEC, make_cohort, make_development_sample

import govreport
from govreport.report.context import ReportContext
from govreport.report.sections.odds_ratios import build_odds_ratio_table
from govreport.report.sections.trends import build_trends_section


def test_trends_lead_names_the_breach_and_its_cohort():
    frame = pd.concat([make_cohort("2025Q1"), make_cohort("2025Q2", lift=0.7)])
    run = govreport.validate(DATED_SPEC, make_development_sample(), oot=frame, as_of="2025-06-30").record
    expected = "Observed / expected is red in 1 of the 2 out-of-time cohorts, 2025Q2."
    assert build_trends_section(ReportContext(run)).lead == expected


def test_odds_ratios_sort_levels_naturally_and_name_the_reference():
    frame = make_loan_frame()
    frame["tenure"] = frame.channel.map({"branch": "1 year", "web": "2 years", "broker": "10+ years"})
    spec = {"model": "Test", "target": "bad", "predictors": {"tenure": "categorical"}}
    rows = build_odds_ratio_table(ReportContext(govreport.validate(spec, frame).record)).rows
    rates = frame.groupby("tenure").bad.mean()
    odds = rates / (1 - rates)
    expected = odds["10+ years"] / odds["1 year"]  # a saturated model reproduces the cross-product ratio
    assert [term for term, *_ in rows] == ["tenure: 2 years", "tenure: 10+ years"]
    assert rows[1][1].value == pytest.approx(expected)
    assert rows[1][2] == f"{expected - 1:.0%} higher than for “1 year”"


def test_weight_of_evidence_predictors_have_no_odds_ratios():
    predictors = {name: {"type": "numeric", "bins": [-1, 0, 1], "coding": "woe"} for name in ("x", "z")}
    spec = {"model": "Test", "target": "bad", "predictors": predictors}
    context = ReportContext(govreport.validate(spec, make_loan_frame()).record)
    assert build_odds_ratio_table(context).rows == []
