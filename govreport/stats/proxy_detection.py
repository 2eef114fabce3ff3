"""The two-fold cross-validated AUC with which binned inputs predict a binary label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.linalg import lsqr

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.stats.discrimination import Ranking
from govreport.stats.frequency_table import FrequencyTable, Weights
from govreport.stats.inference import Estimate

MIN_CLASS_ROW_COUNT = 30
_SEED = 20_240_102
_RIDGE_PENALTY = 5.0  # in rows of the smaller class
_SOLVER_TOLERANCE = 1e-8
_SCORE_DECIMALS = 9  # rounding error must not break a tie


@dataclass(frozen=True)
class CrossValidation:
    """Distinct rows, each of whose copies is assigned to one of two folds."""

    labels: BoolArray
    fold_counts: FloatArray  # shape (2, row count)
    copy_weights: FloatArray  # the weight of one copy of each row

    @classmethod
    def from_rows(cls, labels: BoolArray, multiplicities: FloatArray, weights: FloatArray) -> Self | None:
        """Return None if a class has fewer than MIN_CLASS_ROW_COUNT rows. `weights` includes `multiplicities`."""
        if min(multiplicities[labels].sum(), multiplicities[~labels].sum()) < MIN_CLASS_ROW_COUNT:
            return None
        first_counts = np.random.default_rng(_SEED).binomial(multiplicities.astype(np.int64), 0.5)
        return cls(labels, np.array([first_counts, multiplicities - first_counts], float), weights / multiplicities)

    def estimate_auc(self, bin_indices: Sequence[IntArray], variance_inflation: float = 1.0) -> Estimate:
        """Fit a ridge regression on the indicators of the bins in each fold, and average its AUC in the other fold."""
        offsets = np.cumsum([0, *(int(indices.max()) + 1 for indices in bin_indices)])
        columns = (np.column_stack(bin_indices) + offsets[:-1]).ravel()
        row_starts = np.arange(0, len(columns) + 1, len(bin_indices))
        design = sparse.csr_array((np.ones(len(columns)), columns, row_starts), (len(self.labels), offsets[-1]))
        aucs, variances = [], []
        for training_counts, test_counts in (self.fold_counts, self.fold_counts[::-1]):
            scores = (design @ self._fit_coefficients(design, training_counts)).round(_SCORE_DECIMALS)
            weights = Weights(test_counts * self.copy_weights, test_counts * self.copy_weights**2)
            table = FrequencyTable.from_values(scores, self.labels.astype(np.intp), weights)
            ranking = Ranking.from_table(table.filter_labeled())
            if ranking is None:
                return Estimate()
            aucs.append(ranking.count_pairs().auc)
            variances.append(ranking.compute_auc_std_error(aucs[-1]) ** 2)
        return Estimate.from_std_error(sum(aucs) / 2, float(np.sqrt(sum(variances) * variance_inflation)) / 2, 0, 1)

    def _fit_coefficients(self, design: sparse.csr_array, counts: FloatArray) -> FloatArray:
        """Each class has a total weight of the row count of the smaller one, so the intercept is 0."""
        classes, weights = self.labels.astype(np.intp), counts * self.copy_weights
        class_weights, min_row_count = np.bincount(classes, weights), np.bincount(classes, counts).min()
        if not min_row_count:
            return np.zeros(design.shape[1])
        root_weights = np.sqrt(weights * min_row_count / class_weights[classes])
        coefficients, *_ = lsqr(
            design.multiply(root_weights[:, np.newaxis]).tocsr(),
            root_weights * (2 * classes - 1),
            damp=_RIDGE_PENALTY**0.5,
            atol=_SOLVER_TOLERANCE,
            btol=_SOLVER_TOLERANCE,
        )
        return np.asarray(coefficients)
