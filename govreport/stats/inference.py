"""Confidence intervals and hypothesis tests that several statistics share. All intervals are at 95%."""

import math
from typing import Self

import numpy as np
from scipy import special
from statsmodels.stats.proportion import proportion_confint

from govreport.array_types import FloatArray, NumericArray
from govreport.base_record import NAN, NO_INTERVAL, Interval, NullableFloat, Record

Z95 = float(special.ndtri(0.975))
_MIN_EIGENVALUE_RATIO = 1e-12  # a correlation matrix below this counts as singular


class ChiSquare(Record):
    chi2: NullableFloat = NAN
    df: int = 0
    p_value: NullableFloat = NAN

    @classmethod
    def from_statistic(cls, chi2: float, df: int) -> Self:
        return cls(chi2=chi2, df=df, p_value=special.chdtrc(df, max(chi2, 0)) if df > 0 else NAN)


class Estimate(Record):
    value: NullableFloat = NAN
    interval: Interval = NO_INTERVAL

    @classmethod
    def from_std_error(
        cls, value: float, std_error: float, min_value: float = -math.inf, max_value: float = math.inf
    ) -> Self:
        """Return `value` with a normal interval, clipped to [min_value, max_value]."""
        margin = Z95 * std_error
        return cls(value=value, interval=(max(value - margin, min_value), min(value + margin, max_value)))


def estimate_proportions(success_counts: NumericArray, trial_counts: NumericArray) -> list[Estimate]:
    """Return proportions with Wilson intervals, which remain accurate for small `success_counts`."""
    proportions = success_counts / trial_counts
    lower_bounds, upper_bounds = proportion_confint(success_counts, trial_counts, method="wilson")
    # Rounding can leave a proportion of 0 or 1 outside its interval.
    intervals = zip(np.minimum(lower_bounds, proportions), np.maximum(upper_bounds, proportions), strict=True)
    return [Estimate(value=value, interval=interval) for value, interval in zip(proportions, intervals, strict=True)]


def compute_relative_decrease(
    baseline: float, baseline_std_error: float, current: float, current_std_error: float
) -> Estimate:
    """Return 1 - current / baseline, with the delta-method interval for independent estimates."""
    if math.isnan(baseline) or baseline <= 0:
        return Estimate()
    ratio = current / baseline
    return Estimate.from_std_error(1 - ratio, math.hypot(current_std_error, ratio * baseline_std_error) / baseline)


def compute_wald_test(estimates: FloatArray, covariance: FloatArray) -> ChiSquare:
    """Return a NaN statistic if `covariance` is singular (as with too few clusters): rounding would determine it."""
    df = len(estimates)
    std_errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
    if not (len(std_errors) and np.isfinite(covariance).all() and std_errors.all()):
        return ChiSquare(df=df)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(std_errors, std_errors))
    if eigenvalues.min() < _MIN_EIGENVALUE_RATIO * eigenvalues.max():
        return ChiSquare(df=df)
    return ChiSquare.from_statistic(float(((estimates / std_errors) @ eigenvectors) ** 2 @ (1 / eigenvalues)), df)


def compute_two_sided_p(z: float) -> float:
    return float(2 * special.ndtr(-abs(z)))


def adjust_holm(p_values: FloatArray) -> FloatArray:
    """Apply Holm's step-down adjustment. A NaN p-value stays NaN, and does not count as a test.

    statsmodels' `multipletests` runs the garbage collector on each call, which takes longer than a whole small run.
    """
    test_count = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:test_count]  # NaN sorts last
    adjusted_p_values = np.full(len(p_values), NAN)
    adjusted_p_values[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(test_count, 0, -1)), 1)
    return adjusted_p_values
