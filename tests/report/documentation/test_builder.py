import pytest
from helpers.comparison import run_validation
from helpers.fixtures import SCORE_COLUMN_SPEC, SPEC, make_loan_frame

import govreport
from govreport.report.builder import build_document
from govreport.report.documentation.builder import build_documentation


@pytest.fixture(scope="module")
def results():
    return run_validation(SPEC, make_loan_frame(), make_loan_frame(seed=1))


def index_sections(document):
    return {section.key: section for section in document.sections}


def test_documentation_shares_the_sections_of_the_report(results):
    sections = index_sections(build_documentation(results.record))
    report_sections = index_sections(build_document(results.record))
    assert {"purpose", "selection", "model", "limitations", "implementation", "test_cases"} <= sections.keys()
    for key in ("data", "discrimination", "calibration", "monitoring"):
        assert sections[key].lead == report_sections[key].lead


def test_documentation_has_limitations_but_no_commentary(results):
    notes = {"commentary": {"data": "The validator disagrees."}}
    notes["chapters"] = [{"title": "Limitations", "text": "Not for mortgages."}]
    sections = index_sections(build_documentation(results.with_notes(notes).record))
    assert "Not for mortgages." in str(sections["limitations"])
    assert "disagrees" not in str(sections)


def test_score_only_model_has_no_test_cases():
    sections = index_sections(build_documentation(run_validation(SCORE_COLUMN_SPEC, make_loan_frame()).record))
    assert "must come from its developer" in sections["implementation"].lead
    assert "test_cases" not in sections


def test_review_is_rejected(results):
    review = govreport.review(results, make_loan_frame(seed=2), as_of="2027-03-31")
    with pytest.raises(govreport.InputError) as error:
        build_documentation(review.record)
    assert error.value.code == "not_a_validation"
