"""Backtests of a rating grade. Each p-value is one-sided, and is small when `probability` is too low."""

import math

import numpy as np
from scipy import special

from govreport.array_types import FloatArray


def compute_jeffreys_p(row_count: float, event_count: float, probability: float) -> float:
    return float(special.betainc(event_count + 0.5, row_count - event_count + 0.5, probability))


def _compute_binomial_tail(row_count: float, event_count: float, probabilities: FloatArray) -> FloatArray:
    """Return P(X >= event_count). The incomplete beta form also accepts fractional weighted counts."""
    if not event_count:
        return np.ones_like(probabilities)
    return np.asarray(special.betainc(event_count, row_count - event_count + 1, probabilities))


def compute_binomial_p(row_count: float, event_count: float, probability: float) -> float:
    return float(_compute_binomial_tail(row_count, event_count, np.array(probability)))


def compute_correlated_binomial_p(
    row_count: float, event_count: float, probability: float, correlation: float
) -> float:
    """Return the binomial tail, integrated over the systematic factor of the one-factor model."""
    factors = np.linspace(-9, 9, 7201)  # a fine grid, because the tail is nearly a step function for a large row_count
    densities = np.exp(-(factors**2) / 2)
    conditional_probabilities = special.ndtr(
        (special.ndtri(probability) - math.sqrt(correlation) * factors) / math.sqrt(1 - correlation)
    )
    tails = _compute_binomial_tail(row_count, event_count, conditional_probabilities)
    return float(tails @ densities / densities.sum())


def compute_herfindahl_index(shares: FloatArray) -> float:
    return float(shares @ shares)
