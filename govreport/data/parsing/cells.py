"""Missing-value tokens, Arrow type normalization and the error that all cell parsers share."""

from collections.abc import Collection
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray
from govreport.data.batch import ColumnType

_SAS_MISSING_TOKENS = [".", "._", *(f".{letter}" for letter in ascii_lowercase)]
# Lowercase texts that denote a missing number, date or outcome.
MISSING_VALUE_TOKENS = frozenset(
    ["", *_SAS_MISSING_TOKENS, "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "\\n"]
)
# In a categorical column, "NA" and "None" are ordinary levels.
MISSING_LEVEL_TOKENS = ("", ".")
MAX_EXACT_FLOAT_INTEGER = 2**53

_UNCHANGED_TYPE_PREDICATES = [pa.types.is_integer, pa.types.is_float64, pa.types.is_boolean]
_TEXT_TYPE_PREDICATES = [
    pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_null, pa.types.is_time,
    pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view, pa.types.is_fixed_size_binary,
]  # fmt: skip


@dataclass
class CellParseError(Exception):
    """An invalid cell. The caller adds the file, row number and column name to make an InputError."""

    row_index: int
    cause: str  # completes the sentence "the column 'x' ..."
    remedy: str
    code: str


def build_missing_tokens(extra_tokens: Collection[str]) -> frozenset[str]:
    return MISSING_VALUE_TOKENS | {token.lower() for token in extra_tokens}


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string())


def normalize_arrow_type(cells: pa.Array, column_type: ColumnType | None = None) -> pa.Array:
    """Convert `cells` to an integer type, float64, bool, date32 or string. A type that is not listed is an error.

    `column_type` selects the representation of decimals and periods.
    """
    arrow_type = cells.type
    if any(is_type(arrow_type) for is_type in _UNCHANGED_TYPE_PREDICATES):
        return cells
    if any(is_type(arrow_type) for is_type in _TEXT_TYPE_PREDICATES):
        return _cast_to_text(cells)
    if pa.types.is_dictionary(arrow_type):
        return normalize_arrow_type(cells.dictionary, column_type).take(cells.indices)
    if pa.types.is_float32(arrow_type) or pa.types.is_float16(arrow_type):
        return cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())  # via text, so that 0.1 stays 0.1
    if pa.types.is_decimal(arrow_type):
        return _convert_decimals(cells, column_type)
    if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
        local_cells = pc.local_timestamp(cells) if getattr(arrow_type, "tz", None) else cells
        return local_cells.cast(pa.date32(), safe=False)
    match getattr(arrow_type, "extension_name", None):
        case "arrow.uuid":
            return pa.array([value and str(value) for value in cells.to_pylist()], pa.string())
        case "pandas.period" if column_type == "date":
            return pa.array(cells.to_pandas().dt.start_time).cast(pa.date32(), safe=False)
        case "pandas.period" | "pandas.interval":
            codes, values = pd.factorize(cells.to_pandas())
            return pa.array(map(str, values), pa.string()).take(pa.array(codes, mask=codes < 0))
    if pa.types.is_duration(arrow_type):
        remedy = "Convert it to a number in the model's unit, such as days."
        raise CellParseError(0, f"contains durations ({arrow_type}), not numbers", remedy, "unsupported_column_type")
    cause = f"contains values of type {arrow_type}"
    raise CellParseError(0, cause, "Use a column of numbers, text or dates.", "unsupported_column_type")


def _cast_to_text(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        cause = "contains binary values that are not UTF-8 text"
        raise CellParseError(0, cause, "Export it as text, such as hexadecimal.", "unsupported_column_type") from None


def _convert_decimals(cells: pa.Array, column_type: ColumnType | None) -> pa.Array:
    """Return float64, or exact text for ids and for levels whose integer part float64 would round."""
    texts = cells.cast(pa.string())
    if column_type != "id":
        numbers = texts.cast(pa.float64())
        if (
            column_type == "number"
            or not pc.any(pc.greater_equal(pc.abs(numbers), float(MAX_EXACT_FLOAT_INTEGER))).as_py()
        ):
            return numbers
    # Remove trailing fractional zeros. Arrow writes zero as 0E-10.
    return pc.replace_substring_regex(texts, r"\.0*$|(\.\d*[1-9])0+$|^(0)E-\d+$", r"\1\2")


def is_one_of(texts: pa.Array, values: Collection[str]) -> BoolArray:
    return np.asarray(pc.is_in(texts, pa.array(list(values), pa.string())))
