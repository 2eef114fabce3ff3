"""Conversion of typed batches to the rows in scope, each with its outcome, weight and cohort."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray, NumericArray
from govreport.config.model_spec import Spec
from govreport.config.sample import Where
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.cohorts import UNDATED, compute_cohort_starts, get_last_mature_start
from govreport.data.dataset import TypedBatch
from govreport.data.exclusions import RowCountsByReason, count_rows_and_weight
from govreport.data.level_vocabulary import LevelVocabulary, SpellingCounts
from govreport.data.row_filters import describe_condition, evaluate_condition, get_filter_columns
from govreport.data.similar_levels import warn_about_similar_levels
from govreport.data.spelling_counts import count_spellings
from govreport.data.target_encoding import encode_target
from govreport.data.unused_columns import UnusedColumns
from govreport.errors import InputError
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN, Weights, count_outcomes


@dataclass(frozen=True)
class IncompleteRowSums:
    """The outcomes, mature or not, of the rows with and without a missing date or weight.

    `row_counts` and `outcome_sums` are results of `count_outcomes` for the rows with a weight, by whether they have
    a date.
    """

    row_counts: NumericArray  # with frequency weights only
    outcome_sums: NumericArray
    no_weight_counts: tuple[int, int]  # non-events and events


@dataclass(frozen=True)
class ReadStatistics:
    row_counts_by_reason: RowCountsByReason = field(default_factory=dict)
    # Limited to a few values per batch, which is enough to validate that the target is binary.
    target_value_counts: dict[str, int] = field(default_factory=dict)
    skipped_lines: dict[str, int] = field(default_factory=dict)
    no_weight_counts: tuple[int, int] = (0, 0)  # the non-events and events among the rows with a missing weight
    incomplete_rows: IncompleteRowSums | None = None  # None if the spec has no date
    spelling_counts: SpellingCounts = field(default_factory=dict)


@dataclass(frozen=True)
class Observations:
    batch: RowBatch
    outcome: IntArray  # NON_EVENT, EVENT or UNKNOWN
    weights: Weights
    cohort: IntArray | None  # each row's cohort start, or None if the spec has no date
    read_statistics: ReadStatistics
    unused_columns: UnusedColumns = field(default_factory=UnusedColumns)  # of the source of these rows
    scores: FloatArray | None = None  # an estimator's internal scores, so that later passes do not call it again

    def filter_rows(self, row_mask: BoolArray) -> Observations:
        return self if row_mask.all() else self.take_rows(np.flatnonzero(row_mask))

    def take_rows(self, row_indices: IntArray) -> Observations:
        return Observations(
            batch=self.batch.take_rows(row_indices),
            outcome=self.outcome[row_indices],
            weights=self.weights[row_indices],
            cohort=None if self.cohort is None else self.cohort[row_indices],
            read_statistics=self.read_statistics,
            unused_columns=self.unused_columns,
            scores=None if self.scores is None else self.scores[row_indices],
        )

    def apply_class_weights(self, class_weights: FloatArray) -> Observations:
        """Multiply each row's weight by its entry of `class_weights`, which is indexed by outcome code."""
        factors = class_weights[self.outcome]
        weights = Weights(self.weights.apply_weights(factors), self.weights.apply_squared_weights(factors**2))
        return replace(self, weights=weights)


@dataclass(frozen=True)
class SampleScope:
    """The filters, weights and maturity rule that apply to the rows of one sample."""

    spec: Spec
    filters: list[Where]
    as_of: date
    source_name: str
    unused_columns: UnusedColumns = field(default_factory=UnusedColumns)
    stored_levels: dict[str, list[str]] = field(default_factory=dict)  # in a review, the baseline's levels by column

    @cached_property
    def vocabulary(self) -> LevelVocabulary:
        return LevelVocabulary.from_spec(self.spec, self.filters).add_stored_levels(self.stored_levels)

    @property
    def last_mature_start(self) -> int | None:
        horizon_months = self.spec.target.horizon_months
        if not self.spec.date or not horizon_months:
            return None
        return get_last_mature_start(self.spec.date.cohorts, horizon_months, self.as_of)

    def build_observations(self, typed_batch: TypedBatch) -> Observations:
        batch, skipped_lines = typed_batch
        row_counts_by_reason: RowCountsByReason = {("read", ""): np.array([batch.row_count, 0.0])}
        batch = self._apply_filters(batch, row_counts_by_reason)
        no_weight_outcome, no_weight_cohort = self._encode_rows_without_weight(batch)
        batch, weights = self._extract_weights(batch, row_counts_by_reason)
        warn_about_similar_levels(batch, self.spec.target.column, self.source_name)
        outcome, target_value_counts = self._encode_outcomes(batch)
        cohort = self._compute_cohorts(batch)
        filter_columns = [key for where in self.filters for key in get_filter_columns(where)]
        read_statistics = ReadStatistics(
            row_counts_by_reason,
            target_value_counts,
            skipped_lines,
            _count_classes(self._mask_immature_outcomes(no_weight_outcome, no_weight_cohort)),
            None if cohort is None else _sum_incomplete_rows(outcome, cohort, weights, no_weight_outcome),
            spelling_counts=count_spellings(self.spec, self.vocabulary, filter_columns, typed_batch.batch, batch),
        )
        mature_outcome = self._mask_immature_outcomes(outcome, cohort)
        return Observations(batch, mature_outcome, weights, cohort, read_statistics, self.unused_columns)

    def _compute_cohorts(self, batch: RowBatch) -> IntArray | None:
        date_column = self.spec.date
        return compute_cohort_starts(batch.get_dates(date_column.column), date_column.cohorts) if date_column else None

    def _mask_immature_outcomes(self, outcome: IntArray, cohort: IntArray | None) -> IntArray:
        return np.where(get_maturity_mask(cohort, self.last_mature_start), outcome, UNKNOWN)

    def _encode_rows_without_weight(self, batch: RowBatch) -> tuple[IntArray, IntArray | None]:
        """Return the outcomes, mature or not, and the cohorts of the rows with a missing weight."""
        if self.spec.weight is None:
            return np.empty(0, np.int8), None
        rows = batch.filter_rows(np.isnan(batch.get_numbers(self.spec.weight.column)))
        outcome, _ = self._encode_outcomes(rows)
        return outcome, self._compute_cohorts(rows)

    def _apply_filters(self, batch: RowBatch, row_counts_by_reason: RowCountsByReason) -> RowBatch:
        """Drop the rows that fail a filter, and count each in `row_counts_by_reason` under the first that it fails."""
        for where in self.filters:
            for column, condition in where.items():
                is_match = evaluate_condition(batch, column, condition, self.vocabulary.get_column(column))
                description = describe_condition(column, condition, self.spec.id)
                previous_counts = row_counts_by_reason.get(("filter", description), 0)
                excluded_counts = count_rows_and_weight(~is_match, Weights())
                row_counts_by_reason["filter", description] = previous_counts + excluded_counts
                batch = batch.filter_rows(is_match)
        return batch

    def _extract_weights(self, batch: RowBatch, row_counts_by_reason: RowCountsByReason) -> tuple[RowBatch, Weights]:
        """Return the rows with a positive weight and their weights. Count the others in `row_counts_by_reason`."""
        weight = self.spec.weight
        if weight is None:
            return batch, Weights()
        values = batch.get_numbers(weight.column)
        if (is_negative := values < 0).any():
            cause = f"the weight {weight.column!r} is negative in some rows, such as {values[is_negative][0]:g}"
            remedy = "Correct those rows, or exclude them with a `where` filter."
            raise InputError(self.source_name, cause, remedy, code="negative_weight")
        if weight.kind == "frequency" and (is_fractional := values % 1 > 0).any():
            cause = (
                f"the frequency weight {weight.column!r} contains {values[is_fractional][0]:g}, which is not a count"
            )
            remedy = "If they are sampling weights, set `kind: sampling`."
            raise InputError(self.source_name, cause, remedy, code="fractional_frequency_weight")
        row_counts_by_reason["zero_weight", ""] = count_rows_and_weight(values == 0, Weights())
        row_counts_by_reason["no_weight", ""] = count_rows_and_weight(np.isnan(values), Weights())
        is_positive = values > 0
        positive_values = values[is_positive]
        squared_values = positive_values**2 if weight.kind == "sampling" else None
        return batch.filter_rows(is_positive), Weights(positive_values, squared_values)

    def _encode_outcomes(self, batch: RowBatch) -> tuple[IntArray, dict[str, int]]:
        if ColumnKey("level", self.spec.target.column) not in batch.columns:
            return np.full(batch.row_count, UNKNOWN, np.int8), {}
        return encode_target(batch.get_levels(self.spec.target.column), self.spec)


def get_maturity_mask(cohort: IntArray | None, last_mature_start: int | None) -> BoolArray | bool:
    """Return whether each row's outcome is known to be mature, or True for all rows if there is no horizon."""
    if cohort is None or last_mature_start is None:
        return True
    return np.asarray((cohort <= last_mature_start) & (cohort != UNDATED))


def _count_classes(outcome: IntArray) -> tuple[int, int]:
    return int(np.count_nonzero(outcome == NON_EVENT)), int(np.count_nonzero(outcome == EVENT))


def _sum_incomplete_rows(
    outcome: IntArray, cohort: IntArray, weights: Weights, no_weight_outcome: IntArray
) -> IncompleteRowSums:
    columns = (cohort != UNDATED).astype(np.intp)
    return IncompleteRowSums(
        row_counts=count_outcomes(columns, 2, outcome, weights if weights.squared is None else Weights()),
        outcome_sums=count_outcomes(columns, 2, outcome, weights),
        no_weight_counts=_count_classes(no_weight_outcome),
    )
