"""The values of an expression over one region of an input field: constants, or symbols for the field's value.

Comparing a symbol with a constant records the constant in `Discoveries`. The caller then splits the region there.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from govreport.config.field_types import normalize_level
from govreport.models.adapters.pmml.document import parse_number

type Transform = Literal["log", "log1p"] | None


class InvalidValueError(Exception):
    """The model returns no score in this region."""


class NotRepresentableError(Exception):
    """An operation has no equivalent in a linear equation. The evaluator converts it to an error with the element."""


@dataclass(frozen=True)
class Affine:
    """`slope * transform(x) + offset`, for every x in an open interval that contains `probe`."""

    probe: float
    slope: float = 1.0
    offset: float = 0.0
    transform: Transform = None

    def compute_value(self, raw_value: float) -> float:
        return self.slope * apply_transform(raw_value, self.transform) + self.offset

    def solve_raw_value(self, value: float) -> float:
        transformed = (value - self.offset) / self.slope
        if self.transform is None:
            return transformed
        return (math.exp if self.transform == "log" else math.expm1)(min(transformed, 700))


@dataclass(frozen=True)
class OtherLevel:
    """Any level of a categorical field that the model does not name."""


type Value = float | str | Affine | OtherLevel | None  # None is a missing value; a boolean is 0.0 or 1.0
type Number = float | Affine


@dataclass
class Discoveries:
    breakpoints: set[float] = field(default_factory=set)
    levels: dict[str, None] = field(default_factory=dict)  # an ordered set
    max_lengths: set[int] = field(default_factory=set)
    element_names: set[str] = field(default_factory=set)  # of the elements that introduced breakpoints

    def compare_numbers(self, left: Value, right: Value) -> float:
        """Return a number with the sign of `left - right`."""
        difference = add_numbers(to_number(left), multiply_numbers(-1.0, to_number(right)))
        if not isinstance(difference, Affine):
            return difference
        self.breakpoints.add(difference.solve_raw_value(0) + 0.0)
        return difference.compute_value(difference.probe)

    def is_equal(self, left: Value, right: Value) -> bool:
        for symbol, constant in ((left, right), (right, left)):
            if isinstance(symbol, OtherLevel):
                if not isinstance(constant, str | float):
                    raise NotRepresentableError
                self.levels[normalize_level(constant)] = None
                return False
            if isinstance(symbol, Affine):
                is_numeric = not isinstance(constant, str) or isinstance(to_lookup_key(constant), float)
                return is_numeric and self.compare_numbers(symbol, constant) == 0
        return to_lookup_key(str(left)) == to_lookup_key(str(right))


def apply_transform(value: float, transform: Transform) -> float:
    """Return NaN outside the domain of `transform`."""
    if transform is None:
        return value
    argument = value + 1 if transform == "log1p" else value
    return math.log(argument) if argument > 0 else math.nan


def to_lookup_key(text: str) -> float | str:
    """Return the key under which '1', '1.0' and 'true' are equal. A code with a leading zero remains text."""
    level = normalize_level(text)
    if level in ("True", "False"):
        return float(level == "True")
    number = None if level.startswith("0") and level[1:2].isdigit() else parse_number(level)
    return level if number is None else number


def to_number(value: Value) -> Number:
    if isinstance(value, str):
        value = to_lookup_key(value)
    if not isinstance(value, float | Affine):
        raise NotRepresentableError
    return value


def to_constant(value: Value) -> float:
    if isinstance(number := to_number(value), Affine):
        raise NotRepresentableError
    return number


def add_numbers(left: Number, right: Number) -> Number:
    if not isinstance(left, Affine):
        return replace(right, offset=right.offset + left) if isinstance(right, Affine) else left + right
    if not isinstance(right, Affine):
        return replace(left, offset=left.offset + right)
    if left.transform != right.transform:
        raise NotRepresentableError
    slope, offset = left.slope + right.slope, left.offset + right.offset
    return replace(left, slope=slope, offset=offset) if slope else offset


def multiply_numbers(left: Number, right: Number) -> Number:
    if isinstance(left, Affine):
        left, right = right, left
    scale = to_constant(left)
    if isinstance(right, Affine):
        return replace(right, slope=right.slope * scale, offset=right.offset * scale) if scale else 0.0
    return scale * right
