"""The figures of protected groups that come from score tables, because the cut-off is known only after the pass."""

import math

import numpy as np

from govreport.config.fairness import FairnessSpec
from govreport.evaluation.fairness_records import FairnessResult, ProtectedGroup
from govreport.evaluation.sample_statistics import SampleStatistics
from govreport.evaluation.score_tables import TableKey
from govreport.models.preprocessing.binning import MISSING
from govreport.outcomes.binary import ScoreStatistics
from govreport.outcomes.binary_metrics import DesignEffects
from govreport.stats.disparity import RateSums, ScoreSums
from govreport.stats.frequency_table import ClassCounts, compute_totals


def add_score_figures(result: FairnessResult, statistics: SampleStatistics, spec: FairnessSpec) -> FairnessResult:
    """Return `result`, which is that of `FairnessAnalysis`, with each group's score figures and the comparisons."""
    table_keys = set(statistics.tables.list_keys("group"))

    def complete_group(column: str, level: str, group: ProtectedGroup) -> ProtectedGroup:
        key = TableKey("group", column, level)
        if key not in table_keys:
            return group
        scores = statistics.tables.compute_statistics(key)
        group = _add_performance(group, scores)
        return group if math.isnan(statistics.cutoff) else _add_cutoff_rates(group, scores, statistics.cutoff, spec)

    return FairnessResult.from_attributes(
        {
            column: attribute.replace_fields(
                groups={level: complete_group(column, level, group) for level, group in attribute.groups.items()},
                unknown=complete_group(column, MISSING, attribute.unknown),
            )
            for column, attribute in result.protected_attributes.items()
        }
    )


def _add_performance(group: ProtectedGroup, scores: ScoreStatistics) -> ProtectedGroup:
    weights, squared_weights = compute_totals(scores.frequency_table.sums)
    display_scores = scores.scale.to_display_score(scores.frequency_table.keys)
    design_effects = DesignEffects(auc=group.cluster_size, slope=group.cluster_size)
    metrics, counts = scores.compute_metrics(None, design_effects), scores.counts
    return group.replace_fields(
        scores=ScoreSums(
            weight=weights.sum(),
            squared_weight=squared_weights.sum(),
            score_sum=weights @ display_scores,
            squared_score_sum=weights @ display_scores**2,
        ),
        outcomes=RateSums(
            successes=counts.events.sum(),
            failures=counts.non_events.sum(),
            successes_squared=counts.events_squared.sum(),
            failures_squared=counts.non_events_squared.sum(),
        ),
        expected=metrics.expected if scores.has_labels else 0.0,
        auc=metrics.auc_estimate,
        calibration_slope=scores.estimate_calibration_slope(design_effects),
    )


def _add_cutoff_rates(
    group: ProtectedGroup, scores: ScoreStatistics, cutoff: float, spec: FairnessSpec
) -> ProtectedGroup:
    """As in the confusion matrix, a score at `cutoff` predicts an event."""
    sums = scores.frequency_table.sum_by_bin(np.array([np.nextafter(cutoff, -np.inf)]))
    counts = ClassCounts.from_sums(sums)
    if spec.decision is None:
        decisions = RateSums.from_bins(*compute_totals(sums), success_index=int(spec.event_is_favourable))
        group = group.replace_fields(decisions=decisions)
    return group.replace_fields(
        false_positives=RateSums.from_bins(counts.non_events, counts.non_events_squared, success_index=1),
        false_negatives=RateSums.from_bins(counts.events, counts.events_squared, success_index=0),
    )
