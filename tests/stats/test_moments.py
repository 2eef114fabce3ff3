from functools import reduce
from operator import add

import numpy as np
import pytest
from helpers.frequency_tables import W, X, Z
from pytest import approx

from govreport.stats.frequency_table import Weights
from govreport.stats.moments import Moments

COLUMNS = np.array([X, Z + 1e9])


@pytest.mark.parametrize("weights", [Weights(), Weights(W)])
@pytest.mark.parametrize("split_indices", [[], [0, 1, 130, 130]])
def test_merged_moments_match_numpy_for_values_near_1e9(weights, split_indices):
    batches = np.split(np.random.default_rng(5).permutation(400), split_indices)
    moments = reduce(
        add, (Moments.from_values(COLUMNS[:, row_indices], weights[row_indices]) for row_indices in batches)
    )
    repeated_values = COLUMNS.repeat(weights.apply_weights(np.ones(400)).astype(int), axis=1)
    assert moments.weight == repeated_values.shape[1]
    assert moments.mean == approx(repeated_values.mean(axis=1), rel=1e-12)
    assert moments.std_dev == approx(repeated_values.std(axis=1))


def test_constant_has_exact_mean_and_zero_std_dev():
    batch_moments = Moments.from_values(np.full((1, 400), 0.1), Weights(W / 7))
    assert ((batch_moments + batch_moments).mean[0], (batch_moments + batch_moments).std_dev[0]) == (0.1, 0)
