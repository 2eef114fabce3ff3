"""A signed decision changes only with new signatures."""

import pytest
from helpers.reviews import make_green_review, make_red_review, run_review
from ruamel.yaml import YAML

import govreport
from govreport.report.decision_banner import build_decision_banner


def sign_decision(results, outcome, *roles):
    sign_offs = [{"role": role, "name": f"{role} team", "date": "2025-12-01"} for role in roles]
    notes = {"results": results.record.results_id, "decision": {"outcome": outcome}, "sign_offs": sign_offs}
    return results.with_notes(notes)


def test_decision_cannot_change_under_the_same_signatures():
    rejected = sign_decision(make_green_review(), "rejected", "Validator", "Approver")
    with pytest.raises(govreport.InputError) as raised:
        sign_decision(rejected, "approved", "Validator", "Approver")
    assert raised.value.code == "decision_changed"


@pytest.mark.parametrize(("roles", "expected"), [(["Developer"], "rejected"), (["Validator", "Approver"], "approved")])
def test_lifting_a_rejection_takes_as_many_signatures(roles, expected):
    review = run_review(sign_decision(make_green_review(), "rejected", "Validator", "Approver"), "2025Q2")
    signed = sign_decision(review, "approved", *roles)
    assert signed.record.decision.outcome == expected
    assert ("It replaces the rejection" in build_decision_banner(signed.record).detail) == (expected == "approved")


def test_approver_countersigns_in_the_notes_that_the_run_left(tmp_path):
    results = make_red_review()
    sign_offs = [{"role": "Validator", "name": "Model Risk", "date": "2025-12-01"}, {"role": "Approver"}]
    results.with_notes({"results": results.record.results_id, "sign_offs": sign_offs}).write(tmp_path, "json")
    notes = YAML().load(tmp_path / "notes.yaml")
    notes["sign_offs"][1].update(name="Risk Committee", date="2025-12-02")
    YAML().dump(notes, tmp_path / "notes.yaml")
    govreport.load(tmp_path).with_notes(tmp_path / "notes.yaml").write(tmp_path, "json")
    assert govreport.load(tmp_path).record.state == "Signed off"
