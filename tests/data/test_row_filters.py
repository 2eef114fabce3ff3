"""Each row filter keeps the matching rows, and adds one step to the waterfall."""

import datetime

import pandas as pd
import pytest
from helpers.data_files import (
    make_mixed_type_frame,
    save_table,
)
from helpers.fixtures import SPEC

from govreport.config.model_spec import Spec
from govreport.data.batch import ColumnKey
from govreport.data.dataset import open_dataset
from govreport.data.observations import SampleScope
from govreport.data.row_filters import get_filter_columns
from govreport.errors import Notice

LOANS = make_mixed_type_frame()
START_DATE = LOANS.opened[5]
END_DATE = LOANS.opened[20]
FILTERS = {
    "city is NA": ({"city": "NA"}, LOANS.city == "NA"),
    "city is not Köln or None": ({"city": {"not": ["Köln", "None"]}}, ~LOANS.city.isin(["Köln", "None"])),
    "rank is 1 or 3": ({"rank": [1.0, "3"]}, LOANS["rank"] != 2),
    "rank is at least 2, at most 2": ({"rank": {"min": 2, "max": 2}}, LOANS["rank"] == 2),
    "rank is above 1, below 3": ({"rank": {"above": 1, "below": 3}}, LOANS["rank"] == 2),
    "income is at least -5,000": ({"income": {"min": -5000}}, LOANS.income.notna()),
    f"opened is from {START_DATE}, up to {END_DATE}": (
        {"opened": {"from": START_DATE, "to": END_DATE}},
        LOANS.opened.between(START_DATE, END_DATE),
    ),
}


def build_observations(source, where):
    spec = Spec.model_validate(SPEC | {"where": where})
    dataset = open_dataset(source, "dev", [ColumnKey("number", "id"), *get_filter_columns(spec.where)], spec.read)
    scope = SampleScope(spec, [spec.where], datetime.date(2026, 1, 1), "dev")
    [partition] = dataset.partitions
    [read_batch] = partition()
    return scope.build_observations(read_batch())


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "sav"])
@pytest.mark.parametrize("description", FILTERS)
def test_filter_keeps_matching_rows_and_counts_excluded_rows(tmp_path, description, file_format):
    where, expected_mask = FILTERS[description]
    observations = build_observations(save_table(LOANS, tmp_path, file_format), where)
    assert observations.batch.get_numbers("id").tolist() == LOANS.id[expected_mask].tolist()
    excluded_row_count, _ = observations.read_statistics.row_counts_by_reason["filter", description]
    assert excluded_row_count == (~expected_mask).sum() > 0


def test_row_is_counted_under_the_first_filter_that_it_fails():
    read_statistics = build_observations(LOANS, {"rank": 1, "id": {"max": 1030}}).read_statistics
    assert [int(row_count) for row_count, _ in read_statistics.row_counts_by_reason.values()] == [60, 40, 10]


@pytest.mark.parametrize("similar_level", ["web.", "Web."])
def test_similar_levels_emit_a_warning(similar_level):
    frame = pd.DataFrame({"id": [1, 2], "channel": ["web", similar_level]})
    with pytest.warns(Notice, match="'channel' contains both .*, which count as two levels"):
        build_observations(frame, {"channel": {"not": "staff"}})
