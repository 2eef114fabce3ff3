"""The search for a weak segment in a test sample: its rows, and their split into halves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import NAN
from govreport.data.batch import ColumnKey
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.benchmark_records import MIN_SEARCH_EVENTS, BenchmarkResult, SegmentSearch
from govreport.evaluation.row_hashing import mix_bits
from govreport.evaluation.row_sample import RowSample, get_row_sample
from govreport.evaluation.segment_bins import SegmentBins
from govreport.evaluation.segment_search import SampleHalf, SegmentSearcher
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN
from govreport.stats.slice_contrast import ScoredOutcomes

_MIN_GROUP_SIZE = 30
_MAX_LOG_ODDS = 12  # limits the leverage of a probability of 0 or 1
_SPLIT_SEED = 15
_ACCOUNT_KEY = ColumnKey("number", "\0account")
_ACCOUNT_SHIFT = np.uint64(40)  # leaves 24 bits of the id's hash, which a row's hash reads in single precision


@dataclass(frozen=True)
class BenchmarkAnalysis(Analysis[RowSample | tuple[()], BenchmarkResult]):
    """With an id, the aggregate is a row sample that has each row's account. Otherwise the shared one serves."""

    settings: EvaluationSettings

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        return cls(settings) if settings.model.encoders else None

    def aggregate_batch(self, scored_batch: ScoredBatch) -> RowSample | tuple[()]:
        id_column = self.settings.spec.id
        if not id_column or scored_batch.sample_name == "dev":
            return ()
        with_accounts = replace(
            scored_batch,
            observations=_add_account_column(scored_batch.observations, id_column),
            scored_observations=_add_account_column(scored_batch.scored_observations, id_column),
        )
        return RowSample.from_scored_batch(with_accounts, self.settings)

    def compute_result(self, aggregate: RowSample | tuple[()], context: ResultContext) -> BenchmarkResult:
        sample = aggregate or get_row_sample(context)
        if sample is None or context.role == "dev":
            return BenchmarkResult()
        weights = sample.weights.apply_weights(np.ones(sample.row_count))
        squared_weights = sample.weights.apply_squared_weights(np.ones(sample.row_count))
        class_weights = np.bincount(sample.outcome, weights, UNKNOWN)
        rarer_outcome = EVENT if class_weights[EVENT] <= class_weights[NON_EVENT] else NON_EVENT
        is_rarer = sample.outcome == rarer_outcome
        # This scale makes the weight of the rarer class its effective count.
        weight_scale = class_weights[rarer_outcome] / squared_weights[is_rarer].sum() if is_rarer.any() else 0.0
        minority_count = float(class_weights[rarer_outcome] * weight_scale)
        if round(minority_count, 6) < MIN_SEARCH_EVENTS:
            return BenchmarkResult()

        model = self.settings.model
        bins = [SegmentBins.from_encoder(encoder, sample.batch, weights) for encoder in model.encoders.values()]
        basis = _build_basis(sample.scores, weights, has_probability=model.scale.has_probability)
        probabilities = np.full(sample.row_count, NAN)
        if model.scale.has_probability:
            probabilities = model.scale.to_probability(sample.scores)
        first_fractions, cluster_indices = _split_rows(sample, context)
        halves = []
        for fractions in (first_fractions, 1 - first_fractions):
            rows = np.flatnonzero((fractions > 0) & (sample.outcome != UNKNOWN))
            if is_rarer[rows].all() or not is_rarer[rows].any() or not np.ptp(basis[1, rows]):
                return BenchmarkResult(segment_search=SegmentSearch(row_count=0, segment=None))
            outcomes = ScoredOutcomes(
                basis=basis[:, rows],
                outcomes=is_rarer[rows].astype(np.float64),
                weights=(weights * fractions)[rows] * weight_scale,
                squared_weights=(squared_weights * fractions)[rows] * weight_scale**2,
                cluster_indices=None if cluster_indices is None else cluster_indices[rows],
            )
            inputs = [item.binned.take_rows(rows) for item in bins]
            row_counts = np.round(sample.multiplicities * fractions)[rows]
            halves.append(SampleHalf(outcomes, inputs, row_counts, probabilities[rows], sample.outcome[rows] == EVENT))

        searcher = SegmentSearcher(
            bins=bins,
            min_group_size=max(self.settings.min_cell_rows, _MIN_GROUP_SIZE),
            is_event_rarer=rarer_outcome == EVENT,
            variance_factors=self._list_variance_factors(context, minority_count / 2),
        )
        row_count = round(sum(half.row_counts.sum() for half in halves))
        return BenchmarkResult(
            segment_search=SegmentSearch(row_count=row_count, segment=searcher.find_weak_segment(*halves))
        )

    def _list_variance_factors(self, context: ResultContext, half_minority_count: float) -> list[float]:
        """A level with its own coefficient misfits by that coefficient's error, even in a sound model."""
        baseline, fit_share = context.baseline, 0.0
        if baseline and baseline.is_training_sample and baseline.effective_minority_count > 0:
            fit_share = half_minority_count / baseline.effective_minority_count
        return [1 + fit_share * (encoder.coding != "value") for encoder in self.settings.model.encoders.values()]


def _add_account_column(observations: Observations, id_column: str) -> Observations:
    ids = observations.batch.get_ids(id_column)
    accounts = np.where(ids == 0, NAN, mix_bits(ids) >> _ACCOUNT_SHIFT)
    batch = replace(observations.batch, columns=observations.batch.columns | {_ACCOUNT_KEY: accounts})
    return replace(observations, batch=batch)


def _split_rows(sample: RowSample, context: ResultContext) -> tuple[FloatArray, IntArray | None]:
    """Return the fraction of each distinct row's observations in the first half, and each row's account index.

    The rows of an account stay together, as do copies. Other equal rows are independent, and are split at random.
    """
    has_copies = bool(context.copies and context.copies.copy_count)
    trial_counts = np.ones(sample.row_count, np.int64) if has_copies else sample.multiplicities.astype(np.int64)
    fractions = np.random.default_rng(_SPLIT_SEED).binomial(trial_counts, 0.5) / trial_counts
    if _ACCOUNT_KEY not in sample.columns:
        return fractions, None
    accounts = sample.batch.get_numbers(_ACCOUNT_KEY.column)
    _, cluster_indices = np.unique(accounts, return_inverse=True, equal_nan=False)
    return np.where(np.isnan(accounts), fractions, accounts % 2), cluster_indices


def _build_basis(scores: FloatArray, weights: FloatArray, *, has_probability: bool) -> FloatArray:
    """Return the terms of the recalibration. Points may be on any monotone scale, so their ranks get a cubic."""
    if has_probability:
        log_odds = np.clip(scores, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        return np.array([np.ones(len(scores)), log_odds - np.average(log_odds, weights=weights)])
    _, score_indices = np.unique(scores, return_inverse=True)
    shares = np.bincount(score_indices, weights) / weights.sum()
    normal_scores = special.ndtri(shares.cumsum() - shares / 2)[score_indices]
    return np.array([np.ones(len(scores)), normal_scores, normal_scores**2 - 1, normal_scores**3 - 3 * normal_scores])
