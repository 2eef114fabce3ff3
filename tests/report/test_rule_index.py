import pytest
from helpers.comparison import EQUATION_SPEC, SCORE_COLUMN, run_validation
from helpers.fixtures import SCORE_COLUMN_SPEC, SPEC, make_loan_frame

from govreport import InputError
from govreport.checks.user_checks import BUILTIN_CHECK_IDS
from govreport.config.rule_index import BUILTIN_INDEX_NAMES
from govreport.config.style import load_style
from govreport.report.builder import build_document
from govreport.report.document import Section
from govreport.report.sections.rule_index import add_rule_indexes


@pytest.fixture(scope="module")
def results():
    return run_validation(SPEC, make_loan_frame(), make_loan_frame(seed=1))


def build_index_rows(results, guidance, extra_sections=()):
    """Return the state, the locations and the missing evidence, by reference."""
    document = build_document(results.record)
    document.sections += extra_sections
    document = add_rule_indexes(document, results.record, load_style({"guidance": guidance}).rule_indexes)
    [table] = document.sections[-1].blocks
    return {reference.text: cells[:3] for reference, *cells in table.rows}


def test_chapter_counts_only_with_content(results):
    chapters = [{"title": "benchmarking", "text": "Against the bureau."}, {"title": "Rating overrides", "text": ""}]
    rows = build_index_rows(results.with_notes({"chapters": chapters}), "ecb")
    assert rows["CR 52(h)(viii)"][0] == "Present"
    assert rows["CR 52(h)(viii)"][1].endswith("benchmarking")
    assert rows["CR 52(h)(iv)"][:2] == ["Missing", "Not in this report"]


def test_implementation_needs_a_production_score(results):
    assert build_index_rows(results, "ecb")["CR 52(h)(x)"][0] == "Missing"
    reconciled = run_validation(EQUATION_SPEC | {"score": SCORE_COLUMN}, make_loan_frame())
    state, location, missing = build_index_rows(reconciled, "ecb")["CR 52(h)(x)"]
    assert (state, location.split()[-1], missing) == ("Partial", "Model", "A chapter “Data lineage”.")


def test_development_fit_is_not_a_back_test(results):
    assert build_index_rows(results, "ecb")["CR 52(h)(i)"][0] == "Present"
    assert build_index_rows(run_validation(SPEC, make_loan_frame()), "ecb")["CR 52(h)(i)"][0] == "Missing"


def test_score_only_model_has_no_design_evidence():
    rows = build_index_rows(run_validation(SCORE_COLUMN_SPEC, make_loan_frame()), "ai_act")
    assert (rows["2(a)"][0], rows["2(b)"][0]) == ("Missing", "Missing")


@pytest.mark.parametrize(("status", "expected_state"), [("red", "Present"), ("not_assessed", "Missing")])
def test_section_counts_unless_not_assessed(results, status, expected_state):
    rows = build_index_rows(results, "ecb", [Section("explainability", "Drivers", status=status)])
    assert rows["OP 43(c), 62"][0] == expected_state


def test_builtin_indexes_name_existing_checks():
    indexes = load_style({"guidance": list(BUILTIN_INDEX_NAMES)}).rule_indexes
    evidence = [item for index in indexes for rule in index.rules for item in rule.evidence]
    assert {check_id for item in evidence for check_id in item.checks} <= set(BUILTIN_CHECK_IDS)


@pytest.mark.parametrize(
    ("guidance", "expected_titles"),
    [("true", ["Themes of supervisory guidance"]), ("false", []), ("ours.yaml", ["Our standard"])],
)
def test_style_file_selects_indexes(guidance, expected_titles, tmp_path):
    (tmp_path / "ours.yaml").write_text(
        "title: Our standard\nrules: [{reference: 4.10, evidence: [{name: a, section: data}]}]"
    )
    (tmp_path / "style.yaml").write_text(f"guidance: {guidance}")
    indexes = load_style(tmp_path / "style.yaml").rule_indexes
    assert [index.title for index in indexes] == expected_titles
    assert all(index.rules[0].reference == "4.10" for index in indexes if index.title == "Our standard")


@pytest.mark.parametrize("evidence", ["[]", "[{name: a}]", "[{name: a, section: data, optional: true}]"])
def test_rule_without_required_evidence_is_rejected(evidence, tmp_path):
    (tmp_path / "ours.yaml").write_text(f"title: Ours\nrules: [{{reference: a, evidence: {evidence}}}]")
    with pytest.raises(InputError) as error:
        load_style({"guidance": tmp_path / "ours.yaml"})
    assert error.value.code == "missing_key"


def test_unknown_index_is_rejected():
    with pytest.raises(InputError, match="ai_act"):
        load_style({"guidance": ["ecb", "sr_26_2"]})
