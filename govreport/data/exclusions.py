"""The reasons for which rows are excluded, and their row counts."""

from typing import Literal

import numpy as np

from govreport.array_types import BoolArray, FloatArray
from govreport.stats.frequency_table import Weights

# In waterfall order. This is not a `type` alias, because records store it and callers use `typing.get_args`.
ExclusionReason = Literal[
    "read",  # not an exclusion: the row count at which the waterfall starts
    "filter",  # fails a `where` filter
    "future",  # dated after `as_of`
    "zero_weight",
    "no_weight",
    "missing",  # a predictor is missing and has no treatment for that
    "unseen",  # a predictor has a level that the model does not have
    "out_of_range",  # a predictor is outside its `valid` range
    "no_log",  # a predictor is outside the domain of its logarithm
    "no_score",
    "no_date",
    "immature",  # the cohort's outcome horizon has not elapsed
    "no_outcome",
]

# The key is a reason and its subject (a filter, a predictor or ""). The value is [row count, weight sum].
RowCountsByReason = dict[tuple[ExclusionReason, str], FloatArray]


def count_rows_and_weight(row_mask: BoolArray, weights: Weights) -> FloatArray:
    """Return [row count, weight sum] of the rows in `row_mask`."""
    row_count = np.count_nonzero(row_mask)
    weight_sum = row_count if weights.value is None else weights.value @ row_mask
    return np.array([row_count, weight_sum], float)
