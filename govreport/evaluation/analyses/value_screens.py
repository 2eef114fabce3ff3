"""The placeholder codes of each predictor, degenerate scores, and the outcomes of the excluded rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, NumericArray
from govreport.base_record import NAN, Record
from govreport.data.observations import IncompleteRowSums, Observations, get_maturity_mask
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.exclusion_totals import INCLUDED, build_exclusion_totals, build_incomplete_row_totals
from govreport.evaluation.value_range import ValueRange
from govreport.evaluation.value_screen_records import (
    MIN_SCREENED_ROW_COUNT,
    ProbabilityTotals,
    ScoreDegeneracy,
    SentinelCount,
    ValueScreens,
)
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.score_scale import ScoreScale
from govreport.stats.extreme_values import ExtremeValues
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN, count_outcomes
from govreport.stats.sentinel_detection import Sentinel, find_sentinels


@dataclass(frozen=True)
class ValueScreenSums:
    """`row_counts` and `outcome_sums` are results of `count_outcomes`, by `has_score`."""

    row_counts: NumericArray  # with frequency weights only
    outcome_sums: NumericArray
    no_weight_counts: tuple[int, int]
    incomplete_rows: IncompleteRowSums | None
    labeled: ProbabilityTotals
    unlabeled: ProbabilityTotals
    extremes: dict[str, ExtremeValues]
    score_range: ValueRange
    probability_counts: ScoreDegeneracy


class ValueScreenResult(Record):
    value_screens: ValueScreens


@dataclass(frozen=True)
class ValueScreenAnalysis(Analysis[ValueScreenSums, ValueScreenResult]):
    numeric_encoders: Mapping[str, PredictorEncoder]
    scale: ScoreScale
    probability_column: str | None  # None unless the model is a supplied column of probabilities
    last_mature_start: int | None

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        model, score = settings.model, settings.spec.score
        encoders = {name: encoder for name, encoder in model.encoders.items() if encoder.binning.cuts is not None}
        is_supplied = settings.spec.source == "score"
        probability_column = score.column if is_supplied and score and score.kind == "probability" else None
        return cls(encoders, model.scale, probability_column, settings.last_mature_start)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> ValueScreenSums:
        observations, scores = scored_batch.observations, scored_batch.scores
        columns = scored_batch.has_score.astype(np.intp)
        is_labeled = scored_batch.scored_observations.outcome != UNKNOWN
        is_mature = get_maturity_mask(scored_batch.scored_observations.cohort, self.last_mature_start)
        return ValueScreenSums(
            row_counts=count_outcomes(columns, 2, observations.outcome, scored_batch.count_weights),
            outcome_sums=count_outcomes(columns, 2, observations.outcome, observations.weights),
            no_weight_counts=observations.read_statistics.no_weight_counts,
            incomplete_rows=None if self.last_mature_start is None else observations.read_statistics.incomplete_rows,
            labeled=self._sum_probabilities(scored_batch, is_labeled),
            unlabeled=self._sum_probabilities(scored_batch, ~is_labeled & is_mature),
            extremes={name: _find_extremes(encoder, scored_batch) for name, encoder in self.numeric_encoders.items()},
            score_range=ValueRange(scores.min(initial=np.inf), scores.max(initial=-np.inf)),
            probability_counts=self._count_certain_probabilities(scored_batch),
        )

    def _sum_probabilities(self, scored_batch: ScoredBatch, row_mask: BoolArray) -> ProbabilityTotals:
        """`row_mask` selects from the scored rows."""
        if not self.scale.has_probability:
            return ProbabilityTotals()
        probabilities = self.scale.to_probability(scored_batch.scores[row_mask])
        count_weights = scored_batch.count_weights[scored_batch.scored_rows][row_mask]
        row_count, *power_sums = (count_weights.apply_weights(probabilities**power).sum() for power in range(4))
        expected_events = scored_batch.scored_observations.weights[row_mask].apply_weights(probabilities).sum()
        return ProbabilityTotals(row_count=row_count, power_sums=tuple(power_sums), expected_events=expected_events)

    def _count_certain_probabilities(self, scored_batch: ScoredBatch) -> ScoreDegeneracy:
        if self.probability_column is None:
            return ScoreDegeneracy()

        def count_rows(row_mask: BoolArray) -> float:
            return float(scored_batch.count_weights.apply_weights(row_mask).sum())

        outcome = scored_batch.observations.outcome
        probabilities = scored_batch.observations.batch.get_numbers(self.probability_column)
        is_zero, is_one = probabilities == 0, probabilities == 1
        return ScoreDegeneracy(
            zero_count=count_rows(is_zero),
            one_count=count_rows(is_one),
            events_at_zero=count_rows(is_zero & (outcome == EVENT)),
            non_events_at_one=count_rows(is_one & (outcome == NON_EVENT)),
        )

    def compute_result(self, aggregate: ValueScreenSums, context: ResultContext) -> ValueScreenResult:
        scored_row_count = float(aggregate.row_counts[:, INCLUDED].sum())
        constant_score = None
        if (
            aggregate.score_range.minimum == aggregate.score_range.maximum
            and scored_row_count >= MIN_SCREENED_ROW_COUNT
        ):
            constant_score = self.scale.to_display_score(np.array([aggregate.score_range.minimum])).item()
        totals = build_exclusion_totals(
            aggregate.row_counts, aggregate.outcome_sums, aggregate.no_weight_counts, context.weight_scale
        )
        labeled = _finalize_probability_totals(aggregate.labeled, context.weight_scale)
        unlabeled = _finalize_probability_totals(aggregate.unlabeled, context.weight_scale)
        screens = ValueScreens(
            row_count=float(aggregate.row_counts.sum()),
            sentinels={
                name: _list_sentinels(encoder, aggregate.extremes[name], context)
                for name, encoder in self.numeric_encoders.items()
            },
            included=totals.included,
            excluded=totals.excluded,
            incomplete_rows=build_incomplete_row_totals(aggregate.incomplete_rows),
            labeled=labeled,
            unlabeled=unlabeled if labeled.row_count else ProbabilityTotals(),
            scores=aggregate.probability_counts.replace_fields(
                row_count=scored_row_count, constant_score=constant_score
            ),
        )
        return ValueScreenResult(value_screens=screens)


def _find_extremes(encoder: PredictorEncoder, scored_batch: ScoredBatch) -> ExtremeValues:
    """Return the extremes of the values that are neither missing nor declared as special codes."""
    is_regular = scored_batch.predictions.bin_indices[encoder.name] < encoder.binning.regular_bin_count
    regular_rows = slice(None) if is_regular.all() else is_regular
    values = scored_batch.observations.batch.get_numbers(encoder.name)
    return ExtremeValues.from_values(values[regular_rows], scored_batch.count_weights[regular_rows].value)


def _list_sentinels(encoder: PredictorEncoder, extremes: ExtremeValues, context: ResultContext) -> list[SentinelCount]:
    # In panel data, one account's outlier repeats in each of its periods.
    min_row_count = MIN_SCREENED_ROW_COUNT * max(context.design_effects.mean_cluster_size, 1)
    development_range = (encoder.min_value, encoder.max_value) if context.baseline else (NAN, NAN)
    return [
        SentinelCount(value=sentinel.value, row_count=sentinel.row_count)
        for sentinel in find_sentinels(extremes, min_row_count, development_range)
        if not _has_own_level(encoder, sentinel)
    ]


def _has_own_level(encoder: PredictorEncoder, sentinel: Sentinel) -> bool:
    """Return whether the model's bins already separate a code of the development sample from the amounts."""
    if encoder.coding == "value" or sentinel.value < encoder.min_value or sentinel.value > encoder.max_value:
        return False
    code_bin, nearest_bin = encoder.binning.bin_numbers(np.array([sentinel.value, sentinel.nearest_value]))
    return bool(code_bin != nearest_bin)


def _finalize_probability_totals(totals: ProbabilityTotals, weight_scale: float) -> ProbabilityTotals:
    """Return `totals` with `weight_scale` applied, or empty totals below `MIN_SCREENED_ROW_COUNT` rows."""
    if totals.row_count < MIN_SCREENED_ROW_COUNT:
        return ProbabilityTotals()
    return totals.replace_fields(expected_events=totals.expected_events * weight_scale)
