"""Chains of reviews on the six quarters of examples/quarterly, and on the public mortgage panel."""

import runpy

import pandas as pd
import pypdfium2
import pytest
from helpers.fixtures import EXAMPLES, get_check
from helpers.reviews import get_finding, get_summary_text

import govreport

QUARTERS = ("2025Q1", "2025Q2", "2025Q3", "2025Q4", "2026Q1", "2026Q2")


@pytest.fixture(scope="module")
def quarterly_results(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("quarterly")
    script = runpy.run_path(str(EXAMPLES / "quarterly" / "run.py"))
    script["main"](output_directory, "json")
    return {quarter: govreport.load(output_directory / quarter) for quarter in QUARTERS}


def test_quarterly_statuses_recommendations_and_findings(quarterly_results):
    assert [
        (results.status, results.recommendation, sum(results.findings.state == "open"))
        for results in quarterly_results.values()
    ] == [
        ("green", "keep", 0),
        ("amber", "investigate", 2),
        ("red", "recalibrate", 4),
        ("red", "recalibrate", 5),
        ("green", "keep", 5),
        ("green", "keep", 0),
    ]
    assert "mainly through Debt to income" in get_summary_text(quarterly_results["2025Q2"])
    assert get_finding(quarterly_results["2025Q4"]).owner == "Retail Risk"
    assert all(
        fragment in get_summary_text(quarterly_results["2026Q1"])
        for fragment in ("starts a new baseline", "Overdue: MR-1")
    )
    assert get_finding(quarterly_results["2026Q1"]).closure_proposed
    assert set(quarterly_results["2026Q2"].findings.state) == {"closed"}


def test_new_intercept_includes_measured_calibration_intercept(quarterly_results):
    previous, current = quarterly_results["2025Q4"].record, quarterly_results["2026Q1"].record
    intercept_shift = previous.samples["2025Q3"].calibration_intercept.value
    assert current.model.intercept.estimate == pytest.approx(
        previous.model.intercept.estimate + intercept_shift, abs=1e-4
    )


def test_review_pdf_has_at_most_nine_pages_and_loads_as_previous_run(quarterly_results, tmp_path):
    quarterly_results["2025Q4"].write(tmp_path, "pdf")
    with pypdfium2.PdfDocument(tmp_path / "report.pdf") as pdf:
        pages = [page.get_textpage().get_text_range() for page in pdf]
    assert len(pages) <= 9
    assert all(fragment in pages[0] for fragment in ("What changed", "Recalibrate", "Approver"))
    later = govreport.review(tmp_path / "report.pdf", EXAMPLES / "quarterly/data/2026Q1.csv", as_of="2026-03-31")
    assert (later.status, later.record.previous.digest) == ("red", quarterly_results["2025Q4"].record.digest)


def test_mortgage_crisis_review_is_red(public_data_directory):
    loans = pd.read_csv(public_data_directory / "mortgage_panel.csv")
    spec = {
        "model": "Mortgages",
        "target": "default_time",
        "id": "id",
        "date": {"column": "time", "format": "months since 2000-01-01"},
        "predictors": dict.fromkeys(["FICO_orig_time", "LTV_time", "interest_rate_time"], "numeric"),
    }
    baseline = govreport.validate(spec, loans[loans.time < 27], as_of="2002-03-31")
    results = govreport.review(baseline, loans[loans.time.between(27, 41)], as_of="2003-06-30")
    assert (results.status, results.recommendation) == ("red", "redevelop")
    assert get_check(results, "observed_expected", "2003Q2").value > 2
    assert "Observed / expected has been red for 5 cohorts running." in get_summary_text(results)
