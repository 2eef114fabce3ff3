"""The data and test sections open with a conclusion that agrees with their status, and suit the model."""

import numpy as np
import pytest
from helpers.fixtures import AS_OF, SPEC, get_check, make_loan_frame

import govreport
from govreport.report.builder import build_document
from govreport.report.chart_elements import Chart
from govreport.report.context import ReportContext
from govreport.report.document import Table
from govreport.report.sections.detail_appendices import build_detail_appendices


def run_validation(oot=None, label="default", transform=lambda frame: frame, **spec_fields):
    spec = SPEC | {"target": {"column": "bad", "event_label": label}} | spec_fields
    oot = make_loan_frame(seed=1) if oot is None else oot
    return govreport.validate(spec, dev=transform(make_loan_frame()), oot=transform(oot), as_of=AS_OF)


def get_section(results, key):
    return next(section for section in build_document(results.record).sections if section.key == key)


def list_captions(section):
    return [element.caption for element in section.blocks if isinstance(element, Table | Chart)]


@pytest.mark.parametrize(("lift", "verb"), [(0.8, "under-predicts"), (-0.8, "over-predicts")])
def test_calibration_lead_gives_the_direction_and_the_counts(lift, verb):
    oot = make_loan_frame(seed=1, lift=lift)
    section = get_section(run_validation(oot), "calibration")
    assert section.status == "red"
    assert section.lead.startswith(f"The model {verb} in the out-of-time sample: {oot.bad.sum()} defaults against ")


@pytest.mark.parametrize(
    ("shift", "status", "expected"),
    [(0, "green", "is stable in the out-of-time sample"), (1.5, "red", "has shifted towards higher risk")],
)
def test_stability_lead_agrees_with_the_status(shift, status, expected):
    section = get_section(run_validation(make_loan_frame(seed=1, shift=shift)), "stability")
    assert section.status == status
    assert section.lead.startswith(f"The score distribution {expected}")


def test_failed_flag_is_a_sentence_with_the_label():
    predictors = {"x": "numeric", "z": {"type": "numeric", "label": "GDP growth"}}
    results = run_validation(make_loan_frame(seed=1).assign(z=0.5), predictors=predictors)
    expected = "GDP growth has a single value in the out-of-time sample."
    assert get_check(results, "constant", "oot", "z").reason == expected
    assert get_section(results, "data").lead == expected


@pytest.mark.parametrize("holdout", [None, 0.3])
def test_file_that_is_split_by_filters_is_counted_once(tmp_path, holdout):
    path = tmp_path / "loans.csv"
    make_loan_frame().assign(period=np.arange(3000) % 3).to_csv(path, index=False)
    samples = {
        "dev": {"file": str(path), "where": {"period": {"below": 2}}},
        "oot": {"file": str(path), "where": {"period": {"min": 2}}},
    }
    results = govreport.validate(SPEC | {"samples": samples}, holdout=holdout, as_of=AS_OF)
    assert get_section(results, "data").blocks[0].text.startswith("The tests use all of the 3,000 rows read.")


def test_marketing_model_has_lift_and_no_risk_terms():
    results = run_validation(make_loan_frame(seed=1, shift=1.5, lift=0.8), label="response")
    assert list_captions(get_section(results, "discrimination"))[1:3] == ["Cumulative gains", "Cumulative lift"]
    sections = [get_section(results, key) for key in ("discrimination", "calibration", "stability")]
    text = repr([*sections, build_detail_appendices(ReportContext(results.record))[-1]])
    assert [word for word in ("risk", "safe", "bad") if word in text] == []


def test_long_tables_are_in_the_appendix():
    results = run_validation()
    captions = list_captions(build_detail_appendices(ReportContext(results.record))[-1])
    assert "Deciles of the out-of-time sample, riskiest first" in captions
    assert "Hosmer-Lemeshow bands, safest first" in captions
    assert list_captions(get_section(results, "discrimination")) == ["Discrimination, with 95% intervals", "ROC curve"]


def test_grades_section_opens_with_the_table_and_the_chart():
    results = run_validation(
        transform=lambda frame: frame.assign(grade=np.array(list("ABC"))[np.digitize(frame.pd, [0.07, 0.2])]),
        grade={"column": "grade", "order": list("ABC")},
    )
    assert list_captions(get_section(results, "grades")) == [
        "Grades in the out-of-time sample, safest first",
        "Observed default rate against PD by grade, in the out-of-time sample",
    ]


def test_swap_out_is_what_only_the_model_accepts():
    results = run_validation(
        transform=lambda frame: frame.assign(rival=1 / (1 + np.exp(2 - frame.x))),
        challengers={"rival": {"column": "rival", "kind": "probability"}},
    )
    swap_sets = results.record.samples["oot"].challengers["rival"].swap_sets
    label, *cells = get_section(results, "challengers").blocks[-1].rows[1]
    assert label == "Accepted by the model only (swap-out)"
    assert cells[2].value == swap_sets.challenger_only.events < swap_sets.model_only.events
