import numpy as np
import pytest
from pytest import approx
from scipy import stats

from govreport.stats.grade_backtests import (
    compute_binomial_p,
    compute_correlated_binomial_p,
    compute_herfindahl_index,
    compute_jeffreys_p,
)


def test_jeffreys_matches_scipy():
    assert compute_jeffreys_p(1000, 15, 0.01) == approx(stats.beta.cdf(0.01, 15.5, 985.5))
    assert compute_jeffreys_p(1000, 15, 0.01) == approx(0.06323, abs=5e-6)


@pytest.mark.parametrize(("events", "probability"), [(15, 0.01), (0, 0.01), (1000, 0.999), (0, 0), (1, 0), (5, 1)])
def test_binomial_tail_matches_scipy_with_no_correlation(events, probability):
    expected = stats.binom.sf(events - 1, 1000, probability)
    assert compute_binomial_p(1000, events, probability) == approx(expected)
    assert compute_correlated_binomial_p(1000, events, probability, 0) == approx(expected)


def test_fractional_event_count_gives_p_between_adjacent_integers():
    assert (
        compute_binomial_p(1000, 15, 0.01) < compute_binomial_p(1000, 14.5, 0.01) < compute_binomial_p(1000, 14, 0.01)
    )


def test_correlated_tail_matches_r():
    # integrate(\(f) dnorm(f) * pbinom(14, 1000, pnorm((qnorm(.01) - sqrt(.12)*f) / sqrt(.88)), FALSE), -Inf, Inf)
    assert compute_correlated_binomial_p(1000, 15, 0.01, 0.12) == approx(0.218226010513)


# The 99% critical counts for 1,000 obligors at 1%, from the statement of methods
@pytest.mark.parametrize(("correlation", "critical_count"), [(0, 19), (0.05, 35), (0.10, 49), (0.15, 63), (0.20, 77)])
def test_critical_counts_match_documented_values(correlation, critical_count):
    p_below_critical, p_at_critical = (
        compute_correlated_binomial_p(1000, events, 0.01, correlation)
        for events in (critical_count - 1, critical_count)
    )
    assert p_at_critical <= 0.01 < p_below_critical


def test_correlated_tail_converges_to_vasicek_limit():
    limit = stats.norm.sf((0.88**0.5 * stats.norm.ppf(0.03) - stats.norm.ppf(0.01)) / 0.12**0.5)
    assert compute_correlated_binomial_p(1e7, 3e5, 0.01, 0.12) == approx(limit, rel=1e-3)


def test_herfindahl_is_the_sum_of_squared_shares():
    assert compute_herfindahl_index(np.array([0.5, 0.3, 0.2])) == approx(0.25 + 0.09 + 0.04)
