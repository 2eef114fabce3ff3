"""Conversion of cells to id hashes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray, FloatArray, HashArray
from govreport.data.parsing.cells import MAX_EXACT_FLOAT_INTEGER, MISSING_LEVEL_TOKENS, is_one_of

MISSING_ID = 0
ROUNDED_ID = 1  # stands for every id that a spreadsheet or float64 has rounded, which no longer identifies a row

_MAX_INT64_DIGIT_COUNT = 18
# The number of leading zeros is XORed into these bits of the hash. They lie above those that select an id subsample.
_PADDING_SHIFT = 6
_MAX_PADDING_LENGTH = 31
# A spreadsheet writes a number of 12 or more digits in scientific notation, by default with 6 significant digits.
_ROUNDED_ID_PATTERN = r"^\d([.,]\d{1,8})?[eE]\+(1[1-9]|[2-9]\d)$"
_MIN_ROUNDED_NUMBER = 1e11
_ROUNDED_DIGIT_COUNT = 6


def hash_ids(cells: pa.Array) -> HashArray:
    """Return hashes that are equal for 17, 17.0 and "17". That of "017" is equal only after `remove_zero_padding`."""
    is_rounded = np.zeros(len(cells), bool)
    if pa.types.is_floating(cells.type):
        numbers = np.asarray(cells.fill_null(np.nan))
        is_rounded = _is_rounded_number(numbers)
        cells = pa.array(numbers, from_pandas=True)
        if np.all(np.isnan(numbers) | ((numbers % 1 == 0) & (np.abs(numbers) < 2.0**63))):
            cells = cells.cast(pa.int64())
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
    if pc.any(pc.match_substring(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0+$", r"\1")
    if pc.any(pc.match_substring(texts, "+")).as_py():
        is_rounded |= np.asarray(pc.match_substring_regex(texts, _ROUNDED_ID_PATTERN))
    is_digits = pc.ascii_is_decimal(texts)
    is_padded = pc.and_(is_digits, pc.starts_with(texts, "0"))
    padding_lengths = np.zeros(len(texts), np.uint64)
    if pc.any(is_padded).as_py():
        unpadded = pc.if_else(is_padded, pc.ascii_lpad(pc.ascii_ltrim(texts, "0"), 1, "0"), texts)
        padding_lengths = np.asarray(pc.subtract(pc.binary_length(texts), pc.binary_length(unpadded)), np.uint64)
        texts = unpadded
    # Most ids are integers, and hashing them as int64 is many times faster than as text.
    is_positive = pc.and_not(is_digits, pc.starts_with(texts, "0"))  # the int64 0 would hash to MISSING_ID
    is_integer = np.asarray(pc.and_(is_positive, pc.less_equal(pc.binary_length(texts), _MAX_INT64_DIGIT_COUNT)))
    is_string = ~is_integer & ~is_one_of(texts, MISSING_LEVEL_TOKENS)
    hashes = np.full(len(texts), MISSING_ID, np.uint64)
    hashes[is_integer] = pd.util.hash_array(np.asarray(texts.filter(is_integer).cast(pa.int64())))
    hashes[is_string] = pd.util.hash_array(np.asarray(texts.filter(is_string)), categorize=False)
    hashes ^= padding_lengths.clip(max=_MAX_PADDING_LENGTH) << _PADDING_SHIFT
    hashes[is_rounded] = ROUNDED_ID
    return hashes


def is_usable_id(hashes: HashArray) -> BoolArray:
    """Return whether each id is neither missing nor rounded."""
    return hashes > ROUNDED_ID


def remove_zero_padding(hashes: HashArray) -> HashArray:
    """Return hashes that are equal for ids that differ only in their leading zeros. This commutes with XOR."""
    return hashes & ~np.uint64(_MAX_PADDING_LENGTH << _PADDING_SHIFT)


def _is_rounded_number(numbers: FloatArray) -> BoolArray:
    is_rounded = np.isfinite(numbers) & (numbers >= _MIN_ROUNDED_NUMBER)
    large_numbers = numbers[is_rounded].astype(np.float64)
    units = 10 ** (np.floor(np.log10(large_numbers)) + 1 - _ROUNDED_DIGIT_COUNT)
    is_rounded[is_rounded.copy()] = np.round(large_numbers / units) * units == large_numbers
    return np.asarray(is_rounded | (np.abs(numbers) > MAX_EXACT_FLOAT_INTEGER))
