"""The report's statements agree with each other, and name what was not tested."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.reviews import get_table_cells
from scipy import special

import govreport
from govreport.checks.builtin.fairness import SCORE_DISPARITY
from govreport.checks.definition import Measurement
from govreport.checks.status import assign_status
from govreport.report.builder import build_document
from govreport.report.context import ReportContext
from govreport.report.document import Table
from govreport.report.finding_items import list_finding_items
from govreport.report.summary_text import list_key_sentences
from govreport.report.topic_table import _format_threshold, build_topic_table
from govreport.report.untested import iter_main_untested_sentences, iter_untested_sentences

SPEC = {"model": "M", "target": "bad", "predictors": {"x": {"type": "numeric", "sign": "positive"}, "y": "numeric"}}


def predict_with_reversal(frame):
    return special.expit(-1 - 1.5 * (frame.x - 0.3).abs() + 0.8 * frame.y)


def draw_rows(seed, row_count=4_000, shift=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.normal(size=row_count) for name in ("x", "y")})
    probability = special.expit(special.logit(predict_with_reversal(frame)) + shift)
    return frame.assign(bad=(rng.random(row_count) < probability).astype(int))


@cache
def validate_estimator():
    return govreport.validate(SPEC, dev=draw_rows(0), oot=draw_rows(1, shift=0.2), estimator=predict_with_reversal)


@cache
def validate_wide_model():
    names = [f"noise_{index}" for index in range(12)]
    frame = draw_rows(0).join(pd.DataFrame(np.random.default_rng(5).normal(size=(4_000, 12)), columns=names))
    return govreport.validate(SPEC | {"predictors": dict.fromkeys(["x", "y", *names], "numeric")}, dev=frame)


def get_sections(results):
    return {section.key: section for section in build_document(results.record).sections}


def test_no_appendix_is_empty():
    assert all(section.blocks for section in get_sections(validate_estimator()).values() if section.appendix)


def test_page_one_and_section_cite_the_same_reversal_with_its_sample():
    results = validate_estimator()
    [sentence] = [text for text in list_key_sentences(ReportContext(results.record)) if "should rise" in text]
    assert sentence.endswith(("development sample.", "out-of-time sample.", "in development."))
    assert get_sections(results)["explainability"].lead.startswith(sentence)


def test_monitoring_actions_match_the_findings():
    actions = {row[0]: row[-1] for row in get_table_cells(validate_estimator(), "Indicators and thresholds")}
    assert actions["Monotonicity"] == "Refit with a monotone constraint"
    assert actions["Weak segment"] == "Refit or overlay"


def test_recalibration_clears_no_red_when_calibration_is_amber():
    results = validate_estimator()
    assert results.record.get_topic_status("calibration") == "amber"
    [row] = get_table_cells(results, "Effect of recalibration")
    assert "Yes" not in row


def test_information_value_is_grouped_with_no_other_check():
    check_ids = [
        {finding.check for finding in item.findings} for item in list_finding_items(validate_wide_model().record)
    ]
    assert {"information_value"} in check_ids


def test_long_collinearity_table_is_in_the_appendix():
    keys = [
        key
        for key, section in get_sections(validate_wide_model()).items()
        if any(isinstance(block, Table) and "VIF" in block.header for block in section.blocks)
    ]
    assert keys == ["model_details"]


def test_unconfirmed_breach_states_its_interval():
    measurement = Measurement(id="score_disparity", value=0.61, interval=(0.46, 0.77), p_value=0.001)
    check = assign_status(measurement, SCORE_DISPARITY.metadata, validate_estimator().record.policy)
    assert check.status == "amber"
    assert check.reason.endswith("but its interval (0.46 to 0.77) reaches the passing side.")


def test_missing_search_and_benchmark_are_listed_as_untested():
    results = govreport.validate(SPEC, val=draw_rows(2), oot=draw_rows(1, 300), estimator=predict_with_reversal)
    context = ReportContext(results.record)
    page_one_text = " ".join(iter_main_untested_sentences(context))
    assert "No logistic benchmark was fitted" in page_one_text
    assert "Weak segments" not in page_one_text
    assert any(text.startswith("Weak segments were not searched") for text in iter_untested_sentences(context))


@pytest.mark.parametrize(
    ("check_id", "expected"),
    [("hosmer_lemeshow", "odds off by over 11%, if significant"), ("weak_segment", "1.50, if significant")],
)
def test_page_one_states_conditions_on_p_in_words(check_id, expected):
    run = validate_estimator().record
    check = next(check for check in run.checks if check.id == check_id)
    assert _format_threshold(ReportContext(run), check).endswith(expected)


def test_review_mentions_open_specification_findings():
    review = govreport.review(
        validate_wide_model(), draw_rows(3).assign(**{f"noise_{index}": 0.1 for index in range(12)})
    )
    [row] = [row for row in build_topic_table(ReportContext(review.record)).rows if row[0].text == "Specification"]
    assert row[2].endswith("still open")
