"""The stored parts of the cohorts that may still grow, or that a later review may pool."""

from collections.abc import Sequence
from datetime import date

from govreport.base_record import Record
from govreport.evaluation.records import SampleResult
from govreport.formatting import format_date

type DateRange = tuple[date, date]

_MAX_IGNORED_UNLABELED_SHARE = 0.05


class StoredCohort(Record):
    parts: list[SampleResult]  # by ascending date; their date ranges are disjoint
    part_count: int  # exceeds the length of `parts` once the oldest have been merged to bound the stored size
    is_stray: bool = False  # too small to stand for the cohort; dropped if a later part overlaps it
    is_invalid: bool = False  # it breached a validity check, so it enters no pool


class MergedCohort(Record):
    """A cohort that a review added up from several parts."""

    part_count: int
    unlabeled_ranges: list[DateRange] = []  # of the parts without outcomes, if others have them


class CohortParts(Record):
    stored: dict[str, StoredCohort] = {}  # by cohort name
    merged: dict[str, MergedCohort] = {}  # by cohort name; only the cohorts of this run's extract


def get_date_range(part: SampleResult) -> DateRange:
    if part.date_range is None:
        raise ValueError("part.date_range is None, so the sample is not a part of a cohort")
    return part.date_range


def format_date_range(date_range: DateRange) -> str:
    return " to ".join(dict.fromkeys(map(format_date, date_range)))


def list_unlabeled_ranges(parts: Sequence[SampleResult]) -> list[DateRange]:
    """Return the dates of the parts without outcomes, unless they are all of `parts` or a negligible share."""
    unlabeled = [part for part in parts if not part.has_outcomes]
    share = sum(part.rows_read for part in unlabeled) / sum(part.rows_read for part in parts)
    return list(map(get_date_range, unlabeled)) if _MAX_IGNORED_UNLABELED_SHARE < share < 1 else []
