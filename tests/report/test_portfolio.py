"""The committee pack."""

import datetime

import pypdfium2
import pytest
from helpers.fixtures import run_cli
from helpers.reviews import DATED_SPEC, get_table_cells, make_baseline, make_green_review, make_red_review, run_review

import govreport
from govreport.errors import InputError
from govreport.report.chart_elements import Chart
from govreport.report.document import FactList, Paragraph
from govreport.report.portfolio import build_portfolio_document

OVERDUE_NOTES = {"findings": {"F-observed-expected": {"owner": "Retail Risk", "due": "2025-07-15"}}}


def make_other_model_review():
    return run_review(make_baseline(), "2025Q1", spec=DATED_SPEC | {"model": {"name": "Another model", "id": "M-2"}})


def build_portfolio(*runs):
    return build_portfolio_document([results.record for results in runs], datetime.date(2025, 8, 1))


def test_portfolio_lists_statuses_trends_findings_and_due_reviews():
    document = build_portfolio(
        make_other_model_review(), make_red_review().with_notes(OVERDUE_NOTES), make_green_review()
    )
    elements = list(document.iter_elements())
    [facts] = [dict(element.pairs) for element in elements if isinstance(element, FactList)]
    assert [facts[name] for name in ("Models", "Red", "Green", "Overdue findings")] == ["2", "1", "1", "1"]
    assert (
        next(element.text for element in elements if isinstance(element, Paragraph))
        == "Reviews due: Another model. With overdue findings: Test model."
    )
    assert [row[0] for row in get_table_cells(document, "Lights by area")] == ["Test model", "Another model"]
    rows = get_table_cells(document, "Open findings")
    assert rows[0][2:] == ["High", "Red", "32", "Retail Risk", "2025-07-15"]
    high_findings = [finding for finding in make_red_review().record.findings if finding.severity == "high"]
    assert (len(high_findings), [row[2] for row in rows].count("High")) == (2, 1)  # they share a cause
    assert [element.caption for element in elements if isinstance(element, Chart)] == ["Test model"]


def test_worse_of_two_runs_with_same_date_is_selected():
    for runs in (
        [run_review(make_green_review(), "2025Q2"), make_red_review()],
        [make_red_review(), run_review(make_green_review(), "2025Q2")],
    ):
        assert [row[5] for row in get_table_cells(build_portfolio(*runs), "Lights by area")] == ["Red"]


def test_renamed_model_is_counted_once():
    renamed_review = run_review(make_red_review(), "2025Q3", spec=DATED_SPEC | {"model": {"name": "New name"}})
    assert [
        row[0] for row in get_table_cells(build_portfolio(make_red_review(), renamed_review), "Lights by area")
    ] == ["New name"]


def test_empty_run_list_raises_input_error(tmp_path):
    with pytest.raises(InputError) as error:
        govreport.portfolio([], tmp_path)
    assert (error.value.code, error.value.parameter) == ("no_runs", "runs")


def test_portfolio_command_writes_html_and_pdf(tmp_path):
    make_other_model_review().write(tmp_path / "a", "json")
    make_red_review().with_notes(OVERDUE_NOTES).write(tmp_path / "b", "json")
    assert run_cli("portfolio", tmp_path / "a", tmp_path / "b" / "results.json", "--out", tmp_path).code == 0
    with pypdfium2.PdfDocument(tmp_path / "portfolio.pdf") as pdf:
        pdf_text = " ".join(page.get_textpage().get_text_range() for page in pdf)
    for text in (pdf_text, (tmp_path / "portfolio.html").read_text()):
        assert all(expected_text in text for expected_text in ("Another model", "Test model", "OVERDUE"))
