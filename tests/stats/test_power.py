import math

import pytest
from scipy import stats

from govreport.stats.power import compute_detectable_ratio


def test_ratio_matches_poisson_table():
    # Poisson table, mean 1.6: P(X >= 5) = 0.0237 is the first tail under 0.025. P(X >= 5) is 0.8 at a mean of
    # 13.442 / 2, where 13.442 is the tabulated 80% point of chi-square on 10 degrees of freedom.
    assert compute_detectable_ratio(1.6) == pytest.approx(13.442 / 2 / 1.6, rel=1e-4)


@pytest.mark.parametrize("expected", [0.1, 3, 19.5, 400])
def test_ratio_is_detected_in_80_percent_of_samples(expected):
    critical_count = next(count for count in range(1000) if stats.poisson.sf(count - 1, expected) <= 0.025)
    assert stats.poisson.sf(critical_count - 1, compute_detectable_ratio(expected) * expected) == pytest.approx(0.8)


def test_ratio_is_nan_without_expected_events():
    assert math.isnan(compute_detectable_ratio(0))
