"""Detection of identifiers and of numeric codes, such as postcodes, which are not amounts."""

import re

import numpy as np

from govreport.array_types import FloatArray
from govreport.spec_generation.column_names import has_word
from govreport.spec_generation.column_profiles import ColumnProfile

_ID_WORDS = "id|key|uuid"
_ID_SUFFIX_PATTERN = re.compile(r"(?i:(^|[\W_])(sn|no|nr|num|number|ref)$)|[a-z]Number$")
_CODE_NAME_PATTERN = re.compile(r"(?i)zip|postcode|postal|phone|naics|(^|[\W_])(sic|msa|mcc|cd)$|code$")
_QUANTITY_WORDS = "days|months|mths|years|age|since|amt|amount|cnt|count|bill|calls"
_MIN_UNIQUE_SHARE = 0.95
_MIN_REPEATED_ID_COUNT = 50
_MIN_EXPECTED_COLLISIONS = 10
_MIN_SERIAL_ROW_COUNT = 100
_MIN_REFERENCE_DIGIT_COUNT = 5
_MIN_LONG_ID = 1e8
_TEXT_SAMPLE_SIZE = 200


def has_id_name(name: str) -> bool:
    is_id_like = has_word(name, _ID_WORDS) or _ID_SUFFIX_PATTERN.search(name) is not None
    return is_id_like and not has_word(name, _QUANTITY_WORDS)


def is_id(column: ColumnProfile) -> bool:
    """Return whether `column` identifies a row or, in panel data, an account."""
    if column.is_numeric and not _has_only_natural_numbers(column):
        return False
    row_count, distinct_count = len(column.codes), column.distinct_count
    is_nearly_unique = distinct_count > _MIN_UNIQUE_SHARE * row_count
    has_high_cardinality = distinct_count > max(row_count / 100, _MIN_REPEATED_ID_COUNT)
    if has_id_name(column.name):
        # A numeric column named "num" that repeats is more likely a count, unless its values are grouped.
        may_repeat = not column.is_numeric or has_word(column.name, _ID_WORDS) or _has_contiguous_values(column)
        return is_nearly_unique or (has_high_cardinality and may_repeat)
    if column.is_numeric:
        return is_nearly_unique and _is_numeric_key(column)
    has_spaces = any(" " in text for text in column.get_distinct_texts(max_items=_TEXT_SAMPLE_SIZE))
    return not has_spaces and (is_nearly_unique or (has_high_cardinality and _has_contiguous_values(column)))


def is_numeric_code(column: ColumnProfile) -> bool:
    """Return whether the name and the values of `column` are those of a code, such as a postcode or customer number."""
    if not column.is_numeric or not _has_only_natural_numbers(column):
        return False
    if has_id_name(column.name) and column.sorted_numbers[0] >= 10 ** (_MIN_REFERENCE_DIGIT_COUNT - 1):
        return True
    return _CODE_NAME_PATTERN.search(column.name) is not None and not has_word(column.name, _QUANTITY_WORDS)


def _has_only_natural_numbers(column: ColumnProfile) -> bool:
    numbers = column.sorted_numbers
    return bool(numbers[0] >= 0 and not (numbers % 1).any())


def _has_contiguous_values(column: ColumnProfile) -> bool:
    """Return whether all rows of each value are adjacent, as in a panel that is sorted by account."""
    return bool(np.count_nonzero(np.diff(column.codes)) < column.distinct_count)


def _is_numeric_key(column: ColumnProfile) -> bool:
    """Return whether nearly unique integers are too dense, too long or too regular to be amounts."""
    numbers, row_count = column.sorted_numbers, len(column.codes)
    if numbers[-1] - numbers[0] < 1.5 * row_count or numbers[0] > _MIN_LONG_ID:
        return True
    if len(numbers) < row_count:
        return False
    # The birthday problem, for the middle half of the rows: independent amounts this dense would repeat.
    lower_quartile, upper_quartile = np.quantile(numbers, [0.25, 0.75])
    expected_collisions = (row_count / 2) ** 2 / (2 * (upper_quartile - lower_quartile))
    return bool(expected_collisions > _MIN_EXPECTED_COLLISIONS) or _is_serial(column.get_row_numbers())


def _is_serial(row_numbers: FloatArray) -> bool:
    """Return whether `row_numbers` ascend at a steady rate, which sorted amounts do not."""
    if len(row_numbers) < _MIN_SERIAL_ROW_COUNT or (np.diff(row_numbers) <= 0).any():
        return False
    return bool(np.corrcoef(row_numbers, np.arange(len(row_numbers)))[0, 1] > 0.99)
