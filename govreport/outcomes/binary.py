"""Discrimination, calibration and stability metrics of a binary outcome, from a frequency table of scores."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from govreport.array_types import FloatArray, IntArray, NumericArray
from govreport.base_record import NAN, NullableFloat, Record
from govreport.models.score_scale import ScoreScale
from govreport.outcomes.binary_metrics import DesignEffects, Metrics, Recalibration
from govreport.stats.binning import GROUP_COUNT, compute_quantiles
from govreport.stats.calibration import (
    CalibrationLine,
    HosmerLemeshow,
    compute_brier_score,
    compute_hosmer_lemeshow,
    compute_observed_expected,
    compute_spiegelhalter_z,
    fit_calibration_line,
)
from govreport.stats.confusion_matrix import ConfusionMatrix, compute_confusion_matrix
from govreport.stats.discrimination import Concordance, Ranking, RocCurve
from govreport.stats.frequency_table import FrequencyTable, get_weight_sums
from govreport.stats.inference import Estimate, compute_wald_test
from govreport.stats.score_groups import Reversal, ScoreGroup, find_reversals, split_scores
from govreport.stats.stability import BinDistribution, compute_stability_index

INTERCEPT, SLOPE = 0, 1  # indices into `CalibrationLine.params`

# The calibration line is this close to the identity only on the rows that the model was fitted to.
_MAX_TRAINING_SAMPLE_CHI2 = 0.01


@dataclass(frozen=True)
class BaselineDistribution:
    """The baseline's score bins, and its distribution over them."""

    cuts: FloatArray
    distribution: BinDistribution | None = None  # None if there is no reference for a PSI
    mean_cluster_size: float = 1.0


class DiscriminationResult(Record):
    """Fields of `SampleResult`."""

    concordance: Concordance | None = None
    ks_score: NullableFloat = NAN
    curve: RocCurve = RocCurve()
    deciles: list[ScoreGroup] = []
    reversals: list[Reversal] = []
    confusion: ConfusionMatrix | None = None


class CalibrationResult(Record):
    """Fields of `SampleResult`."""

    hosmer_lemeshow: HosmerLemeshow = HosmerLemeshow()
    calibration_intercept: Estimate = Estimate()
    calibration_slope: Estimate = Estimate()
    brier: Estimate = Estimate()
    spiegelhalter_z: NullableFloat = NAN
    recalibration: Recalibration | None = None


def sum_weights(outcome_sums: NumericArray) -> float:
    """Return the total weight in `outcome_sums`, omitting its rows of squared weights."""
    return float(get_weight_sums(outcome_sums).sum(dtype=float))


class ScoreStatistics:
    """The statistics of one frequency table of internal scores. Arrays have one element per labeled score."""

    def __init__(self, frequency_table: FrequencyTable, scale: ScoreScale) -> None:
        self.frequency_table = frequency_table
        self.scale = scale
        self.labeled_table = frequency_table.filter_labeled()
        self.counts = self.labeled_table.counts
        self.probabilities = scale.to_probability(self.labeled_table.keys)
        self.has_labels = len(self.labeled_table.keys) > 0
        self.can_calibrate = scale.has_probability and self.has_labels
        self.ranking = Ranking.from_table(self.labeled_table)  # None unless both classes are present
        self.concordance = self.ranking.count_pairs() if self.ranking else None
        self.auc = self.concordance.auc if self.concordance else NAN
        self.ks_index = self.ranking.find_ks_index() if self.ranking else 0

    @cached_property
    def calibration_line(self) -> CalibrationLine | None:
        return fit_calibration_line(self.labeled_table, free_slope=True) if self.can_calibrate else None

    @property
    def ks_cutoff(self) -> float:
        """The lowest score that is classified as an event at the KS optimum."""
        scores = self.labeled_table.keys
        return float(scores[min(self.ks_index + 1, len(scores) - 1)]) if self.ranking else NAN

    def is_likely_training_sample(self) -> bool:
        line = self.calibration_line
        return line is not None and compute_wald_test(line.params - [0, 1], line.bread).chi2 < _MAX_TRAINING_SAMPLE_CHI2

    def compute_decile_split_indices(self) -> IntArray:
        """Return the index into `labeled_table` at which each decile after the first starts."""
        scores = self.labeled_table.keys
        cuts = scores
        if len(scores) > GROUP_COUNT:
            cuts = compute_quantiles(scores, self.counts.row_counts, np.arange(1, GROUP_COUNT) / GROUP_COUNT)
        split_indices = np.unique(scores.searchsorted(cuts, "right"))
        return split_indices[split_indices < len(scores)]

    def compute_distribution(self, cuts: FloatArray) -> BinDistribution:
        return BinDistribution.from_sums(self.frequency_table.sum_by_bin(cuts))

    def compute_metrics(self, baseline: BaselineDistribution | None, design_effects: DesignEffects) -> Metrics:
        """Return the headline metrics. Without `baseline`, the distribution and the PSI are undefined."""
        counts, row_weights = self.counts, self.counts.row_counts
        distribution = self.compute_distribution(baseline.cuts) if baseline else BinDistribution()
        psi = Estimate()
        if baseline and baseline.distribution is not None:
            cluster_sizes = (baseline.mean_cluster_size, design_effects.mean_cluster_size)
            psi = compute_stability_index(baseline.distribution, distribution, cluster_sizes)
        expected_events = NAN
        observed_expected = Estimate()
        if self.can_calibrate:
            expected_events = float(row_weights @ self.probabilities)
            observed_expected = compute_observed_expected(counts, expected_events, design_effects.observed_expected)
        auc_std_error = ks = ks_std_error = NAN
        if self.ranking:
            auc_std_error = self.ranking.compute_auc_std_error(self.auc)
            ks, ks_std_error = self.ranking.compute_ks(self.ks_index)
        return Metrics(
            scored_row_count=sum_weights(self.frequency_table.sums),
            labeled_row_count=row_weights.sum(dtype=float),
            observed=counts.events.sum(dtype=float) if self.has_labels else NAN,
            expected=expected_events,
            effective_minority_count=min(counts.compute_effective_counts()) if self.has_labels else 0.0,
            auc=self.auc,
            auc_std_error=auc_std_error * design_effects.auc**0.5,
            ks=ks,
            ks_std_error=ks_std_error * design_effects.ks**0.5,
            observed_expected=observed_expected,
            distribution=distribution,
            psi=psi.value,
            psi_interval=psi.interval,
        )

    def estimate_brier_score(self, design_effects: DesignEffects) -> Estimate:
        if not self.can_calibrate:
            return Estimate()
        return compute_brier_score(self.counts, self.probabilities, design_effects.brier)

    def estimate_calibration_slope(self, design_effects: DesignEffects) -> Estimate:
        line = self.calibration_line
        return line.get_estimate(SLOPE, design_effects.slope) if line else Estimate()

    def compute_discrimination(self, cutoff: float, design_effects: DesignEffects) -> DiscriminationResult:
        """If `cutoff` is NaN, the result has no confusion matrix."""
        if not self.has_labels:
            return DiscriminationResult()
        deciles = split_scores(
            self.labeled_table.rescale_weights(1, design_effects.groups),
            self.counts.row_counts * self.probabilities,
            self.compute_decile_split_indices(),
        )
        confusion = None
        if not math.isnan(cutoff):
            clustered_table = self.labeled_table.rescale_weights(1, design_effects.mean_cluster_size)
            confusion = compute_confusion_matrix(clustered_table, cutoff)
        return DiscriminationResult(
            concordance=self.concordance,
            ks_score=self.ks_cutoff,
            curve=self.ranking.compute_curve(self.ks_index) if self.ranking else RocCurve(),
            deciles=deciles,
            reversals=find_reversals(deciles),
            confusion=confusion,
        )

    def compute_calibration(self, design_effects: DesignEffects, *, is_training_sample: bool) -> CalibrationResult:
        if not self.can_calibrate:
            return CalibrationResult()
        clustered_table = self.labeled_table.rescale_weights(1, design_effects.groups)
        design_effect = design_effects.observed_expected
        offset_line = fit_calibration_line(self.labeled_table, free_slope=False)
        return CalibrationResult(
            hosmer_lemeshow=compute_hosmer_lemeshow(
                clustered_table, self.probabilities, is_training_sample=is_training_sample
            ),
            calibration_intercept=offset_line.get_estimate(INTERCEPT, design_effect) if offset_line else Estimate(),
            calibration_slope=self.estimate_calibration_slope(design_effects),
            brier=self.estimate_brier_score(design_effects),
            spiegelhalter_z=compute_spiegelhalter_z(self.counts, self.probabilities) / design_effect**0.5,
            recalibration=None if is_training_sample else self._compute_recalibration(clustered_table),
        )

    def _compute_recalibration(self, clustered_table: FrequencyTable) -> Recalibration | None:
        """Return None unless the calibration line exists and preserves the order of the scores."""
        line = self.calibration_line
        if line is None or not line.params[SLOPE] > 0:
            return None
        intercept, slope = line.params
        probabilities = self.scale.to_probability(intercept + slope * self.labeled_table.keys)
        return Recalibration(
            intercept=intercept,
            slope=slope,
            brier=compute_brier_score(self.counts, probabilities).value,
            hosmer_lemeshow=compute_hosmer_lemeshow(clustered_table, probabilities, is_training_sample=True),
        )
