"""The measurement of `freshness`: how long a review's new data is overdue."""

import math
from collections.abc import Iterator
from datetime import date

from govreport.checks.definition import Measurement
from govreport.formatting import format_count, format_date, format_list
lazy from govreport.checks.context import CheckContext
lazy from govreport.data.cohorts import MONTHS_PER_PERIOD, parse_cohort_name
lazy from govreport.evaluation.records import CohortSummary, SampleResult
lazy from govreport.outcomes.binary_metrics import Metrics

_REPORTING_LAG_MONTHS = 3
_DAYS_PER_MONTH = 365.25 / 12
_MIN_SEEN_SHARE = 0.99
_MAX_ROW_CHANGE_SHARE = 0.01  # where rows cannot be matched, a larger change in a cohort's size restates it
_MAX_RELATIVE_WEIGHT = 10  # the assumed weight of an added or removed row, relative to the mean
_MIN_REDATED_MINORITY_COUNT = 10  # with fewer, the same accounts can have equal aggregates by chance
_RELATIVE_TOLERANCE = 1e-9


def measure_freshness(context: CheckContext) -> Iterator[Measurement]:
    if not context.run.is_review:
        return
    measurements = [*_measure_age(context), *_measure_repetition(context)]
    yield max(measurements, key=lambda measurement: measurement.value)


def _measure_age(context: CheckContext) -> Iterator[Measurement]:
    run, spec = context.run, context.spec
    end_dates = [sample.date_range[1] for sample in run.samples.values() if sample.date_range]
    if not (spec.date and end_dates):
        return
    entries = [entry for entry in run.previous_cohorts if entry.role == "oot"]
    if any(entry.name in run.samples for entry in entries):  # an update of known cohorts may follow newer ones
        end_dates += filter(None, map(_get_end_date, entries))
    age = max((run.as_of - max(end_dates)).days / _DAYS_PER_MONTH, 0)
    # With a horizon, an extract may hold only the cohorts that have matured.
    max_age = max(spec.model.review_every_months, MONTHS_PER_PERIOD[spec.date.cohorts]) + _REPORTING_LAG_MONTHS
    max_age += spec.target.horizon_months or 0
    evidence = (
        f"The newest row dates from {format_date(max(end_dates))}, {format_count(age, 'month')} before the as-of date; "
        f"{max_age} are allowed."
    )
    advice = "Send a current extract"
    if not spec.target.horizon_months:
        advice += ", or set target.horizon_months if outcomes take this long"
    yield Measurement(value=max(round(age - max_age, 1), 0), detail=evidence, summary=f"{evidence} {advice}.")


def _get_end_date(entry: CohortSummary) -> date | None:
    if entry.date_range:
        return entry.date_range[1]
    span = parse_cohort_name(entry.name)
    return min(span.end_date, entry.measured) if span else None


def _measure_repetition(context: CheckContext) -> Iterator[Measurement]:
    samples = context.run.samples
    entries = [entry for name, sample in samples.items() if (entry := _find_repeated_entry(context, name, sample))]
    if len(entries) < len(samples):
        yield Measurement(value=0, detail="The extract has new rows or new outcomes.")
        return
    last_measured = max(entry.measured for entry in entries)
    rows = format_count(sum(sample.rows_read for sample in samples.values()), "row")
    evidence = (
        f"The extract ({rows}) has no new rows or outcomes: it repeats "
        f"{format_list((entry.name for entry in entries), 3)}, as tested on {format_date(last_measured)}."
    )
    months = max(round((context.run.as_of - last_measured).days / _DAYS_PER_MONTH, 1), 0.1)
    yield Measurement(value=months, detail=evidence, summary=f"{evidence} Send a current extract.")


def _find_repeated_entry(context: CheckContext, name: str, sample: SampleResult) -> CohortSummary | None:
    """Return the entry that `sample` repeats. Entries of this as-of date are ignored, as a rerun corrects them."""
    run, is_dated = context.run, context.spec.date is not None
    earlier = [entry for entry in run.previous_cohorts if entry.measured < run.as_of]
    candidates = [entry for entry in earlier if entry.name == name or not is_dated]
    if equal_entry := next((entry for entry in candidates if _has_equal_aggregates(sample, entry)), None):
        return equal_entry
    for entry in candidates:
        # A validation stores the fingerprints of a whole sample in its last cohort.
        sources = [other for other in earlier if other is entry or (entry.sample and other.sample == entry.sample)]
        seen_share = sample.row_reuse.compute_seen_share([source.row_reuse for source in sources])
        has_same_rows = (
            is_dated and _has_same_extent(sample, entry) if math.isnan(seen_share) else (seen_share >= _MIN_SEEN_SHARE)
        )
        if has_same_rows and not _has_new_outcomes(sample, entry, is_weighted=bool(context.spec.weight)):
            return entry
    other_cohorts = [entry for entry in earlier if is_dated and entry.name != name]
    return next((entry for entry in other_cohorts if _is_redated_copy(sample, entry)), None)


def _is_redated_copy(sample: SampleResult, entry: CohortSummary) -> bool:
    """Return whether `sample` has the rows and the outcomes of `entry`, which is another cohort."""
    if sample.effective_minority_count >= _MIN_REDATED_MINORITY_COUNT and _has_equal_aggregates(sample, entry):
        return True
    new, old = sample.row_reuse.undated, entry.row_reuse.undated
    # `overlap` reports a part of the development sample.
    return bool(entry.role != "dev" and new and old and new.compute_copied_share(old) >= _MIN_SEEN_SHARE)


def _compute_auc_change(new: Metrics, entry: CohortSummary) -> float:
    """Return 0 for a cohort that was added up from parts, because its AUC is approximate."""
    return 0.0 if entry.part_count > 1 else new.auc - entry.figures.auc


def _has_equal_aggregates(new: Metrics, entry: CohortSummary) -> bool:
    old = entry.figures
    pairs = [(new.scored_row_count, old.scored_row_count), (new.psi, old.psi)]
    if new.labeled_row_count:
        pairs += [(new.labeled_row_count, old.labeled_row_count), (new.observed, old.observed)]
        pairs += [(new.expected, old.expected), (old.auc + _compute_auc_change(new, entry), old.auc)]
    return all(
        math.isclose(first, second, rel_tol=_RELATIVE_TOLERANCE) or (math.isnan(first) and math.isnan(second))
        for first, second in pairs
    )


def _has_same_extent(sample: SampleResult, entry: CohortSummary) -> bool:
    """Return whether `sample` is `entry` less a few rows, as far as its size and its dates show."""
    if sample.date_range and entry.date_range:
        (start, end), (old_start, old_end) = sample.date_range, entry.date_range
        if start < old_start or end > old_end:
            return False
    old_row_count = entry.figures.scored_row_count
    return 0 < old_row_count - sample.scored_row_count <= _MAX_ROW_CHANGE_SHARE * old_row_count


def _has_new_outcomes(new: Metrics, entry: CohortSummary, *, is_weighted: bool) -> bool:
    """Return whether the outcomes differ by more than the added or removed rows explain."""
    old = entry.figures
    if not new.labeled_row_count or not old.labeled_row_count:
        return bool(new.labeled_row_count)
    row_change = abs(new.scored_row_count - old.scored_row_count) * (_MAX_RELATIVE_WEIGHT if is_weighted else 1)
    tolerance = _RELATIVE_TOLERANCE * old.scored_row_count
    if row_change <= tolerance:
        changes = [new.observed - old.observed, new.expected - old.expected, _compute_auc_change(new, entry)]
        if any(abs(change) > tolerance for change in changes):
            return True
    event_change = row_change * old.event_rate
    max_event_change = min(
        row_change, event_change + 4 * math.sqrt(event_change) + _MAX_RELATIVE_WEIGHT * is_weighted + 2
    )
    return (
        new.labeled_row_count - old.labeled_row_count > row_change + tolerance
        or abs(new.observed - old.observed) > max_event_change + tolerance
    )
