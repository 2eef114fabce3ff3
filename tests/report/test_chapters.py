import pytest
from helpers.chapters import write_chapter_notes
from helpers.fixtures import AS_OF, make_loan_frame
from scipy.stats import mannwhitneyu

import govreport
from govreport.errors import InputError
from govreport.report.context import ReportContext
from govreport.report.document import Figure, Heading, MarkdownElement, PreformattedCell
from govreport.report.sections.chapters import build_chapter_sections, list_missing_chapters
from govreport.results.named_results import NamedResults

SAMPLE_NAME = "2025 v1.2*"
CHAPTER = """# Soundness

## Method

Some **bold** <b>text</b>.

1. One
2. Two

Table: Sources

| System | Rows | Version |
|---|---|:--|
| a \\| b | 1,200 | 2 |

### Flow

![Data flow](flow.png)

See ![the flow](flow.png) again.
"""


@pytest.fixture(scope="module")
def results():
    spec = {"model": "Scored", "target": "bad", "score": {"column": "pd", "kind": "probability"}}
    return govreport.validate(spec, make_loan_frame(), oot={SAMPLE_NAME: make_loan_frame(seed=1)}, as_of=AS_OF)


def substitute_names(results, text):
    return NamedResults(results.record).substitute_names(text, "test")


def test_markdown_becomes_document_elements(results, tmp_path):
    run = results.with_notes(write_chapter_notes(tmp_path, CHAPTER)).record
    [section] = build_chapter_sections(ReportContext(run))
    heading, prose, items, table, subheading, figure, sentence, inline_figure = section.blocks
    assert (heading, subheading) == (Heading("Method", 1), Heading("Flow", 2))
    assert prose == MarkdownElement("", "Some **bold** <b>text</b>.")
    assert items.markdown.strip() == "1. One\n2. Two"
    assert (table.caption, table.rows) == ("Sources", [("a | b", PreformattedCell("1,200"), "2")])
    assert isinstance(figure, Figure)
    assert (figure.caption, inline_figure.caption) == ("Data flow", "the flow")
    assert sentence.markdown == "See the flow again."


def test_empty_outline_takes_one_section_without_blocks(results):
    [section] = build_chapter_sections(ReportContext(results.record))
    titles = list_missing_chapters(results.record)
    assert len(titles) == 5
    assert all(title in section.lead for title in titles)
    assert not section.blocks


def test_chapter_with_only_headings_is_missing(results):
    chapters = [{"title": "A", "text": "# A\n## B"}, {"title": "C", "text": "Text"}, {"title": "Limitations"}]
    assert list_missing_chapters(results.with_notes({"chapters": chapters}).record) == ["A", "Limitations"]
    assert list_missing_chapters(results.with_notes({"chapters": chapters, "limitations": "Few"}).record) == ["A"]


def test_quoted_auc_equals_the_mann_whitney_statistic(results):
    frame = make_loan_frame(seed=1)
    events, non_events = frame.pd[frame.bad == 1], frame.pd[frame.bad == 0]
    expected = f"{mannwhitneyu(events, non_events).statistic / len(events) / len(non_events):.3f}"
    assert (
        substitute_names(results, f"{{{{ samples.{SAMPLE_NAME}.auc }}}} {{{{latest.auc}}}}") == f"{expected} {expected}"
    )


def test_quoted_value_is_literal_text(results):
    assert substitute_names(results, "{{ latest.name }}: {{ latest.period }}") == r"2025 v1.2\*: not available"


def test_quoted_status_discloses_an_override(results):
    override = {"check": "psi", "status": "red", "by": "A", "reason": "B"}
    text = f"{{{{ checks.psi.{SAMPLE_NAME}.status }}}}"
    assert substitute_names(results.with_notes({"overrides": [override]}), text) == "red (computed green)"


@pytest.mark.parametrize("text", ["`{{ ref }}`", "```\n{{ ref }}\n```", r"\{{ ref }}"])
def test_braces_in_code_or_escaped_stay_literal(results, text):
    assert substitute_names(results, text) == text


@pytest.mark.parametrize("text", ["{{ samples.dev.acu }}", "{{ 7 * 7 }}", "{{ latest.__class__ }}", "{{ latest.auc"])
def test_unknown_name_is_rejected(results, text):
    with pytest.raises(InputError) as error:
        substitute_names(results, text)
    assert error.value.code == "unknown_result"


def test_unknown_name_suggests_the_closest(results):
    with pytest.raises(InputError, match=r"Did you mean 'samples\.dev\.gini'"):
        substitute_names(results, "{{ samples.dev.ginni }}")
