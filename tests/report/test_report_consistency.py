"""Sentences that agree with the statuses, the findings, the data's validity and the sign-off."""

import re

import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from helpers.reviews import make_red_review

import govreport
from govreport.report.builder import build_document
from govreport.report.context import ReportContext
from govreport.report.decision_banner import build_decision_banner
from govreport.report.document import Paragraph, Table
from govreport.report.documentation.development import build_limitations_section
from govreport.report.finding_evidence import describe_item_evidence
from govreport.report.finding_items import list_finding_items
from govreport.report.sections.calibration import build_calibration_section
from govreport.report.sections.monitoring import build_monitoring_section


@pytest.fixture(scope="module")
def shifted_results():
    spec = SPEC | {"segments": ["channel"]}
    return govreport.validate(spec, make_loan_frame(8000), make_loan_frame(8000, seed=1, lift=0.7), as_of=AS_OF)


def describe_first_item(run):
    return describe_item_evidence(ReportContext(run), list_finding_items(run)[0])


def sign_results(results, outcome, signed_on):
    sign_offs = [{"role": role, "name": role[0], "date": signed_on} for role in ("Validator", "Approver")]
    notes = {"results": results.record.results_id, "decision": {"outcome": outcome}, "sign_offs": sign_offs}
    return results.with_notes(notes).record


def test_evidence_has_three_sentences_and_names_every_check(shifted_results):
    first, second, third = re.split(r"(?<=\.) ", describe_first_item(shifted_results.record))
    assert first.startswith("The model under-predicts in the holdout sample: ")
    assert "for channel “" in second
    assert third == "The tests in breach are Observed / expected (red) and Hosmer-Lemeshow (red)."


def test_evidence_omits_a_breach_on_watch():
    run = make_red_review().record
    checks = [check.replace_fields(is_on_watch=check.id == "hosmer_lemeshow") for check in run.checks]
    assert "Hosmer-Lemeshow" in describe_first_item(run)
    assert "Hosmer-Lemeshow" not in describe_first_item(run.replace_fields(checks=checks))


def test_invalid_sample_gets_no_verdict_on_the_model_and_no_recalibration():
    frame = make_loan_frame(8000, seed=1, lift=0.7)
    run = govreport.validate(SPEC, make_loan_frame(8000), pd.concat([frame, frame]), as_of=AS_OF).record
    section = build_calibration_section(ReportContext(run))
    assert section.status == "red"
    assert "fails a validity check" in section.lead
    assert "under-predicts" not in section.lead
    tables = [element for element in build_document(run).iter_elements() if isinstance(element, Table)]
    assert not any(table.rows for table in tables if table.caption == "Effect of recalibration")


def test_breach_within_noise_on_development_is_set_beside_the_holdout():
    run = govreport.validate(SPEC, make_loan_frame(8000), make_loan_frame(8000, seed=1), as_of=AS_OF).record
    checks = [
        check.replace_fields(status="amber", computed_status="amber", within_noise=True)
        if (check.id, check.sample) == ("hosmer_lemeshow", "dev")
        else check
        for check in run.checks
    ]
    lead = build_calibration_section(ReportContext(run.replace_fields(checks=checks))).lead
    assert lead.startswith("The status is amber for a breach within sampling noise")
    assert "In the holdout sample there were " in lead


def test_documentation_lists_the_findings_of_the_report(shifted_results):
    run = shifted_results.record
    blocks = build_limitations_section(ReportContext(run)).blocks
    texts = {block.text for block in blocks if isinstance(block, Paragraph)}
    assert {f"{item.title}." for item in list_finding_items(run)} <= texts
    assert not any("score bands" in text for text in texts)


def test_late_sign_off_is_dated_and_makes_the_review_overdue(shifted_results):
    run = sign_results(shifted_results, "approved", f"{shifted_results.record.as_of.year + 1}-12-15")
    assert build_decision_banner(run).detail.startswith("Decided on 15 December ")
    assert build_monitoring_section(ReportContext(run)).lead.endswith("and is overdue.")


def test_rejected_model_has_no_review_date(shifted_results):
    run = sign_results(shifted_results, "rejected", shifted_results.record.as_of)
    assert build_monitoring_section(ReportContext(run)).lead.startswith("The model may not be used.")
