import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from govreport.stats.slice_contrast import ScoredOutcomes


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    scores, in_slice = rng.normal(size=3_000), rng.random(3_000) < 0.2
    outcomes = rng.random(3_000) < special.expit(-2 + scores * np.where(in_slice, 0.4, 1) + 0.6 * in_slice)
    return np.array([np.ones(3_000), scores]), outcomes.astype(float), in_slice


def test_contrasts_match_statsmodels_logit(sample):
    basis, outcomes, in_slice = sample
    terms = np.vstack([basis, in_slice, in_slice * basis[1]]).T
    null_fit, odds_fit, slope_fit = (sm.Logit(outcomes, terms[:, :count]).fit(disp=0) for count in (2, 3, 4))
    rows = ScoredOutcomes(basis, outcomes, np.ones(3_000), np.ones(3_000))
    expected_odds = np.exp(odds_fit.params[2]), np.sqrt(2 * (odds_fit.llf - null_fit.llf))
    expected_slope = 1 + slope_fit.params[3] / slope_fit.params[1], -np.sqrt(2 * (slope_fit.llf - odds_fit.llf))
    assert rows.compare_odds(in_slice) == pytest.approx(expected_odds, rel=1e-3)
    assert rows.compare_slopes(in_slice) == pytest.approx(expected_slope, rel=1e-3)


def test_repeated_accounts_and_scaled_sampling_weights_add_no_evidence(sample):
    basis, outcomes, in_slice = sample
    ones, indices = np.ones(3_000), np.tile(np.arange(3_000), 4)
    expected = ScoredOutcomes(basis, outcomes, ones, ones).compare_odds(in_slice)
    panel = ScoredOutcomes(basis[:, indices], outcomes[indices], ones[indices], ones[indices], indices)
    assert panel.compare_odds(in_slice[indices]) == pytest.approx(expected, rel=1e-3)
    weighted = ScoredOutcomes(basis, outcomes, 50 * ones, 2_500 * ones)
    assert weighted.compare_odds(in_slice) == pytest.approx(expected, rel=1e-3)
