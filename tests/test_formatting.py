"""Display formats of numbers, lists, dates and sentences."""

import math
from datetime import date

import pytest

from govreport import formatting


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (None, "stat", "–"),
        (math.inf, "stat", "–"),
        (1, "flag", "yes"),
        (1234567, "count", "1,234,567"),
        (-0.25, "stat", "−0.250"),
        (-0.0001, "stat", "0.000"),
        (0.00009, "p", "<0.0001"),
        (0.125, "percent", "12.5%"),
        (0.0004, "percent", "<0.1%"),
        (0.000012, "rate", "0.0012%"),
        (0.0009, "odds", "<0.001"),
        (1000, "odds", ">999"),
        (0.000123, "estimate", "1.23e−4"),
        (2e12, "amount", "2.00e12"),
    ],
)
def test_number_format(value, number_format, expected):
    assert formatting.format_number(value, number_format) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [(0.2, "0.200"), (0.1, "0.100"), (0.09996, "0.09996"), (0.1 + 1e-9, "0.100")]
)
def test_digits_are_added_only_if_they_distinguish_value_from_threshold(value, expected):
    assert formatting.format_near_thresholds(value, "stat", [0.1]) == expected


def test_interval_bounds_have_equal_precision():
    assert formatting.format_interval((0.6999, 0.8), "stat", [0.7]) == "0.6999 to 0.8000"
    assert formatting.format_interval((math.nan, 0.8), "stat") == "–"


@pytest.mark.parametrize(
    ("value", "expected"), [(123456789, "123456789"), (0.0000123456789, "0.0000123457"), (-0.0, "0"), (1e-9, "1e-09")]
)
def test_significant_digits_round_only_the_fraction(value, expected):
    assert formatting.format_significant(value) == expected


@pytest.mark.parametrize(
    ("items", "expected"),
    [("", ""), ("aa", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcd", "a, b and 2 more")],
)
def test_list_is_deduplicated_and_truncated(items, expected):
    assert formatting.format_list(items, max_items=3) == expected


@pytest.mark.parametrize(("text", "expected"), [("0.0300", "p = 0.0300"), ("<0.0001", "p < 0.0001"), ("–", "–")])
def test_p_value_label(text, expected):
    assert formatting.format_p_value_label(text, "p") == expected


@pytest.mark.parametrize(
    ("text", "expected"), [("", ""), ("no rows", "No rows."), ("why?", "Why?"), ("p = 0.03", "p = 0.03.")]
)
def test_sentence_is_capitalized_and_terminated(text, expected):
    assert formatting.format_sentence(text) == expected


def test_date_uses_english_month_name():
    assert formatting.format_date(date(2026, 3, 5)) == "5 March 2026"


def test_truncated_length_includes_ellipsis():
    assert formatting.truncate_text("abcdef", 6) == "abcdef"
    assert formatting.truncate_text("abcdef", 5, "...") == "ab..."
