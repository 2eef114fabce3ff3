"""Backtests of rating grades, which come from a column or from a master scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import IntArray, NumericArray
from govreport.base_record import NAN, Record, divide_or_nan
from govreport.config.model_spec import GradeSpec
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.errors import InputError, format_quoted_list
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.records import GradeMetrics, GradeSummary
from govreport.stats.calibration import to_log_odds
from govreport.stats.frequency_table import ClassCounts, FrequencyTable, compute_totals, count_outcomes
from govreport.stats.grade_backtests import (
    compute_binomial_p,
    compute_correlated_binomial_p,
    compute_herfindahl_index,
    compute_jeffreys_p,
)
from govreport.stats.score_groups import ScoreGroup, build_score_groups, find_reversals


@dataclass(frozen=True)
class GradeSums:
    """Sums over the scored rows. Each array has one column per grade."""

    outcome_sums: NumericArray  # a result of `count_outcomes`
    expected_events: NumericArray
    ungraded_row_count: int
    migration: NumericArray | None  # one row per previous grade, then one for no previous grade


class RatingGradeResult(Record):
    grades: list[GradeMetrics]
    grade_summary: GradeSummary


@dataclass(frozen=True)
class RatingGradeAnalysis(Analysis[GradeSums, RatingGradeResult]):
    grade_spec: GradeSpec
    source_name: str

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        return cls(settings.spec.grade, settings.source_name) if settings.spec.grade else None

    def aggregate_batch(self, scored_batch: ScoredBatch) -> GradeSums | None:
        """Return None if the sample lacks the grade column, as a development sample may."""
        grade_spec, observations = self.grade_spec, scored_batch.scored_observations
        batch = observations.batch
        grade_count = len(grade_spec.names)
        bin_count = grade_count + 1  # the last bin holds the ungraded rows
        if grade_spec.column is None:
            upper_bounds = to_log_odds(np.array([grade_spec.scale[name] for name in grade_spec.names]))
            grade_indices: IntArray = upper_bounds.searchsorted(scored_batch.scores)
        elif ColumnKey("level", grade_spec.column) in batch.columns:
            grade_indices = self._read_grade_indices(batch, grade_spec.column)
        else:
            return None
        migration = None
        if grade_spec.previous and ColumnKey("level", grade_spec.previous) in batch.columns:
            transitions = self._read_grade_indices(batch, grade_spec.previous) * bin_count + grade_indices
            transition_weights = np.bincount(transitions, observations.weights.value, bin_count**2)
            migration = transition_weights.reshape(bin_count, bin_count)[:, :grade_count]
        outcome_sums = count_outcomes(grade_indices, bin_count, observations.outcome, observations.weights)
        expected_events = np.bincount(grade_indices, scored_batch.expected_events[scored_batch.scored_rows], bin_count)
        return GradeSums(
            outcome_sums=outcome_sums[:, :grade_count],
            expected_events=expected_events[:grade_count],
            ungraded_row_count=int(np.count_nonzero(grade_indices == grade_count)),
            migration=migration,
        )

    def _read_grade_indices(self, batch: RowBatch, column: str) -> IntArray:
        """Return the index of each row's grade. A missing grade has the index after the last."""
        grade_names = self.grade_spec.names
        levels = batch.get_levels(column)
        if unknown_grades := sorted(set(levels.count_levels()) - set(grade_names)):
            raise InputError(
                self.source_name,
                f"the column {column!r} contains {format_quoted_list(unknown_grades)}, "
                f"outside the grades {format_quoted_list(grade_names, 30)}",
                "Add those values to the spec's grades, or exclude their rows with a `where` filter.",
                code="unknown_grade",
            )
        indices_by_name = {name: index for index, name in enumerate(grade_names)}
        return levels.map_levels(lambda name: indices_by_name.get(name, len(grade_names)), len(grade_names))

    def compute_result(self, aggregate: GradeSums, context: ResultContext) -> RatingGradeResult:
        weight_scale, design_effects = context.weight_scale, context.design_effects
        grade_weights = compute_totals(aggregate.outcome_sums).weights
        shares = np.array([divide_or_nan(weight, float(grade_weights.sum())) for weight in grade_weights])
        groups = _build_groups(aggregate.outcome_sums, aggregate.expected_events, weight_scale, design_effects.groups)
        [overall_group] = _build_groups(
            aggregate.outcome_sums.sum(axis=1, keepdims=True),
            aggregate.expected_events.sum(keepdims=True),
            weight_scale,
            design_effects.observed_expected,
        )
        return RatingGradeResult(
            grades=[
                self._backtest_grade(name, group, share)
                for name, group, share in zip(self.grade_spec.names, groups, shares, strict=True)
            ],
            grade_summary=GradeSummary(
                overall=self._backtest_grade("All", overall_group, 1),
                reversals=find_reversals([group for group in groups if group.row_count]),
                herfindahl=compute_herfindahl_index(shares),
                ungraded_row_count=aggregate.ungraded_row_count,
                migration=[] if aggregate.migration is None else (aggregate.migration * weight_scale).tolist(),
            ),
        )

    def _backtest_grade(self, name: str, group: ScoreGroup, share: float) -> GradeMetrics:
        row_count = group.effective_row_count
        event_count = group.rate * row_count
        binomial_p = correlated_p = NAN
        if not math.isnan(group.predicted):
            binomial_p = compute_binomial_p(row_count, event_count, group.predicted)
            if correlation := self.grade_spec.correlation:
                correlated_p = compute_correlated_binomial_p(row_count, event_count, group.predicted, correlation)
        return GradeMetrics(
            grade=name,
            share=share,
            jeffreys_p=compute_jeffreys_p(row_count, event_count, group.predicted),
            binomial_p=binomial_p,
            correlated_p=correlated_p,
            **dict(group),
        )


def _build_groups(
    outcome_sums: NumericArray, expected_events: NumericArray, weight_scale: float, design_effect: float
) -> list[ScoreGroup]:
    table = FrequencyTable(np.arange(len(expected_events)), outcome_sums).rescale_weights(weight_scale, design_effect)
    return build_score_groups(ClassCounts.from_sums(table.sums), expected_events.astype(float) * weight_scale)
