"""Runs and PDFs in format 1 stay readable, with their ids, sign-offs, findings and chain."""

import json
import shutil
from pathlib import Path

import pytest
from helpers.fixtures import EXAMPLES, get_check, run_cli

import govreport

FORMAT_1 = Path(__file__).parent / "format_1"
QUARTERLY_DATA = EXAMPLES / "quarterly" / "data"


@pytest.mark.parametrize(("name", "status"), [("validation", "amber"), ("review", "red")])
def test_migration_keeps_ids_statuses_and_findings(name, status):
    stored = json.loads((FORMAT_1 / name / "results.json").read_text())
    run = govreport.load(FORMAT_1 / name).record
    assert (stored["format"], run.format, run.kind, run.status) == (1, 2, name, status)
    assert (run.digest, run.results_id) == (stored["digest"], stored["results_id"])
    assert [finding.id for finding in run.findings] == [finding["id"] for finding in stored["findings"]]
    assert [(check.id, check.status) for check in run.checks] == [
        (check["id"], check["status"]) for check in stored["checks"]
    ]
    assert run.samples.keys() == stored["samples"].keys()
    assert run.baseline.sample.scored_row_count == stored["baseline"]["sample"]["volume"] == 1200


@pytest.mark.parametrize("name", ["validation", "review"])
def test_repeated_rendering_leaves_results_json_unchanged(name, tmp_path):
    shutil.copytree(FORMAT_1 / name, tmp_path, dirs_exist_ok=True)
    for _ in range(2):
        assert run_cli("render", tmp_path, "--format", "html", "--force").code == 0
    assert "Stored sample" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "results.json").read_bytes() == (FORMAT_1 / name / "results.json").read_bytes()


@pytest.mark.parametrize("name", ["validation", "review"])
def test_review_of_format_1_run_continues_its_chain(name):
    previous = govreport.load(FORMAT_1 / name)
    results = govreport.review(FORMAT_1 / name, QUARTERLY_DATA / "2025Q4.csv", as_of="2025-12-31")
    assert (results.status, results.record.previous.digest) == ("red", previous.record.digest)
    assert set(previous.findings.id) <= set(results.findings.id)
    assert results.to_dict()["format"] == 2


def test_stored_notes_still_apply():
    results = govreport.load(FORMAT_1 / "review").with_notes({}).with_notes(FORMAT_1 / "notes.yaml")
    assert (results.record.state, get_check(results, "psi").status) == ("Signed off", "amber")


def test_reapplying_the_same_notes_keeps_the_run_id():
    stored = govreport.load(FORMAT_1 / "review")
    assert stored.with_notes(FORMAT_1 / "notes.yaml").record.digest == stored.record.digest


def test_countersigning_writes_format_2_and_keeps_the_sign_off(tmp_path):
    stored = govreport.load(FORMAT_1 / "validation.pdf")
    notes = stored.record.notes.model_dump()
    notes["sign_offs"].append({"role": "Approver", "name": "Credit Committee", "date": "2025-01-20"})
    stored.with_notes(notes).write(tmp_path, "json")
    results = govreport.load(tmp_path)
    assert (results.to_dict()["format"], results.record.results_id) == (2, "bac8e3c00fd4")
    assert (results.record.state, len(results.record.signatures)) == ("Signed off", 2)


def test_format_1_pdfs_are_intact_and_chained():
    validation, review = govreport.verify(FORMAT_1 / "validation.pdf", FORMAT_1 / "review.pdf")
    assert (validation.answer, review.answer) == ("intact", "intact")
    assert any("The chain holds" in line for line in review.confirmed)


def test_format_1_pdfs_are_reproduced_unless_a_status_has_changed():
    validation, review = govreport.verify(FORMAT_1 / "validation.pdf", FORMAT_1 / "review.pdf", data_dir=QUARTERLY_DATA)
    assert (review.answer, review.differences) == ("reproduced", [])
    assert validation.answer == "method changed"
    assert validation.differences[1:] == [
        f"{check_id}, val, housing = own is amber in the report, and not_assessed now."
        for check_id in ("auc", "observed_expected")
    ]
