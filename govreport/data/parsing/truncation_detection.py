"""Detection of a text file that ends inside its last value."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_REFERENCE_ROW_COUNT = 1000
_MIN_REFERENCE_ROW_COUNT = 20
_MAX_SHORT_VALUE_SHARE = 0.05
_NUMBER_PREFIX = re.compile(r"[+-]?(?P<integer>\d*)(?P<fraction>[.,]\d*)?")


def is_last_value_truncated(cells: pa.Array) -> bool:
    """Return whether the last of `cells` has unusually few digits, or is a new level that is a prefix of another."""
    *references, last_text = pc.utf8_trim_whitespace(cells[-_REFERENCE_ROW_COUNT:]).fill_null("").to_pylist()
    if len(references) < _MIN_REFERENCE_ROW_COUNT:
        return False
    last_length = _measure_number(last_text)
    if last_length is None:
        return last_text not in references and any(text.startswith(last_text) for text in references)
    lengths = [_measure_number(text) for text in references if text or not last_text]
    short_count = sum(length is not None and length <= last_length for length in lengths)
    return short_count < _MAX_SHORT_VALUE_SHARE * len(lengths) and (any(lengths) or not last_text)


def _measure_number(text: str) -> tuple[int, int] | None:
    """Return the length of the fraction and, if there is none, of the integer part. Return None for a non-number."""
    match = _NUMBER_PREFIX.fullmatch(text)
    if not match:
        return None
    return (len(match["fraction"]), 0) if match["fraction"] else (0, len(match["integer"]))
