"""Cluster-robust variance from mergeable sums. A cluster is the set of rows that share an id."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, HashArray
from govreport.stats.frequency_table import FrequencyTable, Weights
from govreport.stats.frequency_table_set import MAX_PENDING_VALUES
from govreport.stats.inference import Z95, ChiSquare

MIN_LARGE_SAMPLE_CLUSTER_COUNT = 50  # below this effective count, the small-sample corrections apply


def compute_critical_value(cluster_count: int | None) -> float:
    """Return the multiplier of a 95% interval: Student's t for `cluster_count` clusters, or normal if it is None."""
    return Z95 if cluster_count is None else float(special.stdtrit(cluster_count - 1, 0.975))


def compute_mean_design_effect(covariance: FloatArray, independent_covariance: FloatArray) -> float:
    """Return Rao and Scott's first-order correction, which is defined even if `covariance` is singular."""
    if not np.isfinite(independent_covariance).all():
        return np.nan
    return float(np.trace(np.linalg.pinv(independent_covariance) @ covariance) / len(covariance))


def correct_for_few_clusters(independent_test: ChiSquare, design_effect: float, cluster_count: int) -> ChiSquare:
    """Divide the statistic by `design_effect`, if that exceeds 1, and refer it to F(df, `cluster_count` - 1)."""
    df = independent_test.df
    if not df or cluster_count < 2:
        return ChiSquare(df=df)
    chi2 = independent_test.chi2 / float(np.maximum(design_effect, 1))
    return ChiSquare(chi2=chi2, df=df, p_value=special.fdtrc(df, cluster_count - 1, max(chi2, 0) / df))


@dataclass(frozen=True)
class ClusterSums:
    """Row values summed by cluster. Single-row clusters need no merging, so only their cross-product is kept."""

    singleton_cross_product: FloatArray  # shape (variable_count, variable_count)
    singleton_count: float
    # The other clusters by id. `sums` has one row per variable, followed by one with the cluster sizes.
    tables: list[FrequencyTable[np.uint64]]
    independent_variances: FloatArray  # of each variable's total, if the rows were independent

    def __add__(self, other: ClusterSums) -> ClusterSums:
        tables = self.tables + other.tables
        if tables:
            merged_size, *pending_sizes = (table.sums.size for table in tables)
            if sum(pending_sizes) > max(merged_size, MAX_PENDING_VALUES):
                tables = [FrequencyTable.merge_tables(tables)]
        return ClusterSums(
            self.singleton_cross_product + other.singleton_cross_product,
            self.singleton_count + other.singleton_count,
            tables,
            self.independent_variances + other.independent_variances,
        )

    @cached_property
    def _repeated_sums(self) -> FloatArray:
        if not self.tables:
            return np.zeros((len(self.singleton_cross_product) + 1, 0))
        return np.asarray(FrequencyTable.merge_tables(self.tables).sums, np.float64)

    def count_effective_clusters(self) -> int:
        """Return Kish's effective count of the cluster sizes, which is G for G clusters of equal size."""
        sizes = self._repeated_sums[-1]
        cluster_count = self.singleton_count + len(sizes)
        if cluster_count <= 1:
            return int(cluster_count)
        return max(round((self.singleton_count + sizes.sum()) ** 2 / (self.singleton_count + sizes @ sizes)), 2)

    def compute_variance(self) -> FloatArray:
        """Return the covariance matrix of the variables' totals, for use in normal intervals.

        With few clusters, each variance is at least that of independent rows, and is scaled to give a t interval.
        """
        covariance = self.compute_large_sample_variance()
        cluster_count = self.count_effective_clusters()
        if cluster_count >= MIN_LARGE_SAMPLE_CLUSTER_COUNT:
            return covariance
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), self.independent_variances))
        return covariance * (compute_critical_value(cluster_count) / Z95) ** 2

    def compute_large_sample_variance(self) -> FloatArray:
        """Return the covariance matrix of the variables' totals, with the G / (G - 1) correction for G clusters."""
        sums = self._repeated_sums[:-1]
        cross_product = self.singleton_cross_product + sums @ sums.T
        cluster_count = self.singleton_count + sums.shape[1]
        return np.asarray(cross_product * (cluster_count / (cluster_count - 1) if cluster_count > 1 else np.nan))


@dataclass(frozen=True)
class Clusters:
    repeated_ids: HashArray  # the sorted ids that occur in more than one row
    sampling_factor: int = 1  # only ids divisible by this are used; above 1 when the id tables are thinned

    def sum_by_cluster(self, values: FloatArray, ids: HashArray, weights: Weights) -> ClusterSums:
        """`values` has shape (variable_count, row_count)."""
        is_repeated = np.zeros(len(ids), bool)
        if len(self.repeated_ids):
            is_repeated = self.repeated_ids.take(self.repeated_ids.searchsorted(ids), mode="clip") == ids
        repeated_values = weights[is_repeated].apply_weights(values[:, is_repeated]) * self.sampling_factor**0.5
        # A frequency weight counts rows and singleton clusters, and a sampling weight does not.
        row_counts = weights.apply_weights(np.ones(len(ids))) if weights.squared is None else np.ones(len(ids))
        table = FrequencyTable.group_by_key(ids[is_repeated], np.vstack([repeated_values, row_counts[is_repeated]]))

        is_singleton = (ids % self.sampling_factor == 0) & ~is_repeated
        singleton_values = values[:, is_singleton]
        cross_product = weights[is_singleton].apply_squared_weights(singleton_values) @ singleton_values.T
        return ClusterSums(
            singleton_cross_product=cross_product * self.sampling_factor,
            singleton_count=float(row_counts[is_singleton].sum()),
            tables=[table],
            independent_variances=np.einsum("ij,ij->i", weights.apply_squared_weights(values), values),
        )
