"""The built-in PMML functions that a linear equation can represent."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce

from govreport.config.field_types import normalize_level
from govreport.models.adapters.pmml.values import (
    Affine,
    Discoveries,
    InvalidValueError,
    NotRepresentableError,
    Number,
    OtherLevel,
    Value,
    add_numbers,
    multiply_numbers,
    to_constant,
    to_number,
)

_ORDER_OPERATORS = {
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}
# The report ignores case and spacing when it matches a level, so these leave `OtherLevel` unchanged.
_STRING_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "uppercase": str.upper,
    "lowercase": str.lower,
    "trimBlanks": str.strip,
}
COMPARISONS = ("equal", "notEqual", *_ORDER_OPERATORS)


def apply_function(name: str, arguments: Sequence[Value], discoveries: Discoveries) -> Value:
    """Apply the function `name` to `arguments`, none of which is missing."""
    match name, *arguments:
        case "equal" | "notEqual", left, right:
            return float(discoveries.is_equal(left, right) == (name == "equal"))
        case "isIn" | "isNotIn", value, *members:
            return float(any(discoveries.is_equal(value, member) for member in members) == (name == "isIn"))
        case _, left, right if name in _ORDER_OPERATORS:
            return float(_ORDER_OPERATORS[name](discoveries.compare_numbers(left, right), 0))
        case "and" | "or", *conditions:
            return float((all if name == "and" else any)(map(to_constant, conditions)))
        case "not", condition:
            return float(not to_constant(condition))
        case "min" | "max", first, *others:
            sign = 1 if name == "max" else -1
            return reduce(lambda a, b: a if sign * discoveries.compare_numbers(a, b) >= 0 else b, others, first)
        case _, value if name in _STRING_FUNCTIONS:
            return value if isinstance(value, OtherLevel) else _STRING_FUNCTIONS[name](_to_text(value))
        case "substring", value, start, length if to_constant(start) == 1 and to_constant(length) >= 1:
            max_length = int(to_constant(length))
            discoveries.max_lengths.add(max_length)
            return value if isinstance(value, OtherLevel) else _to_text(value)[:max_length]
        case "formatNumber", value, width if to_constant(width) >= 1:  # SAS passes the width of BESTw., not a pattern
            return value if isinstance(value, OtherLevel) else _to_text(value)
    return _apply_arithmetic(name, list(map(to_number, arguments)), discoveries)


def _to_text(value: Value) -> str:
    if isinstance(value, Affine):
        raise NotRepresentableError
    return value if isinstance(value, str) else normalize_level(value)


def _apply_arithmetic(name: str, numbers: Sequence[Number], discoveries: Discoveries) -> Number:
    match name, *numbers:
        case "+" | "sum", _, *_:
            return reduce(add_numbers, numbers)
        case "*" | "product", _, *_:
            return reduce(multiply_numbers, numbers)
        case "-", _, _:
            return add_numbers(numbers[0], multiply_numbers(-1.0, numbers[1]))
        case "/", _, 0:
            raise InvalidValueError
        case "/", _, float(divisor):
            dividend = numbers[0]
            return multiply_numbers(1 / divisor, dividend) if isinstance(dividend, Affine) else dividend / divisor
        case "pow", _, 1:
            return numbers[0]
        case "abs", _:  # sklearn2pmml adds a relative tolerance to a value before it bins it
            return multiply_numbers(-1.0 if discoveries.compare_numbers(numbers[0], 0.0) < 0 else 1.0, numbers[0])
        case "ln", _:
            return _compute_logarithm(numbers[0], discoveries)
        case "log10", _:
            return multiply_numbers(1 / math.log(10), _compute_logarithm(numbers[0], discoveries))
        case "ln1p" | "x-ln1p", _:
            return _compute_logarithm(add_numbers(numbers[0], 1.0), discoveries)
    raise NotRepresentableError


def _compute_logarithm(number: Number, discoveries: Discoveries) -> Number:
    if discoveries.compare_numbers(number, 0.0) <= 0:
        raise InvalidValueError
    if not isinstance(number, Affine):
        return math.log(number)
    if number.transform or number.slope < 0 or number.offset not in (0, number.slope):
        raise NotRepresentableError
    return Affine(number.probe, offset=math.log(number.slope), transform="log1p" if number.offset else "log")
