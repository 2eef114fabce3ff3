"""The stored aggregates from which the parts of a cohort are added up."""

from typing import Self

import numpy as np

from govreport.array_types import FloatArray, IntArray, NumericArray
from govreport.base_record import Record
from govreport.stats.calibration import to_log_odds
from govreport.stats.frequency_table import FrequencyTable, has_squared_weight_sums

MAX_CELL_COUNT = 200
MAX_SEGMENT_CELL_COUNT = 40
MIN_CELL_ROW_COUNT = 10
MIN_HISTOGRAM_ROW_COUNT = 5  # with fewer labeled rows, no cell is stored
_MAX_GRADE_COUNT = 30  # up to this many distinct scores are rating grades, which keep one cell each
_SCORE_DECIMALS = 9  # removes summation error, so that a grade has the same score in every part
_COUNT_DECIMALS = 6


class ScoreCells(Record):
    """The labeled rows in groups of ascending score. Each list has one element per cell."""

    scores: list[float] = []  # internal scores: the log-odds of the cell's mean probability, or else its mean score
    non_events: list[float] = []
    events: list[float] = []
    non_events_squared: list[float] = []  # this and the next are empty without sampling weights
    events_squared: list[float] = []

    @classmethod
    def from_table(
        cls, table: FrequencyTable, value_sums: NumericArray, max_cell_count: int, *, has_probability: bool
    ) -> Self:
        """Group the keys of `table`, all of which have labeled rows.

        `value_sums` holds each key's weighted sum of probabilities or, without `has_probability`, of scores.
        """
        counts = table.counts
        effective_counts = counts.row_counts**2 / (counts.non_events_squared + counts.events_squared)
        if round(float(effective_counts.sum()), _COUNT_DECIMALS) < MIN_HISTOGRAM_ROW_COUNT:
            return cls()
        start_indices = _find_cell_starts(np.asarray(effective_counts, float), max_cell_count)
        cell_table = FrequencyTable(table.keys[start_indices], np.add.reduceat(table.sums, start_indices, axis=1))
        cell_counts = cell_table.counts
        means = np.add.reduceat(value_sums, start_indices) / cell_counts.row_counts
        scores = to_log_odds(np.minimum(means, 1)) if has_probability else means
        has_squares = has_squared_weight_sums(table.sums)
        return cls(
            scores=scores.round(_SCORE_DECIMALS).tolist(),
            non_events=cell_counts.non_events.tolist(),
            events=cell_counts.events.tolist(),
            non_events_squared=cell_counts.non_events_squared.tolist() if has_squares else [],
            events_squared=cell_counts.events_squared.tolist() if has_squares else [],
        )

    def to_table(self) -> FrequencyTable:
        zeros = [0.0] * len(self.scores)
        sums = [self.non_events, self.events, zeros]
        if self.events_squared:
            sums += [self.non_events_squared, self.events_squared, zeros]
        return FrequencyTable(np.array(self.scores, float), np.array(sums, float))


def _find_cell_starts(row_counts: FloatArray, max_cell_count: int) -> IntArray:
    """Return the first index of each cell. `row_counts` is by ascending distinct score."""
    cumulative_counts = row_counts.cumsum().round(_COUNT_DECIMALS)
    total_count, score_count = cumulative_counts[-1], len(row_counts)
    if score_count <= _MAX_GRADE_COUNT and total_count >= MIN_CELL_ROW_COUNT * score_count:
        return np.arange(score_count)
    cell_size = max(MIN_CELL_ROW_COUNT, total_count / max_cell_count if score_count > max_cell_count else 0)
    start_indices, grouped_count = [0], 0.0
    while True:
        last_index = int(cumulative_counts.searchsorted(round(grouped_count + cell_size, _COUNT_DECIMALS)))
        if last_index >= score_count or total_count - cumulative_counts[last_index] < MIN_CELL_ROW_COUNT:
            return np.array(start_indices)
        start_indices.append(last_index + 1)
        grouped_count = cumulative_counts[last_index]


class ScoreHistogram(Record):
    """What a sample needs, beyond its other results, to be added to another."""

    cells: ScoreCells = ScoreCells()
    segment_cells: dict[str, dict[str, ScoreCells]] = {}  # by column and level
    weight_scale: float = 1.0  # the factor by which the sample's sampling weights were scaled to a mean of 1
    row_counts_by_month: dict[str, float] = {}  # of the rows in scope, with frequency weights; keyed like "2025-01"
