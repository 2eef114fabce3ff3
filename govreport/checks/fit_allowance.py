"""Comparing a sample with the baseline, allowing for a model that was fitted to the baseline.

Everything here is computed from stored aggregates, so the checks and the report give the same values.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from govreport.array_types import FloatArray
from govreport.base_record import divide_or_nan
from govreport.checks.context import CheckContext
from govreport.checks.definition import SubjectLevel
from govreport.config.model_spec import Spec
from govreport.evaluation.records import Baseline, SampleResult
from govreport.models.factory import ModelSummary
from govreport.outcomes.binary_metrics import Metrics
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.discrimination import estimate_ks_bias
from govreport.stats.fit_error import (
    AdjustedHosmerLemeshow,
    adjust_group_p_value,
    adjust_hosmer_lemeshow,
    compute_line_covariance,
    compute_shrinkage,
    count_selection_df,
    shrink_separation,
    widen_estimate,
    widen_ratio,
)
from govreport.stats.inference import Z95, Estimate
from govreport.stats.score_groups import ScoreGroup

# Against a holdout with fewer events, a fall in Gini of a third is red in under 90% of samples of 250 events.
MIN_HOLDOUT_EVENTS = 150
_MIN_HOLDOUT_TEST_EVENTS = 20  # below this, the holdout's standard error is too unreliable to test development against

type ReferenceName = Literal["development", "development less optimism", "the holdout", "the baseline"]


class DropReference(NamedTuple):
    """What a fall in Gini or KS is measured from."""

    name: ReferenceName
    metrics: Metrics


@dataclass(frozen=True)
class FitAllowance:
    """The adjustments to the statistics of `sample`. With `uses_literal_rules`, there are none."""

    spec: Spec
    model: ModelSummary
    baseline: Baseline
    sample: SampleResult
    uses_literal_rules: bool

    @classmethod
    def from_context(cls, context: CheckContext) -> Self:
        return cls(context.spec, context.model, context.baseline, context.sample, context.run.uses_literal_rules)

    @property
    def has_fit_error(self) -> bool:
        """Whether the coefficients were estimated on the baseline, and `sample` is other data."""
        return self.baseline.sample.is_training_sample and self.sample.role != "dev" and not self.uses_literal_rules

    @cached_property
    def _line_covariance(self) -> FloatArray:
        return compute_line_covariance(self.baseline.sample.hosmer_lemeshow) if self.has_fit_error else np.zeros((2, 2))

    def adjust_observed_expected(self, metrics: Metrics, segment: SubjectLevel | None = None) -> Estimate:
        """A `segment` that is a level of a predictor has a coefficient of its own, with that level's larger error."""
        if not self.has_fit_error:
            return metrics.observed_expected
        training_metrics: Metrics = self.baseline.sample
        if segment and segment.column in self.model.predictors:
            level_metrics = self.baseline.sample.segments.get(segment.column, {}).get(segment.level)
            if level_metrics and level_metrics.observed > 0:
                training_metrics = level_metrics
        return widen_ratio(metrics.observed_expected, training_metrics.observed_expected)

    def adjust_calibration_slope(self) -> Estimate:
        slope = self.sample.calibration_slope
        if not self.has_fit_error:
            return slope
        return widen_estimate(
            slope, abs(slope.value) * _compute_relative_margin(self.baseline.sample.calibration_slope)
        )

    def adjust_hosmer_lemeshow(self, test: HosmerLemeshow) -> AdjustedHosmerLemeshow:
        if self.uses_literal_rules:
            return AdjustedHosmerLemeshow(test.p_value, test.misfit, 0)
        is_in_sample = test.df < len(test.groups)  # as after recalibration, which replaces the intercept and slope
        return adjust_hosmer_lemeshow(test, np.zeros((2, 2)) if is_in_sample else self._line_covariance)

    def adjust_grade_p_value(self, grade: ScoreGroup, p_value: float) -> float:
        return adjust_group_p_value(p_value, grade.effective_row_count, grade.predicted, self._line_covariance)

    def select_drop_reference(self, metrics: Metrics) -> DropReference:
        """Return the reference for `metrics`, which are those of `sample` or of one of its cohorts."""
        development, holdout = self.baseline.sample, self.baseline.holdout
        if development.role != "dev":
            return DropReference("the baseline", development)
        reference = DropReference("development", development)
        if self.uses_literal_rules or self.sample.role != "oot":
            return reference
        if development.is_training_sample:
            reference = DropReference("development less optimism", self._subtract_optimism(metrics))
        if holdout and _is_holdout_preferred(holdout, reference.metrics):
            return DropReference("the holdout", holdout)
        return reference

    def _subtract_optimism(self, metrics: Metrics) -> Metrics:
        """The KS of `metrics` is biased upwards too, so only development's excess bias is subtracted."""
        development, shrinkage = self.baseline.sample, self._estimate_shrinkage()
        excess_bias = estimate_ks_bias(development.ks_std_error) - estimate_ks_bias(metrics.ks_std_error)
        # The shrinkage is estimated too: for chi2 proportional to d ** 2, d * shrinkage has this derivative by d.
        error_factor = 2 - shrinkage
        return development.get_headline_metrics().replace_fields(
            auc_std_error=development.auc_std_error * error_factor,
            ks_std_error=development.ks_std_error * error_factor,
            auc=(1 + shrink_separation(development.gini_estimate.value, shrinkage)) / 2,
            ks=shrink_separation(development.ks - (excess_bias if excess_bias > 0 else 0), shrinkage),
        )

    def _estimate_shrinkage(self) -> float:
        fit = self.model.replication_fit or self.model
        chi2 = fit.global_tests.likelihood_ratio.chi2
        if math.isnan(chi2):  # a penalised fit, a scorecard or a score column: use the calibration slope's Wald test
            chi2 = divide_or_nan(Z95, _compute_relative_margin(self.baseline.sample.calibration_slope)) ** 2
        return compute_shrinkage(chi2, self._count_parameters())

    def _count_parameters(self) -> float:
        """Count the coefficients, the WoE values behind them, and the effect of selecting among candidates."""
        model, selection = self.model, self.spec.selection
        encoders = model.scorer.encoders.values()
        if not model.coefficients:
            return max(sum(max(len(encoder.levels) - 1, 1) for encoder in encoders), 1)
        woe_count = sum(max(len(encoder.levels) - 2, 0) for encoder in encoders if encoder.coding == "woe")
        parameter_count = len(model.coefficients) + woe_count
        if model.source != "fitted" or selection.method == "none":
            return parameter_count
        # The encoders of rejected terms are not stored, so each is given the mean df of a selected term.
        selected_count = max(len(model.terms), 1)
        rejected_count = max(len(self.spec.predictors) + len(self.spec.interactions) - selected_count, 0)
        significance_level = selection.stay if selection.method == "backward" else selection.enter
        return parameter_count + count_selection_df(
            [parameter_count / selected_count] * rejected_count, significance_level
        )


def _compute_relative_margin(estimate: Estimate) -> float:
    return divide_or_nan(estimate.interval[1] - estimate.value, abs(estimate.value))


def _is_holdout_preferred(holdout: Metrics, development: Metrics) -> bool:
    """A small holdout is used only if its AUC is significantly below that of `development`."""
    if holdout.effective_minority_count >= MIN_HOLDOUT_EVENTS:
        return True
    margin = Z95 * math.hypot(holdout.auc_std_error, development.auc_std_error)
    return holdout.effective_minority_count >= _MIN_HOLDOUT_TEST_EVENTS and development.auc - holdout.auc > margin
