"""The validator's decision through reviews, baselines and reruns, and the rules on sign-offs."""

import datetime

import pytest
from helpers.fixtures import run_cli
from helpers.reviews import (
    DATED_SPEC,
    get_table_cells,
    make_baseline,
    make_cohort,
    make_development_sample,
    make_green_review,
    make_red_review,
    run_review,
)

import govreport
from govreport.config.notes import Notes
from govreport.errors import InputError, Notice
from govreport.report.decision_banner import build_decision_banner, format_action_label, iter_decision_alerts
from govreport.report.portfolio import build_portfolio_document
from govreport.results.apply_notes import apply_notes
from govreport.storage.results_json import serialize_run

APPROVAL = {"outcome": "approved_with_conditions", "conditions": ["Recalibrate brokers."], "expires": "2025-06-30"}
REJECTION = {"outcome": "rejected"}
STALE_RESULTS_ID = "abcdefabcdef"


def make_sign_offs(names=("A. Validator", "B. Approver"), date="2026-01-10"):
    roles = ("Validator", "Approver")
    return [{"role": role, "name": name, "date": name and date} for role, name in zip(roles, names, strict=True)]


def sign_decision(results, decision, **options):
    notes = {"results": results.record.results_id, "decision": decision, "sign_offs": make_sign_offs(**options)}
    return results.with_notes(notes)


def validate_baseline(previous=None, as_of="2025-06-30", **model_card):
    spec = DATED_SPEC | {"model": DATED_SPEC["model"] | model_card}
    return govreport.validate(spec, make_development_sample(), as_of=as_of, previous=previous)


def build_pack(*runs, as_of=datetime.date(2025, 8, 1)):
    return build_portfolio_document([results.record for results in runs], as_of)


def test_decision_is_stored_with_exactly_the_documented_keys():
    assert make_green_review().to_dict()["decision"] is None
    assert sign_decision(make_green_review(), APPROVAL).to_dict()["decision"] == APPROVAL


@pytest.mark.parametrize("conditions", [None, [], [" "]])
def test_conditional_approval_requires_conditions(conditions):
    with pytest.raises(InputError, match="conditions"):
        make_green_review().with_notes({"decision": APPROVAL | {"conditions": conditions}})


def test_approval_stands_through_its_expiry_date_and_then_expires():
    on_expiry_date = run_review(sign_decision(make_green_review(), APPROVAL), "2025Q2")
    banner = build_decision_banner(on_expiry_date.record)
    assert (banner.title, banner.conditions) == ("Approved with conditions", APPROVAL["conditions"])
    assert banner.detail == "Standing since 31 March 2025. Expires on 30 June 2025."
    assert format_action_label(on_expiry_date.record) == "Keep using"
    expired = run_review(on_expiry_date, "2025Q3").record
    assert (build_decision_banner(expired).title, build_decision_banner(expired).tone) == ("Approval expired", "red")
    assert format_action_label(expired) == "No objection from the tests"


def test_rejection_outlasts_its_expiry_date_and_a_new_baseline():
    rejected = sign_decision(make_green_review(), REJECTION | {"expires": "2025-04-30"})
    assert rejected.record.state == "Model rejected, report signed off"
    assert "green, but the model is rejected" in build_decision_banner(rejected.record).conflict
    banner = build_decision_banner(validate_baseline(rejected, version="2").record)
    assert banner.title == "Rejected"
    assert "predates this baseline" in banner.detail


def test_new_baseline_ends_an_approval():
    results = validate_baseline(sign_decision(make_green_review(), APPROVAL))
    assert results.decision is None
    assert "does not cover this new baseline" in build_decision_banner(results.record).detail
    assert run_review(results, "2025Q3").decision is None


def test_only_a_fully_signed_decision_relaxes_a_signed_one():
    review = run_review(sign_decision(make_green_review(), REJECTION), "2025Q2")
    for draft in (review.with_notes({"decision": APPROVAL}), sign_decision(review, APPROVAL, names=("A", None))):
        assert draft.decision.outcome == run_review(draft, "2025Q3").decision.outcome == "rejected"
        assert "lacks the signatures" in " ".join(iter_decision_alerts(draft.record))
    assert sign_decision(review, APPROVAL).decision.outcome == "approved_with_conditions"


def test_unsigned_rejection_replaces_a_signed_approval_until_it_is_withdrawn():
    rejected = run_review(sign_decision(make_green_review(), APPROVAL), "2025Q2", notes={"decision": REJECTION})
    assert "not signed" in build_decision_banner(rejected.record).detail
    assert rejected.with_notes({"opinion": "Unfit."}).decision.outcome == "rejected"
    assert rejected.with_notes({"decision": None}).decision.outcome == "approved_with_conditions"


def test_stale_notes_can_reject_but_not_approve():
    stale_approval = {"results": STALE_RESULTS_ID, "decision": APPROVAL}
    results = make_green_review().with_notes(stale_approval)
    assert results.decision is None
    assert "given for other results" in " ".join(iter_decision_alerts(results.record))
    assert results.with_notes({"opinion": "Fit."}).decision is None
    rejected = make_green_review().with_notes({"results": STALE_RESULTS_ID, "decision": REJECTION})
    assert rejected.decision.outcome == rejected.with_notes(stale_approval).decision.outcome == "rejected"


@pytest.mark.parametrize(("decision", "expected_outcome"), [(APPROVAL, None), (REJECTION, "rejected")])
def test_rerun_on_other_data_keeps_only_an_adverse_decision(tmp_path, decision, expected_outcome):
    make_green_review().with_notes({"decision": decision}).write(tmp_path, "json")
    with pytest.warns(Notice, match="carried over"):
        run_review(make_baseline(), "2025Q1", make_cohort("2025Q1", lift=0.1)).write(tmp_path, "json")
    for results in (govreport.load(tmp_path), govreport.load(tmp_path).with_notes(tmp_path / "notes.yaml")):
        assert (results.decision and results.decision.outcome) == expected_outcome


@pytest.mark.parametrize("notes", [{"scope": "All."}, {"results": STALE_RESULTS_ID, "decision": APPROVAL}])
def test_rerun_that_drops_a_decision_requires_force(tmp_path, notes):
    make_green_review().with_notes({"decision": REJECTION}).write(tmp_path, "json")
    with pytest.raises(InputError, match="a decision"):
        run_review(make_baseline(), "2025Q1", notes=notes).write(tmp_path, "json")


def test_notes_template_round_trips_the_decision(tmp_path):
    sign_decision(make_red_review(), APPROVAL).write(tmp_path, "json")
    assert make_red_review().with_notes(tmp_path / "notes.yaml").to_dict()["decision"] == APPROVAL


@pytest.mark.parametrize(
    ("decision", "expected_code", "expected_title"),
    [
        (APPROVAL, 0, "Approved with conditions"),
        (APPROVAL | {"expires": "2025-03-30"}, 1, "Approval expired"),
        (REJECTION, 1, "Rejected"),
    ],
)
def test_decision_leads_the_terminal_and_reaches_the_gate(tmp_path, decision, expected_code, expected_title):
    sign_decision(make_green_review(), decision).write(tmp_path, "json")
    result = run_cli("render", tmp_path, "--format", "json", "--fail-on", "red")
    assert result.code == expected_code
    assert result.out.splitlines()[1].startswith(f"Decision: {expected_title}.")
    assert ("Keep using" in result.out) == ("Signed off" in result.out) == (expected_code == 0)


@pytest.mark.parametrize(
    ("options", "expected_code"),
    [({"names": ("A. Smith", "a  smith")}, "same_signer"), ({"date": "2025-03-30"}, "sign_off_before_results")],
)
def test_irregular_sign_off_is_rejected_when_new_and_disclosed_when_stored(tmp_path, options, expected_code):
    results = make_green_review()
    notes = {"results": results.record.results_id, "sign_offs": make_sign_offs(**options)}
    with pytest.raises(InputError) as error:
        results.with_notes(notes)
    assert error.value.code == expected_code
    stored_run = apply_notes(results.record, Notes.model_validate(notes), "notes")
    (tmp_path / "results.json").write_bytes(serialize_run(stored_run).content)
    stored = govreport.load(tmp_path).with_notes(notes)
    assert next(iter_decision_alerts(stored.record)).startswith("The sign-off is irregular")


def test_review_spec_can_relabel_but_not_redefine_the_target():
    target = {"column": "bad", "event_label": "default", "definition": "90 days past due"}
    assert run_review(make_baseline(), "2025Q1", spec=DATED_SPEC | {"target": target}).status == "green"
    with pytest.raises(InputError) as error:
        run_review(make_baseline(), "2025Q1", spec=DATED_SPEC | {"target": target | {"horizon_months": 3}})
    assert error.value.code == "model_changed"


def test_pack_sorts_by_tier_and_judges_expiry_on_its_own_date():
    tier_1 = validate_baseline(as_of="2025-03-31", name="Z", id="Z", tier=1, exposure="EUR 4.2bn")
    tier_2 = validate_baseline(name="Y", id="Y", tier=2)
    pack = build_pack(make_red_review(), tier_2, sign_decision(tier_1, APPROVAL))
    rows = get_table_cells(pack, "Decisions")
    assert [row[0] for row in rows] == ["Z", "Y", "Test model"]
    assert rows[0][1:6] == ["1", "EUR 4.2bn", "Approval expired", "2025-03-31", "2025-06-30"]
    assert get_table_cells(pack, "Conditions")[0] == ["Z", "Condition", "Recalibrate brokers."]


def test_pack_keeps_a_rejection_recorded_after_the_next_review():
    review = run_review(make_green_review(), "2025Q2")
    pack = build_pack(review, sign_decision(make_green_review(), REJECTION))
    assert get_table_cells(pack, "Decisions")[0][3] == "Rejected"
    assert get_table_cells(pack, "Computed status")[0][3] == "No objection from the tests"
    approved_pack = build_pack(
        sign_decision(review, {"outcome": "approved"}), sign_decision(make_green_review(), REJECTION)
    )
    assert get_table_cells(approved_pack, "Decisions")[0][3] == "Approved"
