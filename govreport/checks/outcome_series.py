"""The series of observed and expected events that `outcome_completeness` scans."""

import math
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

from govreport.checks.context import CheckContext
from govreport.data.cohorts import format_cohort_name, parse_cohort_name
from govreport.evaluation.outcome_timing_records import MonthOutcomes
from govreport.evaluation.records import CohortSummary, SampleResult
from govreport.outcomes.binary_metrics import Metrics
from govreport.stats.shortfall import MAX_TOLERATED_RATIO, Period

_LEVEL_TOLERANCE = 1e-9  # relative; the row order changes the last digits of a sum
_UNDATED_MONTH_COUNT = 3  # the assumed length of a sample without dates
_INTERIOR_COHORT_COUNT = 2  # in a review, an isolated shortfall counts until this many later cohorts have outcomes


class OutcomeSeries(NamedTuple):
    periods: list[Period]  # the baseline's, then the out-of-time ones in order
    first_tested: int
    first_interior: int


def build_outcome_series(context: CheckContext) -> OutcomeSeries:
    """Return months where they are stored, and otherwise cohorts or, without dates, samples."""
    run, baseline = context.run, context.baseline
    samples = {
        name: sample for name, sample in run.samples.items() if sample.role == "oot" and sample.labeled_row_count
    }
    tested = [
        period
        for entry in run.previous_cohorts
        if entry.role == "oot" and entry.name not in samples
        for period in _iter_periods(context, entry.name, entry.figures, entry.months, baseline.sample)
    ]
    for name, sample in samples.items():
        tested += _iter_sample_periods(context, name, sample)
    if context.spec.date:
        tested.sort(key=lambda period: (period.cohort, period.name))
    else:  # a restated sample keeps its position in the chain
        names = [*(entry.name for entry in run.previous_cohorts), *samples]
        tested.sort(key=lambda period: names.index(period.name))
    reference = (
        [] if baseline.sample.role == "oot" else list(_iter_sample_periods(context, baseline.name, baseline.sample))
    )
    first_interior = len(reference)
    if run.is_review:
        recent_cohorts = list(dict.fromkeys(period.cohort for period in tested))[-_INTERIOR_COHORT_COUNT:]
        recent_samples = list(samples)[-1:]  # the review's statuses may rest on a cohort that is not the newest
        is_recent = [period.cohort in recent_cohorts or period.sample in recent_samples for period in tested]
        first_interior += is_recent.index(True) if tested else 0
    return OutcomeSeries(reference + tested, len(reference), first_interior)


def iter_restatements(context: CheckContext) -> Iterator[tuple[list[Period], list[Period]]]:
    """Yield the current and the earlier outcomes of each cohort that is supplied again, or has `peak_figures`."""
    samples = {name: sample for name, sample in context.run.samples.items() if sample.labeled_row_count}
    entries = [entry for entry in context.run.previous_cohorts if entry.role == "oot"]
    labeled_names = {*samples, *(entry.name for entry in entries if entry.figures.labeled_row_count)}
    recent_names = sorted(labeled_names)[-_INTERIOR_COHORT_COUNT:]
    for entry in entries:
        sample, references = samples.get(entry.name), []
        if sample and _is_same_period(entry, sample.date_range):
            references.append(entry.figures)
        if entry.peak_figures and entry.name in recent_names:
            references.append(entry.peak_figures)
        clustered = sample or context.baseline.sample
        for reference in references:
            yield (
                list(_iter_periods(context, entry.name, sample or entry.figures, {}, clustered)),
                list(_iter_periods(context, entry.name, reference, {}, clustered)),
            )


def select_peak_figures(old: CohortSummary, new: CohortSummary) -> Metrics | None:
    """Return the `peak_figures` of `new`, which replaces `old`."""
    peak = old.peak_figures or old.figures
    if _is_same_period(old, new.date_range):
        return peak if _compute_level(new.figures) < (1 - _LEVEL_TOLERANCE) * _compute_level(peak) else None
    # A further part is of another season, so the peak remains a reference only after a material loss.
    return peak if _compute_level(old.figures) < MAX_TOLERATED_RATIO * _compute_level(peak) else None


def _is_same_period(entry: CohortSummary, date_range: tuple[date, date] | None) -> bool:
    """Return whether rows in `date_range` restate `entry`, rather than extend it."""
    return date_range is not None and (not entry.date_range or date_range[1] <= entry.date_range[1])


def _compute_level(metrics: Metrics) -> float:
    """Return observed / expected, the event rate for a score without probabilities, or NaN without outcomes."""
    denominator = metrics.expected if metrics.expected > 0 else metrics.labeled_row_count
    return metrics.observed / denominator if denominator else math.nan


def _iter_sample_periods(context: CheckContext, name: str, sample: SampleResult) -> Iterator[Period]:
    months = sample.outcome_timing.months
    if months or not sample.cohorts:
        yield from _iter_periods(context, name, sample, months, sample)
        return
    for cohort, metrics in sample.cohorts.items():  # format 1 stores no months
        yield from _iter_periods(context, cohort, metrics, {}, sample)


def _iter_periods(
    context: CheckContext, name: str, metrics: Metrics, months: Mapping[str, MonthOutcomes], clustered: SampleResult
) -> Iterator[Period]:
    """Yield `months` or, if there are none, `metrics` as one period. `clustered` supplies the design effect."""
    if not metrics.labeled_row_count:
        return
    minority_count = min(metrics.observed, metrics.labeled_row_count - metrics.observed)
    effective_share = metrics.effective_minority_count / minority_count if minority_count > 0 else 1.0
    if not math.isnan(design_effect := clustered.design_effects.observed_expected):
        effective_share /= max(design_effect, 1)
    date_column = context.spec.date
    totals: Mapping[str, MonthOutcomes | Metrics] = months or {name: metrics}
    for period_name, total in totals.items():
        span = parse_cohort_name(period_name) if date_column else None
        cohort = name
        if span and date_column:
            cohort = format_cohort_name(span.get_enclosing_span(date_column.cohorts).start, date_column.cohorts)
        expected = total.expected if context.model.scorer.scale.has_probability else total.labeled_row_count
        if expected > 0:
            month_count = span.month_count if span else _UNDATED_MONTH_COUNT
            yield Period(period_name, cohort, name, month_count, total.observed, expected, effective_share)
