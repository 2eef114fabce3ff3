"""Assembly of a `SampleResult` from the outcome metrics, the breakdowns and the results of the analyses."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from govreport.base_record import NAN, NullableFloat, Record
from govreport.config.sample import Role
from govreport.evaluation.analyses.protocols import EvaluationSettings, ResultContext
from govreport.evaluation.breakdowns import build_baseline_distribution, compute_cohort_metrics, compute_segment_metrics
from govreport.evaluation.fairness_records import FairnessResult
from govreport.evaluation.fairness_scores import add_score_figures
from govreport.evaluation.records import ChallengerMetrics, SampleResult
from govreport.evaluation.sample_statistics import SampleStatistics
from govreport.evaluation.variance_pass import VarianceEstimates
from govreport.outcomes.binary_metrics import DesignEffects, Metrics


class _SampleProperties(Record):
    role: Role
    design_effects: DesignEffects
    is_quantized: bool
    auc_error_bound: NullableFloat
    is_training_sample: bool
    is_reweighted: bool


class _Breakdowns(Record):
    segments: dict[str, dict[str, Metrics]]
    cohorts: dict[str, Metrics]
    challengers: dict[str, ChallengerMetrics]


def build_sample_result(
    statistics: SampleStatistics,
    settings: EvaluationSettings,
    context: ResultContext,
    analysis_results: Sequence[Record],
    estimates: VarianceEstimates,
    refitted_challengers: Collection[str],
) -> SampleResult:
    """Return the sample's result. `refitted_challengers` names the challengers that were fitted to this sample."""
    spec, scores, design_effects = settings.spec, statistics.scores, context.design_effects
    is_training_sample = context.role == "dev" and (spec.source == "fitted" or scores.is_likely_training_sample())
    reference = context.baseline.distribution if context.baseline else None
    outcome_tasks: list[Callable[[], Record]] = [
        partial(scores.compute_metrics, build_baseline_distribution(statistics, context, reference), design_effects),
        partial(scores.compute_discrimination, statistics.cutoff, design_effects),
        partial(scores.compute_calibration, design_effects, is_training_sample=is_training_sample),
    ]
    outcome_results = statistics.run_tasks(outcome_tasks)
    tied_share = scores.concordance.tied / scores.concordance.pairs if scores.concordance else NAN
    properties = _SampleProperties(
        role=context.role,
        design_effects=design_effects,
        is_quantized=statistics.tables.is_quantized,
        auc_error_bound=tied_share / 2 if statistics.tables.is_quantized else NAN,
        is_training_sample=is_training_sample,
        is_reweighted=settings.class_weights is not None,
    )
    breakdowns = _Breakdowns(
        segments={
            column: compute_segment_metrics(statistics, context, column, settings.source_name)
            for column in spec.segments
        },
        cohorts=compute_cohort_metrics(statistics, context, spec.date.cohorts) if spec.date else {},
        challengers={
            name: pair.compute_metrics(
                estimates.gain_std_errors.get(name, NAN),
                design_effects,
                is_training_sample=name in refitted_challengers,
            ).replace_fields(swap_sets=estimates.swap_sets.get(name))
            for name, pair in statistics.challenger_pairs.items()
        },
    )
    if spec.fairness:
        analysis_results = [
            add_score_figures(result, statistics, spec.fairness) if isinstance(result, FairnessResult) else result
            for result in analysis_results
        ]
    return SampleResult.from_records([properties, *outcome_results, breakdowns, *analysis_results])
