"""A mergeable sample of scored rows, for statistics that need rows. It is never stored in a run.

The sample is stratified by outcome, so that rare events are kept. Each stratum holds the distinct rows with the lowest
hashes, which makes it independent of row order and batching. An analysis reads it with `get_row_sample(context)` in
`compute_result`; one that has no aggregate of its own returns `()` from `aggregate_batch`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from govreport.array_types import FloatArray, HashArray, IntArray
from govreport.data.batch import MISSING_CODE, CategoricalColumn, ColumnKey, ColumnValues, RowBatch
from govreport.evaluation.analyses.protocols import EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.row_hashing import list_content_keys, mix_bits, sum_column_hashes
from govreport.stats.frequency_table import OUTCOME_COUNT, Weights

MAX_ROWS_PER_OUTCOME = 10_000
_SEED = np.uint64(20_240_101)
_OUTCOME_SHIFT = np.uint64(62)  # a key is the outcome code in the two highest bits, followed by the hash
_STRATUM_STARTS = np.arange(OUTCOME_COUNT, dtype=np.uint64) << _OUTCOME_SHIFT
# The lowest bits of a key separate rows that are equal in single precision, which the rest of the hash uses.
_EXACT_MASK = np.uint64(2**24 - 1)
_COUNT, _WEIGHT, _SQUARED_WEIGHT = range(3)


@dataclass(frozen=True)
class RowSample:
    """Distinct rows, sorted by outcome and then by hash. Use `batch`, `outcome`, `weights`, `scores` and `hashes`."""

    keys: HashArray
    columns: dict[ColumnKey, ColumnValues]  # every column read, other than the id, the date, the weight and the target
    scores: FloatArray  # internal scores
    sums: FloatArray  # the count, weight and squared weight (axis 0) of the rows equal to each row (axis 1)
    totals: FloatArray  # the same sums (axis 0) over all scored rows, sampled or not, by outcome (axis 1)
    max_rows_per_outcome: int

    @classmethod
    def from_scored_batch(
        cls, scored_batch: ScoredBatch, settings: EvaluationSettings, max_rows_per_outcome: int = MAX_ROWS_PER_OUTCOME
    ) -> Self:
        batch, observations = scored_batch.observations.batch, scored_batch.scored_observations
        content_keys = list_content_keys(settings.spec, settings.model)
        other_keys = [key for key in _list_sampled_keys(batch, settings) if key not in content_keys]
        hash_sums = get_content_sums(scored_batch, content_keys) + sum_column_hashes(batch, other_keys)
        if settings.spec.estimator:  # any other model sees only the folded levels
            hash_sums += _sum_spelling_hashes(batch, content_keys)
        outcome = observations.outcome.astype(np.uint64)
        hashes = mix_bits(hash_sums[scored_batch.scored_rows] + outcome + _SEED)
        exact_hashes = _hash_exact_numbers(observations.batch, content_keys + other_keys)
        keys = (outcome << _OUTCOME_SHIFT) | (hashes >> np.uint64(2) & ~_EXACT_MASK) | (exact_hashes & _EXACT_MASK)

        ones = np.ones(len(keys))
        row_sums = [
            scored_batch.count_weights[scored_batch.scored_rows].apply_weights(ones),
            observations.weights.apply_weights(ones),
            observations.weights.apply_squared_weights(ones),
        ]
        candidates = _list_candidate_rows(keys, max_rows_per_outcome)
        rows, sums = _select_lowest_keys(
            keys[candidates], [values[candidates] for values in row_sums], max_rows_per_outcome
        )
        rows = candidates[rows]
        columns = {key: observations.batch.columns[key][rows] for key in content_keys + other_keys}
        outcome_indices = outcome.view(np.intp)
        if observations.weights.value is None:
            totals = np.tile(np.bincount(outcome_indices, minlength=OUTCOME_COUNT).astype(np.float64), (3, 1))
        else:
            totals = np.array([np.bincount(outcome_indices, values, OUTCOME_COUNT) for values in row_sums], np.float64)
        return cls(keys[rows], columns, scored_batch.scores[rows], sums, totals, max_rows_per_outcome)

    def __add__(self, other: RowSample) -> RowSample:
        keys = np.concatenate([self.keys, other.keys])
        rows, sums = _select_lowest_keys(keys, list(np.hstack([self.sums, other.sums])), self.max_rows_per_outcome)
        columns = {
            key: concatenate_columns([values, other.columns[key]])[rows]
            for key, values in self.columns.items()
            if key in other.columns
        }
        scores = np.concatenate([self.scores, other.scores])[rows]
        return RowSample(keys[rows], columns, scores, sums, self.totals + other.totals, self.max_rows_per_outcome)

    @property
    def row_count(self) -> int:
        """The number of distinct rows."""
        return len(self.keys)

    @property
    def multiplicities(self) -> FloatArray:
        """The number of observations that equal each row, for the rule on small groups."""
        return np.asarray(self.sums[_COUNT])

    @property
    def observation_count(self) -> int:
        """The number of scored observations, sampled or not."""
        return round(float(self.totals[_COUNT].sum()))

    @property
    def is_complete(self) -> bool:
        """Whether every scored observation is in the sample."""
        return bool(self.sums[_COUNT].sum() == self.observation_count)

    @cached_property
    def batch(self) -> RowBatch:
        """The rows. A categorical column lists only the levels that occur, in sorted order."""
        columns = {
            key: _sort_levels(values) if isinstance(values, CategoricalColumn) else values
            for key, values in self.columns.items()
        }
        return RowBatch((0, 0), self.row_count, columns)

    @cached_property
    def outcome(self) -> IntArray:
        """NON_EVENT, EVENT or UNKNOWN."""
        return (self.keys >> _OUTCOME_SHIFT).astype(np.intp)

    @cached_property
    def hashes(self) -> HashArray:
        """A uniform hash of each row, outcome included, which is independent of the selection."""
        return mix_bits(self.keys & ~_EXACT_MASK)

    @cached_property
    def weights(self) -> Weights:
        """Weights that sum to the weight of all scored rows of each outcome. `squared` includes the sampling error."""
        weights, squared_weights = self.sums[_WEIGHT], self.sums[_SQUARED_WEIGHT]
        if self.is_complete:
            return Weights(weights, None if np.array_equal(weights, squared_weights) else squared_weights)
        factors = self.totals[_WEIGHT, self.outcome] / np.bincount(self.outcome, weights)[self.outcome]
        return Weights(factors * weights, factors * ((factors - 1) * weights**2 + squared_weights))

    def limit_rows(self, max_rows_per_outcome: int) -> RowSample:
        """Return the sample that a lower `max_rows_per_outcome` would have given."""
        max_rows_per_outcome = min(max_rows_per_outcome, self.max_rows_per_outcome)
        rows = _list_first_indices(self.keys, max_rows_per_outcome)
        if len(rows) == self.row_count:
            return self
        columns = {key: values[rows] for key, values in self.columns.items()}
        return RowSample(
            self.keys[rows], columns, self.scores[rows], self.sums[:, rows], self.totals, max_rows_per_outcome
        )


@dataclass(frozen=True)
class HashedBatch(ScoredBatch):
    content_sums: HashArray  # `sum_column_hashes` of the model's inputs, for every row in scope


@dataclass(frozen=True, kw_only=True)
class SampledResultContext(ResultContext):
    row_sample: RowSample
    sample_count: int = 1  # of the pass, such as the cohorts of a review


def get_row_sample(context: ResultContext) -> RowSample | None:
    """Return the rows of the sample of `context`, or None if its result is being merged from stored parts."""
    return context.row_sample if isinstance(context, SampledResultContext) else None


def get_content_sums(scored_batch: ScoredBatch, content_keys: Sequence[ColumnKey]) -> HashArray:
    """Return `sum_column_hashes` of every row in scope, reusing the sums of a `HashedBatch`."""
    if isinstance(scored_batch, HashedBatch):
        return scored_batch.content_sums
    return sum_column_hashes(scored_batch.observations.batch, content_keys)


def _list_sampled_keys(batch: RowBatch, settings: EvaluationSettings) -> list[ColumnKey]:
    spec = settings.spec
    omitted_keys = [ColumnKey("level", spec.target.column)]
    if spec.weight:
        omitted_keys.append(ColumnKey("number", spec.weight.column))
    return [key for key in batch.columns if key.column_type in ("number", "level") and key not in omitted_keys]


def _hash_exact_numbers(batch: RowBatch, keys: Sequence[ColumnKey]) -> HashArray:
    hashes = np.zeros(batch.row_count, np.uint64)
    for key in keys:
        if key.column_type == "number":
            hashes *= _SEED  # odd, so no bits are lost
            hashes += np.asarray(batch.get_numbers(key.column), np.float64).view(np.uint64)
    return mix_bits(hashes)


def _sum_spelling_hashes(batch: RowBatch, keys: Sequence[ColumnKey]) -> HashArray:
    """An estimator receives the cells as they were read, so two spellings of a level are different rows."""
    spellings: dict[ColumnKey, ColumnValues] = {
        key: column.verbatim
        for key in keys
        if isinstance(column := batch.columns[key], CategoricalColumn) and column.verbatim
    }
    spelling_sums = sum_column_hashes(RowBatch(batch.position, batch.row_count, spellings), spellings)
    return spelling_sums - sum_column_hashes(batch, spellings)  # 0 for a cell that equals its level, in any batch


def _list_candidate_rows(keys: HashArray, max_rows_per_outcome: int) -> IntArray:
    """Return the rows with the lowest distinct `keys` of their outcome, without the cost of an argsort."""
    if len(keys) <= max_rows_per_outcome:
        return np.arange(len(keys))
    sorted_keys = np.sort(keys)
    distinct_keys = sorted_keys[np.append(True, sorted_keys[1:] != sorted_keys[:-1])]
    kept_keys = distinct_keys[_list_first_indices(distinct_keys, max_rows_per_outcome)]
    max_keys = kept_keys[np.searchsorted(kept_keys, _STRATUM_STARTS + (_STRATUM_STARTS[1] - np.uint64(1)), "right") - 1]
    return np.flatnonzero(keys <= max_keys[(keys >> _OUTCOME_SHIFT).view(np.intp)])


def _select_lowest_keys(
    keys: HashArray, row_sums: Sequence[FloatArray], max_rows_per_outcome: int
) -> tuple[IntArray, FloatArray]:
    """Return a row index for each of the lowest distinct `keys` of each outcome, and `row_sums` summed by key."""
    order = np.argsort(keys)
    sorted_keys = keys[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = sorted_keys[1:] != sorted_keys[:-1]
    if is_first.all():
        rows = order[_list_first_indices(sorted_keys, max_rows_per_outcome)]
        return rows, np.array([values[rows] for values in row_sums])
    starts = np.flatnonzero(is_first)
    groups = _list_first_indices(sorted_keys[starts], max_rows_per_outcome)
    return order[starts[groups]], np.array([np.add.reduceat(values[order], starts)[groups] for values in row_sums])


def _list_first_indices(sorted_keys: HashArray, max_rows_per_outcome: int) -> IntArray:
    starts = np.searchsorted(sorted_keys, _STRATUM_STARTS)
    ends = np.minimum([*starts[1:], len(sorted_keys)], starts + max_rows_per_outcome)
    return np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])


def concatenate_columns(columns: Sequence[ColumnValues]) -> ColumnValues:
    """Concatenate `columns` of one type. Categorical columns may have different levels."""
    if categorical := [column for column in columns if isinstance(column, CategoricalColumn)]:
        names = list(dict.fromkeys(name for column in categorical for name in column.names))
        codes_by_name = {name: code for code, name in enumerate(names)}
        codes = [column.map_levels(codes_by_name.__getitem__, MISSING_CODE) for column in categorical]
        verbatim = None
        if any(column.verbatim for column in categorical):
            verbatim = concatenate_columns([column.verbatim or column for column in categorical])
        return CategoricalColumn(np.concatenate(codes), names, cast(CategoricalColumn | None, verbatim))
    return np.concatenate([np.asarray(column) for column in columns])


def _sort_levels(column: CategoricalColumn) -> CategoricalColumn:
    codes_by_name = {name: code for code, name in enumerate(sorted(column.count_levels()))}
    codes = column.map_levels(lambda name: codes_by_name.get(name, MISSING_CODE), MISSING_CODE)
    return CategoricalColumn(codes, list(codes_by_name), column.verbatim)
