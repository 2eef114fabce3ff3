import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

from govreport.stats.shortfall import (
    Period,
    compare_periods,
    compute_tolerated_ratio,
    estimate_excess_std_dev,
    find_shortfall,
)


def make_months(observed, expected):
    return [Period(str(index), str(index // 3), "oot", 1, count, expected) for index, count in enumerate(observed)]


def test_p_value_is_conditional_binomial():
    shortfall = compare_periods(make_months([30], 60), make_months([110, 90], 100), 0.75)
    # SciPy's exact test: given 230 events, the window's share under the null is 45 / (45 + 200).
    assert shortfall.p_value == pytest.approx(stats.binomtest(30, 230, 45 / 245, alternative="less").pvalue)
    assert (shortfall.level, shortfall.reference_level) == (0.5, 1)


def test_excess_std_dev_matches_statsmodels():
    observed = np.array([70, 130, 95, 120, 85])
    expected = combine_effects(observed / 100, np.full(5, 1 / 100), method_re="dl").tau2
    assert estimate_excess_std_dev(make_months(observed, 100)) ** 2 == pytest.approx(expected)


def test_tolerated_ratio_is_seasonal_minimum_over_maximum():
    # By hand: a sinusoid's mean over the three months around its extreme is sin(π/4) / (π/4) = 0.9003 of it.
    assert compute_tolerated_ratio(3, make_months([100] * 3, 100)) == pytest.approx(0.77492 / 1.22508, rel=1e-4)


@pytest.mark.parametrize("expected", [20, 2000])
def test_seasonal_series_rarely_has_shortfall(expected):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(60):
        levels = 1 + 0.25 * np.sin(np.arange(rng.integers(6, 19)) * np.pi / 6 + rng.uniform(0, 2 * np.pi))
        p_values.append(find_shortfall(make_months(rng.poisson(expected * levels), expected), 3, 3).p_value)
    assert min(p_values) > 0.05


def test_long_absence_of_events_is_not_level_shift():
    assert find_shortfall(make_months([50] * 12 + [0] * 12, 50), 12, 12).p_value < 1e-9


def test_too_few_events_give_no_result():
    assert find_shortfall(make_months([1, 1, 0], 1), 1, 1) is None
