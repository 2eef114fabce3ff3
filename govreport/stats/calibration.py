"""Agreement between predicted probabilities and outcomes. Frequency tables here are keyed by log-odds."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, NumericArray
from govreport.base_record import NAN, NullableFloat, divide_or_nan
from govreport.stats.binning import compute_hosmer_lemeshow_splits
from govreport.stats.frequency_table import (
    ClassCounts,
    FrequencyTable,
    compute_totals,
    has_squared_weight_sums,
    sum_between,
)
from govreport.stats.inference import Z95, ChiSquare, Estimate
from govreport.stats.optimization import LikelihoodEvaluation, compute_logistic_terms, maximise_likelihood
from govreport.stats.score_groups import ScoreGroup, split_scores

MAX_LOG_ODDS = 750.0  # represents a probability of exactly 1, and its negative a probability of exactly 0
_CHUNK_SCORE_COUNT = 32_768
_MIN_GROUP_COUNT = 3
_MIN_DENOMINATOR = 1e-12
_TAIL_PROBABILITY = 0.025


class HosmerLemeshow(ChiSquare):
    misfit: NullableFloat = NAN
    design_effects: list[NullableFloat] = []
    groups: list[ScoreGroup] = []


def to_log_odds(probabilities: FloatArray) -> FloatArray:
    return np.asarray(np.clip(special.logit(probabilities), -MAX_LOG_ODDS, MAX_LOG_ODDS))


def compute_hosmer_lemeshow(
    table: FrequencyTable, probabilities: FloatArray, *, is_training_sample: bool
) -> HosmerLemeshow:
    """`probabilities` has one element per key of `table`."""
    row_counts = table.counts.row_counts
    # The grouping rule counts whole rows, so scale up weights whose mean is below 1.
    inverse_mean_weight = row_counts.sum() / compute_totals(table.sums).squared_weights.sum(where=row_counts > 0)
    split_indices = compute_hosmer_lemeshow_splits(row_counts * max(1, inverse_mean_weight))
    groups = split_scores(table, row_counts * probabilities, split_indices)
    if len(groups) < _MIN_GROUP_COUNT:
        return HosmerLemeshow(groups=groups)
    counts = ClassCounts.from_sums(sum_between(table.sums, split_indices))
    expected_events = np.array([group.expected for group in groups])
    expected_rates = expected_events / counts.row_counts
    # With this floor, a group with a rate of 0 or 1 adds nothing if its outcomes match, and rejects if they do not.
    variances = np.maximum(expected_events * (1 - expected_rates), _MIN_DENOMINATOR)
    design_effects = counts.compute_design_effects(expected_rates)
    df = len(groups) - 2 if is_training_sample else len(groups)
    test = ChiSquare.from_statistic(((counts.events - expected_events) ** 2 / (variances * design_effects)).sum(), df)
    return HosmerLemeshow(
        chi2=test.chi2,
        df=df,
        p_value=test.p_value,
        misfit=math.sqrt(max(test.chi2 - df, 0) / (variances / design_effects).sum()),
        groups=groups,
        design_effects=design_effects.tolist(),
    )


def compute_observed_expected(counts: ClassCounts, expected_events: float, inflation: float = 1.0) -> Estimate:
    """Return the ratio of observed events to `expected_events`. `inflation` multiplies its variance."""
    event_count = float(counts.events.sum())
    row_count = float(counts.row_counts.sum())
    if not row_count:
        return Estimate()
    expected_events = max(expected_events, _MIN_DENOMINATOR)
    if not event_count:  # log(0) has no standard error, so use the exact Poisson bound
        mean_weight = counts.non_events_squared.sum() / row_count
        return Estimate(value=0, interval=(0, -math.log(_TAIL_PROBABILITY) * mean_weight * inflation / expected_events))
    ratio = event_count / expected_events
    if not counts.non_events.any():  # the variance is 0, so use the exact binomial bound
        min_event_rate = _TAIL_PROBABILITY ** (inflation / counts.compute_effective_counts().events)
        return Estimate(value=ratio, interval=(min_event_rate * event_count / expected_events, ratio))
    event_rate = event_count / row_count
    variance = counts.events_squared.sum() * (1 - event_rate) ** 2 + counts.non_events_squared.sum() * event_rate**2
    margin_factor = np.exp(Z95 * math.sqrt(variance * inflation) / event_count)
    return Estimate(value=ratio, interval=(ratio / margin_factor, ratio * margin_factor))


def compute_brier_score(counts: ClassCounts, probabilities: FloatArray, inflation: float = 1.0) -> Estimate:
    row_count = float(counts.row_counts.sum())
    event_losses = (1 - probabilities) ** 2
    non_event_losses = probabilities**2
    score = (counts.events @ event_losses + counts.non_events @ non_event_losses) / row_count
    variance = (
        counts.events_squared @ (event_losses - score) ** 2
        + counts.non_events_squared @ (non_event_losses - score) ** 2
    )
    return Estimate.from_std_error(float(score), divide_or_nan(math.sqrt(variance * inflation), row_count), 0, 1)


def compute_spiegelhalter_z(counts: ClassCounts, probabilities: FloatArray) -> float:
    """Return the z of Spiegelhalter (1986): the Brier score against its expectation under perfect calibration."""
    row_counts = counts.row_counts
    coefficients = 1 - 2 * probabilities
    mean_weights = counts.compute_mean_weights()
    design_effects = mean_weights.events + (mean_weights.non_events - mean_weights.events) * probabilities
    variance = (row_counts * coefficients**2 * design_effects) @ (probabilities * (1 - probabilities))
    residuals = counts.events - row_counts * probabilities
    return divide_or_nan(float(residuals @ coefficients), math.sqrt(variance))


@dataclass(frozen=True)
class CalibrationLine:
    """A logistic regression of the outcome on the model's log-odds."""

    params: FloatArray  # the intercept, followed by the slope if it was estimated
    bread: FloatArray  # the inverse information matrix: the outer factor of the sandwich covariance
    covariance: FloatArray

    def get_estimate(self, index: int, inflation: float = 1.0) -> Estimate:
        return Estimate.from_std_error(self.params[index], math.sqrt(self.covariance[index, index] * inflation))


def fit_calibration_line(table: FrequencyTable, *, free_slope: bool) -> CalibrationLine | None:
    """Return None if there is no finite estimate. The slope is fixed at 1 unless `free_slope` is true.

    Probabilities of exactly 0 or 1 have no finite log-odds, and are excluded.
    """
    table = table.filter_keys(np.abs(table.keys) < MAX_LOG_ODDS)
    scores, counts = table.keys, table.counts
    event_scores = scores[counts.events > 0]
    non_event_scores = scores[counts.non_events > 0]
    if not (len(event_scores) and len(non_event_scores)):
        return None
    if free_slope and (event_scores[0] >= non_event_scores[-1] or non_event_scores[0] >= event_scores[-1]):
        return None  # the classes are separated, which rounding in the likelihood sums could hide
    estimated = slice(2 if free_slope else 1)
    # Scale to effective row counts, so that the optimiser's stopping point does not depend on the weight scale.
    weight_scale = float(counts.row_counts.sum() / (counts.events_squared.sum() + counts.non_events_squared.sum()))
    row_counts = counts.row_counts * weight_scale
    sufficient_statistics = np.array([counts.events.sum(), counts.events @ scores]) * weight_scale

    def evaluate_likelihood(params: FloatArray) -> LikelihoodEvaluation:
        intercept, slope = coefficients = _append_fixed_slope(params)
        loglike = coefficients @ sufficient_statistics
        gradient = sufficient_statistics.astype(float)
        information = np.zeros((2, 2))
        for start in range(0, len(scores), _CHUNK_SCORE_COUNT):
            chunk_scores = scores[start : start + _CHUNK_SCORE_COUNT]
            chunk_counts = row_counts[start : start + _CHUNK_SCORE_COUNT]
            probabilities, variances, softplus = compute_logistic_terms(intercept + slope * chunk_scores)
            loglike -= chunk_counts @ softplus
            gradient -= (chunk_counts @ probabilities, (chunk_counts * probabilities) @ chunk_scores)
            information += _compute_gram_matrix(chunk_scores, chunk_counts * variances)
        return LikelihoodEvaluation(loglike, gradient[estimated], information[estimated, estimated])

    gram = _compute_gram_matrix(scores, row_counts)[estimated, estimated]
    optimum = maximise_likelihood(evaluate_likelihood, np.array([0.0, 1.0])[estimated], gram)
    if not optimum.converged:
        return None
    bread = np.linalg.inv(optimum.evaluation.information) * weight_scale
    if not has_squared_weight_sums(table.sums):
        return CalibrationLine(optimum.params, bread, bread)
    intercept, slope = _append_fixed_slope(optimum.params)
    probabilities = special.expit(intercept + slope * scores)
    squared_residuals = counts.events_squared * (1 - probabilities) ** 2 + counts.non_events_squared * probabilities**2
    meat = _compute_gram_matrix(scores, squared_residuals)[estimated, estimated]
    return CalibrationLine(optimum.params, bread, bread @ meat @ bread)


def _append_fixed_slope(params: FloatArray) -> FloatArray:
    """Return the intercept and the slope, which is 1 if `params` holds only an intercept."""
    return np.append(params, 1.0) if len(params) == 1 else params


def _compute_gram_matrix(scores: FloatArray, weights: NumericArray) -> FloatArray:
    """Return X'WX for the design matrix X = [1, scores]."""
    weighted_scores = weights * scores
    weighted_sum = weighted_scores.sum()
    return np.array([[weights.sum(), weighted_sum], [weighted_sum, weighted_scores @ scores]])
