"""A waived breach stays visible, raises no finding, and does not set the status."""

import pytest
from helpers.fixtures import SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from helpers.reviews import get_summary_text
from scipy.special import expit, logit

import govreport

WAIVER = {"check": "leakage", "until": "2026-06-30", "by": "Model Risk", "reason": "The inputs were traced."}


def make_strong_frame(seed):
    """Return a calibrated score whose AUC is about 0.99."""
    frame = make_loan_frame(8000, seed)
    probabilities = expit(6 * logit(frame.pd) + 8)
    return frame.assign(pd=probabilities, bad=(make_loan_frame(8000, seed + 50).z.rank(pct=True) < probabilities) * 1)


@pytest.fixture(scope="module")
def flagged():
    return govreport.validate(SCORE_COLUMN_SPEC, make_strong_frame(1), make_strong_frame(2), as_of="2025-12-31")


@pytest.fixture(scope="module")
def waived(flagged):
    return flagged.with_notes({"waivers": [WAIVER]})


def test_waiver_clears_leakage_and_restores_withheld_greens(flagged, waived):
    assert (flagged.record.recommendation.cause, get_check(flagged, "auc", "val").status) == ("leakage", "not_assessed")
    assert (waived.status, waived.recommendation, get_check(waived, "auc", "val").status) == ("green", "keep", "green")
    assert get_check(waived, "leakage", "val").status == get_check(flagged, "leakage", "val").status
    assert (waived.record.computed_status, waived.record.results_id) == (flagged.status, flagged.record.results_id)
    assert "F-leakage" in set(flagged.findings.id) - set(waived.findings.id)
    assert "Waived by Model Risk until 30 June 2026" in get_summary_text(waived)
    assert "overridden" not in get_summary_text(waived)


def test_blank_waivers_withdraw_and_omitted_waivers_stay(flagged, waived):
    assert waived.with_notes({"opinion": "Fit for use."}).status == "green"
    withdrawn = waived.with_notes({"waivers": None})
    assert (withdrawn.status, set(withdrawn.findings.id)) == (flagged.status, set(flagged.findings.id))


@pytest.mark.parametrize(("as_of", "is_waived"), [("2026-06-30", True), ("2026-07-01", False)])
def test_reviews_inherit_the_waiver_until_its_date(waived, as_of, is_waived):
    review = govreport.review(waived, make_strong_frame(3), as_of=as_of)
    assert (review.record.recommendation.cause != "leakage") == is_waived
    assert ("F-leakage" not in set(review.findings.id)) == is_waived
    assert ("expired on 30 June 2026" not in get_summary_text(review)) == is_waived


def add_leak(frame, column):
    return frame.assign(**{column: frame[column] + 4 * frame.bad})


def test_inherited_waiver_does_not_cover_a_leak_in_another_predictor():
    dev, val, first, second = (add_leak(make_loan_frame(4000, seed), "x") for seed in range(4))
    baseline = govreport.validate(SPEC, dev, val, as_of="2025-12-31").with_notes({"waivers": [WAIVER]})
    assert govreport.review(baseline, first, as_of="2026-03-31").record.recommendation.cause != "leakage"
    review = govreport.review(baseline, add_leak(add_leak(second, "z"), "z"), as_of="2026-03-31")
    assert review.record.checks[review.record.recommendation.check_index].subject == "z"
    assert review.record.recommendation.cause == "leakage"


def test_leak_in_development_stays_until_it_is_waived():
    baseline = govreport.validate(SPEC, add_leak(make_loan_frame(4000), "x"), as_of="2025-12-31")
    review = govreport.review(baseline, make_loan_frame(4000, 1), as_of="2026-03-31")
    assert get_check(review, "leakage", subject="x").is_breach
    assert not any(finding.closure_proposed for finding in review.record.findings if finding.check == "leakage")


def test_unassessed_check_cannot_be_waived():
    results = govreport.validate(SCORE_COLUMN_SPEC, make_loan_frame(), make_loan_frame(60, 1), as_of="2025-12-31")
    waivers = [WAIVER | {"check": check_id} for check_id in set(results.checks.id)]
    assert results.with_notes({"waivers": waivers}).status == "not_assessed"


def test_waiver_of_unknown_check_raises_input_error(flagged):
    with pytest.raises(govreport.InputError) as raised:
        flagged.with_notes({"waivers": [WAIVER | {"check": "leak"}]})
    assert raised.value.code == "unknown_check"
