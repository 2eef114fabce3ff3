"""The evaluation of a validation: the model, its baseline, and each sample's result against that baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.data.level_vocabulary import LevelVocabulary
from govreport.data.observations import Observations
from govreport.data.target_encoding import find_non_event_value
from govreport.errors import InputError, Parameter
from govreport.evaluation.analyses.protocols import EvaluationSettings
from govreport.evaluation.benchmark_records import BENCHMARK_NAME
from govreport.evaluation.differing_rows import DifferingRows
from govreport.evaluation.evaluator import EvaluatedSample, EvaluationOutput, assign_to_sample, evaluate_samples
from govreport.evaluation.holdout_split import split_holdout
from govreport.evaluation.level_folding import FoldedLevels, LevelFolder
from govreport.evaluation.records import Baseline, SampleResult
from govreport.evaluation.sample_loader import InputFile, Labels, Sample, SampleReader, ValidationInputs, merge_labels
from govreport.evaluation.training import TrainedModel, count_and_validate_sample, train_model
from govreport.models.factory import ModelSummary, StoredModel
from govreport.progress import ProgressCallback


class Evaluation(Record):
    model: ModelSummary
    challengers: dict[str, StoredModel]
    baseline: Baseline
    samples: dict[str, SampleResult]
    labels: Labels
    folded_levels: list[FoldedLevels] = []


def evaluate_validation(
    inputs: ValidationInputs,
    holdout: float | None,
    min_cell_rows: int,
    report_progress: ProgressCallback,
    differing_rows: dict[str, DifferingRows],
) -> tuple[Evaluation, list[InputFile]]:
    """Train the model and evaluate every sample. `holdout` is the share of the first sample to split off as "val".

    `differing_rows` receives the requested customer rows, which must stay out of the `Evaluation`.
    """
    first_sample, *other_samples = inputs.samples
    report_progress(f"Reading {first_sample.name}")
    filters = [sample.reader.source.options.where for sample in inputs.samples]
    level_folder = LevelFolder(inputs.spec, LevelVocabulary.from_spec(inputs.spec, filters), min_cell_rows)
    level_folder.learn_spellings(
        first_sample.name, first_sample.batches, first_sample.source_name, is_development=first_sample.role == "dev"
    )
    first_sample = replace(first_sample, batches=level_folder.fold_batches(first_sample.batches))
    first_samples = [first_sample] if holdout is None else _split_sample(inputs.spec, first_sample, holdout)
    samples = {sample.name: sample for sample in (*first_samples, *other_samples)}
    folded_samples = {
        sample.name: replace(sample, batches=level_folder.fold_batches(sample.batches)) for sample in other_samples
    }
    model = train_model(inputs, samples | folded_samples, min_cell_rows, report_progress)
    baseline, results = _evaluate_against_first_sample(
        inputs.spec, model, samples, level_folder, min_cell_rows, report_progress, differing_rows
    )
    readers = [sample.reader for sample in inputs.samples]
    for name in _find_development_copies(readers):
        id_statistics = results[name].id_statistics.replace_fields(
            overlap_share=1 - (holdout or 0), overlap_by="content"
        )
        results[name] = results[name].replace_fields(id_statistics=id_statistics)
    evaluation = Evaluation(
        model=model.summary,
        challengers=model.challengers,
        baseline=baseline,
        samples=results,
        labels=merge_labels(readers),
        folded_levels=level_folder.folded_levels,
    )
    return evaluation, [reader.describe_input() for reader in readers]


def _split_sample(spec: Spec, sample: Sample, holdout: float) -> list[Sample]:
    count_and_validate_sample(spec, sample)
    remaining_batches, holdout_batches = split_holdout(sample.batches, spec, holdout)
    subsamples = [
        replace(sample, batches=remaining_batches.persist()),
        replace(sample, name="val", role="val", batches=holdout_batches.persist()),
    ]
    if not all(subsample.batches.map_reduce(_get_row_count) for subsample in subsamples):
        cause = f"it has too few rows to hold out {holdout:.0%}"
        raise InputError(sample.source_name, cause, t"Change {Parameter('holdout')}.", code="empty_holdout_split")
    return subsamples


def _get_row_count(observations: Observations) -> int:
    return observations.batch.row_count


def _evaluate_against_first_sample(
    spec: Spec,
    model: TrainedModel,
    samples: Mapping[str, Sample],
    level_folder: LevelFolder,
    min_cell_rows: int,
    report_progress: ProgressCallback,
    differing_rows: dict[str, DifferingRows],
) -> tuple[Baseline, dict[str, SampleResult]]:
    def evaluate_sample(
        sample: Sample, baseline: Baseline | None, development: EvaluatedSample | None
    ) -> EvaluationOutput:
        report_progress(f"Testing on {sample.name}")
        settings = EvaluationSettings(
            spec=spec,
            model=model.summary.scorer,
            challengers=model.challengers,
            source_name=sample.source_name,
            last_mature_start=sample.reader.scope.last_mature_start,
            class_weights=model.class_weights if sample.is_oversampled else None,
            baseline_end_date=baseline.development_end_date if baseline and sample.role == "oot" else None,
            includes_cohorts=True,
            min_cell_rows=min_cell_rows,
        )
        refitted_names = [name for name, challenger in spec.challengers.items() if challenger.refit == sample.name]
        if baseline is None:
            refitted_names.append(BENCHMARK_NAME)
        evaluate_batches = partial(
            evaluate_samples,
            split_batch=partial(assign_to_sample, sample.name),
            settings=settings,
            role=sample.role,
            baseline=baseline,
            development=development,
            refitted_challengers=refitted_names,
        )
        batches = settings.cache_estimator_scores(sample.batches)
        if sample.reader is first_sample.reader:  # the first sample and its holdout are already folded
            output = evaluate_batches(batches)
        else:
            output = level_folder.evaluate_folded(sample.name, batches, evaluate_batches)
        differing_rows.update(output.differing_rows)
        return output

    first_sample, *other_samples = samples.values()
    output = evaluate_sample(first_sample, None, None)
    evaluated = output.samples[first_sample.name]
    baseline = Baseline(
        name=first_sample.name,
        cuts=evaluated.cuts,
        cutoff=evaluated.cutoff,
        non_event=find_non_event_value(output.read_statistics.target_value_counts, spec),
        sample=evaluated.result,
    )
    development = evaluated if first_sample.role == "dev" else None
    results = {first_sample.name: baseline.sample}
    for sample in other_samples:
        # Keep only the result, so that this sample's id tables are freed before the next sample's are built.
        results[sample.name] = evaluate_sample(sample, baseline, development).samples[sample.name].result
    holdouts = [result.get_headline_metrics() for result in results.values() if result.role == "val"]
    if first_sample.role == "dev" and holdouts:
        baseline = baseline.replace_fields(holdout=max(holdouts, key=lambda metrics: metrics.effective_minority_count))
    return baseline, results


def _find_development_copies(readers: Sequence[SampleReader]) -> list[str]:
    """Return the names of the samples that have the same content, filters and read settings as development.

    Equal metrics do not reveal such a copy once a holdout has been split off the development sample.
    """

    def get_content_key(reader: SampleReader) -> object:
        return reader.wait_for_fingerprint(), reader.source.options.where, reader.dataset.read_settings

    first_reader, *other_readers = readers
    if first_reader.source.role != "dev":
        return []
    return [reader.source.name for reader in other_readers if get_content_key(reader) == get_content_key(first_reader)]
