"""Maximises the likelihood over some columns of a problem, and tests columns for removal or entry."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.config.model_spec import Fit
from govreport.models.logistic.problem import LogisticProblem
from govreport.stats.clustered_variance import compute_mean_design_effect, correct_for_few_clusters
from govreport.stats.collinearity import find_redundant_columns
from govreport.stats.inference import ChiSquare, compute_wald_test
from govreport.stats.optimization import LikelihoodEvaluation, Optimum, maximise_lasso, maximise_likelihood

_MIN_RELATIVE_DRIFT = 1e-4  # the fraction of the largest remaining Newton step from which an estimate is unbounded
_SINGULAR_VALUE_CUTOFF = 1e-13


@dataclass(frozen=True)
class Solution:
    """A fit on the problem's standardised scale. Every array axis has one element for each of the `active` columns."""

    active: IntArray  # column indices in the problem
    params: FloatArray
    log_likelihood: float  # without any penalty
    is_converged: bool
    unbounded_mask: BoolArray  # true for a column with no finite estimate
    inverse_information: FloatArray
    covariance: FloatArray  # NaN for a penalised fit
    few_cluster_count: int | None
    independent_covariance: FloatArray  # ignores the clusters if they are few, and otherwise equals `covariance`

    def find_positions(self, column_indices: list[int]) -> IntArray:
        """Return the positions in `active` of the `column_indices` that it contains."""
        return np.flatnonzero(np.isin(self.active, column_indices))

    def run_wald_test(self, positions: IntArray) -> ChiSquare:
        """Test that the `params` at `positions` are all 0. The statistic is NaN if any of them is unbounded."""
        return self.correct_test(self.run_uncorrected_wald_test(positions), positions)

    def run_uncorrected_wald_test(self, positions: IntArray) -> ChiSquare:
        if self.unbounded_mask[positions].any() or not len(positions):
            return ChiSquare(df=len(positions))
        return compute_wald_test(self.params[positions], self.independent_covariance[np.ix_(positions, positions)])

    def correct_test(self, test: ChiSquare, positions: IntArray) -> ChiSquare:
        """Correct a test of the `params` at `positions` for few clusters. With many or none, return it unchanged."""
        if self.few_cluster_count is None or not len(positions):
            return test
        block = np.ix_(positions, positions)
        design_effect = compute_mean_design_effect(self.covariance[block], self.independent_covariance[block])
        return correct_for_few_clusters(test, design_effect, self.few_cluster_count)

    def compute_std_errors(self, transformation: FloatArray) -> FloatArray:
        """Return the standard errors of `transformation @ params`. Few clusters cannot reduce them."""
        variances, independent_variances = (
            (transformation @ covariance @ transformation.T).diagonal()
            for covariance in (self.covariance, self.independent_covariance)
        )
        return np.asarray(np.sqrt(np.maximum(variances, independent_variances)))

    def compute_warm_start(self, new_active: IntArray) -> FloatArray:
        """Return start values for `new_active`: the quadratic approximation's maximum, and 0 for added columns."""
        is_removed = ~np.isin(self.active, new_active)
        removed_covariance = self.inverse_information[np.ix_(is_removed, is_removed)]
        multipliers = np.linalg.solve(removed_covariance, self.params[is_removed])
        constrained_params = self.params - self.inverse_information[:, is_removed] @ multipliers
        start_params = np.zeros(len(new_active))
        start_params[np.isin(new_active, self.active)] = constrained_params[~is_removed]
        return start_params


def solve_problem(
    problem: LogisticProblem, active: IntArray, fit: Fit, start_params: FloatArray | None = None
) -> Solution:
    if start_params is None:
        start_params = problem.compute_null_params(len(active))
    optimum = _maximise_objective(problem, active, fit, start_params)
    evaluation = optimum.evaluation if fit.method == "ml" else problem.evaluate_likelihood(active, optimum.params)
    log_likelihood, _, information = evaluation

    if optimum.converged:
        unbounded_mask = np.zeros(len(active), bool)
        inverse_information = np.linalg.inv(information)
    else:
        drift = np.abs(optimum.drift)
        unbounded_mask = drift >= _MIN_RELATIVE_DRIFT * drift.max()
        # The information matrix is singular, but the pseudo-inverse gives the limiting variances of bounded columns.
        inverse_information = np.linalg.pinv(information, _SINGULAR_VALUE_CUTOFF, hermitian=True)

    def compute_covariance(*, ignore_clusters: bool) -> FloatArray:
        if fit.is_penalized:
            return np.full_like(inverse_information, np.nan)
        if not problem.has_sampling_weights and (ignore_clusters or not problem.clusters):
            return inverse_information
        variance = problem.compute_score_variance(active, optimum.params, information, ignore_clusters=ignore_clusters)
        return np.asarray(inverse_information @ variance @ inverse_information)

    covariance = compute_covariance(ignore_clusters=False)
    has_few_clusters = problem.few_cluster_count is not None
    return Solution(
        active=active,
        params=optimum.params,
        log_likelihood=log_likelihood,
        is_converged=optimum.converged,
        unbounded_mask=unbounded_mask,
        inverse_information=inverse_information,
        covariance=covariance,
        few_cluster_count=problem.few_cluster_count,
        independent_covariance=compute_covariance(ignore_clusters=True) if has_few_clusters else covariance,
    )


def _maximise_objective(problem: LogisticProblem, active: IntArray, fit: Fit, start_params: FloatArray) -> Optimum:
    evaluate_likelihood = partial(problem.evaluate_likelihood, active)
    gram = problem.get_gram(active)
    # Dummies are stored unscaled, so the penalty is scaled by each column's standard deviation.
    means = gram[0] / problem.total_weight
    std_devs = np.sqrt(np.maximum(gram.diagonal() / problem.total_weight - means**2, 0))
    strength = (fit.strength or 0) * problem.total_weight

    def evaluate_ridge(params: FloatArray) -> LikelihoodEvaluation:
        log_likelihood, gradient, information = evaluate_likelihood(params)
        penalties = strength * std_devs**2
        return LikelihoodEvaluation(
            log_likelihood - penalties @ params**2 / 2, gradient - penalties * params, information + np.diag(penalties)
        )

    def evaluate_firth(params: FloatArray) -> LikelihoodEvaluation:
        log_likelihood, gradient, information = evaluate_likelihood(params)
        gradient_term, information_term = problem.compute_firth_adjustment(active, params, np.linalg.pinv(information))
        penalty = np.linalg.slogdet(information).logabsdet / 2
        return LikelihoodEvaluation(log_likelihood + penalty, gradient + gradient_term, information + information_term)

    match fit.method:
        case "ml":
            return maximise_likelihood(evaluate_likelihood, start_params, gram)
        case "firth":
            return maximise_likelihood(evaluate_firth, start_params, gram)
        case "l1":
            return maximise_lasso(evaluate_likelihood, start_params, gram, strength * std_devs)
        case "l2":
            return maximise_likelihood(evaluate_ridge, start_params, gram)


class ScoreTest(NamedTuple):
    corrected: ChiSquare
    uncorrected: ChiSquare  # ignores the clusters if they are few


def run_score_tests(
    problem: LogisticProblem, active: IntArray, params: FloatArray, candidates: list[list[int]]
) -> list[ScoreTest]:
    """Test the addition of each list of column indices in `candidates` to the fit `params`. All tests share a pass."""
    column_indices = np.union1d(active, [index for candidate in candidates for index in candidate]).astype(int)
    active_positions = column_indices.searchsorted(active)
    padded_params = np.zeros(len(column_indices))
    padded_params[active_positions] = params
    _, gradient, information = problem.evaluate_likelihood(column_indices, padded_params)
    has_few_clusters = problem.few_cluster_count is not None
    score_variance = problem.compute_score_variance(
        column_indices, padded_params, information, ignore_clusters=has_few_clusters
    )

    # The efficient score of a column is its score minus the projection on the scores of the active columns.
    active_information = information[np.ix_(active_positions, active_positions)]
    projection = np.eye(len(column_indices))
    projection[:, active_positions] -= np.linalg.solve(active_information, information[active_positions]).T
    efficient_score = projection @ gradient
    efficient_variance = projection @ score_variance @ projection.T
    efficient_information = projection @ information

    tests = []
    for candidate in candidates:
        positions = column_indices.searchsorted(np.array(candidate, int))
        redundant_positions = find_redundant_columns(
            efficient_information[np.ix_(positions, positions)], information.diagonal()[positions]
        )
        positions = np.delete(positions, redundant_positions)
        test = corrected_test = compute_wald_test(
            efficient_score[positions], efficient_variance[np.ix_(positions, positions)]
        )
        if has_few_clusters and len(positions):
            # Under the null, the clusters' scores include the tested effect, so the design effect needs a full fit.
            solution = solve_problem(problem, np.union1d(active, column_indices[positions]), Fit())
            corrected_test = solution.correct_test(test, solution.find_positions(candidate))
        tests.append(ScoreTest(corrected_test, test))
    return tests
