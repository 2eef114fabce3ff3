"""Findings are grouped by cause, titled in words, and show a person's edits beside the computed values."""

from functools import cache
from typing import get_args

import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from helpers.reviews import get_finding, get_table_cells, make_cohort, make_green_review, make_red_review, run_review

import govreport
from govreport.checks.recommendation import Cause
from govreport.checks.user_checks import BUILTIN_CHECK_IDS
from govreport.rendering.markdown import get_markdown_parser
from govreport.report.builder import build_document
from govreport.report.document import FindingCard
from govreport.report.finding_items import CAUSE_LABELS, list_finding_items
from govreport.results.finding_wording import CHECK_WORDING

FINDING_ID = "F-observed-expected"
EDIT = {"severity": "low", "title": "Broker loans default more", "action": "Add channel to the next rebuild."}


def list_cards(results):
    return [element for element in build_document(results.record).iter_elements() if isinstance(element, FindingCard)]


def get_passage(results, label):
    return dict(list_cards(results)[0].passages)[label]


def edit_finding(**changes):
    return make_red_review().with_notes({"findings": {FINDING_ID: EDIT | changes}})


@cache
def make_worse_review():
    return run_review(edit_finding(), "2025Q3", make_cohort("2025Q3", lift=1.6))


def test_wording_covers_every_cause_and_builtin_check():
    assert set(CAUSE_LABELS) == set(get_args(Cause))
    assert set(CHECK_WORDING) == set(BUILTIN_CHECK_IDS)


def test_level_shift_is_one_item_with_impact_and_action():
    results = make_red_review()
    item = list_finding_items(results.record)[0]
    assert (item.cause, item.severity, item.is_open) == (results.record.recommendation.cause, "high", True)
    assert item.ids == [FINDING_ID, "F-hosmer-lemeshow"]
    assert item.title.startswith("The bad rate runs ")
    assert item.title.endswith(" above prediction")
    assert all(finding.impact and "recalibrate" in finding.action for finding in item.findings)
    assert [label for label, _ in list_cards(results)[0].passages] == [
        "Evidence",
        "Why it matters",
        "Recommended action",
    ]


def test_breaches_that_placeholder_codes_explain_join_that_cause():
    frame = make_loan_frame(seed=1)
    frame.loc[frame.index[::3], "x"] = -999
    run = govreport.validate(SPEC, make_loan_frame(), frame, as_of=AS_OF).record
    item = list_finding_items(run)[0]
    assert item.cause == run.recommendation.cause == "sentinel_values"
    assert item.title == "Placeholder codes are read as amounts: x"
    assert {"F-psi", "F-csi-x"} <= set(item.ids)


def test_defect_does_not_absorb_an_earlier_finding():
    cohort = make_cohort("2025Q3", lift=0.7)
    results = run_review(make_red_review(), "2025Q3", pd.concat([cohort, cohort]))
    assert (results.record.recommendation.cause, get_finding(results).cause) == ("duplicate_rows", "level_shift")


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({}, "No reason was given."),
        ({"reason": "Immaterial."}, "Reason: Immaterial."),
        ({"response": "Agreed."}, "see the response"),
    ],
)
def test_edit_shows_computed_severity_and_reason(changes, expected_text):
    results = edit_finding(**changes)
    finding = get_finding(results)
    assert {key: getattr(finding, key) for key in EDIT} == EDIT
    assert list_cards(results)[0].title == EDIT["title"]
    assert get_passage(results, "Recommended action") == EDIT["action"]
    assert "is rated low; its computed severity is high." in get_passage(results, "Validator's assessment")
    assert expected_text in get_passage(results, "Validator's assessment")


def test_edit_persists_while_the_breach_is_no_worse():
    finding = get_finding(run_review(edit_finding(), "2025Q3", make_cohort("2025Q3", lift=0.7)))
    assert (finding.title, finding.severity, finding.computed_severity) == (EDIT["title"], "low", "high")


def test_worse_breach_lapses_the_edit():
    finding = get_finding(make_worse_review())
    assert (finding.severity, finding.title, finding.action) == ("high", finding.computed_title, EDIT["action"])
    assert "has lapsed" in get_passage(make_worse_review(), "Validator's assessment")


def test_only_a_changed_note_renews_a_lapsed_edit():
    assert get_finding(make_worse_review().with_notes({"findings": {FINDING_ID: EDIT}})).severity == "high"
    renewed = make_worse_review().with_notes({"findings": {FINDING_ID: {"reason": "Still immaterial."}}})
    assert get_finding(renewed).severity == "low"


def test_blank_keys_restore_the_computed_finding():
    restored = edit_finding().with_notes({"findings": {FINDING_ID: dict.fromkeys(EDIT)}})
    assert get_finding(restored) == get_finding(make_red_review())


def test_card_attributes_each_owner_to_its_id():
    notes = {FINDING_ID: {"owner": "Retail", "due": "2025-01-31"}, "F-hosmer-lemeshow": {"owner": "Finance"}}
    facts = dict(list_cards(make_red_review().with_notes({"findings": notes}))[0].facts)
    assert facts["Owner"] == f"Retail ({FINDING_ID}); Finance (F-hosmer-lemeshow)"
    assert facts["Due"] == "31 January 2025, OVERDUE"


def test_each_manual_finding_is_an_item_in_order_of_severity():
    notes = {"MR-1": {"title": "No lineage", "severity": "low"}, "MR-2": {"title": "No owner", "severity": "high"}}
    items = list_finding_items(make_green_review().with_notes({"findings": notes}).record)
    assert [item.title for item in items if item.cause is None] == ["No owner", "No lineage"]


def test_column_name_in_evidence_is_not_parsed_as_markdown():
    spec = {"model": "Test", "target": "bad", "predictors": {"x": {"type": "numeric", "label": "__a__ *b*"}}}
    frame = make_loan_frame(seed=1)
    results = govreport.validate(spec, make_loan_frame(), frame.assign(x=frame.x + 1), as_of=AS_OF)
    html = get_markdown_parser().render(" ".join(dict(card.passages)["Evidence"] for card in list_cards(results)))
    assert "__a__ *b*" in html


def test_waivers_table_lists_active_and_expired_waivers():
    waivers = [
        {"check": "observed_expected", "until": "2025-12-31", "by": "Model Risk", "reason": "Overlay."},
        {"check": "psi", "until": "2025-01-31", "by": "Model Risk", "reason": "Campaign."},
    ]
    rows = get_table_cells(make_red_review().with_notes({"waivers": waivers}), "Waivers")
    assert [row[1:3] for row in rows] == [["Red", "31 December 2025"], ["No breach", "31 January 2025"]]


def test_waived_defect_no_longer_explains_other_breaches():
    frame = make_loan_frame(seed=1)
    frame.loc[frame.index[::3], "x"] = -999
    waiver = {"check": "sentinel_values", "until": "2099-12-31", "by": "Model Risk", "reason": "The value is real."}
    results = govreport.validate(SPEC, make_loan_frame(), frame, as_of=AS_OF, notes={"waivers": [waiver]})
    assert "F-csi-x" in set(results.findings.id)
    assert "sentinel_values" not in set(results.findings.cause)
