"""The first and last date of a sample, and the share of its rows that are not later than the baseline."""

from dataclasses import dataclass, field
from datetime import date
from typing import Self

import numpy as np

from govreport.base_record import NullableFloat, Record, divide_or_nan
from govreport.data.exclusions import count_rows_and_weight
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.analyses.row_accounting import WEIGHT


@dataclass(frozen=True)
class DateAggregate:
    row_counts_by_day: dict[int, float] = field(default_factory=dict)  # keyed by days since the epoch
    not_later_weight: float = 0.0
    compared_weight: float = 0.0  # 0 without a `baseline_end_date`


class DateRangeResult(Record):
    date_range: tuple[date, date] | None
    not_later_share: NullableFloat


@dataclass(frozen=True)
class DateRangeAnalysis(Analysis[DateAggregate, DateRangeResult]):
    date_column: str | None
    baseline_end_date: date | None
    min_cell_rows: int

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        date_column = settings.spec.date.column if settings.spec.date else None
        return cls(date_column, settings.baseline_end_date, settings.min_cell_rows)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> DateAggregate:
        if self.date_column is None:
            return DateAggregate()
        dates = scored_batch.observations.batch.get_dates(self.date_column)
        weights, has_date = scored_batch.count_weights, ~np.isnat(dates)
        days = dates[has_date].view(np.int64)
        first_day = int(days.min()) if len(days) else 0
        row_counts = np.bincount(days - first_day, weights[has_date].value)
        offsets = np.flatnonzero(row_counts)
        row_counts_by_day = dict(zip((offsets + first_day).tolist(), row_counts[offsets].tolist(), strict=True))
        if self.baseline_end_date is None:
            return DateAggregate(row_counts_by_day)
        return DateAggregate(
            row_counts_by_day,
            not_later_weight=count_rows_and_weight(dates <= np.datetime64(self.baseline_end_date), weights)[WEIGHT],
            compared_weight=count_rows_and_weight(np.ones(len(dates), bool), weights)[WEIGHT],
        )

    def compute_result(self, aggregate: DateAggregate, context: ResultContext) -> DateRangeResult:
        return DateRangeResult(
            date_range=_find_date_range(aggregate.row_counts_by_day, self.min_cell_rows),
            not_later_share=divide_or_nan(aggregate.not_later_weight, aggregate.compared_weight),
        )


def _find_date_range(row_counts_by_day: dict[int, float], min_cell_rows: int) -> tuple[date, date] | None:
    """Ignore the months with fewer than `min_cell_rows` rows. If all are that small, return their outer bounds."""
    if not row_counts_by_day:
        return None
    dates = np.array(list(row_counts_by_day), "datetime64[D]")
    months, month_indices = np.unique(dates.astype("datetime64[M]"), return_inverse=True)
    month_counts = np.bincount(month_indices, list(row_counts_by_day.values()))
    dates = dates[month_counts[month_indices] >= min_cell_rows]
    if not len(dates):
        dates = np.array([months[0], months[-1] + np.timedelta64(1, "M")], "datetime64[D]")
        dates[1] -= np.timedelta64(1, "D")
    return dates.min().item(), dates.max().item()
