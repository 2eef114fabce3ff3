"""Combining the cohorts of an extract with the parts that earlier runs stored."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import median

from govreport.config.model_spec import Spec
from govreport.config.policy import Policy
from govreport.data.cohorts import MONTHS_PER_PERIOD, get_last_mature_start
from govreport.errors import InputError, Parameter
from govreport.evaluation.records import SampleResult
from govreport.evaluation.sample_merging import SampleMerger, get_histogram, remove_derived_results
from govreport.formatting import format_count
from govreport.results.cohort_parts import (
    DateRange,
    MergedCohort,
    StoredCohort,
    format_date_range,
    get_date_range,
    list_unlabeled_ranges,
)
from govreport.results.cohort_periods import count_days, get_cohort_dates, get_cohort_start
from govreport.results.disclosure.suppression import is_small_sample
from govreport.results.history import list_reference_entries
from govreport.results.outcome_pooling import list_poolable_cohorts
from govreport.results.run import HistoryEntry, Run

MAX_STORED_PART_COUNT = 16  # of one cohort
_LATE_PART_MONTHS = 6  # after a cohort matures, its parts are stored for this long
_MIN_COVERED_DAY_SHARE = 0.9  # a restatement may lose the rows of its first or last days
_MAX_PARTIAL_ROW_SHARE = 0.75  # of the cohort's earlier rows
_MAX_PARTIAL_DAY_SHARE = 0.7  # of the cohort's days
_MIN_RESUBMITTED_ROW_SHARE = 0.1  # of a replaced month's rows, relative to the other months
_MIN_COMPARED_MONTH_ROW_COUNT = 20
# A development sample may be far larger than any extract, so its cohorts' size is scaled and capped as a reference.
_DEVELOPMENT_SIZE_FACTOR, _MAX_DEVELOPMENT_ROW_COUNT = 0.2, 400


@dataclass(frozen=True)
class AssembledCohort:
    sample: SampleResult  # what the checks see
    stored: StoredCohort | None  # None leaves the previous run's parts as they are
    is_stray: bool = False
    is_extended: bool = False  # it gained rows or outcomes, and nothing that was reported before was replaced
    merged: MergedCohort | None = None

    @property
    def part_count(self) -> int:
        return self.merged.part_count if self.merged else 1


def is_undersized(row_count: float, reference_count: float) -> bool:
    """A few misdated rows must neither set a status nor replace a complete cohort."""
    return row_count < max(reference_count / 100, min(reference_count / 20, 100))


@dataclass(frozen=True)
class CohortAssembler:
    merger: SampleMerger
    previous: Run
    as_of: date
    min_cell_rows: int

    def assemble_cohorts(self, samples: Mapping[str, SampleResult]) -> dict[str, AssembledCohort]:
        """Raise InputError for a cohort that can neither be added to its earlier rows nor replace them."""
        max_row_count = max(map(_count_rows, samples.values()))
        cohorts = {name: self._assemble_cohort(name, sample, max_row_count) for name, sample in samples.items()}
        if all(cohort.is_stray for cohort in cohorts.values()):
            name = max(samples, key=lambda name: _count_rows(samples[name]))
            if self._is_new_cohort(name):
                raise _create_truncated_cohort_error(name, samples[name])
            raise _create_partial_cohort_error(name, samples[name], "are too few to replace its earlier rows")
        return cohorts

    def _is_new_cohort(self, name: str) -> bool:
        return all(entry.name < name for entry in self.previous.history if entry.role == "oot")

    def _compute_usual_row_count(self, name: str) -> float:
        """Return the row count that earlier cohorts imply for the new cohort `name` by `as_of`, or else 0."""
        entries = list_reference_entries(self.previous.history, name)
        if not (entries and self._is_new_cohort(name)):
            return 0
        row_count = median(entry.figures.scored_row_count for entry in entries)
        if entries[-1].role != "oot":
            row_count = min(_DEVELOPMENT_SIZE_FACTOR * row_count, _MAX_DEVELOPMENT_ROW_COUNT)
        start_date, end_date = get_cohort_dates(name)
        return row_count * count_days((start_date, min(end_date, self.as_of))) / count_days((start_date, end_date))

    def _assemble_cohort(self, name: str, sample: SampleResult, max_row_count: float) -> AssembledCohort:
        stored = self.previous.cohort_parts.stored.get(name)
        if stored and not stored.is_stray:
            return self._update_parts(name, sample, stored)
        if entry := next((item for item in self.previous.history if (item.name, item.role) == (name, "oot")), None):
            return self._replace_unstored_cohort(sample, entry)
        parts = [part for part in stored.parts if not _has_overlapping_dates(sample, part)] if stored else []
        parts.append(sample)
        if is_undersized(sum(map(_count_rows, parts)), max(max_row_count, self._compute_usual_row_count(name))):
            return AssembledCohort(sample, self._store_parts(parts, len(parts), is_stray=True), is_stray=True)
        return self._merge_parts(parts, len(parts))

    def _update_parts(self, name: str, sample: SampleResult, stored: StoredCohort) -> AssembledCohort:
        replaced = [part for part in stored.parts if _has_overlapping_dates(sample, part)]
        kept = [part for part in stored.parts if not _has_overlapping_dates(sample, part)]
        if is_undersized(_count_rows(sample), sum(map(_count_rows, replaced))):
            return AssembledCohort(sample, None, is_stray=True)
        for part in replaced:
            _require_covered_dates(name, sample, get_date_range(part))
        _require_resubmitted_months(name, sample, replaced)

        has_same_rows = sample.rows_read == sum(part.rows_read for part in replaced)
        had_outcomes = any(part.has_outcomes for part in replaced)
        if has_same_rows and had_outcomes and not sample.has_outcomes:  # known outcomes are kept
            return self._merge_parts(stored.parts, stored.part_count) if kept else AssembledCohort(sample, None)
        part_count = stored.part_count - len(replaced) + 1 if kept else 1
        is_extended = not replaced or (has_same_rows and sample.has_outcomes and not had_outcomes)
        return self._merge_parts([*kept, sample], part_count, is_extended=is_extended)

    def _replace_unstored_cohort(self, sample: SampleResult, entry: HistoryEntry) -> AssembledCohort:
        """Replace a cohort whose parts are not stored, unless `sample` is evidently only a part of it."""
        name, row_count, earlier_row_count = entry.name, _count_rows(sample), entry.figures.scored_row_count
        if is_undersized(row_count, earlier_row_count):
            return AssembledCohort(sample, None, is_stray=True)
        if is_undersized(earlier_row_count, row_count):
            return self._merge_parts([sample], 1)
        date_range, cohort_dates = get_date_range(sample), get_cohort_dates(name)
        source = self.previous.samples.get(entry.sample or name)
        earlier_range = entry.date_range or (source.date_range if source else None)
        if earlier_range and cohort_dates[0] <= earlier_range[0] and earlier_range[1] <= cohort_dates[1]:
            _require_covered_dates(name, sample, earlier_range)
        elif (earlier_range and not _count_shared_days(date_range, earlier_range)) or (
            row_count < _MAX_PARTIAL_ROW_SHARE * earlier_row_count
            and count_days(date_range) < _MAX_PARTIAL_DAY_SHARE * count_days(cohort_dates)
        ):
            earlier_rows = format_count(earlier_row_count, "earlier row")
            raise _create_partial_cohort_error(
                name, sample, f"can neither be added to its {earlier_rows} nor replace them"
            )
        return self._merge_parts([sample], 1)

    def _merge_parts(
        self, parts: Sequence[SampleResult], part_count: int, *, is_extended: bool = False
    ) -> AssembledCohort:
        stored = self._store_parts(parts, part_count)
        if len(parts) == 1:
            return AssembledCohort(parts[0], stored, is_extended=is_extended)
        parts = sorted(parts, key=get_date_range)
        merged = MergedCohort(part_count=part_count, unlabeled_ranges=list_unlabeled_ranges(parts))
        return AssembledCohort(self.merger.merge_samples(parts), stored, is_extended=is_extended, merged=merged)

    def _merge_small_parts(self, parts: Sequence[SampleResult]) -> list[SampleResult]:
        """Add each part with fewer than `min_cell_rows` rows to an adjacent one, since it cannot be stored alone."""
        merged: list[SampleResult] = []
        for part in parts:
            if merged and any(is_small_sample(item, self.min_cell_rows) for item in (merged[-1], part)):
                merged[-1] = self.merger.merge_samples([merged[-1], part])
            else:
                merged.append(part)
        return merged

    def _store_parts(self, parts: Sequence[SampleResult], part_count: int, *, is_stray: bool = False) -> StoredCohort:
        parts = self._merge_small_parts(sorted(parts, key=get_date_range))
        if len(parts) > MAX_STORED_PART_COUNT:
            is_alike = [first.has_outcomes == second.has_outcomes for first, second in pairwise(parts)]
            if True in is_alike:
                start = is_alike.index(True)
                parts[start : start + 2] = [self.merger.merge_samples(parts[start : start + 2])]
        return StoredCohort(parts=list(map(remove_derived_results, parts)), part_count=part_count, is_stray=is_stray)


def list_validation_parts(
    samples: Mapping[str, SampleResult], history: Sequence[HistoryEntry]
) -> dict[str, StoredCohort]:
    """Return each out-of-time sample that lies within one cohort as that cohort's first part."""
    name_counts = Counter(entry.name for entry in history if entry.role == "oot")
    return {
        name: StoredCohort(parts=[remove_derived_results(sample)], part_count=1)
        for sample in samples.values()
        if sample.score_histogram and len(sample.cohorts) == 1 and not sample.is_reweighted
        for name in sample.cohorts
        if name_counts[name] == 1
    }


def flag_invalid_cohorts(
    cohorts: Mapping[str, StoredCohort], invalid_names: Collection[str]
) -> dict[str, StoredCohort]:
    """Return `cohorts` in ascending order, with `is_invalid` set for `invalid_names`."""
    return {
        name: cohorts[name].replace_fields(is_invalid=True) if name in invalid_names else cohorts[name]
        for name in sorted(cohorts)
    }


def select_stored_cohorts(
    cohorts: Mapping[str, StoredCohort], spec: Spec, policy: Policy, as_of: date
) -> dict[str, StoredCohort]:
    """Keep the cohorts that may still grow, and those that the next cohort may be pooled with."""
    if spec.date is None or not cohorts:
        return {}
    frequency = spec.date.cohorts
    lag_months = (spec.target.horizon_months or 0) + _LATE_PART_MONTHS
    newest_start = get_cohort_start(max(cohorts))
    # The newest cohort may grow however far it lags behind the as-of date.
    last_closed_start = min(
        get_last_mature_start(frequency, lag_months, as_of), newest_start - MONTHS_PER_PERIOD[frequency]
    )
    pooled_names = list_poolable_cohorts(cohorts, policy)
    return {
        name: cohort
        for name, cohort in cohorts.items()
        if name in pooled_names or (get_cohort_start(name) > last_closed_start and not _is_complete(name, cohort))
    }


def _is_complete(name: str, cohort: StoredCohort) -> bool:
    """A single part that spans its cohort can only be replaced, for which the history suffices."""
    return [part.date_range for part in cohort.parts] == [get_cohort_dates(name)] and not cohort.is_stray


def _count_rows(sample: SampleResult) -> float:
    return max(sample.rows_read, sample.scored_row_count)


def _count_shared_days(first: DateRange, second: DateRange) -> int:
    return max(count_days((max(first[0], second[0]), min(first[1], second[1]))), 0)


def _has_overlapping_dates(first: SampleResult, second: SampleResult) -> bool:
    return bool(_count_shared_days(get_date_range(first), get_date_range(second)))


def _require_covered_dates(name: str, sample: SampleResult, earlier_range: DateRange) -> None:
    shared_day_count = _count_shared_days(get_date_range(sample), earlier_range)
    if shared_day_count < _MIN_COVERED_DAY_SHARE * count_days(earlier_range):
        earlier_rows = f"its earlier rows of {format_date_range(earlier_range)}"
        problem = f"cannot be added to {earlier_rows}, whose parts the previous run does not store"
        raise _create_partial_cohort_error(
            name, sample, f"partly overlap {earlier_rows}" if shared_day_count else problem
        )


def _require_resubmitted_months(name: str, sample: SampleResult, replaced: Sequence[SampleResult]) -> None:
    """A few early rows make the dates of one month's extract cover the other months, which it must not replace."""
    row_counts, earlier_counts = get_histogram(sample).row_counts_by_month, Counter[str]()
    for part in replaced:
        earlier_counts.update(get_histogram(part).row_counts_by_month)
    max_ratio = max(count / max(earlier_counts[month], count) for month, count in row_counts.items())
    for month, earlier_count in earlier_counts.items():
        min_count = _MIN_RESUBMITTED_ROW_SHARE * max_ratio * earlier_count
        if earlier_count >= _MIN_COMPARED_MONTH_ROW_COUNT and row_counts.get(month, 0) < min_count:
            problem = f"overlap its {format_count(earlier_count, 'earlier row')} of {month}, but lack most of them"
            raise _create_partial_cohort_error(name, sample, problem)


def _create_partial_cohort_error(name: str, sample: SampleResult, problem: str) -> InputError:
    cause = f"its rows of {name}, dated {format_date_range(get_date_range(sample))}, {problem}"
    remedy = f"Give the whole cohort {name} so far, in one or several files."
    return InputError(Parameter("data"), cause, remedy, code="partial_cohort")


def _create_truncated_cohort_error(name: str, sample: SampleResult) -> InputError:
    rows = format_count(sample.rows_read, "row")
    cause = f"it has {rows} of {name}, far fewer than earlier cohorts, so it looks truncated"
    remedy = f"Give the whole cohort {name} so far. If the portfolio is now this small, validate a new baseline."
    return InputError(Parameter("data"), cause, remedy, code="partial_cohort")
