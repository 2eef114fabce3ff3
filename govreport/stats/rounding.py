"""Rounding of bounds, so that a stored bound is not the exact value of a row."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

_MAX_DIGIT_COUNT = 15


def round_up(value: float, digit_count: int) -> float:
    """Return the smallest number of `digit_count` significant digits that is at least `value`."""
    return float(Context(digit_count, ROUND_CEILING).create_decimal(Decimal(str(value))))


def round_down(value: float, digit_count: int) -> float:
    """Return the largest number of `digit_count` significant digits that is at most `value`."""
    return float(Context(digit_count, ROUND_FLOOR).create_decimal(Decimal(str(value))))


def find_round_value_between(lower: float, upper: float) -> float:
    """Return the first multiple of a power of ten above `lower`, for the largest power that keeps it below `upper`.

    The power is at most a tenth of `lower` in size. If the two are too close for such a value, return `lower`.
    """
    start = Decimal(str(lower))
    for digit_count in range(2, _MAX_DIGIT_COUNT):
        step = Decimal(1).scaleb(start.adjusted() + 1 - digit_count)
        if lower < (candidate := float((math.floor(start / step) + 1) * step)) < upper:
            return candidate
    return lower
