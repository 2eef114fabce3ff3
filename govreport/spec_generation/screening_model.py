"""A ridge logistic regression on a case-control sample, which shows what the candidate predictors give jointly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, IntArray
from govreport.spec_generation.binned_column import BinnedColumn, compute_auc
from govreport.stats.frequency_table import EVENT, NON_EVENT
from govreport.stats.optimization import LikelihoodEvaluation, compute_logistic_terms, maximise_likelihood
from govreport.stats.separation import compute_high_auc_p_value

_MAX_ROWS_PER_CLASS = 5000
_RIDGE_PENALTY = 0.5  # keeps the standardized coefficients finite under separation
_CLIPPED_SHARE = 0.001  # of each tail


class ScreeningFit(NamedTuple):
    names: list[str]  # in descending order of the absolute standardized coefficient
    auc: float
    p_value: float  # of `auc`, against that of a strong model
    expected_events: FloatArray  # by sampled row, in proportion to those of all rows


class ScreeningModel:
    def __init__(self, columns: Mapping[str, BinnedColumn], outcomes: IntArray) -> None:
        rng = np.random.default_rng(0)
        class_rows = [np.flatnonzero(outcomes == outcome) for outcome in (NON_EVENT, EVENT)]
        sampled_rows = [rng.choice(rows, min(len(rows), _MAX_ROWS_PER_CLASS), replace=False) for rows in class_rows]
        self.row_indices = np.concatenate(sampled_rows)
        self._class_counts = np.array([len(rows) for rows in sampled_rows])
        # With these weights the fit estimates that on all rows, even where the linear terms are misspecified.
        class_weights = np.array([len(rows) for rows in class_rows]) / self._class_counts
        self._weights = np.repeat(class_weights / class_weights.min(), self._class_counts)
        self._is_event = outcomes[self.row_indices] == EVENT
        self._features = {name: _build_feature(column, self.row_indices) for name, column in columns.items()}

    def fit_columns(self, names: Sequence[str]) -> ScreeningFit:
        design = np.column_stack([np.ones(len(self.row_indices)), *(self._features[name] for name in names)])
        weighted_design = design.T * self._weights
        penalties = np.array([0, *[_RIDGE_PENALTY] * len(names)])

        def evaluate_likelihood(params: FloatArray) -> LikelihoodEvaluation:
            log_odds = design @ params
            terms = compute_logistic_terms(log_odds)
            return LikelihoodEvaluation(
                loglike=float(self._weights @ (log_odds * self._is_event - terms.softplus) - penalties @ params**2 / 2),
                gradient=weighted_design @ (self._is_event - terms.probabilities) - penalties * params,
                information=(weighted_design * terms.variances) @ design + np.diag(penalties),
            )

        params = maximise_likelihood(evaluate_likelihood, np.zeros(len(penalties)), weighted_design @ design).params
        log_odds = design @ params
        auc = compute_auc(log_odds, ~self._is_event, self._is_event)
        return ScreeningFit(
            names=[names[index] for index in np.argsort(-np.abs(params[1:]), kind="stable")],
            auc=auc,
            p_value=compute_high_auc_p_value(auc, *self._class_counts),
            expected_events=special.expit(log_odds) * self._weights,
        )


def _build_feature(column: BinnedColumn, row_indices: IntArray) -> FloatArray:
    """Return the standardized amounts with the median imputed or, for a category, its levels' log-odds."""
    bin_indices = column.bin_indices[row_indices]
    is_regular = bin_indices < column.regular_bin_count
    if column.is_categorical or not is_regular.any():
        values = special.logit(column.compute_smoothed_rates())[bin_indices]
    else:
        numbers = column.profile.get_row_numbers()[row_indices]
        floor, median, cap = np.quantile(numbers[is_regular], [_CLIPPED_SHARE, 0.5, 1 - _CLIPPED_SHARE])
        values = np.where(is_regular, numbers.clip(floor, cap), median)
    return np.asarray((values - values.mean()) / (values.std() or 1))
