"""The cut-off and scorecard tables, against values computed from the rows with pandas."""

import numpy as np
import pytest
from helpers.comparison import EQUATION_SPEC, MINIMAL_SPEC, SCALING, run_validation, to_points
from helpers.fixtures import make_loan_frame
from scipy.special import logit

from govreport.report.context import ReportContext
from govreport.report.sections.cutoffs import build_cutoffs_section
from govreport.report.sections.model import build_model_appendices, build_model_section
from govreport.report.sections.scorecard_points import build_scorecard_table
from govreport.stats.approval import compute_approval_rates

FRAME = make_loan_frame()


def build_context(spec, frame=FRAME):
    return ReportContext(run_validation(spec, frame).record)


def get_stated_values(section):
    [row] = [row for row in section.blocks[0].rows if row[0] == "Stated"]
    return [cell.value for cell in row[1:]]


@pytest.mark.parametrize("seed", range(5))
def test_approval_rates_equal_direct_counts(seed):
    rng = np.random.default_rng(seed)
    is_event, is_declined = rng.random((2, 200)) < rng.uniform(0.2, 0.8, (2, 1))
    rates = compute_approval_rates(is_event.mean(), is_declined[is_event].mean(), is_declined[~is_event].mean())
    assert rates.approval_rate == pytest.approx((~is_declined).mean())
    assert rates.accepted_event_rate == pytest.approx(is_event[~is_declined].mean())


def test_credit_cutoff_is_in_points_with_the_bad_rate_of_accepts():
    section = build_cutoffs_section(build_context(EQUATION_SPEC | {"scaling": SCALING, "cutoff": 530}))
    is_approved = to_points(logit(FRAME.pd)) > 530
    accepted, declined = FRAME.bad[is_approved], FRAME.bad[~is_approved]
    expected = [530, is_approved.mean(), accepted.mean(), declined.mean(), declined.sum() / FRAME.bad.sum()]
    assert get_stated_values(section) == pytest.approx(expected)
    assert section.lead.startswith("Declining at 530.0 points or less")
    assert section.blocks[1].panels[0].x.label == "Approval rate"


def test_marketing_cutoff_reports_those_targeted():
    target = {"column": "bad", "event_label": "response"}
    section = build_cutoffs_section(build_context(EQUATION_SPEC | {"target": target, "cutoff": 0.2}))
    targeted = FRAME.bad[FRAME.pd >= 0.2]
    shares = [len(targeted) / len(FRAME), targeted.mean(), targeted.sum() / FRAME.bad.sum()]
    assert get_stated_values(section) == pytest.approx([0.2, *shares, targeted.mean() / FRAME.bad.mean()])
    assert "targeted" in str(section)
    assert not any(word in str(section).casefold() for word in ("declin", "approv", "accept"))


def test_rating_system_has_no_confusion_matrix():
    context = build_context(EQUATION_SPEC | {"grade": {"scale": {"A": 0.1, "B": 1}}})
    assert build_cutoffs_section(context) is None
    assert "Confusion" not in str(build_model_appendices(context))
    assert "Confusion" in str(build_model_appendices(build_context(EQUATION_SPEC)))


def test_scorecard_table_has_share_rate_woe_and_points():
    context = build_context(MINIMAL_SPEC | {"predictors": {"x": {"type": "numeric", "bins": [0]}}, "scaling": SCALING})
    base_row, *bin_rows = build_scorecard_table(context).rows
    for row, outcomes in zip(bin_rows, (FRAME.bad[FRAME.x <= 0], FRAME.bad[FRAME.x > 0]), strict=True):
        share, rate, woe, points = (cell.value for cell in row[2:])
        assert (share, rate) == pytest.approx((len(outcomes) / len(FRAME), outcomes.mean()))
        assert woe == pytest.approx(logit(FRAME.bad.mean()) - logit(outcomes.mean()), abs=0.01)
        # A model of one binned predictor is saturated, so it reproduces each bin's rate.
        assert base_row[-1].value + points == pytest.approx(to_points(logit(outcomes.mean())), abs=0.01)


def test_scorecard_table_withholds_the_rate_of_a_small_bin():
    frame = FRAME.assign(x=FRAME.x.mask(FRAME.index < 2, 99))
    spec = {"predictors": {"x": {"type": "numeric", "bins": [0, 50]}}, "scorecard": {"points": {"x": [30, 20, 10]}}}
    last_row = build_scorecard_table(build_context(MINIMAL_SPEC | spec, frame)).rows[-1]
    assert [cell.value for cell in last_row[2:]] == [None, None, None, 10]


def test_model_lead_names_the_weakness():
    predictors = {"x": {"type": "numeric", "sign": "negative", "label": "Leverage"}, "z": "numeric"}
    section = build_model_section(build_context(MINIMAL_SPEC | {"predictors": predictors}))
    assert section.status != "green"
    assert "weakness: the effect of Leverage does not have the expected sign" in section.lead


def test_model_lead_does_not_present_an_override_as_a_pass():
    results = run_validation(MINIMAL_SPEC | {"predictors": {"x": {"type": "numeric", "sign": "negative"}}}, FRAME)
    override = {"check": "sign", "subject": "x", "status": "green", "by": "A. Validator", "reason": "A typo."}
    notes = {"results": results.record.results_id, "overrides": [override]}
    lead = build_model_section(ReportContext(results.with_notes(notes).record)).lead
    assert "passes" not in lead
    assert "overrid" in lead
