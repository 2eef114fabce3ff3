"""The calendar period that a cohort's name stands for, and the names of pools of cohorts."""

from collections.abc import Sequence
from datetime import date

from govreport.data.cohorts import CohortSpan, parse_cohort_name
from govreport.results.cohort_parts import DateRange

_POOL_SEPARATOR = " to "


def _get_cohort_span(name: str) -> CohortSpan:
    span = parse_cohort_name(name)
    if span is None:
        raise ValueError(f"{name!r} is not the name of a cohort")
    return span


def get_cohort_start(name: str) -> int:
    return _get_cohort_span(name).start


def get_cohort_dates(name: str) -> DateRange:
    span = _get_cohort_span(name)
    year, month_index = divmod(span.start, 12)
    return date(year, month_index + 1, 1), span.end_date


def count_days(date_range: DateRange) -> int:
    return (date_range[1] - date_range[0]).days + 1


def format_pool_name(cohort_names: Sequence[str]) -> str:
    return f"{cohort_names[0]}{_POOL_SEPARATOR}{cohort_names[-1]}"
