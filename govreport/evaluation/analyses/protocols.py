"""The interface of a mergeable computation over scored rows, and its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import ClassVar, Protocol, Self

import numpy as np

from govreport.array_types import BoolArray, FloatArray
from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.config.sample import Role
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.content_overlap import RowHashSets
from govreport.evaluation.id_counts import IdCounts
from govreport.evaluation.records import SampleResult
from govreport.evaluation.row_copies import SampleCopies
from govreport.models.estimator_model import EstimatorModel
from govreport.models.protocols import Model, Predictions
from govreport.outcomes.binary_metrics import DesignEffects
from govreport.stats.frequency_table import UNKNOWN, Weights


@dataclass(frozen=True)
class EvaluationSettings:
    """The inputs of a pass that are the same for every batch. They are pickled for Dask workers."""

    spec: Spec
    model: Model
    challengers: Mapping[str, Model]
    source_name: str  # the data source that error messages name
    last_mature_start: int | None  # the start of the last mature cohort, if the target has a horizon
    class_weights: FloatArray | None = None  # one weight per outcome code, to undo oversampling
    baseline_end_date: date | None = None  # the date after which the rows are expected to fall
    includes_cohorts: bool = False  # whether to compute `SampleResult.cohorts`
    min_cell_rows: int = DEFAULT_MIN_CELL_ROWS

    def apply_class_weights(self, observations: Observations) -> Observations:
        return observations if self.class_weights is None else observations.apply_class_weights(self.class_weights)

    def cache_estimator_scores(self, batches: BatchCollection[Observations]) -> BatchCollection[Observations]:
        """If the model is an estimator, call it once for each row of `batches`, however many passes follow."""
        if not isinstance(self.model, EstimatorModel):
            return batches
        return batches.map_batches(partial(_add_scores, self.model, self.source_name)).persist()

    def predict_scores(self, observations: Observations) -> Predictions:
        """Return the model's predictions for unmodified rows. For modified inputs, call `model.predict_scores`."""
        if observations.scores is not None and isinstance(self.model, EstimatorModel):
            return self.model.build_predictions(observations.batch, observations.scores)
        return self.model.predict_scores(observations.batch, self.source_name)

    def predict_challenger_scores(self, observations: Observations) -> dict[str, FloatArray]:
        """Return the internal scores of each challenger whose input columns are in `observations`."""
        return {
            name: challenger.predict_scores(observations.batch, self.source_name).scores
            for name, challenger in self.challengers.items()
            if challenger.can_score(observations.batch)
        }


def _add_scores(model: EstimatorModel, source_name: str, observations: Observations) -> Observations:
    return replace(observations, scores=model.compute_scores(observations.batch, source_name))


@dataclass(frozen=True)
class ScoredBatch:
    """One sample's rows in one batch, with the model's predictions."""

    sample_name: str
    observations: Observations  # every row in scope, with class weights applied
    count_weights: Weights  # frequency weights only, because sampling and class weights are not row counts
    predictions: Predictions
    has_score: BoolArray
    expected_events: FloatArray  # weight times probability, or 0 for a row without a score or an outcome
    scored_rows: BoolArray | slice  # `has_score`, or a full slice if it is all True, so that indexing does not copy
    scored_observations: Observations  # the rows of `observations` that have a score

    @classmethod
    def from_observations(cls, sample_name: str, observations: Observations, settings: EvaluationSettings) -> Self:
        predictions = settings.predict_scores(observations)
        has_score = ~np.isnan(predictions.scores)
        reweighted = settings.apply_class_weights(observations)
        expected_events = reweighted.weights.apply_weights(settings.model.scale.to_probability(predictions.scores))
        return cls(
            sample_name=sample_name,
            observations=reweighted,
            count_weights=observations.weights if observations.weights.squared is None else Weights(),
            predictions=predictions,
            has_score=has_score,
            expected_events=np.where(has_score & (observations.outcome != UNKNOWN), expected_events, 0.0),
            scored_rows=slice(None) if has_score.all() else has_score,
            scored_observations=reweighted.filter_rows(has_score),
        )

    @property
    def scores(self) -> FloatArray:
        """The internal score of each row of `scored_observations`."""
        return self.predictions.scores[self.scored_rows]


@dataclass(frozen=True)
class ResultContext:
    """The properties of one sample that are known only after the passes."""

    sample_name: str
    role: Role
    weight_scale: float  # the factor that scales sampling weights to a mean of 1, and otherwise 1
    design_effects: DesignEffects
    baseline: SampleResult | None  # None if this sample is the baseline
    development_ids: IdCounts | None
    development_rows: RowHashSets | None = None  # None in a review, which has only the baseline's sketch
    copies: SampleCopies | None = None  # None under frequency weights


class Analysis[Aggregate, Result: Record](Protocol):
    """A computation over rows that supplies some fields of `SampleResult`.

    An implementation is a picklable frozen dataclass, listed in `registry.ANALYSIS_TYPES`. Its `Aggregate` must be
    mergeable by `merge_aggregates`. Each field of its `Result` is copied to the `SampleResult` field of the same name.
    If the analysis does not apply, or the merged aggregate is None, those fields keep their defaults.
    """

    # If True, one aggregate is merged over all the cohorts of a pass, which then share its memory limit.
    is_pooled: ClassVar[bool] = False

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        """Return the configured analysis, or None if it does not apply. This may run a pass over `batches`."""

    def aggregate_batch(self, scored_batch: ScoredBatch) -> Aggregate | None:
        """Return the aggregate of `scored_batch`, without side effects. This runs on any thread or worker."""

    def compute_result(self, aggregate: Aggregate, context: ResultContext) -> Result:
        """Return the result for the sample of `context`, from the `aggregate` merged over all batches."""
