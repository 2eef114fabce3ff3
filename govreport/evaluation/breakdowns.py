"""The headline metrics of each segment and each cohort of a sample."""

from collections.abc import Mapping
from functools import partial

from govreport.config.model_spec import CohortFrequency
from govreport.data.cohorts import UNDATED, format_cohort_name
from govreport.evaluation.analyses.protocols import ResultContext
from govreport.evaluation.sample_statistics import SampleStatistics
from govreport.evaluation.score_tables import TableKey, require_segment_limit
from govreport.models.preprocessing.encoder_fitting import get_level_sort_key
from govreport.outcomes.binary import BaselineDistribution
from govreport.outcomes.binary_metrics import Metrics
from govreport.stats.stability import BinDistribution


def compute_segment_metrics(
    statistics: SampleStatistics, context: ResultContext, column: str, source_name: str
) -> dict[str, Metrics]:
    """Return the metrics of each level of `column`. Its PSI is relative to the same level in the baseline."""
    levels = [key.level for key in statistics.tables.list_keys("segment") if key.subject == column]
    levels.sort(key=get_level_sort_key)
    require_segment_limit(column, len(levels), source_name)
    baseline_metrics = context.baseline.segments.get(column, {}) if context.baseline else {}
    references = {
        TableKey("segment", column, level): baseline_metrics[level].distribution if level in baseline_metrics else None
        for level in levels
    }
    return dict(zip(levels, _compute_table_metrics(statistics, context, references), strict=True))


def compute_cohort_metrics(
    statistics: SampleStatistics, context: ResultContext, frequency: CohortFrequency
) -> dict[str, Metrics]:
    """Return the metrics of each cohort. Its PSI is relative to the whole baseline, which may be this sample."""
    keys = sorted(key for key in statistics.tables.list_keys("cohort") if key.cohort_start != UNDATED)
    baseline = context.baseline
    reference = baseline.distribution if baseline else statistics.scores.compute_distribution(statistics.cuts)
    names = [format_cohort_name(key.cohort_start, frequency) for key in keys]
    return dict(zip(names, _compute_table_metrics(statistics, context, dict.fromkeys(keys, reference)), strict=True))


def build_baseline_distribution(
    statistics: SampleStatistics, context: ResultContext, reference: BinDistribution | None
) -> BaselineDistribution:
    mean_cluster_size = context.baseline.design_effects.mean_cluster_size if context.baseline else 1
    return BaselineDistribution(statistics.cuts, reference, mean_cluster_size)


def _compute_table_metrics(
    statistics: SampleStatistics, context: ResultContext, references: Mapping[TableKey, BinDistribution | None]
) -> list[Metrics]:
    def compute_metrics(key: TableKey) -> Metrics:
        baseline_distribution = build_baseline_distribution(statistics, context, references[key])
        return statistics.tables.compute_statistics(key).compute_metrics(baseline_distribution, context.design_effects)

    return statistics.run_tasks([partial(compute_metrics, key) for key in references])
