"""Outcome counts over a bounded grid of scores, from which the parts of a cohort are added up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.data.cohorts import UNDATED, compute_cohort_starts, format_cohort_name
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.cohort_part_records import MAX_CELL_COUNT, MAX_SEGMENT_CELL_COUNT, ScoreCells, ScoreHistogram
from govreport.evaluation.score_tables import group_rows_by_code, require_segment_limit
from govreport.models.preprocessing.binning import MISSING, escape_level
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN, FrequencyTable, count_outcomes

# The grid is uniform in asinh(score), so its size is bounded for any score. Its step is 0.003 at log-odds of -3, and
# 0.07 at 600 points.
_LOG_ODDS_STEPS_PER_UNIT = 1024
_POINTS_STEPS_PER_UNIT = 8192


@dataclass(frozen=True)
class GridSums:
    """`table` is keyed by grid index. Its `sums` has an extra last row: the sums of probabilities, or of scores."""

    table: FrequencyTable

    def __add__(self, other: GridSums) -> GridSums:
        return GridSums(FrequencyTable.merge_tables([self.table, other.table]))


@dataclass(frozen=True)
class HistogramSums:
    sample_sums: GridSums | None  # None without labeled rows
    segment_sums: dict[tuple[str, str], GridSums | None]  # by column and level
    row_counts_by_month: dict[int, float]


class ScoreHistogramResult(Record):
    score_histogram: ScoreHistogram


@dataclass(frozen=True)
class ScoreHistogramAnalysis(Analysis[HistogramSums, ScoreHistogramResult]):
    spec: Spec
    date_column: str
    has_probability: bool
    source_name: str

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        """Apply to the cohorts of a review, and to a validation's dated out-of-time samples, which it may continue."""
        spec = settings.spec
        if spec.date is None or (settings.includes_cohorts and settings.baseline_end_date is None):
            return None
        return cls(spec, spec.date.column, settings.model.scale.has_probability, settings.source_name)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> HistogramSums:
        observations, scores = scored_batch.scored_observations, scored_batch.scores
        steps_per_unit = _LOG_ODDS_STEPS_PER_UNIT if self.has_probability else _POINTS_STEPS_PER_UNIT
        grid_indices = np.rint(np.arcsinh(scores) * steps_per_unit).astype(np.intp)
        if self.has_probability:
            values = scored_batch.expected_events[scored_batch.scored_rows]
        else:
            values = observations.weights.apply_weights(np.where(observations.outcome == UNKNOWN, 0.0, scores))

        segment_sums = {}
        for column in self.spec.segments:
            levels = observations.batch.get_levels(column)
            require_segment_limit(column, len(levels.count_levels()), self.source_name)
            for code, row_indices in group_rows_by_code(levels.codes):
                level = MISSING if code < 0 else escape_level(levels.names[code])
                segment_sums[column, level] = _sum_by_grid_index(grid_indices, values, observations, row_indices)
        sample_sums = _sum_by_grid_index(grid_indices, values, observations, slice(None))
        return HistogramSums(sample_sums, segment_sums, self._count_rows_by_month(scored_batch))

    def _count_rows_by_month(self, scored_batch: ScoredBatch) -> dict[int, float]:
        months = compute_cohort_starts(scored_batch.observations.batch.get_dates(self.date_column), "month")
        row_counts = np.bincount(months - UNDATED, scored_batch.count_weights.value)[-UNDATED:]
        return {int(month): float(row_counts[month]) for month in np.flatnonzero(row_counts)}

    def compute_result(self, aggregate: HistogramSums, context: ResultContext) -> ScoreHistogramResult:
        def build_cells(grid_sums: GridSums | None, max_cell_count: int) -> ScoreCells:
            if grid_sums is None:
                return ScoreCells()
            keys, sums = grid_sums.table.keys, grid_sums.table.sums
            table = FrequencyTable(keys, sums[:-1]).rescale_weights(context.weight_scale)
            value_sums = np.asarray(sums[-1] * context.weight_scale, float)
            return ScoreCells.from_table(table, value_sums, max_cell_count, has_probability=self.has_probability)

        segment_cells: dict[str, dict[str, ScoreCells]] = {}
        for column, level in sorted(aggregate.segment_sums):
            cells = build_cells(aggregate.segment_sums[column, level], MAX_SEGMENT_CELL_COUNT)
            if cells.scores:
                segment_cells.setdefault(column, {})[level] = cells
        histogram = ScoreHistogram(
            cells=build_cells(aggregate.sample_sums, MAX_CELL_COUNT),
            segment_cells=segment_cells,
            weight_scale=context.weight_scale,
            row_counts_by_month={
                format_cohort_name(month, "month"): row_count
                for month, row_count in sorted(aggregate.row_counts_by_month.items())
            },
        )
        return ScoreHistogramResult(score_histogram=histogram)


def _sum_by_grid_index(
    grid_indices: IntArray, values: FloatArray, observations: Observations, rows: IntArray | slice
) -> GridSums | None:
    """Return the sums of `rows` at each grid index that has a labeled row, or None if there is none."""
    grid_indices, outcome = grid_indices[rows], observations.outcome[rows]
    if (outcome == UNKNOWN).all():
        return None
    min_index = grid_indices.min()
    offsets = grid_indices - min_index
    value_sums = np.bincount(offsets, values[rows])
    sums = count_outcomes(offsets, len(value_sums), outcome, observations.weights[rows])
    labeled_offsets = np.flatnonzero(sums[NON_EVENT] + sums[EVENT])
    keys = (labeled_offsets + min_index).astype(float)
    return GridSums(FrequencyTable(keys, np.vstack([sums[:, labeled_offsets], value_sums[labeled_offsets]])))
