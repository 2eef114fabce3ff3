"""Cohorts that have ended, and whose rows cover clearly less of them than those of earlier cohorts did."""

from collections.abc import Sequence
from datetime import date

from govreport.results.cohort_parts import DateRange
from govreport.results.cohort_periods import count_days, get_cohort_dates, get_cohort_start
from govreport.results.history import list_reference_entries
from govreport.results.run import Focus, HistoryEntry

_MAX_MISSING_DAY_SHARE = 0.25  # of the cohort's days


def find_partial_cohorts(history: Sequence[HistoryEntry], focus: Focus, as_of: date) -> dict[str, DateRange]:
    """Return the dates of each ended cohort in `focus` that covers less than most of its reference cohorts."""
    names = {focus.newest, *focus.outcome_cohorts[-1:]}
    date_ranges = {}
    for entry in history:
        if (
            entry.role == "oot"
            and entry.name in names
            and entry.date_range
            and get_cohort_dates(entry.name)[1] <= as_of
        ):
            references = list_reference_entries(history, entry.name)
            if 2 * sum(_is_shorter(entry.date_range, reference) for reference in references) > len(references):
                date_ranges[entry.name] = entry.date_range
    return date_ranges


def list_partial_samples(history: Sequence[HistoryEntry], focus: Focus, as_of: date) -> list[str]:
    """Return the names of the partial cohorts, and that of a pool that ends with one."""
    names = list(find_partial_cohorts(history, focus, as_of))
    return [*names, focus.judged] if focus.judged and focus.outcome_cohorts[-1] in names else names


def _is_shorter(date_range: DateRange, reference: HistoryEntry) -> bool:
    """Compare days or, if `reference` stores no dates, calendar months. No range is shorter than a snapshot date."""
    if reference.date_range:
        missing_day_count = count_days(reference.date_range) - count_days(date_range)
        return missing_day_count > _MAX_MISSING_DAY_SHARE * count_days(get_cohort_dates(reference.name))
    months = list(map(get_cohort_start, reference.months))
    start_date, end_date = date_range  # a cohort lies within one calendar year
    return bool(months) and end_date.month - start_date.month < (1 - _MAX_MISSING_DAY_SHARE) * (
        max(months) - min(months)
    )
