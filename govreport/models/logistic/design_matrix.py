"""The design matrix of one batch, and the mergeable sums that a logistic fit requires."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from govreport.array_types import FloatArray, HashArray, IntArray, NumericArray
from govreport.stats.clustered_variance import Clusters, ClusterSums
from govreport.stats.frequency_table import Weights
from govreport.stats.optimization import compute_logistic_terms

_CHUNK_ROW_COUNT = 4096  # small enough for the cross-product's operands to stay in the CPU cache


@dataclass(frozen=True)
class DesignMatrix:
    """The transpose of the design matrix X: each of the three arrays has the shape (columns, rows).

    The storage order of the columns is the constant, which is implicit, `numeric`, `dense_dummies`, `sparse_dummies`.
    """

    numeric: FloatArray  # standardised
    dense_dummies: IntArray  # uint8
    sparse_dummies: sparse.csr_array | None  # of predictors with many levels
    outcome: IntArray
    weights: Weights
    ids: HashArray | None

    @property
    def row_count(self) -> int:
        return len(self.outcome)

    @property
    def column_count(self) -> int:
        return self._sparse_start + (0 if self.sparse_dummies is None else int(self.sparse_dummies.shape[0]))

    @property
    def _dummy_start(self) -> int:
        return 1 + len(self.numeric)

    @property
    def _sparse_start(self) -> int:
        return self._dummy_start + len(self.dense_dummies)

    def select_columns(self, column_indices: IntArray) -> Self:
        """`column_indices` must be sorted and start with 0, the constant."""
        if len(column_indices) == self.column_count:
            return self
        slope_indices = column_indices[1:]
        numeric_indices, dense_indices, sparse_indices = np.split(
            slope_indices, slope_indices.searchsorted([self._dummy_start, self._sparse_start])
        )
        sparse_dummies = None
        if self.sparse_dummies is not None and len(sparse_indices):
            sparse_dummies = self.sparse_dummies[sparse_indices - self._sparse_start]
        return replace(
            self,
            numeric=self.numeric[numeric_indices - 1],
            dense_dummies=self.dense_dummies[dense_indices - self._dummy_start],
            sparse_dummies=sparse_dummies,
        )

    def compute_gram(self) -> tuple[FloatArray, FloatArray]:
        """Return the weighted X'y and X'X."""
        apply_weights = self.weights.apply_weights
        return self._compute_cross_products(
            apply_weights(self.outcome.astype(float)), apply_weights(np.ones(self.row_count))
        )

    def compute_likelihood(self, params: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the log-likelihood, its gradient and the information matrix."""
        apply_weights = self.weights.apply_weights
        log_odds = self._compute_log_odds(params)
        probabilities, variances, softplus = compute_logistic_terms(log_odds)
        log_likelihood = float(apply_weights(self.outcome * log_odds - softplus).sum())
        gradient, information = self._compute_cross_products(
            apply_weights(self.outcome - probabilities), apply_weights(variances)
        )
        return log_likelihood, gradient, information

    def compute_firth_adjustment(self, params: FloatArray, covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the gradient of Firth's penalty, and an approximation of its term in the information matrix."""
        probabilities, variances, _ = compute_logistic_terms(self._compute_log_odds(params))
        dense = self._to_dense()
        leverages = self.weights.apply_weights(variances) * np.einsum("ij,ij->j", covariance @ dense, dense)
        return self._compute_cross_products(leverages * (0.5 - probabilities), leverages * variances)

    def sum_score_products(self, params: FloatArray, clusters: Clusters | None) -> ClusterSums:
        """Return the sums for the variance of the score vector, the middle factor of the sandwich estimator."""
        probabilities, _, _ = compute_logistic_terms(self._compute_log_odds(params))
        residuals = self.outcome - probabilities
        if clusters and self.ids is not None:
            return clusters.sum_by_cluster(self._to_dense() * residuals, self.ids, self.weights)
        _, cross_product = self._compute_cross_products(residuals, self.weights.apply_squared_weights(residuals**2))
        return ClusterSums(cross_product, self.row_count, [], cross_product.diagonal())

    def sum_cluster_sizes(self, clusters: Clusters) -> ClusterSums:
        """Return sums of no variables, from which the clusters can be counted."""
        return clusters.sum_by_cluster(np.empty((0, self.row_count)), np.asarray(self.ids), self.weights)

    def _to_dense(self) -> FloatArray:
        column_groups = [np.ones(self.row_count), self.numeric, self.dense_dummies]
        if self.sparse_dummies is not None:
            column_groups.append(self.sparse_dummies.toarray())
        return np.vstack(column_groups)

    def _iter_dense_chunks(self) -> Iterator[tuple[slice, FloatArray]]:
        """Yield a slice of rows, and a new float array of those rows without the sparse columns."""
        for start in range(0, self.row_count, _CHUNK_ROW_COUNT):
            row_slice = slice(start, min(start + _CHUNK_ROW_COUNT, self.row_count))
            chunk = np.empty((self._sparse_start, row_slice.stop - start))
            chunk[0] = 1
            chunk[1 : self._dummy_start] = self.numeric[:, row_slice]
            chunk[self._dummy_start :] = self.dense_dummies[:, row_slice]
            yield row_slice, chunk

    def _compute_log_odds(self, params: FloatArray) -> FloatArray:
        log_odds = params[0] + params[1 : self._dummy_start] @ self.numeric
        log_odds += np.einsum("i,ij->j", params[self._dummy_start : self._sparse_start], self.dense_dummies)
        if self.sparse_dummies is not None:
            log_odds += params[self._sparse_start :] @ self.sparse_dummies
        return np.asarray(log_odds)

    def _compute_cross_products(
        self, residuals: NumericArray, variances: NumericArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return X'r and X'VX, where r is `residuals` and V is the diagonal matrix of `variances`."""
        dense_columns = slice(self._sparse_start)
        sparse_columns = slice(self._sparse_start, None)
        row_scales = np.sqrt(variances)
        gradient = np.zeros(self.column_count)
        cross_product = np.zeros((self.column_count, self.column_count))

        scaled_sparse = None
        if self.sparse_dummies is not None:
            scaled_sparse = (self.sparse_dummies @ sparse.diags_array(row_scales)).tocsc()
            gradient[sparse_columns] = self.sparse_dummies @ residuals
            cross_product[sparse_columns, sparse_columns] = (scaled_sparse @ scaled_sparse.T).toarray()
        for row_slice, chunk in self._iter_dense_chunks():
            gradient[dense_columns] += chunk @ residuals[row_slice]
            chunk *= row_scales[row_slice]
            cross_product[dense_columns, dense_columns] += chunk @ chunk.T
            if scaled_sparse is not None:
                cross_product[sparse_columns, dense_columns] += scaled_sparse[:, row_slice] @ chunk.T
        cross_product[dense_columns, sparse_columns] = cross_product[sparse_columns, dense_columns].T
        return gradient, cross_product
