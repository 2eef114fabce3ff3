"""The effect of estimated coefficients on a model's statistics: their sampling error, and the optimism of the fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from govreport.array_types import FloatArray
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.inference import ChiSquare, Estimate

_MIN_RATE = 1e-12  # keeps the log-odds of a group finite
_MIN_SHRINKAGE = 0.5  # the heuristic is unreliable below this, and a lower reference would mask a later fall


class AdjustedHosmerLemeshow(NamedTuple):
    p_value: float
    misfit: float
    fit_variance: float  # the mean variance of the fitted log-odds, which was subtracted from the squared misfit


@dataclass(frozen=True)
class _EffectiveGroups:
    """Hosmer-Lemeshow groups, as counts of independent, unweighted rows."""

    row_counts: FloatArray
    observed_rates: FloatArray
    expected_rates: FloatArray

    @classmethod
    def from_test(cls, test: HosmerLemeshow) -> Self:
        return cls(
            row_counts=np.array([group.row_count for group in test.groups]) / test.design_effects,
            observed_rates=np.clip([group.rate for group in test.groups], 0, 1),
            expected_rates=np.clip([group.predicted for group in test.groups], _MIN_RATE, 1 - _MIN_RATE),
        )

    def build_design(self) -> FloatArray:
        return _build_weighted_design(self.row_counts, self.expected_rates)

    def compute_deviance_residuals(self) -> FloatArray:
        """Unlike Pearson residuals, these have near-normal tails when a group expects less than one event."""
        observed, expected = self.observed_rates, self.expected_rates
        divergences = special.rel_entr(observed, expected) + special.rel_entr(1 - observed, 1 - expected)
        return np.asarray(np.sign(observed - expected) * np.sqrt(2 * self.row_counts * np.maximum(divergences, 0)))


def _build_weighted_design(row_counts: FloatArray, rates: FloatArray) -> FloatArray:
    """Return the derivative of each group's standardised residual by the calibration intercept and slope."""
    design = np.column_stack([np.ones_like(rates), special.logit(rates)])
    return np.asarray(design * np.sqrt(row_counts * rates * (1 - rates))[:, None])


def compute_line_covariance(training_test: HosmerLemeshow) -> FloatArray:
    """Return the covariance of the training sample's calibration intercept and slope, or zeros without groups."""
    if not training_test.df:
        return np.zeros((2, 2))
    design = _EffectiveGroups.from_test(training_test).build_design()
    return np.asarray(np.linalg.pinv(design.T @ design, hermitian=True))


def adjust_hosmer_lemeshow(test: HosmerLemeshow, line_covariance: FloatArray) -> AdjustedHosmerLemeshow:
    """Test the groups' deviance residuals against their binomial variance plus that due to `line_covariance`."""
    if not test.df:
        return AdjustedHosmerLemeshow(test.p_value, test.misfit, 0)
    groups = _EffectiveGroups.from_test(test)
    design, residuals = groups.build_design(), groups.compute_deviance_residuals()
    fit_covariance = design @ line_covariance @ design.T
    chi2 = residuals @ np.linalg.solve(np.eye(len(residuals)) + fit_covariance, residuals)
    fit_variance = float(fit_covariance.trace() / (design[:, 0] ** 2).sum())
    return AdjustedHosmerLemeshow(
        p_value=ChiSquare.from_statistic(float(chi2), test.df).p_value,
        misfit=math.sqrt(max(test.misfit**2 - fit_variance, 0)),
        fit_variance=fit_variance,
    )


def adjust_group_p_value(p_value: float, row_count: float, rate: float, line_covariance: FloatArray) -> float:
    """Rescale the normal score of a one-sided `p_value`, for `row_count` effective rows that expect `rate`."""
    if not (0 < rate < 1 and line_covariance.any()):
        return p_value
    [derivatives] = _build_weighted_design(np.array([row_count]), np.array([rate]))
    return float(special.ndtr(special.ndtri(p_value) / math.sqrt(1 + derivatives @ line_covariance @ derivatives)))


def widen_estimate(estimate: Estimate, margin: float) -> Estimate:
    """Add the independent 95% `margin` to each side of the interval, in quadrature. A NaN `margin` adds nothing."""
    if not margin > 0:
        return estimate
    value, (low, high) = estimate.value, estimate.interval
    return Estimate(
        value=value, interval=(value - math.hypot(value - low, margin), value + math.hypot(high - value, margin))
    )


def widen_ratio(ratio: Estimate, training_ratio: Estimate) -> Estimate:
    """Add the error of `training_ratio` to the interval of `ratio`, on the log scale. A ratio of 0 is unchanged."""
    if not (ratio.interval[0] > 0 and training_ratio.interval[0] > 0):
        return ratio
    log_ratio = Estimate(value=math.log(ratio.value), interval=tuple(np.log(ratio.interval)))
    widened = widen_estimate(log_ratio, math.log(training_ratio.value / training_ratio.interval[0]))
    return Estimate(value=ratio.value, interval=tuple(np.exp(widened.interval)))


def count_selection_df(rejected_dfs: Sequence[float], significance_level: float) -> float:
    """Return the chi-square that noise candidates with `rejected_dfs` add to a selected model, on average.

    For X ~ chi-square(df) and a critical value c, E[X; X > c] = df * P(chi-square(df + 2) > c).
    """
    dfs = np.array(rejected_dfs, dtype=float)
    return float(dfs @ special.chdtrc(dfs + 2, special.chdtri(dfs, significance_level)))


def compute_shrinkage(chi2: float, parameter_count: float) -> float:
    """Return the heuristic shrinkage factor (chi2 - parameter_count) / chi2, or 1 unless `chi2` is positive."""
    return max(1 - parameter_count / chi2, _MIN_SHRINKAGE) if chi2 > 0 else 1.0


def shrink_separation(separation: float, shrinkage: float) -> float:
    """Return the Gini or KS `separation` after the distance between two normal classes is scaled by `shrinkage`."""
    return float(special.erf(shrinkage * special.erfinv(separation)))
