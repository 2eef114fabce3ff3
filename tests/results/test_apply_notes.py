"""The lifecycle of findings, and applying notes: closures, overrides and sign-offs."""

import datetime

import pytest
from helpers.fixtures import EQUATION, SPEC, get_check, make_loan_frame, run_cli
from helpers.reviews import (
    DATED_SPEC,
    get_finding,
    get_summary_text,
    get_table_cells,
    make_cohort,
    make_development_sample,
    make_green_review,
    make_red_review,
    read_directory_files,
    run_review,
)

import govreport
from govreport.errors import InputError
from govreport.report.builder import build_document

FINDING_ID = "F-observed-expected"
OWNER_NOTES = {"findings": {FINDING_ID: {"owner": "Retail Risk", "due": "2025-09-30", "response": "Accepted."}}}
OVERRIDE = {"status": "green", "by": "Model Risk", "reason": "A one-off."}


def make_closure_notes(closure_date):
    return {"findings": {FINDING_ID: {"closed": {"by": "Model Risk", "on": closure_date, "reason": "Repaired."}}}}


def make_sign_off_notes(results, *signed_roles):
    sign_offs = [
        {"role": role, "name": role, "date": "2025-07-10"} if role in signed_roles else {"role": role}
        for role in ("Validator", "Approver")
    ]
    return {"results": results.record.results_id, "opinion": "Recalibrate.", "sign_offs": sign_offs}


def run_red_review(previous, quarter, **options):
    return run_review(previous, quarter, make_cohort(quarter, lift=0.7), **options)


def test_finding_keeps_id_and_accumulates_age():
    first = get_finding(make_red_review())
    assert (first.severity, first.state, first.age_days) == ("high", "open", 0)
    assert first.evidence.startswith("On 2025Q2")
    later = get_finding(run_red_review(make_red_review(), "2025Q3"))
    assert (later.raised, later.age_days) == (datetime.date(2025, 6, 30), 92)
    assert later.evidence.startswith("On 2025Q3")


def test_open_finding_keeps_highest_severity():
    finding = get_finding(run_review(make_red_review(), "2025Q3", make_cohort("2025Q3", lift=0.25)))
    assert (finding.status, finding.severity) == ("amber", "high")


def test_green_status_proposes_closure_and_only_notes_close():
    results = run_review(run_review(make_red_review(), "2025Q3"), "2025Q4")
    assert (get_finding(results).state, get_finding(results).closure_proposed) == ("open", True)
    assert "proposed for closure" in get_summary_text(results)
    assert get_finding(run_review(results.with_notes(make_closure_notes("2026-01-10")), "2026Q1")).state == "closed"


def test_breach_after_closure_raises_new_finding():
    closed = run_review(make_red_review(), "2025Q3", notes=make_closure_notes("2025-09-30"))
    results = run_red_review(closed, "2025Q4")
    assert (get_finding(results).state, get_finding(results, f"{FINDING_ID}-2").follows) == ("closed", FINDING_ID)


def test_earlier_closure_does_not_close_current_breach():
    results = run_red_review(run_review(make_red_review(), "2025Q3"), "2025Q4", notes=make_closure_notes("2025-10-15"))
    assert (get_finding(results).state, get_finding(results, f"{FINDING_ID}-2").state) == ("closed", "open")
    assert results.with_notes(make_closure_notes("2025-10-15")).record.digest == results.record.digest
    reopened = results.with_notes({"findings": {FINDING_ID: {"closed": None}}})
    assert [
        (finding.id, finding.state) for finding in reopened.record.findings if finding.check == "observed_expected"
    ] == [(FINDING_ID, "open")]


def test_summary_lists_finding_closed_while_red():
    assert f"Closed while still red: {FINDING_ID}" in get_summary_text(
        make_red_review().with_notes(make_closure_notes("2025-07-10"))
    )


def test_summary_lists_overdue_finding():
    on_due_date = run_red_review(make_red_review().with_notes(OWNER_NOTES), "2025Q3")
    assert "Overdue" not in get_summary_text(on_due_date)
    assert f"Overdue: {FINDING_ID} (" in get_summary_text(run_review(on_due_date, "2025Q4"))


def test_omitted_finding_keys_keep_their_values():
    assigned = make_red_review().with_notes(OWNER_NOTES)
    assert get_finding(assigned.with_notes(make_closure_notes("2025-07-10"))).owner == "Retail Risk"
    blank_owner_notes = {"results": assigned.record.results_id, "findings": {FINDING_ID: {"owner": None}}}
    cleared = get_finding(assigned.with_notes(blank_owner_notes))
    assert (cleared.owner, cleared.response) == (None, "Accepted.")
    assert get_finding(run_red_review(assigned, "2025Q3", notes=blank_owner_notes)).owner == "Retail Risk"


def test_persistent_notes_and_manual_findings_are_inherited_but_opinion_is_not():
    manual_findings = {"MR-1": {"title": "No documentation", "severity": "low"}}
    notes = make_sign_off_notes(make_red_review(), "Validator") | {
        "purpose": "Pricing.",
        "commentary": {"data": "Fine."},
        "findings": manual_findings,
    }
    later = run_review(make_red_review().with_notes(notes), "2025Q3")
    inherited = later.record.notes
    assert inherited.purpose == "Pricing."
    assert (inherited.opinion, inherited.commentary.data, inherited.sign_offs) == ("", "", [])
    assert (get_finding(later, "MR-1").severity, get_finding(later, "MR-1").age_days) == ("low", 92)


def test_override_keeps_computed_status_and_expires():
    overrides = [OVERRIDE | {"check": check.id} for check in make_red_review().record.checks if check.is_breach]
    results = make_red_review().with_notes({"results": make_red_review().record.results_id, "overrides": overrides})
    assert (results.status, results.record.computed_status, get_finding(results).state) == ("green", "red", "open")
    assert ["Observed / expected", "Red", "Green", "Model Risk: A one-off."] in get_table_cells(
        results, "Lights that a person"
    )
    assert "overridden by a person" in get_summary_text(results)
    assert results.with_notes({}).status == "red"
    assert run_red_review(results, "2025Q3", notes=results.record.notes.model_dump()).status == "red"


@pytest.mark.parametrize(
    ("notes", "code", "expected_fragment"),
    [
        ({"overrides": [{"check": "psi", "status": "green", "by": "Model Risk"}]}, "missing_key", "reason"),
        ({"overrides": [OVERRIDE | {"check": "pis"}]}, "unmatched_override", "'pis'"),
        ({"findings": {FINDING_ID: {"evidence": "None."}}}, "computed_finding_edited", FINDING_ID),
        ({"findings": {FINDING_ID: {"closed": {"by": "Model Risk"}}}}, "missing_key", "closed"),
        ({"sign_offs": [{"role": "Validator", "name": "Model Risk"}]}, "missing_key", "`date`"),
    ],
)
def test_invalid_notes_are_rejected(notes, code, expected_fragment):
    with pytest.raises(InputError) as exc_info:
        make_red_review().with_notes(notes)
    assert exc_info.value.code == code
    assert expected_fragment in exc_info.value.cause


def test_sign_offs_alone_keep_the_applied_notes_and_a_blank_withdraws_them():
    notes = {"commentary": {"data": "Reconciled."}, "overrides": [OVERRIDE | {"check": "observed_expected"}]}
    annotated = make_red_review().with_notes(notes | {"opinion": "Fit for use."})
    signed = annotated.with_notes({"results": annotated.record.results_id, "sign_offs": [{"role": "Validator"}]})
    assert (signed.record.notes.commentary.data, signed.record.notes.overrides) == (
        "Reconciled.",
        annotated.record.notes.overrides,
    )
    assert annotated.with_notes({"overrides": None}).record.notes.overrides == []


def test_ungraded_check_cannot_be_overridden_to_green():
    with pytest.raises(InputError) as exc_info:
        govreport.validate(SPEC, make_loan_frame()).with_notes(
            {"overrides": [OVERRIDE | {"check": "calibration_slope", "sample": "dev"}]}
        )
    assert exc_info.value.code == "untested_override"


def test_sign_off_is_valid_for_rerun_and_void_for_other_results(tmp_path):
    notes = make_sign_off_notes(make_red_review(), "Validator", "Approver")
    assert build_document(run_red_review(make_green_review(), "2025Q2", notes=notes).record).state == "Signed off"
    for changed in (
        run_review(make_green_review(), "2025Q2", make_cohort("2025Q2", lift=0.7).iloc[1:], notes=notes),
        run_red_review(make_green_review(), "2025Q2", notes=notes, policy="classic"),
        run_red_review(
            run_review(make_green_review(), "2025Q1", make_cohort("2025Q1", shift=0.1)), "2025Q2", notes=notes
        ),
    ):
        assert build_document(changed.record).state == "Draft"
        assert "so it is void" in get_summary_text(changed)
    changed.write(tmp_path, "json")
    reapplied = changed.with_notes(tmp_path / "notes.yaml").record
    assert (reapplied.state, reapplied.notes.opinion) == ("Draft", "")


def test_second_sign_off_needs_no_force_unless_notes_change(tmp_path):
    first = make_red_review().with_notes(make_sign_off_notes(make_red_review(), "Validator"))
    first.write(tmp_path, "json")
    fully_signed_notes = make_sign_off_notes(make_red_review(), "Validator", "Approver")
    with pytest.raises(InputError, match="signed off") as exc_info:
        first.with_notes(fully_signed_notes | {"opinion": "Keep."}).write(tmp_path, "json")
    assert exc_info.value.code == "output_not_replaceable"
    first.with_notes(fully_signed_notes).write(tmp_path, "json")
    assert (first.record.state, govreport.load(tmp_path).record.state) == ("Partly signed", "Signed off")


def test_written_notes_file_round_trips(tmp_path):
    text_notes = {"scope": "null", "limitations": "First: one\n\n- 'two' # three\n", "purpose": "é"}
    results = make_red_review().with_notes(
        OWNER_NOTES | make_sign_off_notes(make_red_review(), "Validator") | text_notes
    )
    results.write(tmp_path, "json")
    reapplied = make_red_review().with_notes(tmp_path / "notes.yaml").record
    assert reapplied.findings == results.record.findings
    assert reapplied.notes.model_dump(exclude={"findings"}) == results.record.notes.model_dump(exclude={"findings"})


def test_render_applies_notes_without_data_and_escapes_html(tmp_path):
    make_red_review().write(tmp_path, "json")
    path = tmp_path / "notes.yaml"
    text = path.read_text().replace("opinion:", "opinion: '**Weak** <script>alert(1)</script>'")
    path.write_text(text.replace("  calibration:", "  calibration: <img src=x> A hard quarter."))
    edited = path.read_bytes()
    assert run_cli("render", tmp_path, "--notes", path, "--format", "html").code == 0
    html = (tmp_path / "report.html").read_text()
    assert "<strong>Weak</strong> &lt;script&gt;" in html
    assert "&lt;img src=x&gt; A hard quarter." in html
    assert path.read_bytes() == edited


def test_rerun_preserves_edited_notes(tmp_path):
    make_green_review().write(tmp_path / "q1", "json")
    data_path = tmp_path / "q2.csv"
    make_cohort("2025Q2").to_csv(data_path, index=False)
    output_directory = tmp_path / "q2"
    options = ["--data", data_path, "--as-of", "2025-06-30", "--format", "json", "--out", output_directory]
    arguments = ["review", tmp_path / "q1", *options]
    run_cli(*arguments)
    edited = read_directory_files(output_directory)["notes.yaml"].replace(b"purpose:", b"purpose: Pricing.")
    (output_directory / "notes.yaml").write_bytes(edited)
    assert "--notes" in run_cli(*arguments, "--force").err
    assert run_cli(*arguments, "--notes", output_directory / "notes.yaml").err == ""
    assert read_directory_files(output_directory)["notes.yaml"] == edited
    assert govreport.load(output_directory).record.notes.purpose == "Pricing."


def test_changed_model_starts_new_baseline_and_keeps_findings():
    spec = DATED_SPEC | {"equation": EQUATION | {"intercept": -1.5}}
    with pytest.raises(InputError) as exc_info:
        run_review(make_red_review(), "2025Q3", spec=spec)
    assert exc_info.value.code == "model_changed"
    cohort = make_cohort("2025Q3", lift=0.7)
    results = govreport.validate(
        spec,
        make_development_sample(),
        oot=cohort,
        previous=make_red_review().with_notes(OWNER_NOTES),
        as_of="2025-09-30",
    )
    assert "The model has changed since 30 June 2025, so this report starts a new baseline." in get_summary_text(
        results
    )
    assert get_check(results, "observed_expected", "oot").status == "green"
    assert get_finding(results).owner == "Retail Risk"
    assert [entry.name for entry in results.record.history] == ["2023Q4", "2025Q3"]
