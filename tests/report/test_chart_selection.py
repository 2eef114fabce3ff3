import pandas as pd
import pytest
from helpers.fixtures import make_loan_frame
from helpers.reviews import DATED_SPEC, make_cohort, make_development_sample

import govreport
from govreport.report.builder import build_document
from govreport.report.chart_elements import Chart
from govreport.report.context import ReportContext
from govreport.report.document import Table, TableGroup
from govreport.report.sections.predictors import iter_predictor_elements
from govreport.report.sections.trends import build_trends_section

NUMERIC_PREDICTOR = {"type": "numeric"}
WOE_PREDICTOR = {"type": "numeric", "bins": [-1, 0, 1], "coding": "woe"}


def validate_predictors(x_predictor, z_predictor):
    spec = {"model": "Test", "target": "bad", "predictors": {"x": x_predictor, "z": z_predictor}}
    return govreport.validate(spec, make_loan_frame()).record


def test_trend_chart_has_one_row_of_panels():
    frame = pd.concat([make_cohort("2025Q1"), make_cohort("2025Q2")])
    run = govreport.validate(DATED_SPEC, make_development_sample(), oot=frame, as_of="2025-06-30").record
    [chart] = [element for element in build_trends_section(ReportContext(run)).blocks if isinstance(element, Chart)]
    assert ([panel.title for panel in chart.panels], chart.across) == (["Observed / expected", "Gini"], 2)


@pytest.mark.parametrize(
    ("x_predictor", "z_predictor", "expected_names"),
    [
        (NUMERIC_PREDICTOR, NUMERIC_PREDICTOR, {"x", "z"}),
        (WOE_PREDICTOR, NUMERIC_PREDICTOR, {"z"}),
        (WOE_PREDICTOR, WOE_PREDICTOR, set()),
    ],
)
def test_bin_tables_omit_predictors_that_the_scorecard_shows_by_bin(x_predictor, z_predictor, expected_names):
    elements = iter_predictor_elements(ReportContext(validate_predictors(x_predictor, z_predictor)))
    groups = [element for element in elements if isinstance(element, TableGroup)]
    assert {table.header[0] for group in groups for table in group.tables} == expected_names


@pytest.mark.parametrize("x_predictor", [NUMERIC_PREDICTOR, WOE_PREDICTOR])
def test_odds_ratios_appear_once_as_a_table(x_predictor):
    elements = build_document(validate_predictors(x_predictor, NUMERIC_PREDICTOR)).iter_elements()
    captioned_elements = [element for element in elements if isinstance(element, Table | Chart)]
    assert [type(element) for element in captioned_elements if element.caption.startswith("Odds ratios")] == [Table]
