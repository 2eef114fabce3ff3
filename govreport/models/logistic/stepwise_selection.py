"""Backward, forward and stepwise selection. Every step uses the same rows."""

import math
from typing import Literal, NamedTuple

from govreport.config.model_spec import Fit, Selection
from govreport.models.logistic.problem import LogisticProblem, Term, format_term
from govreport.models.logistic.solver import Solution, run_score_tests, solve_problem
from govreport.stats.inference import ChiSquare


class SelectionStep(ChiSquare):
    action: Literal["removed", "entered"]
    term: str


class _Candidate(NamedTuple):
    term: Term
    test: ChiSquare

    @property
    def p_value(self) -> float:
        """The p-value, or infinity for a term with no independent column, which is the least significant."""
        return math.inf if math.isnan(self.test.p_value) else self.test.p_value

    def get_sort_key(self) -> tuple[float, float]:
        """Order from most to least significant. Chi-square breaks the ties between p-values that underflow."""
        return self.p_value, 0 if math.isinf(self.p_value) else -self.test.chi2


def select_terms(problem: LogisticProblem, selection: Selection) -> tuple[list[Term], list[SelectionStep]]:
    """Return the selected terms in spec order, and the steps taken.

    Selection stops at a fit that does not converge, where a Wald test would remove the strongest predictor. It also
    stops before an entry that would repeat an earlier model.
    """
    selected_terms = frozenset(problem.terms if selection.method == "backward" else ())
    visited_models = {selected_terms}
    steps: list[SelectionStep] = []
    solution: Solution | None = None
    while True:
        active, _ = problem.find_independent_columns(selected_terms)
        start_params = solution.compute_warm_start(active) if solution else None
        solution = solve_problem(problem, active, Fit(), start_params)
        if not solution.is_converged:
            break

        candidate = None
        if selection.method != "forward":
            candidate = _find_term_to_remove(problem, solution, selected_terms, selection.stay)
        if candidate is None and selection.method != "backward":
            candidate = _find_term_to_enter(problem, solution, selected_terms, selection.enter)
        if candidate is None:
            break

        term, test = candidate
        is_removal = term in selected_terms
        next_terms = selected_terms - {term} if is_removal else selected_terms | {term}
        if not is_removal and next_terms in visited_models:
            break
        steps.append(SelectionStep(action="removed" if is_removal else "entered", term=format_term(term), **dict(test)))
        selected_terms = next_terms
        visited_models.add(selected_terms)
    return [term for term in problem.terms if term in selected_terms], steps


def _find_term_to_remove(
    problem: LogisticProblem, solution: Solution, selected_terms: frozenset[Term], stay_threshold: float
) -> _Candidate | None:
    """A main effect cannot be removed while a selected interaction contains it."""
    required_terms = {(name,) for term in selected_terms if len(term) > 1 for name in term}
    candidates = [
        _Candidate(term, solution.run_wald_test(solution.find_positions(problem.term_columns[term])))
        for term in problem.terms
        if term in selected_terms and term not in required_terms
    ]
    least_significant = max(candidates, key=_Candidate.get_sort_key, default=None)
    return least_significant if least_significant and least_significant.p_value > stay_threshold else None


def _find_term_to_enter(
    problem: LogisticProblem, solution: Solution, selected_terms: frozenset[Term], entry_threshold: float
) -> _Candidate | None:
    """An interaction can enter only after its main effects."""
    eligible_terms = [
        term
        for term in problem.terms
        if term not in selected_terms and (len(term) == 1 or all((name,) in selected_terms for name in term))
    ]
    candidate_columns = [problem.term_columns[term] for term in eligible_terms]
    tests = run_score_tests(problem, solution.active, solution.params, candidate_columns)
    candidates = map(_Candidate, eligible_terms, (test.corrected for test in tests), strict=True)
    most_significant = min(candidates, key=_Candidate.get_sort_key, default=None)
    return most_significant if most_significant and most_significant.p_value <= entry_threshold else None
