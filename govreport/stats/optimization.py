"""Maximisation of a logistic likelihood that is available only as sums over rows.

`gram` is X'X with the intercept in column 0. For a parameter step, `step @ gram @ step` is its squared shift: the
squared change in log-odds, summed over the rows.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from statsmodels.base.optimizer import Optimizer

from govreport.array_types import FloatArray

MAX_ITERATIONS = 200
LOG_ODDS_TOLERANCE = 1e-8  # the root mean square change in log-odds below which the estimates have converged
LOGLIKE_TOLERANCE = 1e-10  # a gain in log-likelihood below this counts as zero
_MAX_ROUNDING_SHIFT = 1e-4  # a squared shift below this can be rounding error
_MIN_VARIANCE = 1e-15  # the value of p (1 - p) at which p is about to round to 1


class LikelihoodEvaluation(NamedTuple):
    loglike: float
    gradient: FloatArray  # shape (parameter_count,)
    information: FloatArray  # the negative Hessian, of shape (parameter_count, parameter_count)


type ObjectiveFunction = Callable[[FloatArray], LikelihoodEvaluation]


class LogisticTerms(NamedTuple):
    probabilities: FloatArray
    variances: FloatArray  # p (1 - p)
    softplus: FloatArray  # ln(1 + exp(log_odds))


def compute_logistic_terms(log_odds: FloatArray) -> LogisticTerms:
    """Compute all three terms from one exponential, without overflow."""
    minority_odds = np.exp(-np.abs(log_odds))
    majority_probabilities = 1 / (1 + minority_odds)
    minority_probabilities = minority_odds * majority_probabilities
    return LogisticTerms(
        probabilities=np.where(log_odds > 0, majority_probabilities, minority_probabilities),
        variances=minority_probabilities * majority_probabilities,
        softplus=np.log1p(minority_odds) + np.maximum(log_odds, 0),
    )


@dataclass(frozen=True)
class Optimum:
    params: FloatArray
    evaluation: LikelihoodEvaluation
    converged: bool
    drift: FloatArray  # the last Newton step; if there is no maximum, the direction in which `params` diverge


class _CachedObjective:
    """Keeps the latest evaluation, so that the value, gradient and Hessian at one point share a pass over the rows."""

    def __init__(self, objective: ObjectiveFunction, start_params: FloatArray) -> None:
        self._objective = objective
        self.params = start_params
        self.evaluation = objective(start_params)

    def evaluate_at(self, params: FloatArray) -> LikelihoodEvaluation:
        if not np.array_equal(params, self.params):
            self.evaluation = self._objective(params)
            self.params = params.copy()
        return self.evaluation


def _run_optimizer(
    objective: ObjectiveFunction, start_params: FloatArray, method: str, max_iterations: int, **options: str | float
) -> FloatArray:
    """Minimise the negative log-likelihood with statsmodels, and return the final parameters.

    `Optimizer._fit` is the solver behind `LikelihoodModel.fit`. It takes functions, where a model needs the rows.
    """
    params, _, _ = Optimizer()._fit(
        objective=lambda params: -objective(params).loglike,
        gradient=lambda params: -objective(params).gradient,
        hessian=lambda params: objective(params).information,
        start_params=start_params,
        fargs=(),
        kwargs=options,
        method=method,
        maxiter=max_iterations,
        full_output=False,
        disp=False,
    )
    return np.asarray(params)


def _take_newton_step(params: FloatArray, evaluation: LikelihoodEvaluation) -> FloatArray:
    """Return the parameters after one Newton iteration from `params`, where the likelihood is `evaluation`.

    The objective is held constant: statsmodels also evaluates the result, which would cost a pass over the rows.
    """
    return _run_optimizer(lambda _: evaluation, params, "newton", max_iterations=1, ridge_factor=0)


def maximise_likelihood(objective: ObjectiveFunction, start_params: FloatArray, gram: FloatArray) -> Optimum:
    """Approach the maximum by a trust-region method, then take Newton steps until they converge or diverge.

    At a maximum, both the gain in likelihood and the shift vanish. Under separation, only the gain does.
    """
    cache = _CachedObjective(objective, start_params)
    row_count = gram[0, 0]
    min_gain = max(LOGLIKE_TOLERANCE, 100 * _MIN_VARIANCE * row_count)
    step = np.zeros(len(start_params))
    previous_shift = np.inf
    with suppress(np.linalg.LinAlgError):  # a singular matrix means that there is no unique maximum
        # Newton's method alone overshoots and does not recover when events are rare and a predictor is strong.
        params = _run_optimizer(
            cache.evaluate_at,
            start_params,
            "minimize",
            MAX_ITERATIONS,
            min_method="trust-exact",
            gtol=0.05,
            initial_trust_radius=8,
        )
        evaluation = cache.evaluate_at(params)
        for _ in range(MAX_ITERATIONS):
            next_params = _take_newton_step(params, evaluation)
            if not np.isfinite(next_params).all():
                break
            step = next_params - params
            shift = float(step @ gram @ step)
            # An extreme outlier also shifts without any gain, but by less at each step.
            is_stalled = abs(step @ evaluation.gradient) < min_gain and shift > previous_shift / 2
            if is_stalled and shift >= _MAX_ROUNDING_SHIFT:
                break
            if is_stalled or shift < LOG_ODDS_TOLERANCE**2 * row_count:
                return _classify_stationary_point(params, evaluation, step, gram)
            previous_shift = shift
            params = next_params
            evaluation = cache.evaluate_at(params)
    return Optimum(cache.params, cache.evaluation, converged=False, drift=step)


def _classify_stationary_point(
    params: FloatArray, evaluation: LikelihoodEvaluation, step: FloatArray, gram: FloatArray
) -> Optimum:
    """Use the smallest curvature to tell a maximum from a zero gradient where probabilities have rounded to 1."""
    (min_curvature,), directions = linalg.eigh(evaluation.information, gram, subset_by_index=(0, 0))
    if min_curvature >= _MIN_VARIANCE:
        return Optimum(params + step, evaluation, converged=True, drift=step)
    return Optimum(params, evaluation, converged=False, drift=directions.ravel())


def maximise_lasso(
    objective: ObjectiveFunction, start_params: FloatArray, gram: FloatArray, penalties: FloatArray
) -> Optimum:
    """Maximise loglike - sum(penalties * |params|) by proximal Newton steps with step halving."""

    def compute_penalized_loglike(params: FloatArray, evaluation: LikelihoodEvaluation) -> float:
        return evaluation.loglike - float(penalties @ np.abs(params))

    params = start_params
    evaluation = objective(params)
    row_count = gram[0, 0]
    for _ in range(MAX_ITERATIONS):
        step = _solve_quadratic_lasso(params, evaluation, penalties) - params
        if step @ gram @ step < LOG_ODDS_TOLERANCE**2 * row_count:
            return Optimum(params + step, evaluation, converged=True, drift=step)
        min_loglike = compute_penalized_loglike(params, evaluation) * (1 + 1e-12)  # allows for rounding
        evaluation = objective(params + step)
        while compute_penalized_loglike(params + step, evaluation) < min_loglike:
            step /= 2
            evaluation = objective(params + step)
        params = params + step
    return Optimum(params, evaluation, converged=False, drift=step)


def _solve_quadratic_lasso(
    start_params: FloatArray, evaluation: LikelihoodEvaluation, penalties: FloatArray
) -> FloatArray:
    """Maximise the penalized quadratic approximation at `start_params` by coordinate descent."""
    params = start_params.copy()
    gradient = evaluation.gradient.copy()
    curvatures = evaluation.information.diagonal()
    for _ in range(10 * MAX_ITERATIONS):
        previous_params = params.copy()
        for index in range(len(params)):
            gradient_at_zero = gradient[index] + curvatures[index] * params[index]
            soft_thresholded = np.sign(gradient_at_zero) * max(abs(gradient_at_zero) - penalties[index], 0)
            updated_param = soft_thresholded / curvatures[index]
            gradient -= evaluation.information[index] * (updated_param - params[index])
            params[index] = updated_param
        if np.abs(params - previous_params).max() <= 1e-4 * np.abs(params - start_params).max():
            break
    return params
