import random

import pytest

from govreport.report.level_order import sort_levels_naturally


@pytest.mark.parametrize(
    "expected",
    [
        ["< 1 year", "1 year", "2 years", "9 years", "10+ years", "n/a", "(other)", "(missing)"],
        ["A1", "A2", "A10", "b1", "C"],
        ["under 25", "25-34", "35-100", "over 100"],
        ["-10", "-2", "0.25", "0.5", "900", "1,000"],
        ["offline", "overseas", "retail", "underwritten"],
    ],
)
def test_levels_sort_in_natural_order(expected):
    shuffled = random.Random(1).sample(expected, len(expected))
    assert sort_levels_naturally(shuffled) == expected


def test_key_selects_the_level():
    rows = [("10", "a"), ("9", "b")]
    assert sort_levels_naturally(rows, key=lambda row: row[0]) == [("9", "b"), ("10", "a")]
