"""The order of the sections, and the scope, monitoring plan and sign-off."""

from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from helpers.reviews import get_table_cells

import govreport
from govreport.report.builder import build_document
from govreport.report.document import DecisionBanner, SignatureLines


def build_sections(spec=SPEC, **notes):
    frames = make_loan_frame(), make_loan_frame(seed=1)
    results_id = govreport.validate(spec, *frames, as_of=AS_OF).record.results_id
    results = govreport.validate(spec, *frames, as_of=AS_OF, notes={"results": results_id} | notes)
    return {section.key: section for section in build_document(results.record).sections}


def get_section_text(section):
    texts = (getattr(element, name, "") for element in section.blocks for name in ("text", "markdown"))
    return " ".join([section.lead, *texts])


def test_body_has_documented_order():
    sections = build_sections(chapters=[{"title": "Soundness", "text": "The method suits the use."}])
    keys = [key for key, section in sections.items() if not section.appendix]
    assert keys[:7] == ["summary", "scope", "findings", "model", "chapter-1", "data", "discrimination"]
    assert keys[-2:] == ["monitoring", "sign_off"]
    assert list(sections)[: len(keys)] == keys


def test_rating_system_leads_with_grades():
    keys = list(build_sections(SPEC | {"grade": {"scale": {"A": 0.05, "B": 0.2, "C": 1}}}))
    assert keys[keys.index("data") + 1] == "grades"


def test_scope_has_notes_and_everything_untested():
    text = get_section_text(build_sections(purpose="Annual validation.")["scope"])
    for fragment in ("Annual validation.", "Conceptual soundness", "an out-of-time sample", "an outcome horizon"):
        assert fragment in text


def test_monitoring_plan_follows_interval_and_decision():
    spec = SPEC | {"model": {"name": "Test model", "review_every_months": 2}}
    decision = {"outcome": "approved_with_conditions", "conditions": ["Add a challenger."], "expires": "2027-12-31"}
    text = get_section_text(build_sections(spec, decision=decision)["monitoring"])
    for fragment in ("every 2 months", "due by 28 February 2027", "Add a challenger.", "31 December 2027"):
        assert fragment in text


def test_monitoring_plan_has_policy_thresholds_before_any_comparison():
    policy = {"name": "Bank", "extends": "standard", "checks": {"psi": {"role": "primary", "amber": {"above": 0.07}}}}
    results = govreport.validate(SPEC, make_loan_frame(), as_of=AS_OF, policy=policy)
    [row] = [row for row in get_table_cells(results, "Indicators") if "PSI" in row[0]]
    assert row[2] == ">\xa00.07"


def test_sign_off_has_decision_and_names_pending_role():
    sign_offs = [{"role": "Validator", "name": "A. Smith", "date": "2027-01-15"}, {"role": "Approver"}]
    section = build_sections(decision={"outcome": "rejected"}, sign_offs=sign_offs)["sign_off"]
    elements = {type(element): element for element in section.blocks}
    assert "Pending: Approver." in section.lead
    assert elements[DecisionBanner].title == "Rejected"
    assert elements[SignatureLines].lines == [("Validator", "A. Smith, 15 January 2027"), ("Approver", "")]
