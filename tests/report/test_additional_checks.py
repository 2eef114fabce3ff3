"""User checks appear in the report from their metadata alone."""

import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from helpers.reviews import DATED_SPEC, get_summary_text, get_table_cells, make_development_sample, run_review

import govreport
from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.report.builder import build_document
from govreport.report.document import FindingCard, Table

CAPTION = "Additional checks"
RULE = {"role": "primary", "amber": {"above": 0.25}, "red": {"above": 0.45}}


def define_check(measurement=None, **metadata):
    """Return a check that yields `measurement`, by default a red one, on each sample except development."""
    measurement = measurement or Measurement(value=0.5, interval=(0.4, 0.6), detail="Half of the rows.")
    defaults = {"id": "drift", "title": "Drift", "description": "A share", "topic": "stability", "scope": "population"}
    return CheckDefinition(
        CheckMetadata(**defaults | metadata), lambda context: [] if context.is_development else [measurement], RULE
    )


def run_validation(*checks):
    return govreport.validate(SPEC, make_loan_frame(), make_loan_frame(seed=1), as_of=AS_OF, checks=checks)


def run_check_review(check):
    baseline = govreport.validate(DATED_SPEC, make_development_sample(), as_of="2024-12-31", checks=[check])
    return run_review(baseline, "2025Q1", checks=[check])


def find_table(document, caption):
    [table] = [
        item for item in document.iter_elements() if isinstance(item, Table) and item.caption.startswith(caption)
    ]
    return table


def assert_table_ends_section(results, expected_key):
    """Also assert that the check's finding refers to that section."""
    document = build_document(results.record)
    table = find_table(document, CAPTION)
    assert [section.key for section in document.sections if section.blocks[-1:] == [table]] == [expected_key]
    cards = [element for element in document.iter_elements() if isinstance(element, FindingCard)]
    [card] = [card for card in cards if card.title == "Drift is outside its threshold"]
    assert dict(card.facts).get("Section", "Additional_checks") == expected_key.capitalize()


def test_table_is_absent_without_user_checks():
    elements = build_document(run_validation().record).iter_elements()
    assert CAPTION not in [element.caption for element in elements if isinstance(element, Table)]


def test_row_has_subject_sample_value_limits_status_and_detail():
    measurement = Measurement(subject="x", value=0.5, interval=(0.4, 0.6), detail="Half of the rows.")
    document = build_document(run_validation(define_check(measurement)).record)
    assert get_table_cells(document, CAPTION) == [
        [
            "Drift",
            "x",
            "Holdout",
            "0.500",
            ">\N{NO-BREAK SPACE}0.25",
            ">\N{NO-BREAK SPACE}0.45",
            "Red",
            "Half of the rows.",
        ]
    ]
    table = find_table(document, CAPTION)
    assert table.rows[0][table.header.index("Value (95% interval)")].aside == "(0.400 to 0.600)"


def test_not_assessed_row_has_reason():
    results = run_validation(define_check(Measurement(not_assessed_reason="the feed is empty")))
    [[*_, status, detail]] = get_table_cells(results, CAPTION)
    assert (status, detail) == ("Not assessed", "The feed is empty.")


@pytest.mark.parametrize(
    ("metadata", "expected_key"),
    [
        ({"topic": "stability"}, "stability"),
        ({"topic": "specification"}, "model"),
        ({"topic": "rank ordering"}, "discrimination"),
        ({"section": "cutoffs"}, "cutoffs"),
        ({"section": "grades"}, "stability"),  # the spec has no grades
        ({"section": "summary"}, "stability"),  # page one has no space for a table
    ],
)
def test_table_ends_selected_section_of_validation(metadata, expected_key):
    assert_table_ends_section(run_validation(define_check(**metadata)), expected_key)


@pytest.mark.parametrize(
    ("topic", "expected_key"),
    [("stability", "stability"), ("specification", "additional_checks")],  # a review has no model section
)
def test_table_ends_selected_section_of_review(topic, expected_key):
    assert_table_ends_section(run_check_review(define_check(topic=topic)), expected_key)


def test_trended_check_has_heatmap_column():
    results = run_check_review(define_check(is_trended=True, short_title="Drift %"))
    table = find_table(build_document(results.record), "Status by cohort")
    assert (table.header[-1], table.rows[-1][-1].status) == ("Drift %", "red")


@pytest.mark.parametrize("topic", ["stability", "discrimination"])
@pytest.mark.parametrize(
    ("summary", "expected_text"),
    [("", "Drift in the holdout sample: The value is 0.500, above the red"), ("It drifted.", "It drifted.")],
)
def test_page_one_describes_breach(topic, summary, expected_text):
    results = run_validation(define_check(Measurement(value=0.5, summary=summary), topic=topic))
    assert expected_text in get_summary_text(results)


def test_page_one_has_baseline_value():
    results = run_validation(define_check(Measurement(value=0.5, baseline_value=0.125), number_format="percent"))
    table, _ = [element for element in build_document(results.record).sections[0].blocks if isinstance(element, Table)]
    assert table.rows[-1][table.header.index("Result")] == "Drift: 50.0%, baseline 12.5%"


def test_stored_run_renders_table_without_check_code(tmp_path):
    run_validation(define_check()).write(tmp_path / "stored", "json")
    govreport.load(tmp_path / "stored").write(tmp_path / "rendered", "html")
    assert CAPTION in (tmp_path / "rendered" / "report.html").read_text(encoding="utf-8")
