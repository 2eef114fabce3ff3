"""The number of rows read and used, and the reason for which each other row is excluded."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from govreport.array_types import BoolArray, FloatArray
from govreport.base_record import NullableFloat, Record, divide_or_nan
from govreport.data.cohorts import UNDATED
from govreport.data.exclusions import ExclusionReason, RowCountsByReason, count_rows_and_weight
from govreport.data.observations import Observations, ReadStatistics
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.records import ExclusionCount
from govreport.stats.frequency_table import EVENT, UNKNOWN

COUNT, WEIGHT = 0, 1  # indices into a result of `count_rows_and_weight`

_WATERFALL_ORDER: tuple[ExclusionReason, ...] = get_args(ExclusionReason)
_UNSCORED_REASONS: tuple[ExclusionReason, ...] = (
    "no_weight",
    "missing",
    "unseen",
    "out_of_range",
    "no_log",
    "no_score",
)
_UNLABELED_REASONS: tuple[ExclusionReason, ...] = ("no_date", "immature", "no_outcome")


@dataclass(frozen=True)
class RowTotals:
    """Each array is indexed by COUNT and WEIGHT. Only `scored` includes sampling and class weights."""

    read_statistics: ReadStatistics  # with the exclusions by the model and by the outcome added
    in_scope: FloatArray
    labeled: FloatArray
    scored: FloatArray
    scored_events: FloatArray

    def sum_exclusions(self, reasons: Collection[ExclusionReason]) -> FloatArray:
        row_counts = self.read_statistics.row_counts_by_reason
        return sum((totals for (reason, _), totals in row_counts.items() if reason in reasons), np.zeros(2))


class RowAccountingResult(Record):
    rows_read: int
    rows_used: int
    events: int | None
    waterfall: list[ExclusionCount]
    skipped_lines: dict[str, int]
    excluded_share: NullableFloat
    is_mature: bool


@dataclass(frozen=True)
class RowAccountingAnalysis(Analysis[RowTotals, RowAccountingResult]):
    last_mature_start: int | None

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        return cls(settings.last_mature_start)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> RowTotals:
        observations, weights = scored_batch.observations, scored_batch.count_weights
        row_counts = observations.read_statistics.row_counts_by_reason | {
            key: count_rows_and_weight(mask, weights) for key, mask in self._build_exclusion_masks(scored_batch).items()
        }
        return RowTotals(
            read_statistics=replace(observations.read_statistics, row_counts_by_reason=row_counts),
            in_scope=count_rows_and_weight(np.ones(observations.batch.row_count, bool), weights),
            labeled=count_rows_and_weight(observations.outcome != UNKNOWN, weights),
            scored=count_rows_and_weight(scored_batch.has_score, observations.weights),
            scored_events=count_rows_and_weight(scored_batch.has_score & (observations.outcome == EVENT), weights),
        )

    def _build_exclusion_masks(self, scored_batch: ScoredBatch) -> dict[tuple[ExclusionReason, str], BoolArray]:
        """Return disjoint masks that cover the rows without a score or without an outcome."""
        observations = scored_batch.observations
        masks = dict(scored_batch.predictions.exclusion_masks)
        is_unlabeled = scored_batch.has_score & (observations.outcome == UNKNOWN)
        if observations.cohort is not None and self.last_mature_start is not None:
            masks["no_date", ""] = is_unlabeled & (observations.cohort == UNDATED)
            masks["immature", ""] = is_unlabeled & (observations.cohort > self.last_mature_start)
            is_unlabeled &= ~masks["no_date", ""] & ~masks["immature", ""]
        masks["no_outcome", ""] = is_unlabeled
        return masks

    def compute_result(self, aggregate: RowTotals, context: ResultContext) -> RowAccountingResult:
        """In a sample with no outcomes at all, a missing outcome does not exclude a row."""
        read_statistics = aggregate.read_statistics
        has_outcomes = bool(aggregate.labeled[COUNT])
        waterfall = build_waterfall(read_statistics.row_counts_by_reason)
        used_row_count = aggregate.scored[COUNT]
        excluded_weight = aggregate.sum_exclusions(_UNSCORED_REASONS)[WEIGHT]
        if has_outcomes:
            used_row_count -= aggregate.sum_exclusions(_UNLABELED_REASONS)[COUNT]
            excluded_weight += aggregate.sum_exclusions(["no_date", "no_outcome"])[WEIGHT]
        else:
            waterfall = [exclusion for exclusion in waterfall if exclusion.reason not in _UNLABELED_REASONS]
        eligible_weight = aggregate.in_scope[WEIGHT] + aggregate.sum_exclusions(["no_weight"])[WEIGHT]
        has_immature_rows = bool(aggregate.sum_exclusions(["immature"])[COUNT])
        has_mature_rows = has_outcomes or bool(aggregate.sum_exclusions(["no_outcome"])[COUNT])
        return RowAccountingResult(
            rows_read=get_read_row_count(read_statistics),
            rows_used=used_row_count,
            events=aggregate.scored_events[WEIGHT] if has_outcomes else None,
            waterfall=waterfall,
            skipped_lines=get_skipped_lines(read_statistics),
            excluded_share=divide_or_nan(excluded_weight, eligible_weight),
            is_mature=has_mature_rows or not has_immature_rows,
        )


def get_read_row_count(read_statistics: ReadStatistics) -> int:
    return int(read_statistics.row_counts_by_reason["read", ""][COUNT])


def create_read_counts(row_count: int) -> RowCountsByReason:
    """Return the entry that records `row_count` rows as read."""
    return {("read", ""): np.array([row_count, 0.0])}


def get_skipped_lines(read_statistics: ReadStatistics) -> dict[str, int]:
    """Return the nonzero counts of skipped lines, by line type."""
    return {line_type: count for line_type, count in read_statistics.skipped_lines.items() if count}


def build_waterfall(row_counts_by_reason: RowCountsByReason) -> list[ExclusionCount]:
    """Return the nonzero exclusions in the order of `ExclusionReason`, and every filter even if it removed no row."""

    def get_sort_key(exclusion: ExclusionCount) -> tuple[int, str]:
        # Filters keep the order in which they are applied.
        return _WATERFALL_ORDER.index(exclusion.reason), "" if exclusion.reason == "filter" else exclusion.subject

    exclusions = [
        ExclusionCount(reason=reason, subject=subject, row_count=int(totals[COUNT]))
        for (reason, subject), totals in row_counts_by_reason.items()
        if reason == "filter" or (totals[COUNT] and reason != "read")
    ]
    return sorted(exclusions, key=get_sort_key)
