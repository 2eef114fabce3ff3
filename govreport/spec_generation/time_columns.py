"""Detection of dates and period numbers, and selection of the column that defines cohorts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from govreport.array_types import DateArray, FloatArray
from govreport.data.parsing import dates
from govreport.spec_generation.column_names import has_word, split_words
from govreport.spec_generation.column_profiles import ColumnProfile

_DATE_SAMPLE_SIZE = 2000  # distinct values
_MAX_MISSING_SHARE = 0.1
_MIN_PERIOD_COUNT = 4
_MIN_CONSECUTIVE_SHARE = 0.8  # of the steps between a period column's distinct values

_DATE_NAME_PATTERN = re.compile(r"(?i)date|month|period|quarter|(\b|_)dt\b")
_YEAR_WORDS = "year|yr|fy|vintage|cohort"
_NON_COHORT_NAME_PATTERN = re.compile(r"(?i)birth|dob|matur|expir|clos|default|charge|earliest|settle|built")
_NON_COHORT_WORDS = "end|last|next|mat|res"
_COHORT_WORDS = r"issued?|orig\w*|open\w*|app|appl\w*|approv\w*|snapshot|obs\w*|report\w*"
_PERIOD_WORDS = {"time", "period", "month", "quarter", "qtr", "week", "wave", "cohort", "vintage"}
_INDEX_WORDS = {
    "id", "no", "nr", "num", "number", "index", "idx", "orig", "origination", "obs",
    "observation", "snapshot", "report", "reporting", "issue", "application",
}  # fmt: skip
_LIFECYCLE_WORDS = {"first", "last", "mat", "maturity", "res", "resolution"}


class DateAmbiguity(NamedTuple):
    likely_format: str
    description: str


def is_date(column: ColumnProfile) -> bool:
    """Return whether `column` holds dates. Numbers count if they are YYYYMM or YYYYMMDD, or are named as dates."""
    if column.is_numeric:
        is_named = _DATE_NAME_PATTERN.search(column.name) or has_word(column.name, _YEAR_WORDS)
        if not is_named and column.sorted_numbers[0] < 190001:
            return False
    texts = _sample_date_texts(column)
    return bool(texts) and all(
        any(dates.parse_date(text, None, is_day_first) for is_day_first in (True, False)) for text in texts
    )


def is_year(column: ColumnProfile) -> bool:
    """Return whether the date `column` has no month."""
    return column.is_numeric and bool(column.sorted_numbers[-1] <= 9999)


def find_period_numbers(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Return the columns that number periods: an index such as `time`, and others on its scale, such as `mat_time`."""
    indices = [
        column
        for column in columns
        if _has_period_name(column, _INDEX_WORDS) and _has_consecutive_values(column.sorted_numbers)
    ]
    if not indices:
        return []
    others = [
        column
        for column in columns
        if _has_period_name(column, _INDEX_WORDS | _LIFECYCLE_WORDS) and all(column is not index for index in indices)
    ]
    return [*sorted(indices, key=lambda column: len(split_words(column.name))), *others]


def _has_period_name(column: ColumnProfile, qualifiers: set[str]) -> bool:
    """Return whether `column` holds integers, and its name has only words for a period and `qualifiers`."""
    words = set(split_words(column.name))
    is_named = bool(words & _PERIOD_WORDS) and words <= _PERIOD_WORDS | qualifiers
    return is_named and column.is_numeric and not (column.sorted_numbers % 1).any()


def _has_consecutive_values(sorted_numbers: FloatArray) -> bool:
    if len(sorted_numbers) < _MIN_PERIOD_COUNT:
        return False
    return bool(np.mean(np.diff(sorted_numbers) == 1) >= _MIN_CONSECUTIVE_SHARE)


def select_cohort_date(columns: Sequence[ColumnProfile]) -> ColumnProfile | None:
    """Return the one of the date `columns` that most likely dates the observation.

    A date of birth does not, and a date with many missing values is probably the default date.
    """
    candidates = [
        column
        for column in columns
        if not _NON_COHORT_NAME_PATTERN.search(column.name)
        and not _has_non_cohort_word(column.name)
        and column.missing_mask.mean() < _MAX_MISSING_SHARE
    ]
    return min(candidates, key=lambda column: (is_year(column), not has_word(column.name, _COHORT_WORDS)), default=None)


def _has_non_cohort_word(name: str) -> bool:
    is_period_end = has_word(name, "month|quarter|period") and has_word(name, "end")
    return has_word(name, _NON_COHORT_WORDS) and not is_period_end


def find_date_ambiguity(column: ColumnProfile) -> DateAmbiguity | None:
    """Return the likely format of the date `column`, if the order of day, month and year is ambiguous."""
    texts = _sample_date_texts(column)
    is_day_first, ambiguous_texts = dates.detect_day_month_order(texts)
    if dates.is_likely_year_first(texts):
        return DateAmbiguity(dates.build_year_first_format(texts[0]), "the year could also be last")
    if is_day_first is None and ambiguous_texts:
        day_first_format = dates.build_day_month_formats(ambiguous_texts[0]).day_first
        return DateAmbiguity(day_first_format, "the month could also be first")
    return None


def parse_row_dates(column: ColumnProfile) -> DateArray:
    """Return each row's date, or NaT. The order of day and month must not be ambiguous."""
    is_day_first = dates.detect_day_month_order(_sample_date_texts(column)).is_day_first is not False
    texts = dates.extract_date_texts(column.distinct_values, None, [])
    distinct_dates = texts.map_levels(lambda text: dates.parse_date(text, None, is_day_first), None, "datetime64[D]")
    return np.asarray(np.append(distinct_dates, np.datetime64("NaT", "D"))[column.codes])


def _sample_date_texts(column: ColumnProfile) -> list[str]:
    sample = dates.extract_date_texts(column.distinct_values[:_DATE_SAMPLE_SIZE], None, [])
    return [text for text in sample.names if text]
