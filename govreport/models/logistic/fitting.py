"""Fits a logistic model, and computes its summary."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from govreport.base_record import NAN, divide_or_nan
from govreport.config.model_spec import Fit, Selection
from govreport.models.linear import Equation, LinearModel
from govreport.models.logistic.fit_summary import (
    Coefficient,
    FitStatistics,
    FitSummary,
    GlobalTests,
    ParameterEstimate,
    TermTest,
)
from govreport.models.logistic.problem import LogisticProblem, Term, TrainingData, format_term
from govreport.models.logistic.solver import Solution, run_score_tests, solve_problem
from govreport.models.logistic.sparse_levels import MIN_NAMED_ROW_COUNT, summarize_sparse_levels
from govreport.models.logistic.stepwise_selection import SelectionStep, select_terms
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.stats.clustered_variance import compute_mean_design_effect
from govreport.stats.collinearity import compute_variance_inflation
from govreport.stats.frequency_table import EVENT, NON_EVENT
from govreport.stats.inference import ChiSquare

_CONSTANT_ONLY = np.array([0])  # the active columns of the null model
_MAX_DIVERGENCE_RATIO = 5  # a separating column's estimate is within this factor of the largest unbounded estimate


class FittedModel(NamedTuple):
    summary: FitSummary
    model: LinearModel


def fit_logistic_model(
    training_data: TrainingData,
    encoders: Mapping[str, PredictorEncoder],
    terms: Sequence[Term],
    fit: Fit,
    selection: Selection,
    intercept_correction: float = NAN,
) -> FittedModel:
    """Select from `terms` and fit them. `intercept_correction`, unless NaN, is added to correct for oversampling."""
    # The other methods give finite estimates for a level with one outcome.
    build_problem = partial(LogisticProblem, training_data, encoders, omit_sparse_levels=fit.method == "ml")
    problem = build_problem(terms)
    single_bin_predictors = [name for name, encoder in problem.encoders.items() if encoder.has_single_bin]
    steps: list[SelectionStep] = []
    selection_row_count = 0
    if selection.method != "none":
        terms, steps = select_terms(problem, selection)
        selection_row_count = problem.row_count
        if terms != problem.terms:
            del problem  # frees its design matrices before the next are built
            problem = build_problem(terms)

    active, redundant_indices = problem.find_independent_columns(terms)
    solution = solve_problem(problem, active, fit)
    unstandardising_matrix = problem.build_unstandardising_matrix(active)
    estimates = unstandardising_matrix @ solution.params
    estimates[0] += 0 if math.isnan(intercept_correction) else intercept_correction
    std_errors = solution.compute_std_errors(unstandardising_matrix)
    few_cluster_count = problem.few_cluster_count
    # An estimate is not reported if it depends on a standardised estimate that is unbounded.
    unbounded_mask = np.abs(unstandardising_matrix) @ solution.unbounded_mask > 0
    intercept, *slopes = (
        ParameterEstimate() if is_unbounded else ParameterEstimate.from_estimate(estimate, std_error, few_cluster_count)
        for is_unbounded, estimate, std_error in zip(unbounded_mask, estimates, std_errors, strict=True)
    )

    columns = problem.get_columns(active[1:])
    equation = Equation(intercept=estimates[0], columns=columns, estimates=estimates[1:].tolist())
    global_tests, unclustered_global_p_value = _run_global_tests(problem, solution, fit)
    redundant = _group_redundant_columns(problem, steps, redundant_indices)
    summary = FitSummary(
        predictors=equation.predictors,
        intercept=intercept,
        coefficients=[
            Coefficient.from_parameter(column, slope, few_cluster_count)
            for column, slope in zip(columns, slopes, strict=True)
        ],
        fit=_compute_fit_statistics(problem, solution, fit),
        global_tests=global_tests,
        terms=_run_term_tests(problem, solution),
        converged=solution.is_converged,
        separated=[] if solution.is_converged else _find_separation_causes(problem, solution),
        redundant={term: names for term, names in redundant.items() if term not in single_bin_predictors},
        sparse_levels=summarize_sparse_levels(problem.sparse_levels),
        single_bin_predictors=single_bin_predictors,
        few_cluster_count=few_cluster_count,
        unclustered_global_p_value=unclustered_global_p_value,
        row_count=problem.row_count,
        events_per_parameter=divide_or_nan(min(problem.effective_counts), len(columns)),
        covariance_type=_get_covariance_type(problem),
        steps=steps,
        selection_row_count=selection_row_count,
        intercept_correction=intercept_correction,
    )
    model_encoders = {name: problem.scoring_encoders[name] for name in equation.predictors}
    return FittedModel(summary, LinearModel(encoders=model_encoders, equation=equation))


def _get_covariance_type(problem: LogisticProblem) -> str:
    if problem.clusters:
        return "clustered"
    return "sandwich" if problem.has_sampling_weights else "model"


def _group_redundant_columns(
    problem: LogisticProblem, steps: list[SelectionStep], redundant_indices: list[int]
) -> dict[str, list[str]]:
    """Return the names of the dropped columns by term. A term with no column to drop is listed under its own name."""
    empty_terms = [format_term(term) for term in problem.terms if not problem.term_columns[term]]
    empty_terms += [step.term for step in steps if not step.df]
    names_by_term = {term: [term] for term in empty_terms}
    for column in problem.get_columns(redundant_indices):
        names_by_term.setdefault(column.term, []).append(column.name)
    return names_by_term


def _compute_null_log_likelihood(problem: LogisticProblem) -> float:
    log_likelihood, _, _ = problem.evaluate_likelihood(_CONSTANT_ONLY, problem.compute_null_params(1))
    return float(log_likelihood)


def _compute_fit_statistics(problem: LogisticProblem, solution: Solution, fit: Fit) -> FitStatistics:
    deviance = -2 * solution.log_likelihood
    null_deviance = -2 * _compute_null_log_likelihood(problem)
    total_weight = problem.total_weight
    # A penalised coefficient uses less than one degree of freedom, so AIC and BIC are undefined.
    param_count = NAN if fit.is_penalized else len(solution.active)
    cox_snell = -float(np.expm1((deviance - null_deviance) / total_weight))  # it overflows for a diverged fit
    return FitStatistics(
        minus_2_log_likelihood=deviance,
        aic=deviance + 2 * param_count,
        bic=deviance + math.log(total_weight) * param_count,
        null_deviance=null_deviance,
        null_aic=null_deviance + 2,
        null_bic=null_deviance + math.log(total_weight),
        mcfadden=1 - deviance / null_deviance,
        cox_snell=cox_snell,
        nagelkerke=cox_snell / -math.expm1(-null_deviance / total_weight),
    )


def _run_global_tests(problem: LogisticProblem, solution: Solution, fit: Fit) -> tuple[GlobalTests, float]:
    """Return the tests, and the deciding test's p-value without the clusters, which is NaN unless they are few."""
    slope_positions = np.arange(1, len(solution.active))
    slope_count = len(slope_positions)
    if not slope_count:
        return GlobalTests(), NAN
    likelihood_ratio = NAN
    if not fit.is_penalized:
        likelihood_ratio = 2 * (solution.log_likelihood - _compute_null_log_likelihood(problem))
    if problem.has_robust_covariance:  # Rao and Scott's first-order correction
        mean_design_effect = compute_mean_design_effect(
            solution.independent_covariance[1:, 1:], solution.inverse_information[1:, 1:]
        )
        likelihood_ratio = divide_or_nan(likelihood_ratio, mean_design_effect) if solution.is_converged else NAN
    slope_indices = solution.active[slope_positions].tolist()
    [score_test] = run_score_tests(problem, _CONSTANT_ONLY, problem.compute_null_params(1), [slope_indices])
    uncorrected_tests = GlobalTests(
        likelihood_ratio=ChiSquare.from_statistic(likelihood_ratio, slope_count),
        score=score_test.uncorrected,
        wald=solution.run_uncorrected_wald_test(slope_positions),
    )
    if problem.few_cluster_count is None:
        return uncorrected_tests, NAN
    tests = GlobalTests(
        likelihood_ratio=solution.correct_test(uncorrected_tests.likelihood_ratio, slope_positions),
        score=score_test.corrected,
        wald=solution.correct_test(uncorrected_tests.wald, slope_positions),
    )
    _, deciding_test = uncorrected_tests.get_deciding_test()
    return tests, deciding_test.p_value


def _run_term_tests(problem: LogisticProblem, solution: Solution) -> dict[str, TermTest]:
    positions_by_term = {
        term: positions
        for term in problem.terms
        if len(positions := solution.find_positions(problem.term_columns[term]))
    }
    if not positions_by_term:
        return {}
    vifs = compute_variance_inflation(problem.get_gram(solution.active), list(positions_by_term.values()))
    return {
        format_term(term): TermTest(
            vif=vif,
            unclustered_p_value=solution.run_uncorrected_wald_test(positions).p_value
            if problem.few_cluster_count
            else NAN,
            **dict(solution.run_wald_test(positions)),
        )
        for (term, positions), vif in zip(positions_by_term.items(), vifs, strict=True)
    }


def _find_separation_causes(problem: LogisticProblem, solution: Solution) -> list[str]:
    """Return the single-class levels of the terms with unbounded estimates, or else the fastest-diverging columns.

    A single-class reference level is included, although it has no column.
    """
    is_unbounded_slope = solution.unbounded_mask & (solution.active != 0)
    unbounded_columns = problem.get_columns(solution.active[is_unbounded_slope])
    single_class_levels = [
        f"{term} = {level} ({'only' if sums[EVENT] else 'no'} events)"
        if sums.sum() >= MIN_NAMED_ROW_COUNT
        else f"levels of {term} with fewer than {MIN_NAMED_ROW_COUNT} rows"
        for term in dict.fromkeys(column.term for column in unbounded_columns if column.level)
        for level, sums in problem.level_counts.get(term, {}).items()
        if bool(sums[EVENT]) != bool(sums[NON_EVENT])
    ]
    if single_class_levels or not unbounded_columns:
        return list(dict.fromkeys(single_class_levels))
    # Under complete separation by one predictor, the estimates of the others diverge too, but more slowly.
    magnitudes = np.abs(solution.params[is_unbounded_slope])
    min_magnitude = magnitudes.max() / _MAX_DIVERGENCE_RATIO
    return [
        column.name
        for column, magnitude in zip(unbounded_columns, magnitudes, strict=True)
        if magnitude >= min_magnitude
    ]
