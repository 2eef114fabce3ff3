"""The distribution of each predictor, and its association with the outcome."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from govreport.array_types import FloatArray, IntArray, NumericArray
from govreport.base_record import NullableFloat, Record, divide_or_nan
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.records import PredictorProfile
from govreport.evaluation.value_range import ValueRange
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.preprocessing.encoder_fitting import MAX_LEVELS
from govreport.outcomes.binary import sum_weights
from govreport.stats.frequency_table import EVENT, NON_EVENT, ClassCounts, Weights, count_outcomes
from govreport.stats.inference import Estimate
from govreport.stats.stability import BinDistribution, compute_stability_index, compute_weights_of_evidence

# An unseen level in fewer rows is not stored, because it could be a person's name or an id in the wrong column.
_MIN_UNSEEN_LEVEL_ROW_COUNT = 5
_MAX_STORED_UNSEEN_LEVELS = 5


@dataclass(frozen=True)
class _LogMagnitudeSums:
    """Weighted sums of ln |x| over the nonzero values."""

    weight: float
    squared_weight: float
    total: float
    sum_of_squares: float

    @classmethod
    def from_values(cls, values: FloatArray, weights: Weights) -> Self:
        is_nonzero = values != 0
        logs = np.abs(values)
        logs += ~is_nonzero  # a zero becomes ln 1, which adds nothing to the sums
        np.log(logs, out=logs)
        weighted_logs = weights.apply_weights(logs)
        return cls(
            weight=float(weights.apply_weights(is_nonzero).sum()),
            squared_weight=float(weights.apply_squared_weights(is_nonzero).sum()),
            total=float(weighted_logs.sum()),
            sum_of_squares=float(weighted_logs @ logs),
        )

    def compute_mean_and_std_error(self) -> tuple[float, float]:
        mean = divide_or_nan(self.total, self.weight)
        variance = max(divide_or_nan(self.sum_of_squares, self.weight) - mean * mean, 0)
        return mean, math.sqrt(variance * divide_or_nan(self.squared_weight, self.weight * self.weight))


@dataclass(frozen=True)
class _NumericSums:
    """Weighted sums over the values that are neither missing nor special codes."""

    non_event_total: float
    event_total: float
    out_of_range_weight: float
    value_range: ValueRange
    log_magnitude: _LogMagnitudeSums


@dataclass(frozen=True)
class ProfileSums:
    """Each array has one column per bin. The outcome sums are results of `count_outcomes`."""

    outcome_sums: NumericArray
    scored_outcome_sums: NumericArray
    expected_events: NumericArray
    numeric_sums: _NumericSums | None = None
    unseen_level_counts: dict[str, int] = field(default_factory=dict)


class PredictorProfileResult(Record):
    profiles: dict[str, PredictorProfile]
    csi: dict[str, NullableFloat]


@dataclass(frozen=True)
class PredictorProfileAnalysis(Analysis[dict[str, ProfileSums], PredictorProfileResult]):
    encoders: Mapping[str, PredictorEncoder]

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        return cls(settings.model.encoders)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> dict[str, ProfileSums]:
        bin_indices = scored_batch.predictions.bin_indices
        return {
            name: _aggregate_predictor(encoder, bin_indices[name].astype(np.intp, copy=False), scored_batch)
            for name, encoder in self.encoders.items()
        }

    def compute_result(self, aggregate: dict[str, ProfileSums], context: ResultContext) -> PredictorProfileResult:
        profiles = {
            name: _build_profile(name, encoder, aggregate[name], context) for name, encoder in self.encoders.items()
        }
        csi = {name: profile.csi.value for name, profile in profiles.items()}
        return PredictorProfileResult(profiles=profiles, csi=csi)


def _aggregate_predictor(encoder: PredictorEncoder, bin_indices: IntArray, scored_batch: ScoredBatch) -> ProfileSums:
    binning, observations = encoder.binning, scored_batch.observations
    outcome_sums = count_outcomes(bin_indices, binning.bin_count, observations.outcome, observations.weights)
    scored_sums = outcome_sums
    if not scored_batch.has_score.all():
        scored = scored_batch.scored_observations
        scored_sums = count_outcomes(
            bin_indices[scored_batch.has_score], binning.bin_count, scored.outcome, scored.weights
        )
    expected_events = np.bincount(bin_indices, scored_batch.expected_events, binning.bin_count)
    if binning.cuts is None:
        is_unseen = bin_indices == binning.regular_bin_count
        level_counts = observations.batch.get_levels(encoder.name)[is_unseen].count_levels()
        unseen_level_counts = level_counts if len(level_counts) <= MAX_LEVELS else {}
        return ProfileSums(outcome_sums, scored_sums, expected_events, unseen_level_counts=unseen_level_counts)

    has_irregular_values = outcome_sums[:, binning.regular_bin_count :].any()
    regular_rows = bin_indices < binning.regular_bin_count if has_irregular_values else slice(None)
    numeric_sums = _aggregate_numeric_values(
        encoder,
        observations.batch.get_numbers(encoder.name)[regular_rows],
        observations.outcome[regular_rows],
        observations.weights[regular_rows],
    )
    return ProfileSums(outcome_sums, scored_sums, expected_events, numeric_sums)


def _aggregate_numeric_values(
    encoder: PredictorEncoder, values: FloatArray, outcome: IntArray, weights: Weights
) -> _NumericSums:
    weighted_values = weights.apply_weights(values)
    is_out_of_range = (values < encoder.min_value) | (values > encoder.max_value)
    return _NumericSums(
        non_event_total=float(weighted_values @ (outcome == NON_EVENT)),
        event_total=float(weighted_values @ (outcome == EVENT)),
        out_of_range_weight=float(weights.apply_weights(is_out_of_range).sum()),
        value_range=ValueRange(values.min(initial=np.inf), values.max(initial=-np.inf)),
        log_magnitude=_LogMagnitudeSums.from_values(values, weights),
    )


def _build_profile(name: str, encoder: PredictorEncoder, sums: ProfileSums, context: ResultContext) -> PredictorProfile:
    weight_scale = context.weight_scale
    regular_bin_count = encoder.binning.regular_bin_count
    counts = ClassCounts.from_sums(sums.outcome_sums)
    scored_counts = ClassCounts.from_sums(sums.scored_outcome_sums)
    woe, information_value_terms = compute_weights_of_evidence(counts)
    unscaled = BinDistribution.from_sums(sums.outcome_sums)
    distribution = unscaled.replace_fields(counts=[count * weight_scale for count in unscaled.counts])
    profile = PredictorProfile(
        distribution=distribution,
        csi=_compute_csi(name, distribution, context),
        non_events=(counts.non_events * weight_scale).tolist(),
        events=(counts.events * weight_scale).tolist(),
        woe=woe.tolist(),
        information_value=information_value_terms.sum(),
        effective_counts=counts.compute_effective_counts(),
        scored_rows=(scored_counts.row_counts * weight_scale).tolist(),
        scored_events=(scored_counts.events * weight_scale).tolist(),
        expected=(sums.expected_events * weight_scale).tolist(),
        unseen_levels=_select_unseen_levels(sums.unseen_level_counts),
    )
    numeric_sums = sums.numeric_sums
    if numeric_sums is None:
        level_count = int(np.count_nonzero(distribution.counts[:regular_bin_count]))
        unseen_weight = distribution.counts[regular_bin_count]
        return profile.replace_fields(is_constant=level_count == 1 and not unseen_weight)
    return profile.replace_fields(
        means=(
            divide_or_nan(numeric_sums.non_event_total, float(counts.non_events[:regular_bin_count].sum())),
            divide_or_nan(numeric_sums.event_total, float(counts.events[:regular_bin_count].sum())),
        ),
        is_constant=bool(numeric_sums.value_range.minimum == numeric_sums.value_range.maximum),
        out_of_range_share=divide_or_nan(numeric_sums.out_of_range_weight, sum_weights(sums.outcome_sums)),
        log_magnitude=numeric_sums.log_magnitude.compute_mean_and_std_error(),
    )


def _compute_csi(name: str, distribution: BinDistribution, context: ResultContext) -> Estimate:
    baseline = context.baseline
    if baseline is None or name not in baseline.profiles:
        return Estimate()
    cluster_sizes = (baseline.design_effects.mean_cluster_size, context.design_effects.mean_cluster_size)
    return compute_stability_index(baseline.profiles[name].distribution, distribution, cluster_sizes)


def _select_unseen_levels(level_counts: Mapping[str, int]) -> dict[str, int]:
    """Return the most frequent entries of `level_counts`, with ties in alphabetical order."""
    levels = [level for level, row_count in level_counts.items() if row_count >= _MIN_UNSEEN_LEVEL_ROW_COUNT]
    levels.sort(key=lambda level: (-level_counts[level], level))
    return {level: level_counts[level] for level in levels[:_MAX_STORED_UNSEEN_LEVELS]}
