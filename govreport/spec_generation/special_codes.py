"""Selection of the values of a numeric column that are codes, not amounts."""

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import NAN
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.stats.extreme_values import ExtremeValues
from govreport.stats.sentinel_detection import find_sentinels, is_conventional_code

_MAX_CODE_COUNT = 50  # the limit of the spec's `special`
_MIN_ZERO_GAP = 0.5  # as a share of the range of the other values
# Unlike an arbitrary outlier, these are no customer's own value, however few rows hold them.
_STANDARD_CODES = {
    -1,
    -99,
    *(sign * (10**digits - offset) for digits in range(3, 10) for offset in (1, 2) for sign in (1, -1)),
}


def find_special_codes(column: ColumnProfile, account_codes: IntArray) -> list[float]:
    """Return the codes of a numeric `column` in ascending order. `account_codes` identifies each row's account."""
    row_numbers = column.get_row_numbers()

    def is_shared(value: float) -> bool:
        return len(np.unique(account_codes[row_numbers == value])) >= DEFAULT_MIN_CELL_ROWS

    codes = _find_labeled_codes(column)
    # Removing one code can reveal another, and the `sentinel_values` check sees the column without declared codes.
    while len(codes) < _MAX_CODE_COUNT:
        extremes = ExtremeValues.from_values(row_numbers[~np.isnan(row_numbers) & ~np.isin(row_numbers, codes)])
        expected_range = (0 if _has_detached_negatives(extremes.values) else NAN, NAN)
        new_codes = {
            *(item.value for item in find_sentinels(extremes, 1) if item.value in _STANDARD_CODES),
            *(
                item.value
                for item in find_sentinels(extremes, DEFAULT_MIN_CELL_ROWS, expected_range)
                if is_shared(item.value)
            ),
        }
        if extremes.has_many_values and _has_detached_zero(extremes.values) and is_shared(0):
            new_codes.add(0.0)
        if not new_codes:
            break
        codes.extend(new_codes)
    return [int(code) if code.is_integer() else code for code in sorted(codes)[:_MAX_CODE_COUNT]]


def _has_detached_negatives(sorted_values: FloatArray) -> bool:
    """Return whether a gap separates the negative values from a count, as in -8, -7, 0, 1, 2."""
    negatives, others = sorted_values[sorted_values < 0], sorted_values[sorted_values >= 0]
    return len(negatives) > 0 and len(others) > 1 and bool(others[0] - negatives[-1] > 2 * (others[1] - others[0]))


def _has_detached_zero(sorted_values: FloatArray) -> bool:
    """Return whether the minimum is 0 and is far below the other values, as with a bureau score of 300 to 850."""
    minimum, nearest_value, maximum = sorted_values[[0, 1, -1]]
    return bool(minimum == 0 and nearest_value >= _MIN_ZERO_GAP * (maximum - nearest_value))


def _find_labeled_codes(column: ColumnProfile) -> list[float]:
    """Return the values with a value label, such as -1 "Refused", that lie outside the unlabeled amounts."""
    if not column.value_labels or column.distinct_numbers is None:
        return []
    numbers = column.distinct_numbers
    is_labeled = np.array([text in column.value_labels for text in column.get_distinct_texts()])
    amounts = numbers[~is_labeled & ~np.isnan(numbers)]
    if not len(amounts):
        return []
    minimum, maximum = amounts.min(), amounts.max()
    # A labeled end of a scale, such as 0 "None" or 10 "Very likely", is an amount.
    return [
        value
        for value in numbers[is_labeled].tolist()
        if value < 0 <= minimum or (is_conventional_code(value) and not minimum - 1 <= value <= maximum + 1)
    ]
