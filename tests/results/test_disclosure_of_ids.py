"""No output holds a filtered id, the month of a single row, or the values of one account with many rows."""

import json

import pandas as pd
import pytest

from govreport.config.sample import Condition
from govreport.data.row_filters import describe_condition
from govreport.results.disclosure.pooling import SMALL_SEGMENTS
from tests.results.test_disclosure import SPEC, make_frame, plant_rows, validate_frame

ORDINARY_VALUES = {"children": 1.0, "housing": "own", "employer": "public"}


def validate_panel(account_count, **options):
    """Add `account_count` accounts with six monthly rows each, one extreme income and their own branch."""
    changes = [
        ORDINARY_VALUES | {"loan_id": f"P{index}", "opened": pd.Timestamp(2023, month, 28), "income": 9999999.0}
        for index in range(account_count)
        for month in range(7, 13)
    ]
    oot = plant_rows(make_frame(1, "2023-07-01", 180), "2023-07-01", *changes)
    return validate_frame(make_frame(0, "2022-01-01", 365), oot=oot, **options).to_dict()


@pytest.mark.parametrize(("account_count", "is_disclosed"), [(1, False), (4, False), (5, True)])
def test_segments_and_sentinels_are_sized_in_accounts(account_count, is_disclosed):
    results = validate_panel(account_count)
    sample = results["samples"]["oot"]
    assert ("Zanzibar" in json.dumps(results)) == is_disclosed
    assert SMALL_SEGMENTS not in sample["segments"]["branch"]
    assert bool(sample["value_screens"]["sentinels"]["income"]) == is_disclosed


def test_higher_min_cell_rows_withholds_sentinel_and_keeps_breach():
    results = validate_panel(5, policy={"min_cell_rows": 10})
    (check,) = (item for item in results["checks"] if item["id"] == "sentinel_values" and item["sample"] == "oot")
    assert check["status"] in ("amber", "red")
    assert "withheld" in check["detail"]
    assert not results["samples"]["oot"]["value_screens"]["sentinels"]["income"]


def test_id_filter_is_concealed_in_any_letter_case():
    spec = SPEC | {"where": {"LOAN_ID": {"not": ["L0-17"]}}}
    results = validate_frame(make_frame(0, "2023-01-01", 365), spec).to_dict()
    assert "L0-17" not in json.dumps(results)
    assert results["samples"]["dev"]["rows_used"] == 799


def test_label_omits_bound_on_id():
    assert describe_condition("LOAN_ID", Condition(min=1017), "loan_id") == "LOAN_ID is at least a given id"
    assert describe_condition("age", Condition(min=18), "loan_id") == "age is at least 18"


def test_small_month_is_counted_under_nearest_month():
    oot = plant_rows(make_frame(1, "2023-07-01", 180), "2019-07-23", ORDINARY_VALUES)
    results = validate_frame(make_frame(0, "2022-01-01", 365), oot=oot).to_dict()
    row_counts = results["samples"]["oot"]["score_histogram"]["row_counts_by_month"]
    assert "2019-07" not in json.dumps(results)
    assert row_counts["2023-07"] == (oot.opened < "2023-08-01").sum()
