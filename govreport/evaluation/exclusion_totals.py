"""The stored outcome totals of the excluded and the included rows."""

import numpy as np

from govreport.array_types import NumericArray
from govreport.data.observations import IncompleteRowSums
from govreport.evaluation.value_screen_records import MIN_SCREENED_ROW_COUNT, ExclusionTotals, OutcomeTotals
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN, get_squared_weight_sums, get_weight_sums

EXCLUDED, INCLUDED = 0, 1  # the columns of `row_counts` and `outcome_sums`


def build_exclusion_totals(
    row_counts: NumericArray, outcome_sums: NumericArray, no_weight_counts: tuple[int, int], weight_scale: float
) -> ExclusionTotals:
    """Return the totals of two results of `count_outcomes`. A row with a missing weight is excluded."""
    weights = get_weight_sums(outcome_sums) * weight_scale
    squared_weights = get_squared_weight_sums(outcome_sums) * weight_scale**2
    excluded, included = (
        OutcomeTotals(
            row_count=float(row_counts[:UNKNOWN, column].sum()),
            weights=(weights[NON_EVENT, column], weights[EVENT, column]),
            squared_weights=(squared_weights[NON_EVENT, column], squared_weights[EVENT, column]),
        )
        for column in (EXCLUDED, INCLUDED)
    )
    excluded += _impute_missing_weights(row_counts, weights, no_weight_counts)
    is_disclosed = excluded.row_count >= MIN_SCREENED_ROW_COUNT
    return ExclusionTotals(excluded=excluded if is_disclosed else OutcomeTotals(), included=included)


def build_incomplete_row_totals(sums: IncompleteRowSums | None) -> ExclusionTotals:
    """Return the totals by whether a row lacks a date or a weight. They are empty if too few rows do."""
    if sums is None or not sums.row_counts.any():
        return ExclusionTotals()
    weight_scale = float(sums.row_counts.sum() / get_weight_sums(sums.outcome_sums).sum())
    totals = build_exclusion_totals(sums.row_counts, sums.outcome_sums, sums.no_weight_counts, weight_scale)
    return totals if totals.excluded.row_count else ExclusionTotals()


def _impute_missing_weights(
    row_counts: NumericArray, weight_sums: NumericArray, no_weight_counts: tuple[int, int]
) -> OutcomeTotals:
    """Return the totals of the rows with a missing weight, each with the mean weight of its outcome."""
    class_counts = row_counts[:UNKNOWN].sum(axis=1)
    mean_weights = np.divide(weight_sums[:UNKNOWN].sum(axis=1), class_counts, out=np.ones(2), where=class_counts > 0)
    weights = mean_weights * no_weight_counts
    return OutcomeTotals(
        row_count=sum(no_weight_counts), weights=tuple(weights), squared_weights=tuple(weights * mean_weights)
    )
