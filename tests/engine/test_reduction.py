from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from govreport.engine.reduction import MaxAccumulator, merge_aggregates


@dataclass
class CountAndMaximum:
    count: int
    maximum: MaxAccumulator


class RowAndEventCounts(NamedTuple):
    row_count: int
    event_count: int


def test_nested_aggregates_merge_by_structure():
    first = {"both": (1, ["a"], CountAndMaximum(1, MaxAccumulator(5)), None), "first": 1}
    second = {"both": (2, ["b"], CountAndMaximum(2, MaxAccumulator(3)), 7), "second": 2}
    assert merge_aggregates(first, second) == {
        "both": (3, ["a", "b"], CountAndMaximum(3, MaxAccumulator(5)), 7),
        "first": 1,
        "second": 2,
    }


def test_merged_named_tuple_keeps_its_fields():
    merged = merge_aggregates(RowAndEventCounts(10, 1), RowAndEventCounts(20, 2))
    assert (merged.row_count, merged.event_count) == (30, 3)


def test_merging_does_not_modify_its_arguments():
    aggregate = {"array": np.ones(1), "list": [1]}
    assert merge_aggregates(aggregate, aggregate) == {"array": 2, "list": [1, 1]}
    assert aggregate == {"array": 1, "list": [1]}
