from functools import reduce
from operator import add

import numpy as np
import pytest
from helpers.frequency_tables import ID, W, X, Z, make_sampling_weights, split_row_indices
from numpy.testing import assert_allclose

from govreport.stats import clustered_variance
from govreport.stats.clustered_variance import Clusters
from govreport.stats.frequency_table import Weights

REPEATED_IDS = np.arange(1, 101, dtype=np.uint64)


@pytest.mark.parametrize("batch_count", [1, 13])
@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        # 400^2 * vcovCL(lm(cbind(x, z) ~ 1), cluster = id, type = "HC0")
        (Weights(), [[278.502568844, 137.408118593], [137.408118593, 317.795353266]]),
        # sum(w)^2 * vcov(svymean(~x + z, svydesign(~id, weights = ~w, data = data.frame(x, z, w, id))))
        (make_sampling_weights(W), [[8634.51397725, 4095.20178929], [4095.20178929, 9618.55918300]]),
    ],
)
def test_cluster_variance_matches_r_for_any_batch_count(monkeypatch, batch_count, weights, expected):
    monkeypatch.setattr(clustered_variance, "MAX_PENDING_VALUES", 50)
    values = np.array([X, Z])
    values -= np.average(values, axis=1, weights=weights.value)[:, None]
    batch_sums = [
        Clusters(REPEATED_IDS).sum_by_cluster(values[:, row_indices], ID[row_indices], weights[row_indices])
        for row_indices in split_row_indices(batch_count)
    ]
    assert_allclose(reduce(add, batch_sums).compute_variance(), expected)


def test_unique_ids_give_independent_row_variance():
    cluster_sums = Clusters(REPEATED_IDS[:0]).sum_by_cluster(
        (X - X.mean())[None], np.arange(400, dtype=np.uint64), Weights()
    )
    assert cluster_sums.compute_variance().item() == pytest.approx(400 * X.var(ddof=1))


def test_subsampled_ids_are_scaled_by_sampling_factor():
    ids = np.array([0, 0, 1, 1, 2, 3], np.uint64)
    cluster_sums = Clusters(ids[:1], sampling_factor=2).sum_by_cluster(
        np.array([[1.0, 2, 100, 100, 4, 100]]), ids, Weights()
    )
    # Ids 0 and 2 are sampled: 2 * (3^2 + 4^2), times G / (G - 1) with G = 2
    assert cluster_sums.compute_large_sample_variance().item() == pytest.approx(100)


def test_variance_is_nan_for_one_cluster():
    assert np.isnan(Clusters(REPEATED_IDS).sum_by_cluster(np.ones((1, 3)), ID[:3], Weights()).compute_variance()).all()


@pytest.mark.parametrize(
    ("values", "expected_variance"),
    [
        ([1.0, 1, -1, -1, 2, 2, -2, -2, 0, 0], 50),  # 5 / 4 * (2^2 + 2^2 + 4^2 + 4^2)
        ([1.0, -1, 1, -1, 2, -2, 2, -2, 0, 0], 20),  # the cluster totals are 0, so the rows' sum of squares applies
    ],
)
def test_few_clusters_give_a_t_interval_no_narrower_than_for_independent_rows(values, expected_variance):
    cluster_sums = Clusters(REPEATED_IDS).sum_by_cluster(np.array([values]), REPEATED_IDS[:5].repeat(2), Weights())
    # qt(0.975, 4) and qnorm(0.975)
    assert cluster_sums.compute_variance().item() == pytest.approx(expected_variance * (2.776445 / 1.959964) ** 2)


def test_effective_cluster_count_allows_for_one_dominant_cluster():
    ids = np.append(np.ones(100), np.arange(200, 300)).astype(np.uint64)
    cluster_sums = Clusters(REPEATED_IDS).sum_by_cluster(np.zeros((1, 200)), ids, Weights())
    assert cluster_sums.count_effective_clusters() == 4  # 200^2 / (100^2 + 100)
