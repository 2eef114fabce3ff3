"""The lowest and highest distinct values of a column, which merge exactly across batches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from govreport.array_types import FloatArray

TAIL_VALUE_COUNT = 8
_PROBE_STEP = 128


@dataclass(frozen=True)
class ExtremeValues:
    """At most `TAIL_VALUE_COUNT` distinct values from each end, in ascending order, and the row count of each."""

    values: FloatArray
    row_counts: FloatArray

    @classmethod
    def from_values(cls, values: FloatArray, frequencies: FloatArray | None = None) -> Self:
        """`values` must not contain NaN. `frequencies` is the number of rows that each element represents."""
        if not len(values):
            return cls(np.empty(0), np.empty(0))
        sorted_values = np.sort(_drop_inner_values(values))
        is_first = np.concatenate([[True], sorted_values[1:] != sorted_values[:-1]])
        extremes = sorted_values[_select_tails(np.flatnonzero(is_first))] + 0.0  # the addition turns -0.0 into 0.0
        if frequencies is None:
            row_counts = sorted_values.searchsorted(extremes, "right") - sorted_values.searchsorted(extremes)
            return cls(extremes, row_counts.astype(float))
        is_extreme = (values <= extremes[:TAIL_VALUE_COUNT][-1]) | (values >= extremes[-TAIL_VALUE_COUNT:][0])
        weight_sums = np.bincount(extremes.searchsorted(values[is_extreme]), frequencies[is_extreme], len(extremes))
        return cls(extremes, weight_sums.astype(float))

    def __add__(self, other: ExtremeValues) -> ExtremeValues:
        values, indices = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        row_counts = np.bincount(indices, np.concatenate([self.row_counts, other.row_counts]), len(values))
        return ExtremeValues(_select_tails(values), _select_tails(row_counts.astype(float)))

    @property
    def has_many_values(self) -> bool:
        """Whether both tails are full, so that other values may lie between them."""
        return len(self.values) == 2 * TAIL_VALUE_COUNT

    def negate_values(self) -> ExtremeValues:
        """Return the extremes of the negated column, whose lower tail is the upper tail of this one."""
        return ExtremeValues(0.0 - self.values[::-1], self.row_counts[::-1])


def _drop_inner_values(values: FloatArray) -> FloatArray:
    """Drop the values between the tails of a subsample. They cannot be extremes, so they need not be sorted."""
    probe = np.unique(values[::_PROBE_STEP])
    if len(probe) <= 4 * TAIL_VALUE_COUNT:
        return values
    return np.compress((values <= probe[TAIL_VALUE_COUNT - 1]) | (values >= probe[-TAIL_VALUE_COUNT]), values)


def _select_tails[Number: np.number](array: NDArray[Number]) -> NDArray[Number]:
    if len(array) <= 2 * TAIL_VALUE_COUNT:
        return array
    return np.concatenate([array[:TAIL_VALUE_COUNT], array[-TAIL_VALUE_COUNT:]])
