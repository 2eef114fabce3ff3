"""Weight sums by outcome and distinct value, from which all rank statistics are computed.

An array named `sums` has one column per key or bin, and one row per outcome code. Under sampling weights, a second
set of rows holds the sums of squared weights. `get_weight_sums` and `get_squared_weight_sums` select each set.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from govreport.array_types import BoolArray, FloatArray, IntArray, NumericArray

# Each outcome code is also the index of that outcome's row in `sums`.
OUTCOME_CODES = NON_EVENT, EVENT, UNKNOWN = 0, 1, 2
OUTCOME_COUNT = len(OUTCOME_CODES)


def get_weight_sums[Number: np.number](sums: NDArray[Number]) -> NDArray[Number]:
    """Return a view of the weight sums, indexed by outcome code."""
    return sums[:OUTCOME_COUNT]


def get_squared_weight_sums[Number: np.number](sums: NDArray[Number]) -> NDArray[Number]:
    """Return a view of the squared weight sums, indexed by outcome code, or the weight sums if there are none."""
    return sums[-OUTCOME_COUNT:]


def has_squared_weight_sums(sums: NumericArray) -> bool:
    return len(sums) > OUTCOME_COUNT


class ClassPair[Value](NamedTuple):
    non_events: Value
    events: Value


class WeightTotals(NamedTuple):
    """Sums over all outcomes, with one element per bin."""

    weights: NumericArray
    squared_weights: NumericArray


@dataclass(frozen=True)
class Weights:
    """Row weights. `value` is None for unweighted rows, and `squared` is set only for sampling weights."""

    value: FloatArray | None = None
    squared: FloatArray | None = None

    def __getitem__(self, row_selector: BoolArray | IntArray | slice) -> Weights:
        return Weights(*(None if array is None else array[row_selector] for array in (self.value, self.squared)))

    def apply_weights[Values: NumericArray | BoolArray](self, values: Values) -> Values | FloatArray:
        return values if self.value is None else np.asarray(values * self.value, np.float64)

    def apply_squared_weights[Values: NumericArray | BoolArray](self, values: Values) -> Values | FloatArray:
        """Weight `values` for a variance: by `squared` for sampling weights, and by `value` for frequency weights."""
        return self.apply_weights(values) if self.squared is None else np.asarray(values * self.squared, np.float64)


def count_outcomes(bin_indices: IntArray, bin_count: int, outcomes: IntArray, weights: Weights) -> NumericArray:
    """Return a `sums` array with `bin_count` columns."""
    flat_indices = bin_indices + outcomes.astype(np.intp) * bin_count
    weight_arrays = [weights.value] if weights.squared is None else [weights.value, weights.squared]
    return np.vstack(
        [
            np.bincount(flat_indices, weight_array, OUTCOME_COUNT * bin_count).reshape(OUTCOME_COUNT, bin_count)
            for weight_array in weight_arrays
        ]
    )


@dataclass(frozen=True)
class ClassCounts:
    """The sums of weights and of squared weights of each class, with one element per bin."""

    non_events: NumericArray
    events: NumericArray
    non_events_squared: NumericArray
    events_squared: NumericArray

    @classmethod
    def from_sums(cls, sums: NumericArray) -> Self:
        squared_sums = get_squared_weight_sums(sums)
        return cls(sums[NON_EVENT], sums[EVENT], squared_sums[NON_EVENT], squared_sums[EVENT])

    @property
    def row_counts(self) -> NumericArray:
        """The weighted count of labeled rows in each bin."""
        return self.non_events + self.events

    def compute_effective_counts(self) -> ClassPair[float]:
        """Return Kish's effective sample size of each class."""
        return ClassPair(
            compute_effective_size(self.non_events, self.non_events_squared),
            compute_effective_size(self.events, self.events_squared),
        )

    def compute_mean_weights(self) -> ClassPair[float]:
        """Return sum(w ** 2) / sum(w) of each class. An empty class takes the value of the other class, or else 1."""
        non_event_mean = _compute_mean_weight(self.non_events, self.non_events_squared)
        event_mean = _compute_mean_weight(self.events, self.events_squared)
        return ClassPair(non_event_mean or event_mean or 1.0, event_mean or non_event_mean or 1.0)

    def compute_design_effects(self, event_rates: NumericArray) -> FloatArray:
        """Return the factor by which the weights inflate the binomial variance of each bin at `event_rates`."""
        class_means = self.compute_mean_weights()
        event_means = _compute_bin_mean_weights(self.events, self.events_squared, class_means.events)
        non_event_means = _compute_bin_mean_weights(self.non_events, self.non_events_squared, class_means.non_events)
        return np.asarray(event_means * (1 - event_rates) + non_event_means * event_rates, np.float64)


def compute_effective_size(weights: NumericArray, squared_weights: NumericArray) -> float:
    """Return Kish's effective sample size: the unweighted row count that gives the same variance."""
    squared_total = float(squared_weights.sum())
    return float(weights.sum()) ** 2 / squared_total if squared_total else 0.0


def _compute_mean_weight(weights: NumericArray, squared_weights: NumericArray) -> float:
    return float(squared_weights.sum() / weights.sum()) if weights.any() else 0.0


def _compute_bin_mean_weights(weights: NumericArray, squared_weights: NumericArray, default: float) -> FloatArray:
    means = np.full(len(weights), default)
    np.divide(squared_weights, weights, out=means, where=weights > 0)
    return means


def compute_totals(sums: NumericArray) -> WeightTotals:
    return WeightTotals(get_weight_sums(sums).sum(axis=0), get_squared_weight_sums(sums).sum(axis=0))


@dataclass(frozen=True)
class FrequencyTable[Key: np.number = np.float64]:
    """Sums by key. A key is a score or a predictor value by default, and can also be an id hash."""

    keys: NDArray[Key]  # sorted and distinct
    sums: NumericArray  # one column per key

    @classmethod
    def from_values(cls, values: NDArray[Key], outcomes: IntArray, weights: Weights) -> Self:
        if weights.value is not None:
            keys, key_indices = np.unique(values, return_inverse=True)
            return cls(keys, count_outcomes(key_indices, len(keys), outcomes, weights))
        # Sorting is several times faster than the argsort behind `return_inverse`. Assign every row to the most
        # frequent outcome, and then move the rows of the other outcomes.
        keys, key_counts = np.unique(values, return_counts=True)
        sums = np.zeros((OUTCOME_COUNT, len(keys)), np.int32)
        row_counts = {code: np.count_nonzero(outcomes == code) for code in OUTCOME_CODES}
        most_frequent_code = max(row_counts, key=row_counts.__getitem__)
        sums[most_frequent_code] = key_counts
        for code, row_count in row_counts.items():
            if code == most_frequent_code or not row_count:
                continue
            outcome_keys, outcome_counts = np.unique(values.compress(outcomes == code), return_counts=True)
            key_indices = keys.searchsorted(outcome_keys)
            sums[code, key_indices] = outcome_counts
            sums[most_frequent_code, key_indices] -= outcome_counts
        return cls(keys, sums)

    @classmethod
    def group_by_key(cls, keys: NDArray[Key], sums: NumericArray, *, has_sorted_runs: bool = False) -> Self:
        """Add up the columns of `sums` that share a key. `has_sorted_runs` selects a sort that is fast for them."""
        order = keys.argsort(kind="stable" if has_sorted_runs else None)
        keys = keys[order]
        sums = sums.take(order, axis=1)
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        if is_first.all():
            return cls(keys, sums)
        return cls(keys[is_first], np.add.reduceat(sums, np.flatnonzero(is_first), axis=1, dtype=sums.dtype))

    @classmethod
    def merge_tables(cls, tables: Sequence[FrequencyTable[Key]]) -> FrequencyTable[Key]:
        if len(tables) == 1:
            return tables[0]
        keys = np.concatenate([table.keys for table in tables])
        sums = np.hstack([table.sums for table in tables])
        return cls.group_by_key(keys, sums, has_sorted_runs=True)

    @property
    def counts(self) -> ClassCounts:
        return ClassCounts.from_sums(self.sums)

    def filter_keys(self, key_mask: BoolArray) -> FrequencyTable[Key]:
        return self if key_mask.all() else FrequencyTable(self.keys[key_mask], self.sums[:, key_mask])

    def filter_labeled(self) -> FrequencyTable[Key]:
        return self.filter_keys(self.counts.row_counts > 0)

    def rescale_weights(self, factor: float, inflation: float = 1.0) -> FrequencyTable[Key]:
        """Multiply every weight by `factor`, and every variance by `inflation`."""
        if factor == 1 and inflation == 1:
            return self
        weight_sums = get_weight_sums(self.sums) * factor
        squared_weight_sums = get_squared_weight_sums(self.sums) * (factor**2 * inflation)
        return FrequencyTable(self.keys, np.vstack([weight_sums, squared_weight_sums]))

    def sum_by_bin(self, cuts: FloatArray) -> FloatArray:
        """Return `sums` over right-closed bins. The first and last bins are unbounded."""
        return sum_between(self.sums, self.keys.searchsorted(cuts, "right"))


def sum_between(values: NumericArray, split_indices: IntArray) -> FloatArray:
    """Split `values` along the last axis at `split_indices`, and return the sum of each slice."""
    slices = np.split(values, split_indices, axis=-1)
    return np.stack([value_slice.sum(axis=-1, dtype=float) for value_slice in slices], axis=-1)
