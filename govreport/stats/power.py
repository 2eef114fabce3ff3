"""The smallest fault that a sample could have shown."""

from scipy import stats

from govreport.base_record import NAN

POWER = 0.8
_ONE_SIDED_ALPHA = 0.025


def compute_detectable_ratio(expected_event_count: float) -> float:
    """Return the true observed / expected that an exact one-sided Poisson test detects with probability `POWER`."""
    if not expected_event_count > 0:
        return NAN
    critical_count = stats.poisson.isf(_ONE_SIDED_ALPHA, expected_event_count) + 1
    # P(Poisson(mean) >= k) is the gamma distribution function with shape k, at the mean.
    return float(stats.gamma.ppf(POWER, critical_count) / expected_event_count)
