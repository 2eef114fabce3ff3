"""The evaluation of a review: new rows measured against a stored model and baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np

from govreport.array_types import IntArray
from govreport.base_record import Record
from govreport.config.model_spec import CohortFrequency, Spec
from govreport.config.sample import SampleSource
from govreport.data.batch import ColumnKey
from govreport.data.cohorts import UNDATED, format_cohort_name
from govreport.data.exclusions import ExclusionReason, count_rows_and_weight
from govreport.data.input_columns import inspect_column_dtypes
from govreport.data.level_vocabulary import LevelVocabulary
from govreport.data.observations import Observations, ReadStatistics
from govreport.data.readers.base import RawTable
from govreport.engine.protocols import BatchCollection, Engine
from govreport.errors import InputError, Parameter
from govreport.evaluation.analyses.protocols import EvaluationSettings
from govreport.evaluation.analyses.row_accounting import (
    build_waterfall,
    create_read_counts,
    get_read_row_count,
    get_skipped_lines,
)
from govreport.evaluation.differing_rows import DifferingRows
from govreport.evaluation.estimator_binding import create_bound_estimator
from govreport.evaluation.evaluator import BatchSplitter, assign_to_sample, evaluate_samples
from govreport.evaluation.exclusion_totals import build_incomplete_row_totals
from govreport.evaluation.level_folding import FoldedLevels, LevelFolder
from govreport.evaluation.records import ExclusionCount, SampleResult
from govreport.evaluation.sample_loader import InputFile, SampleReader, open_estimator_table, open_sample_reader
from govreport.evaluation.score_tables import group_rows_by_code
from govreport.evaluation.validation import Evaluation
from govreport.evaluation.value_screen_records import ExclusionTotals
from govreport.models.adapters.protocols import Estimator
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.estimator_model import EstimatorModel
from govreport.models.preprocessing.binning import MISSING
from govreport.progress import ProgressCallback
from govreport.stats.frequency_table import Weights


class Extract(Record):
    """The row counts of a dated review, before its rows are split into cohorts."""

    rows_read: int
    waterfall: list[ExclusionCount]
    skipped_lines: dict[str, int]
    incomplete_rows: ExclusionTotals = ExclusionTotals()  # the rows without a date or a weight

    def count_excluded_rows(self, reason: ExclusionReason) -> int:
        return sum(exclusion.row_count for exclusion in self.waterfall if exclusion.reason == reason)


@dataclass(frozen=True)
class ReviewEstimator:
    bound: BoundEstimator
    raw_table: RawTable  # the first extract, which was opened for its dtypes


def bind_review_estimator(
    estimator: Estimator, model: EstimatorModel, spec: Spec, source: SampleSource
) -> ReviewEstimator:
    raw_table = open_estimator_table(source, spec, ())
    dtypes = inspect_column_dtypes(source, raw_table, model.input_columns, spec.read)
    return ReviewEstimator(create_bound_estimator(estimator, model.inputs, dtypes), raw_table)


def evaluate_review(
    spec: Spec,
    previous: Evaluation,
    sources: list[SampleSource],
    as_of: date,
    engine: Engine,
    min_cell_rows: int,
    report_progress: ProgressCallback,
    differing_rows: dict[str, DifferingRows],
    estimator: ReviewEstimator | None = None,
) -> tuple[dict[str, SampleResult], Extract | None, list[InputFile], list[FoldedLevels]]:
    """Return one result per cohort if `spec` has a date, and otherwise one per source and no `Extract`.

    `differing_rows` receives the requested customer rows.
    """
    model, first_raw_table = previous.model.scorer, None
    if estimator and isinstance(model, EstimatorModel):
        model, first_raw_table = model.bind_estimator(estimator.bound), estimator.raw_table
    is_numeric = {name: encoder.binning.cuts is not None for name, encoder in model.encoders.items()}
    optional_keys = [ColumnKey("level", spec.target.column)]
    all_readers = [
        open_sample_reader(source, spec, is_numeric, as_of, engine, optional_keys, None if index else first_raw_table)
        for index, source in enumerate(sources)
    ]
    stored_levels = _list_baseline_levels(previous)
    all_readers = [replace(reader, scope=replace(reader.scope, stored_levels=stored_levels)) for reader in all_readers]
    vocabulary = LevelVocabulary.from_spec(spec, [source.options.where for source in sources])
    vocabulary = vocabulary.add_stored_levels(stored_levels)
    for sample in previous.samples.values():  # a segment that is newer than the baseline keeps its first spelling
        segment_levels = {
            column: dict.fromkeys(levels.keys() - {MISSING}, 1) for column, levels in sample.segments.items()
        }
        vocabulary = vocabulary.add_observed_levels(segment_levels)
    level_folder = LevelFolder(spec, vocabulary, min_cell_rows)

    def evaluate_readers(
        readers: Sequence[SampleReader], split_batch: BatchSplitter
    ) -> tuple[dict[str, SampleResult], ReadStatistics]:
        report_progress(f"Testing on {', '.join(reader.dataset.name for reader in readers)}")
        batches = _read_pooled_batches(readers, engine)
        if spec.date:
            batches = batches.map_batches(partial(_exclude_undated_and_future_rows, as_of))
        settings = EvaluationSettings(
            spec=spec,
            model=model,
            challengers=previous.challengers,
            source_name=" and ".join(reader.dataset.source_name for reader in readers),
            last_mature_start=readers[0].scope.last_mature_start,
            baseline_end_date=previous.baseline.development_end_date,
            min_cell_rows=min_cell_rows,
        )
        samples, read_statistics, rows_by_sample = level_folder.evaluate_folded(
            "the extract" if spec.date else readers[0].source.name,
            settings.cache_estimator_scores(batches),
            partial(
                evaluate_samples, split_batch=split_batch, settings=settings, role="oot", baseline=previous.baseline
            ),
        )
        differing_rows.update(rows_by_sample)
        return {name: sample.result for name, sample in samples.items()}, read_statistics

    if not spec.date:
        results: dict[str, SampleResult] = {}
        for reader in all_readers:
            reader_results, _ = evaluate_readers([reader], partial(assign_to_sample, reader.source.name))
            results |= reader_results
        return results, None, [reader.describe_input() for reader in all_readers], level_folder.folded_levels

    try:
        results, read_statistics = evaluate_readers(all_readers, partial(_split_by_cohort, spec.date.cohorts))
    except InputError:
        row_count, undated_row_count = _read_pooled_batches(all_readers, engine).map_reduce(_count_undated_rows)
        if row_count and row_count == undated_row_count:
            raise InputError(
                all_readers[0].dataset.source_name,
                f"{spec.date.column!r} is blank in every row, so there is no cohort",
                "Export the extract with its dates.",
                code="all_dates_missing",
            ) from None
        raise
    input_files = [reader.describe_input() for reader in all_readers]
    if len({input_file.sha256 for input_file in input_files}) < len(input_files):
        cause = "the same rows are given twice, and would be counted twice"
        raise InputError(Parameter("data"), cause, "Give each file once.", code="duplicate_input")
    extract = Extract(
        rows_read=get_read_row_count(read_statistics),
        waterfall=build_waterfall(read_statistics.row_counts_by_reason),
        skipped_lines=get_skipped_lines(read_statistics),
        incomplete_rows=build_incomplete_row_totals(read_statistics.incomplete_rows),
    )
    return results, extract, input_files, level_folder.folded_levels


def _list_baseline_levels(previous: Evaluation) -> dict[str, list[str]]:
    """Return the levels of each predictor and segment. A 0.1.0 baseline can have several spellings of one."""
    levels = {column: list(names.keys() - {MISSING}) for column, names in previous.baseline.sample.segments.items()}
    for column, attribute in previous.baseline.sample.protected_attributes.items():
        levels[column] = [*levels.get(column, ()), *attribute.groups]
    for name, encoder in previous.model.scorer.encoders.items():
        levels[name] = [*levels.get(name, ()), *encoder.binning.levels, *encoder.binning.merged]
    return levels


def _read_pooled_batches(readers: Sequence[SampleReader], engine: Engine) -> BatchCollection[Observations]:
    return engine.read_batches([partition for reader in readers for partition in reader.partitions])


def _get_cohort_starts(observations: Observations) -> IntArray:
    return np.full(observations.batch.row_count, UNDATED) if observations.cohort is None else observations.cohort


def _count_undated_rows(observations: Observations) -> tuple[int, int]:
    """Return the number of rows, and the number of those without a date."""
    return observations.batch.row_count, int(np.count_nonzero(_get_cohort_starts(observations) == UNDATED))


def _exclude_undated_and_future_rows(as_of: date, observations: Observations) -> Observations:
    cohort_starts = _get_cohort_starts(observations)
    next_month = as_of.year * 12 + as_of.month  # a cohort start is year * 12 + month - 1
    is_undated = cohort_starts == UNDATED
    is_future = cohort_starts >= next_month
    row_counts = dict(observations.read_statistics.row_counts_by_reason)
    row_counts["no_date", ""] = count_rows_and_weight(is_undated, Weights())
    row_counts["future", ""] = count_rows_and_weight(is_future, Weights())
    read_statistics = replace(observations.read_statistics, row_counts_by_reason=row_counts)
    return replace(observations, read_statistics=read_statistics).filter_rows(~is_undated & ~is_future)


def _split_by_cohort(frequency: CohortFrequency, observations: Observations) -> dict[str, Observations]:
    return {
        format_cohort_name(cohort_start, frequency): replace(
            observations.take_rows(row_indices), read_statistics=ReadStatistics(create_read_counts(len(row_indices)))
        )
        for cohort_start, row_indices in group_rows_by_code(_get_cohort_starts(observations))
    }
