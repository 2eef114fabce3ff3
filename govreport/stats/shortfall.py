"""A scan of a series of periods for a window whose observed / expected is below that of the other periods.

The null hypothesis is not equality, but the lowest ratio that a seasonal cycle could produce.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import special

MAX_TOLERATED_RATIO = 0.75
_MIN_AMPLITUDE, _MAX_AMPLITUDE = 0.25, 0.75  # of the seasonal cycle, relative to its mean
_AMPLITUDE_PER_STD_DEV = 2
_CYCLE_MONTHS = 12
_MIN_REFERENCE_EVENTS = 100  # the reference extends beyond one cycle until it has these
_MAX_WINDOW_MONTHS = 24
_MIN_TESTABLE_EVENTS = 5  # that a window would have at the reference's level
_MIN_LEVEL_SHIFT_COHORTS, _MIN_LEVEL_SHIFT_MONTHS = 3, 6
_MAX_TREND_P = 0.05


class Period(NamedTuple):
    name: str
    cohort: str
    sample: str
    month_count: int
    observed: float
    expected: float  # or the row count, for a score without probabilities
    effective_share: float = 1.0  # the effective count per unit of `observed`, after weights and clustering


class Shortfall(NamedTuple):
    window: Sequence[Period]
    level: float  # observed / expected in `window`
    reference_level: float
    p_value: float
    z: float  # the signed root of the deviance, which still orders windows when `p_value` underflows


def find_shortfall(
    periods: Sequence[Period], first_tested: int, first_interior: int, max_level: float = math.inf
) -> Shortfall | None:
    """Return the most significant window, with a Bonferroni p-value, or None if no window has enough events.

    A window is either a suffix of `periods[first_tested:]`, or one period or cohort of `periods[first_interior:]`.
    A suffix that is long and uniform is a level shift, and the scan is repeated within it. A window above `max_level`
    is not a shortfall, whatever the other periods show.
    """
    suffixes = list(_iter_suffix_shortfalls(periods, first_tested))
    worst_suffix = min(suffixes, key=lambda shortfall: shortfall.z, default=None)
    if worst_suffix and worst_suffix.z < 0 and _is_level_shift(worst_suffix.window):
        offset = len(periods) - len(worst_suffix.window)
        return find_shortfall(worst_suffix.window, 0, max(first_interior - offset, 0), max_level)
    shortfalls = [*suffixes, *_iter_interior_shortfalls(periods, first_interior)]
    if not shortfalls:
        return None
    worst = min(shortfalls, key=lambda shortfall: (shortfall.level > max_level, shortfall.z))
    return worst._replace(p_value=1 if worst.level > max_level else min(worst.p_value * len(shortfalls), 1))


def compare_periods(window: Sequence[Period], reference: Sequence[Period], tolerated_ratio: float) -> Shortfall | None:
    """Apply the exact conditional test of two Poisson rates. Return None if the periods have too few events."""
    observed, expected = _sum_effective_counts(window)
    reference_observed, reference_expected = _sum_effective_counts(reference)
    if not (expected > 0 and reference_expected > 0):
        return None
    reference_level = reference_observed / reference_expected
    if min(reference_observed, reference_level * expected) < _MIN_TESTABLE_EVENTS:
        return None
    share = tolerated_ratio * expected / (tolerated_ratio * expected + reference_expected)
    total = observed + reference_observed
    deviance = 2 * special.rel_entr([observed, reference_observed], [total * share, total * (1 - share)]).sum()
    return Shortfall(
        window,
        level=observed / expected,
        reference_level=reference_level,
        p_value=float(special.betainc(reference_observed, observed + 1, 1 - share)),  # the binomial CDF
        z=math.copysign(math.sqrt(max(deviance, 0)), observed - total * share),
    )


def compute_tolerated_ratio(window_months: int, reference: Sequence[Period]) -> float:
    """Return the ratio of a sinusoid's mean over a window at its minimum to that over `reference` at its maximum."""
    amplitude = min(max(_AMPLITUDE_PER_STD_DEV * estimate_excess_std_dev(reference), _MIN_AMPLITUDE), _MAX_AMPLITUDE)
    window_gain, reference_gain = np.sinc(
        np.minimum([window_months, _count_months(reference)], _CYCLE_MONTHS) / _CYCLE_MONTHS
    )
    return min(float((1 - amplitude * window_gain) / (1 + amplitude * reference_gain)), MAX_TOLERATED_RATIO)


def estimate_excess_std_dev(periods: Sequence[Period]) -> float:
    """Return the relative standard deviation of the periods' levels beyond Poisson noise (DerSimonian and Laird)."""
    observed, expected = np.array([_sum_effective_counts([period]) for period in periods]).reshape(-1, 2).T
    if len(periods) < 2 or not observed.any():
        return 0.0
    fitted = expected * observed.sum() / expected.sum()
    excess_chi2 = ((observed - fitted) ** 2 / fitted).sum() - (len(periods) - 1)
    return math.sqrt(max(excess_chi2, 0) / (fitted.sum() - fitted @ fitted / fitted.sum()))


def _iter_suffix_shortfalls(periods: Sequence[Period], first_tested: int) -> Iterator[Shortfall]:
    for start in reversed(range(max(first_tested, 1), len(periods))):
        if _count_months(periods[start:]) > _MAX_WINDOW_MONTHS:
            return
        if shortfall := _compare_with_nearest(periods[start:], periods[:start][::-1]):
            yield shortfall


def _iter_interior_shortfalls(periods: Sequence[Period], first_interior: int) -> Iterator[Shortfall]:
    """An interior window must be below both the earlier and the later periods, or it is the start of a shift."""
    indices = range(first_interior, len(periods))
    cohorts = [list(group) for _, group in groupby(indices, lambda index: periods[index].cohort)]
    bounds = {(index, index + 1) for index in indices} | {(group[0], group[-1] + 1) for group in cohorts}
    for start, end in sorted(bounds):
        window = periods[start:end]
        later = _compare_with_nearest(window, periods[end:])
        earlier = _compare_with_nearest(window, periods[:start][::-1]) if start else later
        if earlier and later:
            yield max(earlier, later, key=lambda shortfall: shortfall.z)


def _compare_with_nearest(window: Sequence[Period], others: Sequence[Period]) -> Shortfall | None:
    """`others` is ordered by distance from `window`."""
    reference, month_count, event_count = [], 0, 0.0
    for period in others:
        if month_count >= _CYCLE_MONTHS and event_count >= _MIN_REFERENCE_EVENTS:
            break
        reference.append(period)
        month_count += period.month_count
        event_count += period.observed * period.effective_share
    return compare_periods(window, reference, compute_tolerated_ratio(_count_months(window), reference))


def _is_level_shift(window: Sequence[Period]) -> bool:
    cohort_count = len({period.cohort for period in window})
    month_count = _count_months(window)
    if (cohort_count < _MIN_LEVEL_SHIFT_COHORTS or month_count < _MIN_LEVEL_SHIFT_MONTHS) and (
        month_count < _MAX_WINDOW_MONTHS
    ):
        return False
    third = max(len(window) // 3, 1)
    trend = compare_periods(window[-third:], window[:third], MAX_TOLERATED_RATIO)
    # A window without events is never a level shift.
    return any(period.observed for period in window[-third:]) and (trend is None or trend.p_value >= _MAX_TREND_P)


def _sum_effective_counts(periods: Sequence[Period]) -> tuple[float, float]:
    return (
        sum(period.observed * period.effective_share for period in periods),
        sum(period.expected * period.effective_share for period in periods),
    )


def _count_months(periods: Sequence[Period]) -> int:
    return sum(period.month_count for period in periods)
