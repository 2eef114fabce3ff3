"""Conversion of cells to categorical columns."""

import math

import numpy as np
import pyarrow as pa

from govreport.array_types import IntArray
from govreport.config.field_types import normalize_level
from govreport.data.batch import MISSING_CODE, CategoricalColumn
from govreport.data.parsing.cells import MISSING_LEVEL_TOKENS, is_text
from govreport.encoding import normalize_unicode


def parse_categories(cells: pa.Array, has_decimal_comma: bool = False) -> CategoricalColumn:
    """Return `cells` as levels. Values for which `format_level` gives the same name are one level."""
    encoded_cells = (cells.cast(pa.string()) if pa.types.is_date(cells.type) else cells).dictionary_encode()
    value_indices: IntArray = np.asarray(encoded_cells.indices.fill_null(MISSING_CODE))
    values = encoded_cells.dictionary.to_pylist()
    names = [format_level(value, has_decimal_comma) for value in values]
    codes_by_name: dict[str, int] = {}
    value_codes = [
        MISSING_CODE if name in MISSING_LEVEL_TOKENS else codes_by_name.setdefault(name, len(codes_by_name))
        for name in names
    ]
    dtype = np.int16 if len(codes_by_name) < 2**15 - 1 else np.int32
    lookup_table = np.array([*value_codes, MISSING_CODE], dtype)
    verbatim = None
    if is_text(cells) and (values != names or "." in values):
        verbatim_codes = [index if value else MISSING_CODE for index, value in enumerate(values)]
        verbatim = CategoricalColumn(np.array([*verbatim_codes, MISSING_CODE], np.int32)[value_indices], values)
    return CategoricalColumn(np.asarray(lookup_table[value_indices]), list(codes_by_name), verbatim)


def format_level(value: object, has_decimal_comma: bool = False) -> str:
    """Return the level name of `value`, which is the same for 1, 1.0 and "1", and empty for NaN."""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() else str(value)
    if has_decimal_comma and isinstance(value, str) and value.strip().lstrip("-").replace(",", "", 1).isdecimal():
        return normalize_level(value.replace(",", "."))
    return normalize_level(normalize_unicode(str(value)))
