"""The passes over one collection of batches, which holds one sample or many cohorts."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

from govreport.config.model_spec import Spec
from govreport.config.sample import Role
from govreport.data.observations import Observations, ReadStatistics
from govreport.data.target_encoding import validate_target_values
from govreport.engine.protocols import BatchCollection
from govreport.engine.reduction import merge_aggregates
from govreport.errors import InputError, Parameter
from govreport.evaluation.account_counts import add_account_counts
from govreport.evaluation.aggregation import BatchAggregates, BatchAggregator
from govreport.evaluation.analyses.protocols import EvaluationSettings, ResultContext
from govreport.evaluation.analyses.registry import create_analyses
from govreport.evaluation.analyses.row_accounting import COUNT, RowAccountingAnalysis, RowTotals, get_read_row_count
from govreport.evaluation.analyses.row_reuse import RowReuseAnalysis
from govreport.evaluation.analyses.score_reconciliation import ScoreReconciliationAnalysis
from govreport.evaluation.content_overlap import RowHashSets
from govreport.evaluation.differing_rows import DifferingRows
from govreport.evaluation.id_counts import IdCounts
from govreport.evaluation.records import Baseline, SampleResult
from govreport.evaluation.row_copies import SampleCopies
from govreport.evaluation.sample_result_builder import build_sample_result
from govreport.evaluation.sample_statistics import SampleStatistics
from govreport.evaluation.variance_pass import VarianceEstimates, VariancePass, VarianceSums

type BatchSplitter = Callable[[Observations], dict[str, Observations]]  # assigns the rows of a batch to sample names


@dataclass(frozen=True)
class EvaluatedSample:
    """The result of a sample, and the values that later samples need if it is their baseline."""

    result: SampleResult
    cuts: list[float]
    cutoff: float
    id_counts: IdCounts | None
    row_hashes: RowHashSets


class EvaluationOutput(NamedTuple):
    samples: dict[str, EvaluatedSample]
    read_statistics: ReadStatistics  # of all the batches, before they are split into samples
    differing_rows: dict[str, DifferingRows]  # by sample; empty unless the batches have `origins`


def assign_to_sample(sample_name: str, observations: Observations) -> dict[str, Observations]:
    """Assign every row to `sample_name`. With that argument bound, this is a `BatchSplitter`."""
    return {sample_name: observations}


def evaluate_samples(
    batches: BatchCollection[Observations],
    split_batch: BatchSplitter,
    settings: EvaluationSettings,
    role: Role,
    baseline: Baseline | None,
    *,
    development: EvaluatedSample | None = None,
    refitted_challengers: Collection[str] = (),
) -> EvaluationOutput:
    """Evaluate each sample that `split_batch` finds in `batches`. With `baseline` None, it is its own baseline.

    `development` is the sample to measure the overlap with.
    `refitted_challengers` names the challengers that were fitted to `batches`.
    """
    spec = settings.spec
    # The batches of an estimator are persisted already, with its scores.
    if spec.source != "estimator" and (settings.challengers or (spec.score and spec.source != "score")):
        batches = batches.persist()  # both need a second pass
    aggregator = BatchAggregator(settings, create_analyses(settings, batches))
    read_statistics, aggregates = _run_main_pass(batches, split_batch, aggregator, baseline)
    copies_by_sample = _detect_copies(aggregates, spec)
    if duplicated := {name: copies for name, copies in copies_by_sample.items() if copies.copy_count}:
        del aggregates
        split_batch = partial(_split_and_inflate_variances, split_batch, duplicated)
        read_statistics, aggregates = _run_main_pass(batches, split_batch, aggregator, baseline)
    statistics_by_sample = {
        name: SampleStatistics.from_aggregates(aggregates, name, settings, baseline, copies_by_sample.get(name))
        for name in aggregates.sample_names
    }
    estimates_by_sample = _run_variance_pass(batches, split_batch, statistics_by_sample, settings)
    repeated_id_counts = {
        name: statistics.id_counts
        for name, statistics in statistics_by_sample.items()
        if statistics.id_counts and statistics.id_counts.mean_cluster_size * statistics.id_counts.mean_multiplicity > 1
    }
    panel_batches = batches if repeated_id_counts else None
    del batches  # release the rows persisted above before the results are computed

    samples = {}
    for name, statistics in statistics_by_sample.items():
        estimates = estimates_by_sample.get(name, VarianceEstimates())
        mean_cluster_size = statistics.id_counts.mean_cluster_size if statistics.id_counts else 1.0
        context = ResultContext(
            sample_name=name,
            role=role,
            weight_scale=statistics.tables.weight_scale,
            design_effects=estimates.design_effects.replace_fields(mean_cluster_size=mean_cluster_size),
            baseline=baseline.sample if baseline else None,
            development_ids=development.id_counts if development else None,
            development_rows=development.row_hashes if development else None,
            copies=copies_by_sample.get(name),
        )
        analysis_results = aggregates.compute_results(aggregator.analyses, context)
        result = build_sample_result(statistics, settings, context, analysis_results, estimates, refitted_challengers)
        row_hashes = aggregates.get_aggregate(RowReuseAnalysis, name).hash_sets
        samples[name] = EvaluatedSample(
            result, statistics.cuts.tolist(), statistics.cutoff, statistics.id_counts, row_hashes
        )
    if panel_batches is not None:
        results = {name: sample.result for name, sample in samples.items()}
        results = add_account_counts(results, repeated_id_counts, panel_batches, split_batch, settings)
        samples |= {name: replace(samples[name], result=result) for name, result in results.items()}
    return EvaluationOutput(samples, read_statistics, _get_differing_rows(aggregator, aggregates))


def _get_differing_rows(aggregator: BatchAggregator, aggregates: BatchAggregates) -> dict[str, DifferingRows]:
    if not any(isinstance(analysis, ScoreReconciliationAnalysis) for analysis in aggregator.analyses):
        return {}
    return {
        name: rows
        for name in aggregates.sample_names
        if (rows := aggregates.get_aggregate(ScoreReconciliationAnalysis, name).differing_rows)
    }


def create_empty_sample_error(read_statistics: ReadStatistics, source_name: str) -> InputError:
    """Return the error that explains why no row is in scope."""
    row_count = get_read_row_count(read_statistics)
    if not row_count:
        return InputError(source_name, "there are no rows under the header", "Export the data again.", code="no_rows")
    exclusions = [key for key, totals in read_statistics.row_counts_by_reason.items() if totals[COUNT]]
    if any(reason == "future" for reason, _ in exclusions):
        cause = "all of its cohorts start after the as-of date"
        return InputError(source_name, cause, t"Give a later {Parameter('as_of')}.", code="only_future_cohorts")
    if filters := [subject for reason, subject in exclusions if reason == "filter"]:
        cause = f"none of its {row_count:,} rows passes the filters: {'; '.join(filters)}"
        return InputError(source_name, cause, "Check `where`.", code="all_rows_filtered")
    cause = f"none of its {row_count:,} rows has a weight above zero"
    return InputError(source_name, cause, "Check the weight column.", code="no_positive_weight")


def _run_main_pass(
    batches: BatchCollection[Observations],
    split_batch: BatchSplitter,
    aggregator: BatchAggregator,
    baseline: Baseline | None,
) -> tuple[ReadStatistics, BatchAggregates]:
    spec, source_name = aggregator.settings.spec, aggregator.settings.source_name
    read_statistics, aggregates = batches.map_reduce(partial(_aggregate_batch, split_batch, aggregator))
    if aggregates is None:
        raise create_empty_sample_error(read_statistics, source_name)
    row_totals = reduce(
        merge_aggregates, (aggregates.get_aggregate(RowAccountingAnalysis, name) for name in aggregates.sample_names)
    )
    if not row_totals.in_scope[COUNT]:
        raise create_empty_sample_error(read_statistics, source_name)
    non_event_value = baseline.non_event if baseline else None
    validate_target_values(read_statistics.target_value_counts, spec, source_name, non_event_value)
    if baseline is None and not row_totals.scored[COUNT]:
        raise _create_unscored_sample_error(row_totals, source_name)
    return read_statistics, aggregates


def _detect_copies(aggregates: BatchAggregates, spec: Spec) -> dict[str, SampleCopies]:
    return {
        name: copy_keys.detect_copies(spec)
        for name in aggregates.sample_names
        if (copy_keys := aggregates.get_aggregate(RowReuseAnalysis, name).copy_keys)
    }


def _split_and_inflate_variances(
    split_batch: BatchSplitter, copies_by_sample: Mapping[str, SampleCopies], observations: Observations
) -> dict[str, Observations]:
    return {
        name: copies_by_sample[name].inflate_variances(subset) if name in copies_by_sample else subset
        for name, subset in split_batch(observations).items()
    }


def _create_unscored_sample_error(row_totals: RowTotals, source_name: str) -> InputError:
    """Return an error that names the column responsible for the most exclusions."""
    row_counts = {
        (reason, subject): totals[COUNT]
        for (reason, subject), totals in row_totals.read_statistics.row_counts_by_reason.items()
        if reason not in ("read", "filter")
    }
    _, column = max(row_counts, key=row_counts.__getitem__)
    remedy = f"Check the values of {column!r} against the model, or specify how to treat its missing values."
    return InputError(source_name, "no row could be scored", remedy, code="no_scored_rows")


def _aggregate_batch(
    split_batch: BatchSplitter, aggregator: BatchAggregator, observations: Observations
) -> tuple[ReadStatistics, BatchAggregates | None]:
    aggregates = [aggregator.aggregate_batch(name, subset) for name, subset in split_batch(observations).items()]
    return observations.read_statistics, reduce(merge_aggregates, aggregates) if aggregates else None


def _run_variance_pass(
    batches: BatchCollection[Observations],
    split_batch: BatchSplitter,
    statistics_by_sample: Mapping[str, SampleStatistics],
    settings: EvaluationSettings,
) -> dict[str, VarianceEstimates]:
    """Return the estimates of the samples that need a variance pass. If none does, `batches` is not read."""
    variance_passes = {
        name: variance_pass
        for name, statistics in statistics_by_sample.items()
        if (variance_pass := VariancePass.from_statistics(statistics, settings))
    }
    if not variance_passes:
        return {}
    sums_by_sample = batches.map_reduce(partial(_aggregate_variances, split_batch, variance_passes))
    return {name: variance_passes[name].compute_estimates(sums) for name, sums in sums_by_sample.items()}


def _aggregate_variances(
    split_batch: BatchSplitter, variance_passes: Mapping[str, VariancePass], observations: Observations
) -> dict[str, VarianceSums]:
    return {
        name: variance_passes[name].aggregate_batch(subset)
        for name, subset in split_batch(observations).items()
        if name in variance_passes
    }
