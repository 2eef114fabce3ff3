"""Statistics against the values from R, which are stored in r_values.json so that the tests do not require R."""

import json

import pytest
from reference.reconciliation import HERE, iter_comparisons

R_VALUES = json.loads((HERE / "r_values.json").read_text(encoding="utf-8"))["values"]


@pytest.fixture(scope="module")
def rows_by_statistic():
    return {(row.group, row.statistic): row for row in iter_comparisons()}


@pytest.mark.parametrize("key", [(entry["group"], entry["statistic"]) for entry in R_VALUES], ids=" / ".join)
def test_statistic_matches_r(rows_by_statistic, key):
    row = rows_by_statistic[key]
    assert row.actual == pytest.approx(row.reference, rel=1e-6, abs=0), row.source
