"""Detection of a row whose numbers are the sums or the means of the rows above it."""

import numpy as np
import pyarrow as pa

from govreport.array_types import FloatArray
from govreport.data.parsing.cells import CellParseError
from govreport.data.parsing.numbers import detect_decimal_separator, parse_numbers

_MEAN_TOLERANCE = 0.05  # in standard deviations


def is_plausible_sum(numbers: FloatArray) -> bool:
    """Return whether the last of `numbers` exceeds each of the others in magnitude, and half of their sum."""
    addends = np.nan_to_num(numbers[:-1])
    return bool(abs(numbers[-1]) > max(np.abs(addends).max(initial=0), abs(addends.sum()) / 2))


def is_last_row_aggregate(columns: list[pa.Array]) -> bool:
    """Return whether the last row holds sums or means. `columns` may be only the last batch, so the test is inexact."""
    mean_matches = []
    for cells in columns:
        try:
            numbers = parse_numbers(cells, detect_decimal_separator(cells).separator or ".", ())
        except CellParseError:  # not a numeric column
            continue
        last_number, references = numbers[-1], numbers[:-1][~np.isnan(numbers[:-1])]
        if np.isnan(last_number):
            continue
        is_rate_of_flag = 0 < last_number < 1 and np.isin(references, (0, 1)).all()
        if not len(references) or is_plausible_sum(numbers) or is_rate_of_flag:
            return True
        mean_matches.append(abs(last_number - references.mean()) <= _MEAN_TOLERANCE * references.std())
    return bool(mean_matches) and all(mean_matches)
