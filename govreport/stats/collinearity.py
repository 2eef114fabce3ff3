"""Redundant columns and variance inflation factors. `gram` is X'X for a design matrix X."""

import numpy as np
from scipy import linalg

from govreport.array_types import FloatArray, IntArray

MIN_UNEXPLAINED_SHARE = 1e-11  # of a column's variance, after regression on the preceding columns


def find_redundant_columns(gram: FloatArray, original_diagonal: FloatArray | None = None) -> list[int]:
    """Return the indices of the columns that are linear combinations of preceding columns.

    If other columns were already partialled out of `gram`, `original_diagonal` is its diagonal before that.
    """
    if original_diagonal is None:
        original_diagonal = gram.diagonal()
    cholesky_factor = np.zeros_like(gram)
    redundant_indices = []
    for index in range(len(gram)):
        residuals = gram[index:, index] - cholesky_factor[index:, :index] @ cholesky_factor[index, :index]
        pivot = residuals[0]
        if pivot > MIN_UNEXPLAINED_SHARE * original_diagonal[index]:
            cholesky_factor[index:, index] = residuals / np.sqrt(pivot)
        else:
            redundant_indices.append(index)
    return redundant_indices


def compute_variance_inflation(gram: FloatArray, column_indices_by_term: list[IntArray]) -> list[float]:
    """Return each term's generalised VIF (Fox and Monette, 1992) to the power 1 / df. Column 0 is the intercept."""
    covariance = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
    precision = linalg.cho_solve(linalg.cho_factor(covariance), np.eye(len(covariance)))
    inflation_factors = []
    for column_indices in column_indices_by_term:
        submatrix = np.ix_(column_indices - 1, column_indices - 1)
        log_vif = np.linalg.slogdet(covariance[submatrix]).logabsdet + np.linalg.slogdet(precision[submatrix]).logabsdet
        inflation_factors.append(float(np.exp(log_vif / len(column_indices))))
    return inflation_factors
