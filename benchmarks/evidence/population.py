"""Populations whose true metrics are known: five normal predictors and a logistic outcome."""

import itertools
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from govreport.array_types import FloatArray

PREDICTORS = ["x1", "x2", "x3", "x4", "x5"]
SPEC = {"model": "Simulated", "target": "bad", "predictors": dict.fromkeys(PREDICTORS, "numeric")}
_RELATIVE_SLOPES = np.array([0.83, 0.61, 0.52, 0.41, 0.29])
SLOPE_DIRECTION = _RELATIVE_SLOPES / np.linalg.norm(_RELATIVE_SLOPES)
ROWS_PER_ACCOUNT = 4
ACCOUNT_CORRELATION = 0.6  # of the predictors, and of the latent outcome, between the rows of one account

_NORMAL_GRID = np.linspace(-6, 6, 4001)
_NORMAL_MASS = stats.norm.pdf(_NORMAL_GRID) / stats.norm.pdf(_NORMAL_GRID).sum()
_HERMITE_NODES, _HERMITE_WEIGHTS = special.roots_hermitenorm(9)
_NEWTON_ITERATION_COUNT = 6

# A discrete predictor is the centred number of successes in four trials, which has mean 0 and variance 1.
_TRIAL_COUNT = 4
_SUCCESS_COUNTS = np.array(list(itertools.product(range(_TRIAL_COUNT + 1), repeat=len(PREDICTORS))))
_DISCRETE_VALUES = _SUCCESS_COUNTS - _TRIAL_COUNT / 2  # shape (combinations, predictors)


class BinShares(NamedTuple):
    """For each score bin, its rows and its events as shares of the whole population."""

    rows: FloatArray
    events: FloatArray


@dataclass(frozen=True)
class ScoreDistribution:
    """The probability mass and the event rate of a population at each of the ascending `scores` (log-odds)."""

    scores: FloatArray
    masses: FloatArray
    event_rates: FloatArray

    @property
    def event_rate(self):
        return self.masses @ self.event_rates

    @property
    def gini(self):
        events, non_events = self._compute_class_distributions()
        return 2 * events @ (non_events.cumsum() - non_events / 2) - 1

    @property
    def ks(self):
        events, non_events = self._compute_class_distributions()
        return (non_events - events).cumsum().max()

    def _compute_class_distributions(self):
        events = self.masses * self.event_rates
        non_events = self.masses * (1 - self.event_rates)
        return events / events.sum(), non_events / non_events.sum()

    def compute_bin_shares(self, cuts):
        edges = [-np.inf, *cuts, np.inf]

        def sum_by_bin(masses):
            return np.diff(np.interp(edges, self.scores, masses.cumsum() - masses / 2))

        return BinShares(sum_by_bin(self.masses), sum_by_bin(self.masses * self.event_rates))

    def compute_calibration_intercept(self):
        """Return the intercept with the slope fixed at 1."""
        [intercept] = self._fit_correction(np.stack([np.ones_like(self.scores)]))
        return intercept

    def compute_calibration_slope(self):
        _, slope_change = self._fit_correction(np.stack([np.ones_like(self.scores), self.scores]))
        return 1 + slope_change

    def _fit_correction(self, design):
        """Return the logistic coefficients of `design`, shape (terms, scores), with `scores` as the offset."""
        coefficients = np.zeros(len(design))
        for _ in range(_NEWTON_ITERATION_COUNT):
            probabilities = special.expit(self.scores + coefficients @ design)
            information = (design * self.masses * probabilities * (1 - probabilities)) @ design.T
            gradient = design @ (self.masses * (self.event_rates - probabilities))
            coefficients += np.linalg.solve(information, gradient)
        return coefficients


@dataclass(frozen=True)
class Population:
    """If `is_discrete`, each predictor is binomial instead of normal, and samples are drawn as frequency weights."""

    is_discrete: bool
    intercept: float = 0.0
    slope_norm: float = 1.0
    shift: float = 0.0  # of the predictors, along SLOPE_DIRECTION

    @property
    def slopes(self):
        return self.slope_norm * SLOPE_DIRECTION

    @property
    def true_distribution(self):
        return self.compute_distribution(self.intercept, self.slopes)

    def compute_distribution(self, intercept, slopes):
        """Return the distribution of the score that has these coefficients."""
        if self.is_discrete:
            linear_terms = _DISCRETE_VALUES @ slopes
            order = linear_terms.argsort()
            masses, event_rates = self._compute_discrete_masses(), self._compute_event_rates(_DISCRETE_VALUES)
            return ScoreDistribution((intercept + linear_terms)[order], masses[order], event_rates[order])
        # Split the true slopes into components parallel and orthogonal to `slopes`, and integrate out the latter.
        score_std_dev = np.linalg.norm(slopes)
        parallel = self.slopes @ slopes / score_std_dev
        orthogonal = np.sqrt(max(self.slope_norm**2 - parallel**2, 0))
        log_odds = self.intercept + self.slope_norm * self.shift + parallel * _NORMAL_GRID
        node_rates = special.expit(log_odds[:, None] + orthogonal * _HERMITE_NODES)
        scores = intercept + self.shift * slopes @ SLOPE_DIRECTION + score_std_dev * _NORMAL_GRID
        return ScoreDistribution(scores, _NORMAL_MASS, node_rates @ _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum())

    def match_event_rate(self, event_rate):
        """Return a copy whose intercept gives `event_rate`."""
        return _solve_population(
            lambda intercept: replace(self, intercept=intercept),
            lambda distribution: distribution.event_rate - event_rate,
            bounds=(-20, 10),
        )

    def match_gini(self, gini):
        """Return a copy whose slopes give `gini`, at the same event rate."""
        event_rate = self.true_distribution.event_rate
        return _solve_population(
            lambda slope_norm: replace(self, slope_norm=slope_norm).match_event_rate(event_rate),
            lambda distribution: distribution.gini - gini,
            bounds=(0.1, 3),
        )

    def match_psi(self, psi):
        """Return a copy whose shift gives `psi` over this population's score deciles."""
        baseline = self.true_distribution
        cuts = np.interp(np.arange(1, 10) / 10, baseline.masses.cumsum(), baseline.scores)
        baseline_shares = baseline.compute_bin_shares(cuts).rows
        return _solve_population(
            lambda shift: replace(self, shift=shift),
            lambda distribution: compute_psi(baseline_shares, distribution.compute_bin_shares(cuts).rows) - psi,
            bounds=(0, 2),
        )

    def draw_sample(self, rng, row_count, *, is_clustered=False):
        if self.is_discrete:
            return self._draw_frequency_sample(rng, row_count)
        shape = (row_count, len(PREDICTORS) + 1)  # the last column is the latent outcome
        noise = rng.normal(size=shape)
        accounts = np.arange(row_count) // ROWS_PER_ACCOUNT
        if is_clustered:
            account_noise = rng.normal(size=shape)[accounts]
            noise = (1 - ACCOUNT_CORRELATION) ** 0.5 * noise + ACCOUNT_CORRELATION**0.5 * account_noise
        predictor_noise, outcome_noise = noise[:, :-1], noise[:, -1]
        values = predictor_noise + self.shift * SLOPE_DIRECTION
        frame = pd.DataFrame(values, columns=PREDICTORS)
        frame["bad"] = (special.ndtr(outcome_noise) < self._compute_event_rates(values)).astype(int)
        if is_clustered:
            frame["account"] = accounts + rng.integers(10**14)  # the offset keeps the ids of two samples disjoint
        return frame

    def _draw_frequency_sample(self, rng, row_count):
        row_counts = rng.multinomial(row_count, self._compute_discrete_masses())
        event_counts = rng.binomial(row_counts, self._compute_event_rates(_DISCRETE_VALUES))
        frame = pd.DataFrame(np.vstack([_DISCRETE_VALUES, _DISCRETE_VALUES]), columns=PREDICTORS)
        frame["bad"] = np.repeat([0, 1], len(_DISCRETE_VALUES))
        frame["weight"] = np.concatenate([row_counts - event_counts, event_counts])
        return frame[frame.weight > 0]

    def _compute_event_rates(self, predictor_values):
        return special.expit(self.intercept + predictor_values @ self.slopes)

    def _compute_discrete_masses(self):
        success_probabilities = special.expit(self.shift * SLOPE_DIRECTION)
        masses = (
            special.comb(_TRIAL_COUNT, _SUCCESS_COUNTS)
            * success_probabilities**_SUCCESS_COUNTS
            * (1 - success_probabilities) ** (_TRIAL_COUNT - _SUCCESS_COUNTS)
        )
        return np.prod(masses, axis=1)


def _solve_population(build_population, compute_residual, bounds):
    """Return `build_population(x)` for the x within `bounds` whose true distribution has a residual of zero."""
    root = optimize.brentq(lambda x: compute_residual(build_population(x).true_distribution), *bounds, xtol=1e-6)
    return build_population(root)


def compute_psi(baseline_shares, current_shares):
    return (current_shares - baseline_shares) @ np.log(current_shares / baseline_shares)


@cache
def build_baseline_population(event_rate, is_discrete=False):
    """Return the population with `event_rate` in which the true model has c = 0.8."""
    return Population(is_discrete).match_event_rate(event_rate).match_gini(0.6)


@cache
def build_faulty_population(fault, event_rate, is_discrete=False):
    """Return the baseline population with `fault`, which is "rate", "gini" or "psi"."""
    baseline = build_baseline_population(event_rate, is_discrete)
    if fault == "rate":
        return baseline.match_event_rate(1.5 * event_rate)
    return baseline.match_gini(0.4) if fault == "gini" else baseline.match_psi(0.4)
