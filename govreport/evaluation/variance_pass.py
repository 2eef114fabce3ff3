"""The second pass, for the variances that frequency tables cannot give: of clustered rows and of paired scores.

It also counts the swap sets, whose cut-offs are known only after the main pass.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from govreport.array_types import FloatArray, NumericArray
from govreport.data.observations import Observations
from govreport.evaluation.analyses.protocols import EvaluationSettings
from govreport.evaluation.influence_functions import AucInfluence, InfluenceFunctions, compute_design_effects
from govreport.evaluation.records import SwapSets
from govreport.evaluation.sample_statistics import SampleStatistics
from govreport.evaluation.swap_sets import SwapCutoffs, build_swap_sets
from govreport.outcomes.binary import ScoreStatistics
from govreport.outcomes.binary_metrics import DesignEffects
from govreport.stats.clustered_variance import Clusters, ClusterSums
from govreport.stats.frequency_table import UNKNOWN
from govreport.stats.frequency_table_set import quantize_scores


@dataclass(frozen=True)
class VarianceSums:
    """Sums for each challenger's gain in AUC, followed by those for `InfluenceFunctions.compute_influences`."""

    independent_variances: FloatArray
    cluster_sums: ClusterSums | None
    swap_sums: dict[str, NumericArray]  # by challenger


@dataclass(frozen=True)
class VarianceEstimates:
    """The defaults apply to a sample that needs no variance pass."""

    design_effects: DesignEffects = field(default_factory=DesignEffects)
    gain_std_errors: Mapping[str, float] = field(default_factory=dict)  # of each challenger's gain in AUC
    swap_sets: Mapping[str, SwapSets] = field(default_factory=dict)  # by challenger


class _PairedInfluence(NamedTuple):
    model: AucInfluence
    challenger: AucInfluence


@dataclass(frozen=True)
class VariancePass:
    """The variance pass over one sample."""

    settings: EvaluationSettings
    clusters: Clusters | None
    influence_functions: InfluenceFunctions | None  # None without `clusters`
    paired_influences: Mapping[str, _PairedInfluence]
    swap_cutoffs: Mapping[str, SwapCutoffs]
    rows_per_id: float
    weight_scale: float
    is_quantized: bool

    @classmethod
    def from_statistics(cls, statistics: SampleStatistics, settings: EvaluationSettings) -> Self | None:
        """Return None if the sample lacks one of the classes, or has neither clusters nor challengers."""
        scores = statistics.scores
        if scores.ranking is None:
            return None
        clusters = statistics.id_counts.clusters if statistics.id_counts else None
        paired_influences = _build_paired_influences(statistics)
        if not (clusters or paired_influences):
            return None
        return cls(
            settings=settings,
            clusters=clusters,
            influence_functions=InfluenceFunctions.from_statistics(scores, scores.ranking) if clusters else None,
            paired_influences=paired_influences,
            swap_cutoffs={
                name: SwapCutoffs.from_pair(statistics.challenger_pairs[name], statistics.cutoff)
                for name in paired_influences
                if not math.isnan(statistics.cutoff)
            },
            rows_per_id=max(statistics.id_counts.mean_cluster_size, 1.0) if statistics.id_counts else 1.0,
            weight_scale=statistics.tables.weight_scale,
            is_quantized=statistics.tables.is_quantized,
        )

    def aggregate_batch(self, observations: Observations) -> VarianceSums:
        settings = self.settings
        observations = settings.apply_class_weights(observations.filter_rows(observations.outcome != UNKNOWN))
        scores = settings.predict_scores(observations).scores
        has_score = ~np.isnan(scores)
        observations = observations.filter_rows(has_score)
        scores = self._to_table_keys(scores[has_score])
        scores_by_challenger = settings.predict_challenger_scores(observations)
        influences = self._compute_gain_influences(observations, scores, scores_by_challenger)
        if self.influence_functions:
            influences += self.influence_functions.compute_influences(scores, observations.outcome)
        influence_matrix = np.nan_to_num(np.array(influences)) * self.weight_scale
        independent_variances = observations.weights.apply_squared_weights(influence_matrix**2).sum(axis=1)
        cluster_sums = None
        if self.clusters and settings.spec.id:
            ids = observations.batch.get_ids(settings.spec.id)
            cluster_sums = self.clusters.sum_by_cluster(influence_matrix, ids, observations.weights)
        swap_sums = {}
        for name, cutoffs in self.swap_cutoffs.items():
            is_paired = ~np.isnan(scores_by_challenger[name])
            challenger_scores = self._to_table_keys(scores_by_challenger[name][is_paired])
            swap_sums[name] = cutoffs.aggregate_rows(
                scores[is_paired], challenger_scores, observations.outcome[is_paired], observations.weights[is_paired]
            )
        return VarianceSums(independent_variances, cluster_sums, swap_sums)

    def _compute_gain_influences(
        self, observations: Observations, model_scores: FloatArray, scores_by_challenger: Mapping[str, FloatArray]
    ) -> list[FloatArray]:
        gain_influences = []
        for name, challenger_scores in scores_by_challenger.items():
            if name not in self.paired_influences:
                continue
            model, challenger = self.paired_influences[name]
            is_paired = ~np.isnan(challenger_scores)
            outcome = observations.outcome[is_paired]
            influence = np.zeros(len(model_scores))
            influence[is_paired] = challenger.compute_influence(
                self._to_table_keys(challenger_scores[is_paired]), outcome
            ) - model.compute_influence(model_scores[is_paired], outcome)
            gain_influences.append(influence)
        return gain_influences

    def _to_table_keys(self, scores: FloatArray) -> FloatArray:
        return quantize_scores(scores) if self.is_quantized else scores

    def compute_estimates(self, sums: VarianceSums) -> VarianceEstimates:
        variances = sums.independent_variances
        if sums.cluster_sums is not None:
            variances = sums.cluster_sums.compute_variance().diagonal()
        gain_count = len(self.paired_influences)
        gain_std_errors = dict(zip(self.paired_influences, np.sqrt(variances[:gain_count]).tolist(), strict=True))
        swap_sets = {
            name: sets
            for name, swap_sums in sums.swap_sums.items()
            if not (sets := build_swap_sets(swap_sums, self.weight_scale, self.rows_per_id)).has_small_set(
                self.settings.min_cell_rows
            )
        }
        if self.influence_functions is None:
            return VarianceEstimates(gain_std_errors=gain_std_errors, swap_sets=swap_sets)
        design_effects = compute_design_effects(variances[gain_count:], sums.independent_variances[gain_count:])
        return VarianceEstimates(design_effects, gain_std_errors, swap_sets)


def _build_paired_influences(statistics: SampleStatistics) -> dict[str, _PairedInfluence]:
    """Return an entry for each challenger whose rows have both classes."""
    model_influences: dict[ScoreStatistics, AucInfluence] = {}  # challengers that score every row share one entry
    paired_influences = {}
    for name, pair in statistics.challenger_pairs.items():
        if pair.model.ranking is None or pair.challenger.ranking is None:
            continue
        if pair.model not in model_influences:
            model_influences[pair.model] = AucInfluence.from_statistics(pair.model, pair.model.ranking)
        challenger_influence = AucInfluence.from_statistics(pair.challenger, pair.challenger.ranking)
        paired_influences[name] = _PairedInfluence(model_influences[pair.model], challenger_influence)
    return paired_influences
