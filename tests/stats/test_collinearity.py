import numpy as np
from helpers.frequency_tables import LEVEL, X, Z
from pytest import approx

from govreport.stats.collinearity import compute_variance_inflation, find_redundant_columns


def compute_gram_matrix(*columns):
    design = np.vstack([np.ones(400), *columns])
    return design @ design.T


def test_later_of_linearly_dependent_columns_is_redundant():
    assert find_redundant_columns(compute_gram_matrix(X, Z, X + Z, np.full(400, 3), X * Z, 0 * X, X)) == [3, 4, 6, 7]


def test_nearly_collinear_column_is_not_redundant():
    assert find_redundant_columns(compute_gram_matrix(X, X + 1e-4 * Z)) == []


def test_residual_variance_is_compared_with_original_diagonal():
    assert find_redundant_columns(np.array([[1e-13]]), np.array([400.0])) == [0]


def test_generalised_vif_matches_car():
    terms = [np.array([1]), np.array([2]), np.array([3, 4, 5])]
    actual = compute_variance_inflation(compute_gram_matrix(X, Z, *(level == LEVEL for level in (1, 2, 3))), terms)
    assert actual == approx([1.48947631457, 1.27135516900, 1.03448611140**2])  # vif(lm(y ~ x + z + g))
