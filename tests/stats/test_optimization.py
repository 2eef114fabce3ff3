import numpy as np
import pytest
from helpers.frequency_tables import X, Y, Z
from pytest import approx
from scipy import special

from govreport.stats.optimization import (
    LikelihoodEvaluation,
    compute_logistic_terms,
    maximise_lasso,
    maximise_likelihood,
)


def make_logistic_problem(columns, outcomes, weights=1):
    """Return the objective function, the intercept-only estimates as starting values, and X'X."""
    design = np.vstack([np.ones(len(outcomes)), columns])
    outcomes = np.array(outcomes)
    weights = np.ones(len(outcomes)) * weights

    def evaluate_likelihood(params):
        log_odds = params @ design
        probabilities, variance, softplus = compute_logistic_terms(log_odds)
        loglike = weights @ (outcomes * log_odds - softplus)
        return LikelihoodEvaluation(
            loglike, design @ (weights * (outcomes - probabilities)), design * (weights * variance) @ design.T
        )

    start = np.append(special.logit(np.average(outcomes, weights=weights)), np.zeros(len(design) - 1))
    return evaluate_likelihood, start, design * weights @ design.T


def test_logistic_terms_match_scipy_far_into_the_tails():
    log_odds = np.array([-750, -40, -1, 0, 2, 40, 750.0])
    expected = special.expit(log_odds), special.expit(log_odds) * special.expit(-log_odds), np.logaddexp(0, log_odds)
    np.testing.assert_allclose(compute_logistic_terms(log_odds), expected, rtol=1e-14)


@pytest.mark.parametrize("weights", [1, 1e-3, 1e7])
def test_maximum_matches_r_for_any_weight_scale(weights):
    optimum = maximise_likelihood(*make_logistic_problem([X, Z], Y, weights))
    std_errors = np.sqrt(np.linalg.inv(optimum.evaluation.information / weights).diagonal())
    # glm(y ~ x + z, binomial)
    assert optimum.converged
    assert optimum.params == approx([-0.768946992698, 0.661374009720, 0.451312231394], rel=1e-10)
    assert std_errors == approx([0.123444812882, 0.116633650270, 0.110095216870])
    assert optimum.evaluation.loglike / weights == approx(-215.258086306)


def test_each_point_is_evaluated_once_and_the_final_step_is_not_evaluated():
    evaluate_likelihood, start, gram = make_logistic_problem([X, Z], Y)
    evaluated_points = []

    def record_evaluation(params):
        evaluated_points.append(tuple(params))
        return evaluate_likelihood(params)

    optimum = maximise_likelihood(record_evaluation, start, gram)
    assert len(evaluated_points) == len(set(evaluated_points))
    assert (evaluated_points[-1] + optimum.drift).tolist() == optimum.params.tolist()
    assert optimum.drift.any()


def test_fit_converges_where_plain_newton_overshoots():
    evaluate_likelihood, start, gram = make_logistic_problem([0, 0, 1, 1], [0, 1, 0, 1], [9990, 10, 10, 10])
    newton_params = start + np.linalg.solve(evaluate_likelihood(start).information, evaluate_likelihood(start).gradient)
    assert newton_params[1] > 200  # rows with x = 1 have zero information there, so Newton cannot recover
    assert np.linalg.matrix_rank(evaluate_likelihood(newton_params).information) == 1

    optimum = maximise_likelihood(evaluate_likelihood, start, gram)
    assert optimum.converged
    assert optimum.params == approx([np.log(10 / 9990), np.log(9990 / 10)])  # the log odds and odds ratio of the table


@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("level_row_count", [1, 300, 4e6, 1e8])
@pytest.mark.parametrize("other_row_count", [100, 1e7])
def test_only_the_separated_level_diverges(outcome, level_row_count, other_row_count):
    optimum = maximise_likelihood(
        *make_logistic_problem([0, 0, 1], [0, 1, outcome], [other_row_count, other_row_count / 20, level_row_count])
    )
    assert not optimum.converged
    assert abs(optimum.drift[0]) < 1e-4 * abs(optimum.drift[1])
    assert optimum.params[0] == approx(np.log(1 / 20))


@pytest.mark.parametrize("weights", [1, 1e6])
def test_complete_separation_has_no_maximum(weights):
    assert not maximise_likelihood(*make_logistic_problem([X, Z], X > 0.5, weights)).converged


def test_probabilities_rounded_to_one_do_not_converge():
    evaluate_likelihood, _, gram = make_logistic_problem([0, 0, 1], [0, 1, 1], 10)
    optimum = maximise_likelihood(evaluate_likelihood, np.array([0.0, 50]), gram)
    assert not optimum.converged
    assert abs(optimum.drift[0]) < 1e-4 * abs(optimum.drift[1])


@pytest.mark.parametrize("outlier", [9_999, 999_999, 3_000_000, 9_999_999])
def test_extreme_outlier_is_not_classified_as_separation(outlier):
    values = np.append(X - 1, outlier)
    optimum = maximise_likelihood(*make_logistic_problem((values - values.mean()) / values.std(), [*Y, 1]))
    assert optimum.converged
    assert optimum.params[1] / values.std() == approx(
        0.841848738164
    )  # glm(y ~ s, binomial): the extra row adds nothing


@pytest.mark.parametrize(
    ("strength", "params"),
    [
        # glmnet(cbind(x, z), y, "binomial", lambda = strength, standardize = FALSE, thresh = 1e-20)
        (0.02, [-0.732641546869, 0.586635373830, 0.388313633501]),
        (0.17, [-0.6053495544190, 0.1667935000633, 0.0514635361467]),
        (1, [np.log(142 / 258), 0, 0]),
    ],
)
def test_lasso_matches_glmnet(strength, params):
    optimum = maximise_lasso(*make_logistic_problem([X, Z], Y), 400 * strength * np.array([0, 1, 1]))
    assert optimum.converged
    assert optimum.params == approx(params, rel=1e-6, abs=0)


def test_lasso_converges_where_plain_newton_overshoots():
    optimum = maximise_lasso(*make_logistic_problem([0, 0, 1, 1], [0, 1, 0, 1], [9990, 10, 10, 10]), np.array([0, 1]))
    # A penalty of 1 moves one expected event from the rows with x = 1 to the rows with x = 0.
    assert special.expit(optimum.params.cumsum()) == approx([11 / 10_000, 9 / 20])


@pytest.mark.parametrize("start", [-6.0, 6.0])
def test_lasso_halves_step_that_overshoots(start):
    def evaluate_likelihood(params):
        probabilities, variance, softplus = compute_logistic_terms(params)
        return LikelihoodEvaluation(
            float((70 * params - 100 * softplus)[0]), 70 - 100 * probabilities, 100 * variance[:, None]
        )

    optimum = maximise_lasso(evaluate_likelihood, np.array([start]), np.array([[100.0]]), np.array([10.0]))
    assert optimum.converged
    assert optimum.params == approx(special.logit([0.6]))


def test_singular_information_does_not_converge():
    def evaluate_likelihood(params):
        return LikelihoodEvaluation(-float(params[0] ** 2) / 2, np.array([-params[0], 0]), np.diag([1.0, 0]))

    assert not maximise_likelihood(evaluate_likelihood, np.zeros(2), np.eye(2)).converged
