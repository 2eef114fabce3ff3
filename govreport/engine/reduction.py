"""Merging of the aggregates that the batches of a pass return."""

from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np

from govreport.array_types import NumericArray


def merge_aggregates[Aggregate](first: Aggregate, second: Aggregate) -> Aggregate:
    """Merge two aggregates of the same structure, without modifying either.

    None is the identity. Dicts merge by key and tuples by position. Any other value that defines `+` uses it, so lists
    are concatenated. The remaining values must be dataclasses, which merge by field.
    """
    return cast(Aggregate, _merge_values(first, second))


def _merge_values(first: Any, second: Any) -> object:
    if first is None:
        return second
    if second is None:
        return first
    if isinstance(first, dict):
        return first | {key: _merge_values(first.get(key), value) for key, value in second.items()}
    if isinstance(first, tuple):
        create_tuple = getattr(first, "_make", tuple)  # a NamedTuple keeps its type
        return create_tuple(map(_merge_values, first, second, strict=True))
    if hasattr(first, "__add__"):
        return first + second
    return type(first)(
        *(_merge_values(getattr(first, field.name), getattr(second, field.name)) for field in fields(first))
    )


@dataclass(frozen=True)
class MaxAccumulator:
    """An aggregate that merges by element-wise maximum."""

    value: NumericArray

    def __add__(self, other: MaxAccumulator) -> MaxAccumulator:
        return MaxAccumulator(np.maximum(self.value, other.value))
