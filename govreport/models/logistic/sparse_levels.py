"""Finds the levels that have one outcome only, and too few rows for that to be evidence of separation."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from govreport.array_types import NumericArray
from govreport.base_record import Record
from govreport.stats.frequency_table import EVENT, NON_EVENT

MIN_NAMED_ROW_COUNT = 5  # a level with fewer rows could identify a customer, and is sparse at any event rate
_MIN_CHANCE_PROBABILITY = 0.01  # of a single outcome in all rows of a level, at the sample's event rate
_MAX_OMITTED_SHARE = 0.25  # of either outcome; above it, the levels together are separation

type LevelCounts = Mapping[str, Mapping[str, NumericArray]]  # row counts by predictor, level and outcome code


class SparseLevels(Record):
    """The sparse levels of one predictor. They have no coefficient, and their rows are omitted from the fit."""

    level_count: int
    row_count: int
    named_levels: list[str]  # those with at least MIN_NAMED_ROW_COUNT rows


class SparseLevel(NamedTuple):
    predictor: str
    level: str
    outcome_counts: NumericArray  # indexed by NON_EVENT and EVENT


def find_sparse_levels(level_counts: LevelCounts, known_levels: list[SparseLevel]) -> list[SparseLevel]:
    """Return the sparse levels in `level_counts`, which excludes the rows of `known_levels`.

    The result is empty if a predictor's sparse levels would exceed _MAX_OMITTED_SHARE of either outcome.
    """
    sparse_levels: list[SparseLevel] = []
    for predictor, counts_by_level in level_counts.items():
        outcome_counts = np.array(list(counts_by_level.values()))[:, [NON_EVENT, EVENT]]
        totals = outcome_counts.sum(axis=0)
        probabilities = ((totals / totals.sum()) ** outcome_counts).prod(axis=1)
        is_sparse = np.count_nonzero(outcome_counts, axis=1) == 1
        is_sparse &= (probabilities >= _MIN_CHANCE_PROBABILITY) | (outcome_counts.sum(axis=1) < MIN_NAMED_ROW_COUNT)
        known_counts = sum(known.outcome_counts for known in known_levels if known.predictor == predictor)
        if (outcome_counts[is_sparse].sum(axis=0) + known_counts > _MAX_OMITTED_SHARE * (totals + known_counts)).any():
            return []
        levels = list(counts_by_level)
        sparse_levels += [
            SparseLevel(predictor, levels[index], outcome_counts[index]) for index in np.flatnonzero(is_sparse)
        ]
    return sparse_levels


def summarize_sparse_levels(sparse_levels: list[SparseLevel]) -> dict[str, SparseLevels]:
    row_counts: dict[str, dict[str, float]] = {}
    for predictor, level, outcome_counts in sparse_levels:
        row_counts.setdefault(predictor, {})[level] = float(outcome_counts.sum())
    return {
        predictor: SparseLevels(
            level_count=len(counts),
            row_count=max(round(sum(counts.values())), 1),
            named_levels=[level for level, row_count in counts.items() if row_count >= MIN_NAMED_ROW_COUNT],
        )
        for predictor, counts in row_counts.items()
    }
