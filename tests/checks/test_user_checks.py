"""Checks that users define get a status, a finding and a place in every format, like built-in ones."""

import os
import runpy
import subprocess
import sys
from dataclasses import replace

import docx
import openpyxl
import pytest
from helpers.external_tools import extract_page_texts
from helpers.fixtures import AS_OF, EXAMPLES, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame

import govreport
from govreport import CheckDefinition, InputError, Measurement

EXAMPLE_PATH = EXAMPLES / "user_check" / "run.py"
CAPTURE = runpy.run_path(str(EXAMPLE_PATH))["TOP_DECILE_CAPTURE"]
DEV, VAL, LATER = (make_loan_frame(seed=seed) for seed in (0, 1, 4))
LENIENT_POLICY = {"checks": {CAPTURE.id: {"amber": {"below": 0.2}, "red": None}}}


def validate_with_check(definition=CAPTURE, val=VAL, **options):
    return govreport.validate(SPEC, DEV, val, checks=[definition], as_of=AS_OF, **options)


def test_value_matches_direct_computation_and_raises_finding():
    results = govreport.validate(SCORE_COLUMN_SPEC, DEV, VAL, checks=[CAPTURE], as_of=AS_OF)
    check = get_check(results, CAPTURE.id, "val")
    assert check.value == pytest.approx(VAL.nlargest(300, "pd").bad.sum() / VAL.bad.sum())
    assert (check.status, results.status) == ("amber", "amber")
    assert "F-top-decile-capture" in set(results.findings.id)


def test_user_code_cannot_change_the_stored_run():
    def reverse_deciles(context):
        context.sample.deciles.reverse()
        yield Measurement(value=0.5)

    deciles = validate_with_check(replace(CAPTURE, compute_measurements=reverse_deciles)).record.samples["val"].deciles
    assert deciles[0].max_score < deciles[-1].min_score


def test_policy_replaces_default_rule():
    assert get_check(validate_with_check(policy=LENIENT_POLICY), CAPTURE.id, "val").status == "green"


def test_check_appears_in_all_formats_without_its_code(tmp_path):
    validate_with_check().write(tmp_path / "run", "json")
    govreport.load(tmp_path / "run").write(tmp_path, "html,pdf,docx,xlsx")
    texts = [
        (tmp_path / "report.html").read_text(),
        " ".join(extract_page_texts(tmp_path / "report.pdf")),
        docx.Document(str(tmp_path / "report.docx")).element.xml,
        str(list(openpyxl.load_workbook(tmp_path / "report.xlsx")["Lights"].values)),
    ]
    assert ["Top decile capture" in text for text in texts] == [True] * 4


@pytest.mark.parametrize(
    "val", [VAL.assign(bad=0), VAL.assign(bad=None), VAL.head(80)], ids=["no events", "unlabeled", "few events"]
)
def test_outcome_check_is_not_green_without_enough_events(val):
    results = validate_with_check(val=val, policy={"checks": {CAPTURE.id: {"amber": {"below": 0}, "red": None}}})
    assert get_check(results, CAPTURE.id, "val").status == "not_assessed"


def test_review_without_the_code_is_not_green_until_the_policy_retires_the_check():
    baseline = validate_with_check(policy=LENIENT_POLICY)
    assert govreport.review(baseline, LATER, checks=[CAPTURE], as_of=AS_OF).status == "green"
    without_code = govreport.review(baseline, LATER, as_of=AS_OF)
    assert (without_code.status, get_check(without_code, CAPTURE.id).status) == ("not_assessed", "not_assessed")
    assert without_code.recommendation == "investigate"
    retired = govreport.review(baseline, LATER, policy={"checks": {CAPTURE.id: {"role": "info"}}}, as_of=AS_OF)
    assert retired.status == "green"


def test_verify_lists_absent_code_as_unchecked_and_detects_changed_code(tmp_path):
    DEV.to_csv(tmp_path / "dev.csv", index=False)
    govreport.validate(SPEC, tmp_path / "dev.csv", holdout=0.3, checks=[CAPTURE], as_of=AS_OF).write(tmp_path, "pdf")

    def verify_report(*checks):
        [verification] = govreport.verify(tmp_path / "report.pdf", data_dir=tmp_path, checks=checks)
        return verification.answer, any(CAPTURE.id in line for line in verification.unchecked)

    assert verify_report() == ("reproduced", True)
    assert verify_report(CAPTURE) == ("reproduced", False)
    changed = replace(CAPTURE, compute_measurements=lambda context: [Measurement(value=0.99)])
    assert verify_report(changed) == ("numbers differ", False)


def test_entry_point_is_loaded_by_the_cli(tmp_path):
    (tmp_path / "bank_checks.py").write_text(EXAMPLE_PATH.read_text())
    metadata_directory = tmp_path / "bank_checks-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Metadata-Version: 2.1\nName: bank-checks\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(
        "[govreport.checks]\ncapture = bank_checks:TOP_DECILE_CAPTURE\n"
    )
    arguments = ["validate", EXAMPLES / "vendor_score" / "model.yaml", "--format", "json", "--out", tmp_path / "run"]
    python_path = os.pathsep.join([str(tmp_path), str(EXAMPLES.parent)])
    subprocess.run(
        [sys.executable, "-m", "govreport", *arguments], env=os.environ | {"PYTHONPATH": python_path}, check=True
    )
    assert CAPTURE.id in set(govreport.load(tmp_path / "run").checks.id)


@pytest.mark.parametrize(
    ("definition", "code"),
    [
        (replace(CAPTURE, compute_measurements=lambda context: 1 / 0), "user_check_failed"),
        (replace(CAPTURE, compute_measurements=lambda context: [0.5]), "user_check_failed"),
        (replace(CAPTURE, compute_measurements=lambda context: [Measurement(value=1)] * 2), "user_check_failed"),
        (
            replace(CAPTURE, compute_measurements=lambda context: [Measurement(value=0.1, interval=(0.5, 0.05))]),
            "user_check_failed",
        ),
        (replace(CAPTURE, default_rule={"role": "primary", "amber": {"below": 45}}), "invalid_rule"),
        (replace(CAPTURE, default_rule=None), "invalid_user_check"),
        (replace(CAPTURE, default_rule={"role": "primary"}), "invalid_rule"),
        (CheckDefinition(CAPTURE.metadata.replace_fields(id="auc"), list, CAPTURE.default_rule), "duplicate_check_id"),
        (CAPTURE.compute_measurements, "invalid_user_check"),
    ],
)
def test_invalid_definition_raises_input_error(definition, code):
    with pytest.raises(InputError) as raised:
        validate_with_check(definition)
    assert raised.value.code == code
