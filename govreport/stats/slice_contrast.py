"""Likelihood-ratio tests of one slice against the other rows, at equal scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.base_record import divide_or_nan

_MAX_ITERATIONS = 40
_MIN_DEVIANCE_GAIN = 1e-7
_MAX_LOG_ODDS = 30
_RIDGE = 1e-4  # keeps the estimates finite for a slice with one class


class LogisticFit(NamedTuple):
    estimates: FloatArray
    probabilities: FloatArray
    deviance: float
    covariance: FloatArray


class SliceContrast(NamedTuple):
    ratio: float  # of the slice's odds, or of its slope, to that of the other rows
    z: float  # the signed root of the likelihood ratio, divided by that of the design effect


@dataclass(frozen=True)
class ScoredOutcomes:
    basis: FloatArray  # one row per term of the recalibration: a constant, the score, then any others
    outcomes: FloatArray  # 0 or 1
    weights: FloatArray
    squared_weights: FloatArray  # equal to `weights` for frequency weights
    cluster_indices: IntArray | None = None

    @cached_property
    def recalibration(self) -> LogisticFit:
        intercept = special.logit(np.average(self.outcomes, weights=self.weights))
        return self._fit_terms(self.basis, np.array([intercept]))

    def compare_odds(self, in_slice: BoolArray) -> SliceContrast:
        fit, z = self._test_last_term(np.vstack([self.basis, in_slice]), self.recalibration)
        return SliceContrast(math.exp(np.clip(fit.estimates[-1], -_MAX_LOG_ODDS, _MAX_LOG_ODDS)), z)

    def compare_slopes(self, in_slice: BoolArray) -> SliceContrast:
        """The slice has its own intercept. `z` is negative if its slope is flatter or reversed."""
        terms = np.vstack([self.basis, in_slice, in_slice * self.basis[1]])
        fit, z = self._test_last_term(terms, self._fit_terms(terms[:-1], self.recalibration.estimates))
        slope = float(fit.estimates[1])
        return SliceContrast(1 + divide_or_nan(float(fit.estimates[-1]), slope), z * float(np.sign(slope)))

    def compute_sum_variance(self, influences: FloatArray) -> float:
        """Return the variance of the weighted sum of `influences`, which have a mean of 0. Clusters never lower it."""
        variance = float(self.squared_weights @ influences**2)
        if self.cluster_indices is None:
            return variance
        cluster_sums = np.bincount(self.cluster_indices, self.weights * influences)
        return max(variance, float(cluster_sums @ cluster_sums))

    def _test_last_term(self, terms: FloatArray, null_fit: LogisticFit) -> tuple[LogisticFit, float]:
        fit = self._fit_terms(terms, null_fit.estimates)
        chi_square = max(null_fit.deviance - fit.deviance, 0) / self._compute_design_effect(terms, null_fit)
        return fit, math.copysign(math.sqrt(chi_square), fit.estimates[-1])

    def _compute_design_effect(self, terms: FloatArray, null_fit: LogisticFit) -> float:
        """Return the factor by which weights and clusters multiply the variance of the last term's score."""
        variances = null_fit.probabilities * (1 - null_fit.probabilities)
        projection = null_fit.covariance @ (terms[:-1] @ (self.weights * variances * terms[-1]))
        contrast = terms[-1] - projection @ terms[:-1]
        influences = (self.outcomes - null_fit.probabilities) * contrast
        return divide_or_nan(self.compute_sum_variance(influences), float(self.weights @ influences**2))

    def _fit_terms(self, terms: FloatArray, leading_estimates: FloatArray) -> LogisticFit:
        """Run Newton's method with step halving, from `leading_estimates` and zeros."""

        def evaluate_estimates(estimates: FloatArray) -> tuple[FloatArray, float]:
            probabilities = 1 / (1 + np.exp(-np.clip(estimates @ terms, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)))
            log_likelihood = self.weights @ np.log(np.abs(1 - self.outcomes - probabilities))
            return probabilities, float(_RIDGE * estimates @ estimates - 2 * log_likelihood)

        estimates = np.zeros(len(terms))
        estimates[: len(leading_estimates)] = leading_estimates
        probabilities, deviance = evaluate_estimates(estimates)
        for _ in range(_MAX_ITERATIONS):
            information = (terms * (self.weights * probabilities * (1 - probabilities))) @ terms.T
            covariance = np.linalg.inv(information + _RIDGE * np.eye(len(terms)))
            gradient = terms @ (self.weights * (self.outcomes - probabilities)) - _RIDGE * estimates
            step = covariance @ gradient
            if step @ gradient < _MIN_DEVIANCE_GAIN:
                break
            while (trial := evaluate_estimates(estimates + step))[1] > deviance:
                step /= 2
            estimates, (probabilities, deviance) = estimates + step, trial
        return LogisticFit(estimates, probabilities, deviance, covariance)
