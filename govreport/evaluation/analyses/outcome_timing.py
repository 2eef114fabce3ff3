"""The outcomes of each month, the columns that resemble an absent target, and the period-level predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from govreport.array_types import DateArray, FloatArray, NumericArray
from govreport.base_record import Record
from govreport.config.model_spec import DateColumn
from govreport.data.cohorts import MONTHS_PER_PERIOD, UNDATED, compute_cohort_starts, format_cohort_name
from govreport.data.observations import Observations
from govreport.data.unused_columns import UnusedColumns, compute_name_checksum
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.date_value_counts import DateValueCounts, count_values_by_date
from govreport.evaluation.outcome_timing_records import MonthOutcomes, OutcomeCandidate, OutcomeTiming
from govreport.stats.frequency_table import EVENT, NON_EVENT, OUTCOME_COUNT, UNKNOWN

# Indices into a month's sums. The first two are unweighted.
_UNLABELED_ROWS, _LABELED_ROWS, _LABELED_WEIGHT, _OBSERVED, _EXPECTED = range(5)


@dataclass(frozen=True)
class TimingAggregate:
    unused_columns: UnusedColumns
    sums_by_month: dict[int, FloatArray] = field(default_factory=dict)
    value_counts: dict[str, DateValueCounts] = field(default_factory=dict)  # by predictor


class OutcomeTimingResult(Record):
    outcome_timing: OutcomeTiming


@dataclass(frozen=True)
class OutcomeTimingAnalysis(Analysis[TimingAggregate, OutcomeTimingResult]):
    date_column: DateColumn | None
    is_numeric: Mapping[str, bool]  # by predictor; empty if the sample cannot be the baseline
    min_cell_rows: int

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        may_be_baseline = settings.includes_cohorts and settings.baseline_end_date is None
        encoders = settings.model.encoders if may_be_baseline else {}
        is_numeric = {name: encoder.binning.cuts is not None for name, encoder in encoders.items()}
        return cls(settings.spec.date, is_numeric, settings.min_cell_rows)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> TimingAggregate:
        batch, unused_columns = scored_batch.observations.batch, scored_batch.observations.unused_columns
        if self.date_column is None or not batch.row_count:
            return TimingAggregate(unused_columns)
        dates = batch.get_dates(self.date_column.column)
        values_by_name: dict[str, NumericArray] = {
            name: batch.get_numbers(name) if is_numeric else scored_batch.predictions.bin_indices[name]
            for name, is_numeric in self.is_numeric.items()
        }
        value_counts = count_values_by_date(dates, values_by_name) if values_by_name else {}
        return TimingAggregate(unused_columns, _sum_by_month(dates, scored_batch), value_counts)

    def compute_result(self, aggregate: TimingAggregate, context: ResultContext) -> OutcomeTimingResult:
        cohort_length = MONTHS_PER_PERIOD[self.date_column.cohorts] if self.date_column else 1
        timing = OutcomeTiming(
            months=_build_month_outcomes(
                aggregate.sums_by_month, cohort_length, context.weight_scale, self.min_cell_rows
            ),
            unlabeled_months={
                format_cohort_name(month, "month"): int(sums[_UNLABELED_ROWS])
                for month, sums in sorted(aggregate.sums_by_month.items())
                if not sums[_LABELED_ROWS] and sums[_UNLABELED_ROWS] >= self.min_cell_rows
            },
        )
        if context.baseline is None:
            timing = timing.replace_fields(
                unused_column_checksums=sorted(aggregate.unused_columns.name_checksums),
                period_level_predictors=[name for name, item in aggregate.value_counts.items() if item.is_period_level],
            )
        else:
            # A column that the baseline had beside the target is not the target under another name.
            known_checksums = context.baseline.outcome_timing.unused_column_checksums
            candidates = [
                OutcomeCandidate(column=column, non_event=non_event)
                for column, non_event in sorted(aggregate.unused_columns.target_matches, key=str)
                if compute_name_checksum(column) not in known_checksums
            ]
            is_blank = bool(timing.unlabeled_months) and not timing.months
            timing = timing.replace_fields(
                outcome_candidates=candidates, has_blank_target=aggregate.unused_columns.has_target and is_blank
            )
        return OutcomeTimingResult(outcome_timing=timing)


def _sum_by_month(dates: DateArray, scored_batch: ScoredBatch) -> dict[int, FloatArray]:
    """Return the sums of each month that has a scored row."""
    scored = scored_batch.scored_observations
    months = compute_cohort_starts(dates[scored_batch.scored_rows], "month")
    is_dated = months != UNDATED
    if not is_dated.any():
        return {}
    offset = int(months[is_dated].min()) - 1  # index 0 collects the undated rows
    month_indices = np.maximum(months - offset, 0).astype(np.intp)
    size = int(month_indices.max()) + 1
    cell_indices = month_indices + scored.outcome.astype(np.intp) * size
    row_counts = np.bincount(cell_indices, minlength=OUTCOME_COUNT * size).reshape(OUTCOME_COUNT, size)
    weights: NumericArray = row_counts
    if scored.weights.value is not None:
        weights = np.bincount(cell_indices, scored.weights.value, OUTCOME_COUNT * size).reshape(OUTCOME_COUNT, size)
    sums = np.column_stack(
        [
            row_counts[UNKNOWN],
            row_counts[NON_EVENT] + row_counts[EVENT],
            weights[NON_EVENT] + weights[EVENT],
            weights[EVENT],
            np.bincount(month_indices, scored_batch.expected_events[scored_batch.scored_rows], size),
        ]
    )
    return {offset + int(index): sums[index] for index in np.flatnonzero(row_counts.any(axis=0)) if index}


def _build_month_outcomes(
    sums_by_month: Mapping[int, FloatArray], cohort_length: int, weight_scale: float, min_cell_rows: int
) -> dict[str, MonthOutcomes]:
    """A small month is added to the nearest, preferably of its cohort, so that no subtraction discloses it."""
    labeled = {month: sums for month, sums in sorted(sums_by_month.items()) if sums[_LABELED_ROWS]}
    stored = {month: sums for month, sums in labeled.items() if sums[_LABELED_ROWS] >= min_cell_rows}
    for month in sorted(labeled.keys() - stored.keys()):
        distances = [(other // cohort_length != month // cohort_length, abs(other - month), other) for other in stored]
        if distances:
            *_, nearest = min(distances)
            stored[nearest] = stored[nearest] + labeled[month]
    return {
        format_cohort_name(month, "month"): MonthOutcomes(
            labeled_row_count=sums[_LABELED_WEIGHT] * weight_scale,
            observed=sums[_OBSERVED] * weight_scale,
            expected=sums[_EXPECTED] * weight_scale,
        )
        for month, sums in stored.items()
    }
