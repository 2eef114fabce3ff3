"""The Excel workbook. It caches no formula results, so every result read here was calculated by LibreOffice."""

from typing import NamedTuple

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from helpers.external_tools import (
    NON_LATIN_LABELS,
    SPECIAL_CHARACTER_LABELS,
    convert_with_libreoffice,
    validate_with_labels,
)
from helpers.fixtures import AS_OF, EQUATION, EXAMPLES, SPEC, make_loan_frame
from helpers.status_cases import CATALOG, POLICY_SOURCES, STATUS_CASES, get_policy

import govreport
from govreport.formatting import STATUS_LABELS
from govreport.rendering.xlsx.sheet_writer import WorkbookWriter
from govreport.rendering.xlsx.status_formulas import write_check_row, write_policy
from govreport.report.builder import build_document
from govreport.report.document import Table, TableGroup

RUN_NAMES = ["loan_book", "classic", "weighted", "points", "labels", "review", "few_events"]
FORMULA_SHEET_NAMES = {"PSI", "CSI", "IV", "Hosmer-Lemeshow", "Decile KS", "Lights", "Limits"}
MIN_EVENTS_CELL = "B3"  # on the Limits sheet
CELL_EDITS = {
    "labels": {("Limits", MIN_EVENTS_CELL): 10**6, ("PSI", "C5"): 50000},
    "few_events": {("Limits", MIN_EVENTS_CELL): 3},
}
FIRST_CHECK_ROW = 6


class StatisticRow(NamedTuple):
    label: str
    recalculated: float
    reported: float


class CheckRow(NamedTuple):
    title: str
    sample: str
    value: float
    status_label: str


def make_weighted_frame(seed, **drift):
    return make_loan_frame(seed=seed, **drift).assign(w=lambda frame: np.where(frame.bad, 1, 4))


def validate_with_few_events():
    """Validate on 20 rows with 3 events, whose AUC is below 0.5 with an interval that reaches above 0.7."""
    spec = {"model": "Score", "target": "bad", "equation": {"intercept": -2, "coefficients": {"x": 1}}}
    val = make_loan_frame(20, 1).assign(x=np.linspace(-1, 1, 20), bad=np.isin(range(20), [0, 7, 18]).astype(int))
    return govreport.validate(spec, make_loan_frame(), val, as_of=AS_OF)


@pytest.fixture(scope="module")
def results_by_name():
    equation_spec = {"model": "Given", "target": "bad", "equation": EQUATION}
    weighted_spec = SPEC | {"weight": {"column": "w", "kind": "sampling"}}
    validation = govreport.validate(equation_spec, make_loan_frame(), make_loan_frame(seed=1), as_of="2026-06-30")
    review_frame = make_loan_frame(seed=2, shift=0.4).query("channel != 'web'")
    return {
        "loan_book": govreport.validate(EXAMPLES / "loan_book/model.yaml", as_of=AS_OF),
        "classic": govreport.validate(
            SPEC, make_loan_frame(), make_loan_frame(250, 1, shift=1.5), policy="classic", as_of=AS_OF
        ),
        "weighted": govreport.validate(
            weighted_spec, make_weighted_frame(0), make_weighted_frame(1, lift=0.3), as_of=AS_OF
        ),
        "points": govreport.validate(EXAMPLES / "vendor_score/model.yaml", as_of=AS_OF),
        "labels": validate_with_labels(SPECIAL_CHARACTER_LABELS + NON_LATIN_LABELS),
        "review": govreport.review(validation, review_frame, as_of=AS_OF),
        "few_events": validate_with_few_events(),
    }


@pytest.fixture(scope="module")
def workbooks(results_by_name, tmp_path_factory):
    """The recalculated workbook of each run, and as NAME_edited a copy with its CELL_EDITS applied."""
    directory = tmp_path_factory.mktemp("xlsx")
    for name, results in results_by_name.items():
        results.write(directory / name, "xlsx")
        (directory / name / "report.xlsx").rename(directory / f"{name}.xlsx")
    for name, edits in CELL_EDITS.items():
        workbook = openpyxl.load_workbook(directory / f"{name}.xlsx")
        for (sheet_name, address), value in edits.items():
            workbook[sheet_name][address] = value
        workbook.save(directory / f"{name}_edited.xlsx")
    return recalculate_workbooks(*directory.glob("*.xlsx"))


@pytest.fixture(scope="module")
def case_status_labels(tmp_path_factory):
    """The recalculated status of each of STATUS_CASES, by id. The workbook has one limits sheet per policy."""
    path = tmp_path_factory.mktemp("status_cases") / "cases.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        workbook_writer = WorkbookWriter(workbook, "#000000")
        sheet = workbook_writer.add_sheet("Lights", "Status cases")
        policy_cells = {
            name: write_policy(workbook_writer.add_sheet(name, name), get_policy(name), CATALOG.values())
            for name in POLICY_SOURCES
        }
        first_row = sheet.next_row
        for case in STATUS_CASES:
            write_check_row(sheet, case.compute_check_result(), CATALOG[case.check_id], policy_cells[case.policy_name])
    check_rows = read_check_rows(recalculate_workbooks(path)["cases"], first_row)
    return {str(case): row.status_label for case, row in zip(STATUS_CASES, check_rows, strict=True)}


def recalculate_workbooks(*paths):
    """Return the workbooks by file stem."""
    output_paths = convert_with_libreoffice(paths[0].parent / "recalculated", "xlsx", *paths)
    return {path.stem: openpyxl.load_workbook(path, data_only=True) for path in output_paths}


def read_statistic_rows(sheet):
    return [
        StatisticRow(label, recalculated, reported)
        for label, recalculated, marker, reported in sheet.iter_rows(max_col=4, values_only=True)
        if marker == "as reported"
    ]


def read_statistic_values(sheet, label):
    return [row.recalculated for row in read_statistic_rows(sheet) if row.label == label]


def read_check_rows(workbook, first_row=FIRST_CHECK_ROW):
    sheet = workbook["Lights"]
    return [
        CheckRow(*(sheet[f"{column}{row}"].value for column in ("A", "B", "E", "M")))
        for row in range(first_row, sheet.max_row + 1)
    ]


def read_status_label(workbook, title, sample):
    [label] = [row.status_label for row in read_check_rows(workbook) if (row.title, row.sample) == (title, sample)]
    return label


@pytest.mark.parametrize("case", STATUS_CASES, ids=str)
def test_assign_status_matches_documented_policy(case):
    assert case.compute_check_result().computed_status == case.expected


@pytest.mark.parametrize("case", STATUS_CASES, ids=str)
def test_status_formula_matches_documented_policy(case, case_status_labels):
    assert case_status_labels[str(case)] == STATUS_LABELS[case.expected]


@pytest.mark.parametrize("name", RUN_NAMES)
def test_formulas_reproduce_reported_statistics_and_statuses(name, results_by_name, workbooks):
    run = results_by_name[name].record
    workbook = workbooks[name]
    assert [cell.coordinate for sheet in workbook for row in sheet for cell in row if cell.data_type == "e"] == []

    statistic_rows = [row for sheet in workbook for row in read_statistic_rows(sheet)]
    assert len(statistic_rows) > 2
    reported_values = [row.reported for row in statistic_rows]
    assert [row.recalculated for row in statistic_rows] == pytest.approx(reported_values, rel=1e-9, abs=1e-12)

    assert workbook["Lights"]["B2"].value == STATUS_LABELS[run.computed_status]
    check_rows = read_check_rows(workbook)
    assert [row.status_label for row in check_rows] == [STATUS_LABELS[check.computed_status] for check in run.checks]
    values = [np.nan if row.value is None else row.value for row in check_rows]
    assert values == pytest.approx([check.value for check in run.checks], rel=1e-9, abs=1e-12, nan_ok=True)


def test_each_statistic_has_a_formula_for_each_sample(results_by_name, workbooks):
    samples = results_by_name["loan_book"].record.samples.values()
    dev, *comparison_samples = samples
    workbook = workbooks["loan_book"]

    expected_psi = [sample.psi for sample in comparison_samples]
    assert read_statistic_values(workbook["PSI"], "PSI") == pytest.approx(expected_psi)
    expected_csi = [profile.csi.value for sample in comparison_samples for profile in sample.profiles.values()]
    assert read_statistic_values(workbook["CSI"], "CSI") == pytest.approx(expected_csi)
    expected_information_values = [
        profile.information_value for profile in dev.profiles.values() if not profile.pooled_bins
    ]
    assert read_statistic_values(workbook["IV"], "IV") == pytest.approx(expected_information_values)
    expected_p_values = [sample.hosmer_lemeshow.p_value for sample in samples]
    assert read_statistic_values(workbook["Hosmer-Lemeshow"], "p") == pytest.approx(expected_p_values)
    for decile_ks, sample in zip(read_statistic_values(workbook["Decile KS"], "Decile KS"), samples, strict=True):
        assert sample.ks - 0.03 < decile_ks <= sample.ks + 1e-12


@pytest.mark.parametrize(
    ("name", "title", "sample", "expected_original", "expected_edited"),
    [
        # Not red, because the interval is a constant.
        pytest.param("labels", "Score PSI", "_late", "Green", "Amber", id="bin count"),
        pytest.param("labels", "KS", "_late", "Green", "Not assessed", id="min_events raised"),
        pytest.param("few_events", "AUC", "val", "Not assessed", "Red", id="min_events lowered enables always_red"),
    ],
)
def test_status_follows_edited_cell(name, title, sample, expected_original, expected_edited, workbooks):
    assert read_status_label(workbooks[name], title, sample) == expected_original
    assert read_status_label(workbooks[f"{name}_edited"], title, sample) == expected_edited


def test_labels_are_written_as_text(workbooks):
    labels = {cell.value for cell in workbooks["labels"]["CSI"]["A"]}
    assert {*SPECIAL_CHARACTER_LABELS, *NON_LATIN_LABELS} <= labels


def test_section_sheets_contain_every_table_with_unrounded_numbers(results_by_name, workbooks):
    run = results_by_name["loan_book"].record
    section_sheets = [sheet for sheet in workbooks["loan_book"] if sheet.title not in FORMULA_SHEET_NAMES]
    values = {value for sheet in section_sheets for row in sheet.values for value in row}
    expected_captions = {
        f"Table {element.number}. {element.caption}"
        for element in build_document(run).iter_elements()
        if isinstance(element, Table | TableGroup) and element.number
    }
    assert expected_captions <= values
    assert min(abs(value - run.samples["2025"].auc) for value in values if isinstance(value, float)) < 1e-13


def test_interval_header_is_split_into_value_and_bound_columns(workbooks):
    row_prefixes = {row[:5] for sheet in workbooks["loan_book"] for row in sheet.values}
    assert ("Check", "Sample", "Value", "95% from", "to") in row_prefixes
