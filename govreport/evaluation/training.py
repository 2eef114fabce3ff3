"""The training step of a validation: the oversampling correction, the model and its challengers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, NumericArray
from govreport.base_record import NAN
from govreport.config.model_spec import Spec
from govreport.data.observations import Observations, ReadStatistics
from govreport.data.target_encoding import validate_target_values
from govreport.errors import InputError, suggest_closest_name
from govreport.evaluation.benchmark_records import BENCHMARK_NAME
from govreport.evaluation.benchmark_training import fit_benchmark
from govreport.evaluation.encoder_disclosure import conceal_encoders
from govreport.evaluation.evaluator import create_empty_sample_error
from govreport.evaluation.id_counts import IdAggregate
from govreport.evaluation.row_copies import CopyAggregate, SampleCopies
from govreport.evaluation.sample_loader import Sample, ValidationInputs
from govreport.models.estimator_model import EstimatorModel
from govreport.models.factory import (
    ModelSummary,
    StoredModel,
    build_estimator_model,
    build_supplied_model,
    fit_model,
    refit_model,
)
from govreport.models.linear import LinearModel
from govreport.models.logistic.problem import TrainingData
from govreport.models.preprocessing.encoder_fitting import fit_encoders
from govreport.models.score_column import ScoreColumnModel
from govreport.models.score_scale import ScoreScale
from govreport.progress import ProgressCallback
from govreport.stats.clustered_variance import Clusters
from govreport.stats.frequency_table import EVENT, NON_EVENT, count_outcomes


@dataclass(frozen=True)
class TrainedModel:
    summary: ModelSummary
    challengers: dict[str, StoredModel]
    class_weights: FloatArray | None  # one weight per outcome code, for the oversampled samples


@dataclass(frozen=True)
class _OversamplingCorrection:
    """The two equivalent adjustments that restore the population's event rate. The defaults mean no correction."""

    intercept_shift: float = NAN
    class_weights: FloatArray | None = None


@dataclass(frozen=True)
class SampleCounts:
    row_count: int
    non_event_weight: float
    event_weight: float
    clusters: Clusters | None
    copies: SampleCopies | None

    @property
    def has_both_classes(self) -> bool:
        return self.non_event_weight > 0 and self.event_weight > 0


def train_model(
    inputs: ValidationInputs, samples: Mapping[str, Sample], min_cell_rows: int, report_progress: ProgressCallback
) -> TrainedModel:
    """Fit the model to the first of `samples`, or build it from the spec, and do the same for each challenger.

    `samples` differs from `inputs.samples` if a holdout was split off.
    """
    spec, parser = inputs.spec, inputs.equation_parser
    is_fitted = spec.source == "fitted"
    sample = next(iter(samples.values()))
    counts = count_and_validate_sample(spec, sample, requires_outcomes=is_fitted)
    correction = _compute_oversampling_correction(inputs, samples, counts)

    report_progress("Fitting the model" if is_fitted else "Setting up the model")
    encoders = fit_encoders(
        sample.batches, counts.row_count, parser.predictors, parser.get_specified_levels(), sample.source_name
    )
    encoders = conceal_encoders(encoders, sample.batches, parser, min_cell_rows)
    training_data = _create_training_data(spec, sample, counts)
    if is_fitted:
        summary = fit_model(training_data, encoders, correction.intercept_shift)
    elif inputs.estimator:
        summary = build_estimator_model(inputs.estimator, encoders)
    else:
        replication_data = training_data if sample.role == "dev" and counts.event_weight > 0 else None
        summary = build_supplied_model(spec, parser, encoders, replication_data, correction.intercept_shift)
    challengers = _build_challengers(inputs, samples, summary.scorer, correction)
    if isinstance(summary.scorer, EstimatorModel) and sample.role == "dev" and counts.has_both_classes:
        intercept_shift = correction.intercept_shift if sample.is_oversampled else NAN
        if benchmark := fit_benchmark(summary.scorer, training_data, counts.row_count, min_cell_rows, intercept_shift):
            challengers[BENCHMARK_NAME] = benchmark
    return TrainedModel(summary, challengers, correction.class_weights)


def count_and_validate_sample(spec: Spec, sample: Sample, *, requires_outcomes: bool = False) -> SampleCounts:
    """Run one pass over `sample`, and raise InputError if it is empty or its target is unusable."""
    source_name, target = sample.source_name, spec.target
    read_statistics, row_count, outcome_sums, id_aggregate, copy_keys = sample.batches.map_reduce(
        partial(_count_batch, spec, sample.name)
    )
    if not row_count:
        raise create_empty_sample_error(read_statistics, source_name)
    validate_target_values(read_statistics.target_value_counts, spec, source_name)
    id_counts = id_aggregate.counts_by_sample.get(sample.name)
    copies = copy_keys.detect_copies(spec) if copy_keys else None
    if copies:
        id_counts = copies.discount_copies(id_counts)
    counts = SampleCounts(
        row_count=row_count,
        non_event_weight=float(outcome_sums[NON_EVENT]),
        event_weight=float(outcome_sums[EVENT]),
        clusters=id_counts.clusters if id_counts else None,
        copies=copies,
    )
    has_outcomes = counts.non_event_weight > 0 or counts.event_weight > 0
    if requires_outcomes and not has_outcomes:
        is_immature = bool(read_statistics.target_value_counts)
        reason = "no cohort in it is mature by the as-of date" if is_immature else f"{target.column!r} is blank"
        cause = f"there are no outcomes to fit on: {reason}"
        raise InputError(source_name, cause, "Use rows whose outcome is known.", code="no_outcomes")
    if has_outcomes and not counts.has_both_classes and (requires_outcomes or sample.role == "dev"):
        quantifier = "every" if counts.event_weight else "no"
        raise InputError(
            source_name,
            f"{target.column!r} has a single class: {quantifier} row is the event {target.event!r}",
            "A model needs both outcomes. Check `target.event` and any row filter.",
            code="single_class",
        )
    return counts


def _count_batch(
    spec: Spec, sample_name: str, observations: Observations
) -> tuple[ReadStatistics, int, NumericArray, IdAggregate, CopyAggregate | None]:
    row_count = observations.batch.row_count
    outcome_sums = count_outcomes(np.zeros(row_count, int), 1, observations.outcome, observations.weights).ravel()
    id_aggregate = IdAggregate.from_observations(spec, sample_name, observations)
    copy_keys = CopyAggregate.from_observations(spec, observations)
    return observations.read_statistics, row_count, outcome_sums, id_aggregate, copy_keys


def _create_training_data(spec: Spec, sample: Sample, counts: SampleCounts) -> TrainingData:
    batches = sample.batches
    if counts.copies and counts.copies.copy_count:
        batches = batches.map_batches(counts.copies.inflate_variances).persist()
    return TrainingData(spec, batches, counts.clusters, sample.source_name)


def _compute_oversampling_correction(
    inputs: ValidationInputs, samples: Mapping[str, Sample], first_sample_counts: SampleCounts
) -> _OversamplingCorrection:
    """Derive the correction from the first oversampled sample that has both classes."""
    spec = inputs.spec
    population_rate = spec.target.population_rate
    if population_rate is None:
        if oversampled_names := [name for name, options in spec.samples.items() if options.oversampled]:
            raise InputError(
                inputs.spec_source_name,
                f"the sample {oversampled_names[0]!r} is oversampled, but the population's event rate is not given",
                "Add `population_rate` to the target.",
                code="missing_population_rate",
            )
        return _OversamplingCorrection()
    for index, sample in enumerate(samples.values()):
        if not sample.is_oversampled:
            continue
        counts = first_sample_counts if index == 0 else count_and_validate_sample(spec, sample)
        if counts.has_both_classes:
            sample_rate = counts.event_weight / (counts.event_weight + counts.non_event_weight)
            return _OversamplingCorrection(
                intercept_shift=special.logit(population_rate) - special.logit(sample_rate),
                class_weights=np.array([(1 - population_rate) / (1 - sample_rate), population_rate / sample_rate, 1]),
            )
    return _OversamplingCorrection()


def _build_challengers(
    inputs: ValidationInputs, samples: Mapping[str, Sample], model: StoredModel, correction: _OversamplingCorrection
) -> dict[str, StoredModel]:
    challengers: dict[str, StoredModel] = {}
    for name, challenger in inputs.spec.challengers.items():
        sample_name = challenger.refit or ""
        if column := challenger.score:
            challengers[name] = ScoreColumnModel(encoders={}, column=column, scale=ScoreScale.from_column(column))
        elif sample_name in samples and isinstance(model, LinearModel):
            challengers[name] = _refit_challenger(inputs.spec, samples[sample_name], model, correction)
        else:
            raise InputError(
                inputs.spec_source_name,
                f"the challenger {name!r} is refitted on {challenger.refit!r}, which is not the name of a sample",
                suggest_closest_name(sample_name, samples),
                code="unknown_sample",
            )
    return challengers


def _refit_challenger(
    spec: Spec, sample: Sample, model: LinearModel, correction: _OversamplingCorrection
) -> LinearModel:
    sample = replace(sample, batches=sample.batches.persist())
    counts = count_and_validate_sample(spec, sample, requires_outcomes=True)
    training_data = _create_training_data(spec, sample, counts)
    _, challenger = refit_model(training_data, model, correction.intercept_shift if sample.is_oversampled else NAN)
    return challenger
