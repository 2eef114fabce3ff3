"""The facts, the banners, the topic table and the sentences of page one."""

import re

import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from helpers.reviews import get_summary_text, make_green_review, make_red_review
from scipy.stats import mannwhitneyu

import govreport
from govreport.report.builder import build_document
from govreport.report.chart_elements import Chart
from govreport.report.document import DecisionBanner, Paragraph, StatusBanner, Table
from govreport.report.page_budget import estimate_free_height

SCORED_SPEC = {"model": "Scored", "target": "bad", "score": {"column": "pd", "kind": "probability"}}


def list_summary_elements(results, element_type=object):
    return [
        element for element in build_document(results.record).sections[0].blocks if isinstance(element, element_type)
    ]


def get_topic_rows(results):
    table = list_summary_elements(results, Table)[0]
    return {row[0].text: dict(zip(table.header, row, strict=True)) for row in table.rows}


def build_summary_content(spec, dev, val=None):
    results = govreport.validate(spec, dev, val, as_of=AS_OF)
    return get_topic_rows(results), get_summary_text(results)


def validate_shifted_sample(**notes):
    frames = {"dev": make_loan_frame(), "oot": make_loan_frame(seed=1, shift=0.8, lift=0.7)}
    results_id = govreport.validate(SPEC, **frames, as_of=AS_OF).record.results_id
    return govreport.validate(SPEC, **frames, as_of=AS_OF, notes={"results": results_id} | notes)


def test_stability_is_not_assessed_with_one_sample():
    rows, _ = build_summary_content(SPEC, make_loan_frame())
    assert (rows["Stability"]["Result"], rows["Stability"]["Status"].status) == ("No later sample", "not_assessed")


def test_green_rows_show_headline_figures_of_out_of_time_sample():
    oot = make_loan_frame(8000, seed=2)
    results = govreport.validate(SCORED_SPEC, make_loan_frame(8000), make_loan_frame(8000, seed=1), oot, as_of=AS_OF)
    rows = get_topic_rows(results)
    events, non_events = oot.pd[oot.bad == 1], oot.pd[oot.bad == 0]
    auc = mannwhitneyu(events, non_events).statistic / (len(events) * len(non_events))  # SciPy is the reference
    assert rows["Discrimination"]["Result"].startswith(f"AUC {auc:.3f}, Gini {2 * auc - 1:.3f}, KS 0.")
    assert rows["Discrimination"]["Sample"].text == "Out-of-time"
    assert rows["Calibration"]["Result"].startswith(f"Observed / expected: {oot.bad.sum() / oot.pd.sum():.2f}")
    assert "PSI: 0.00" in rows["Stability"]["Result"]


def test_facts_describe_inventory_event_and_samples():
    dev = make_loan_frame().assign(opened="2024-03-15")
    spec = SPEC | {
        "model": {"name": "Test model", "tier": 1, "exposure": "EUR 4.2bn"},
        "target": {"column": "bad", "event_label": "loss", "definition": "a write-off within a year"},
        "date": "opened",
    }
    _, text = build_summary_content(spec, dev)
    assert "Tier 1, EUR 4.2bn" in text
    assert "Definition of loss: a write-off within a year." in text
    assert f"Development, Mar 2024: 3,000 observations, {dev.bad.sum()}\xa0losses ({dev.bad.mean():.2%})" in text


def test_decision_precedes_computed_status():
    results = validate_shifted_sample(decision={"outcome": "rejected"})
    decision, status = list_summary_elements(results, DecisionBanner | StatusBanner)
    assert (decision.title, status.light.status) == ("Rejected", "red")


def test_only_review_advises_further_use():
    validation = govreport.validate(SCORED_SPEC, make_loan_frame(8000), make_loan_frame(8000, seed=1), as_of=AS_OF)
    actions = [list_summary_elements(results, StatusBanner)[0].action for results in (validation, make_green_review())]
    assert actions == ["No objection from the tests", "Keep using"]


@pytest.mark.parametrize("make_results", [make_green_review, make_red_review, validate_shifted_sample])
def test_page_has_one_chart_and_fits(make_results):
    results = make_results()
    assert len(list_summary_elements(results, Chart)) == 1
    assert estimate_free_height("Test model", list_summary_elements(results)) > -0.01


def test_manual_finding_is_among_three_most_severe():
    findings = {f"M-{index}": {"title": f"Minor issue {index}", "severity": "low"} for index in range(4)}
    findings["M-9"] = {"title": "The outcome is defined inconsistently", "severity": "high"}
    table = list_summary_elements(validate_shifted_sample(findings=findings), Table)[1]
    assert len(table.rows) == 3
    assert "The outcome is defined inconsistently" in [row[0].text for row in table.rows]


def test_long_alerts_are_never_truncated():
    results = validate_shifted_sample(
        findings={
            f"M-{index}": {"title": "A long title " * 6, "severity": "high", "due": "2026-01-01"} for index in range(2)
        },
        overrides=[{"check": "observed_expected", "status": "green", "by": "A", "reason": "Accepted."}],
        waivers=[
            {
                "check": check_id,
                "until": f"{2028 + index}-01-01",
                "by": f"{'Committee ' * 7}{index}",
                "reason": "Known.",
            }
            for index, check_id in enumerate(["psi", "csi", "hosmer_lemeshow"])
        ],
    )
    [alert] = [element.text for element in list_summary_elements(results, Paragraph) if element.style == "alert"]
    assert len(alert) > 420
    assert all(fragment in alert for fragment in ("Overdue", "overridden by a person", "excluded from the status"))
    assert "…" not in alert


def test_redundant_and_insignificant_predictors_are_both_named():
    dev = make_loan_frame().assign(twice=lambda frame: 2 * frame.x, noise=make_loan_frame(seed=5).z)
    _, text = build_summary_content(
        SPEC | {"predictors": SPEC["predictors"] | {"twice": "numeric", "noise": "numeric"}}, dev
    )
    assert "Terms of twice are collinear" in text
    assert "The effect of noise is not statistically significant" in text


def test_breached_segment_is_named_when_whole_sample_passes():
    val = make_loan_frame(8000, seed=1)
    val["bad"] = make_loan_frame(8000, seed=1, lift=val.channel.map({"branch": -0.5, "broker": 0.7, "web": 0})).bad
    _, text = build_summary_content(SPEC | {"segments": ["channel"]}, make_loan_frame(8000), val)
    assert "Observed / expected (channel “broker”)" in text


def test_misfit_sentence_names_group_with_largest_deviation():
    dev = make_loan_frame(6000)
    dev.loc[dev.x < -2, "bad"] = 1
    _, text = build_summary_content(SPEC, dev)
    observed, predicted = re.search(r"the bad rate is (\S+)%, against (\S+)% predicted", text).groups()
    assert float(predicted) < 10 < float(observed)
