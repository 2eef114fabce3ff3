"""Calendar cohorts and their maturity. A cohort's start is the number of months from January of year 0."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from govreport.array_types import DateArray, IntArray
from govreport.config.model_spec import CohortFrequency

UNDATED = -1
MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}
_UNIX_EPOCH_MONTH = 1970 * 12
_COHORT_NAME_PATTERN = re.compile(r"(?P<year>[1-9]\d{0,3})(?:-(?P<month>0[1-9]|1[0-2])|Q(?P<quarter>[1-4]))?")


class CohortSpan(NamedTuple):
    start: int
    month_count: int

    @property
    def last_month(self) -> int:
        return self.start + self.month_count - 1

    @property
    def end_date(self) -> date:
        year, month_index = divmod(self.last_month, 12)
        return date(year, month_index + 1, calendar.monthrange(year, month_index + 1)[1])

    def get_enclosing_span(self, frequency: CohortFrequency) -> CohortSpan:
        """Return the cohort of `frequency` that contains `start`."""
        month_count = MONTHS_PER_PERIOD[frequency]
        return CohortSpan(self.start - self.start % month_count, month_count)


def compute_cohort_starts(dates: DateArray, frequency: CohortFrequency) -> IntArray:
    """Return the start of each date's cohort, or `UNDATED` for NaT."""
    has_date = ~np.isnat(dates)
    if not has_date.any():
        return np.full(len(dates), UNDATED)
    # A lookup table with one entry per day is several times faster than converting each row to a month.
    days = dates.view(np.int64)
    first_day = int(dates[has_date].min().astype(np.int64))
    calendar_days = np.arange(first_day, days.max() + 1).astype("datetime64[D]")
    months = calendar_days.astype("datetime64[M]").astype(np.int32) + _UNIX_EPOCH_MONTH
    starts_by_day = months - months % MONTHS_PER_PERIOD[frequency]
    return np.where(has_date, starts_by_day[np.where(has_date, days - first_day, 0)], UNDATED)


def format_cohort_name(start: int, frequency: CohortFrequency) -> str:
    year, month_index = divmod(start, 12)
    match frequency:
        case "month":
            return f"{year}-{month_index + 1:02}"
        case "quarter":
            return f"{year}Q{month_index // 3 + 1}"
        case "year":
            return str(year)


def parse_cohort_name(name: str) -> CohortSpan | None:
    """Invert `format_cohort_name`. Return None if `name` is not that of a cohort."""
    match = _COHORT_NAME_PATTERN.fullmatch(name)
    if match is None:
        return None
    month_count = MONTHS_PER_PERIOD[match.lastgroup or "year"]
    period_number = int(match["month"] or match["quarter"] or 1)
    return CohortSpan(int(match["year"]) * 12 + (period_number - 1) * month_count, month_count)


def get_last_ended_month(as_of: date) -> int:
    """Return the latest month whose last day is on or before `as_of`."""
    next_day = as_of + timedelta(days=1)
    return next_day.year * 12 + next_day.month - 2


def get_last_mature_start(frequency: CohortFrequency, horizon_months: int, as_of: date) -> int:
    """Return the latest start for which the cohort's last day plus `horizon_months` is on or before `as_of`."""
    return get_last_ended_month(as_of) + 1 - horizon_months - MONTHS_PER_PERIOD[frequency]
