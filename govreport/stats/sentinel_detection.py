"""Detection of placeholder codes, such as -999, among the extreme values of a numeric column."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from govreport.base_record import NAN
from govreport.stats.extreme_values import TAIL_VALUE_COUNT, ExtremeValues

# The digits of 99, 9997, 999.9 or 8888, and the limits of 16-bit and 32-bit integers.
_CODE_DIGITS = re.compile(r"9+[6-9]|([1-8])\1{2,}|3276[78]|65535|214748364[78]|4294967295")
_MIN_CODE_MAGNITUDE = 9
_MIN_CODE_MAGNITUDE_RATIO = 5  # of a conventional code to the nearest ordinary value of the same sign
_MIN_CODE_GAP = 1.0  # this and the next two are multiples of the range of the ordinary values
_MIN_NEW_ZERO_GAP = 0.5
_MIN_ARBITRARY_GAP = 10.0
_MAX_OUTLIER_RATIO = 0.1  # of the rows between a code and the ordinary values, to the rows of the code
_OPPOSITE_OUTLIER_COUNT = 3  # values at the other end that the range omits, because they may be codes too
_MIN_SINGLE_CODE_RATIO = 0.5  # this and the next compare the rows of a code with those of a small ordinary value
_MIN_SPIKE_RATIO = 3


class Sentinel(NamedTuple):
    value: float
    row_count: float
    nearest_value: float  # the nearest ordinary value; it may belong to one row, and must not be stored


def find_sentinels(
    extremes: ExtremeValues, min_row_count: float, development_range: tuple[float, float] = (NAN, NAN)
) -> list[Sentinel]:
    """Return the codes that at least `min_row_count` rows share, in ascending order."""
    minimum, maximum = development_range
    lower = _LowerTail(extremes, min_row_count, minimum).find_sentinels()
    upper = _LowerTail(extremes.negate_values(), min_row_count, -maximum).find_sentinels()
    negated = [Sentinel(0.0 - item.value, item.row_count, -item.nearest_value) for item in upper]
    return sorted({item.value: item for item in [*lower, *negated]}.values())


def is_conventional_code(value: float) -> bool:
    digits = f"{abs(value):.15g}".replace(".", "")
    return abs(value) >= _MIN_CODE_MAGNITUDE and _CODE_DIGITS.fullmatch(digits) is not None


@dataclass(frozen=True)
class _LowerTail:
    extremes: ExtremeValues
    min_row_count: float
    development_minimum: float  # NaN if unknown

    @property
    def last_index(self) -> int:
        """The highest index of an ordinary value next to a code. At least two distinct values must be ordinary."""
        return TAIL_VALUE_COUNT - 1 if self.extremes.has_many_values else len(self.extremes.values) - 2

    def find_sentinels(self) -> list[Sentinel]:
        values, row_counts = self.extremes.values, self.extremes.row_counts
        negative_code_count = self._count_negative_codes()
        sentinels = []
        for index in range(self.last_index):
            if row_counts[index] < self.min_row_count:
                continue
            nearest_index = negative_code_count if index < negative_code_count else self._find_gap_end(index)
            if nearest_index is not None:
                sentinels.append(Sentinel(float(values[index]), float(row_counts[index]), float(values[nearest_index])))
        return sentinels

    def _find_gap_end(self, index: int) -> int | None:
        """Return the index of the first value far above that at `index`, with only codes and outliers between them."""
        values, row_counts = self.extremes.values, self.extremes.row_counts
        if row_counts[:index][[not is_conventional_code(value) for value in values[:index]]].sum() > row_counts[index]:
            return None
        outlier_row_count = 0.0
        for nearest_index in range(index + 1, self.last_index + 1):
            if self._is_far_below(float(values[index]), float(values[nearest_index])):
                return nearest_index
            if not is_conventional_code(values[nearest_index]):
                outlier_row_count += row_counts[nearest_index]
            if outlier_row_count > _MAX_OUTLIER_RATIO * row_counts[index]:
                break
        return None

    def _is_far_below(self, value: float, nearest_value: float) -> bool:
        is_code = is_conventional_code(value)
        if is_code and value < 0 and value <= _MIN_CODE_MAGNITUDE_RATIO * nearest_value:
            return True
        if not self.extremes.has_many_values:  # the steps of a scale, such as terms of 12, 24 and 360, can be uneven
            return False
        if value == 0:
            min_gap = _MIN_NEW_ZERO_GAP if self.development_minimum > 0 else np.inf
        else:
            min_gap = _MIN_CODE_GAP if is_code else _MIN_ARBITRARY_GAP
        ordinary_range = float(self.extremes.values[-1 - _OPPOSITE_OUTLIER_COUNT]) - nearest_value
        return nearest_value - value >= min_gap * ordinary_range

    def _count_negative_codes(self) -> int:
        """Return the number of negative values if they are codes in an otherwise nonnegative column, and else 0."""
        values, row_counts = self.extremes.values, self.extremes.row_counts
        count = int(np.count_nonzero(values < 0))
        # A natural tail ends in rare values, and is not confined to integers.
        if not 0 < count <= self.last_index or row_counts[0] < self.min_row_count or (values[:count] % 1).any():
            return 0
        if not self.extremes.has_many_values:
            # A short scale may include negative steps, unless development shows that it is a count or a flag.
            return count if self.development_minimum >= 0 and not (values % 1).any() else 0
        if self.development_minimum >= 0 or values[count] - values[count - 1] > 1:
            return count
        # Integers that continue the ordinary values are codes only if their frequency does not taper off.
        neighbor_row_count = row_counts[min(count + 1, self.last_index)]  # skips a possible spike at zero
        min_ratio = _MIN_SINGLE_CODE_RATIO if count == 1 else _MIN_SPIKE_RATIO
        return count if row_counts[:count].max() >= min_ratio * neighbor_row_count else 0
