"""Influence functions of the outcome metrics.

Each statistic is approximately a sum of one value per row, its influence, and has the variance of that sum.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import divide_or_nan
from govreport.outcomes.binary import SLOPE, ScoreStatistics
from govreport.outcomes.binary_metrics import DesignEffects
from govreport.stats.discrimination import Ranking
from govreport.stats.frequency_table import sum_between


@dataclass(frozen=True)
class AucInfluence:
    """The influence of a row on the AUC, from the placement value of its score."""

    scores: FloatArray  # sorted and distinct
    influence: FloatArray  # shape (2, score count), indexed by outcome code

    @classmethod
    def from_statistics(cls, statistics: ScoreStatistics, ranking: Ranking) -> Self:
        influence = np.array(ranking.compute_placements()) - statistics.auc
        class_weights = (ranking.non_events, ranking.events)
        effective_counts = statistics.counts.compute_effective_counts()
        for class_influence, weight, count in zip(influence, class_weights, effective_counts, strict=True):
            class_influence *= np.sqrt(divide_or_nan(count, count - 1)) / weight
        return cls(statistics.labeled_table.keys, influence)

    def compute_influence(self, scores: FloatArray, outcome: IntArray) -> FloatArray:
        order = scores.argsort()  # a search for sorted values has better cache locality
        score_indices = np.empty(len(scores), np.intp)
        score_indices[order] = self.scores.searchsorted(scores[order])
        return np.asarray(self.influence[outcome, score_indices])


@dataclass(frozen=True)
class InfluenceFunctions:
    """The parameters of the influence functions of one sample's metrics."""

    auc_influence: AucInfluence
    ks_score: float
    ks_influence: FloatArray  # shape (2, 2), indexed by outcome code and by `score <= ks_score`
    decile_cuts: FloatArray
    decile_event_rates: FloatArray
    observed_expected: float
    calibration_parameters: FloatArray  # the intercept and the slope, or NaN if there is no calibration line
    slope_weights: FloatArray  # the slope's row of the inverse information matrix
    brier_score: float

    @classmethod
    def from_statistics(cls, statistics: ScoreStatistics, ranking: Ranking) -> Self:
        scores, counts, line = statistics.labeled_table.keys, statistics.counts, statistics.calibration_line
        split_indices = statistics.compute_decile_split_indices()
        cumulative_shares = np.array(ranking.get_cumulative_shares(statistics.ks_index))[:, np.newaxis]
        return cls(
            auc_influence=AucInfluence.from_statistics(statistics, ranking),
            ks_score=scores[statistics.ks_index],
            ks_influence=(np.array([0, 1]) - cumulative_shares) / np.array([[ranking.non_events], [-ranking.events]]),
            decile_cuts=scores[split_indices - 1],
            decile_event_rates=sum_between(counts.events, split_indices)
            / sum_between(counts.row_counts, split_indices),
            observed_expected=float(ranking.events / (counts.row_counts @ statistics.probabilities)),
            calibration_parameters=line.params if line else np.full(2, np.nan),
            slope_weights=line.bread[SLOPE] if line else np.full(2, np.nan),
            brier_score=statistics.estimate_brier_score(DesignEffects()).value,
        )

    def compute_influences(self, scores: FloatArray, outcome: IntArray) -> list[FloatArray]:
        """Return one array each for the AUC, KS, O/E, slope and Brier score, then one for each decile's event rate."""
        probabilities = special.expit(scores)
        decile_indices = self.decile_cuts.searchsorted(scores)
        intercept, slope = self.calibration_parameters
        residuals = outcome - special.expit(intercept + slope * scores)
        intercept_weight, slope_weight = self.slope_weights
        return [
            self.auc_influence.compute_influence(scores, outcome),
            self.ks_influence[outcome, (scores <= self.ks_score).astype(int)],
            outcome - probabilities * self.observed_expected,
            residuals * (intercept_weight + slope_weight * scores),
            (outcome - probabilities) ** 2 - self.brier_score,
            *((outcome - rate) * (decile_indices == index) for index, rate in enumerate(self.decile_event_rates)),
        ]


def compute_design_effects(clustered_variances: FloatArray, independent_variances: FloatArray) -> DesignEffects:
    """Return the ratios of variances that are ordered as in `compute_influences`. An undefined ratio is 1."""
    metric_count = 5
    ratios = np.append(
        clustered_variances[:metric_count] / independent_variances[:metric_count],
        clustered_variances[metric_count:].sum() / independent_variances[metric_count:].sum(),
    )
    auc, ks, observed_expected, slope, brier, groups = np.where(ratios > 0, ratios, 1.0).tolist()
    return DesignEffects().replace_fields(
        auc=auc, ks=ks, observed_expected=observed_expected, slope=slope, brier=brier, groups=groups
    )
