"""Conversion of a batch to the DataFrame that an estimator receives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from govreport.array_types import FloatArray, IntArray
from govreport.config.field_types import fold_level
from govreport.data.batch import MISSING_CODE, CategoricalColumn, RowBatch
from govreport.data.input_columns import InputColumn
from govreport.data.parsing.categories import format_level
from govreport.data.parsing.cells import MISSING_LEVEL_TOKENS, MISSING_VALUE_TOKENS
from govreport.errors import InputError

_NUMBERS_BY_BOOLEAN_TEXT = {"true": 1.0, "false": 0.0}


def build_input_frame(
    batch: RowBatch, inputs: Sequence[InputColumn], category_dtypes: Mapping[str, pd.CategoricalDtype], source_name: str
) -> pd.DataFrame:
    """Return a copy of the inputs, under the estimator's names. `category_dtypes` is keyed by column."""
    columns = {}
    for item in inputs:
        category_dtype = category_dtypes.get(item.column)
        if item.type == "numeric":
            values = _cast_numbers(batch.get_numbers(item.column), item.dtype)
        else:
            values = _convert_levels(batch.get_levels(item.column), item, category_dtype, source_name)
        columns[item.name] = _to_categorical(values, category_dtype) if item.is_category else values
    return pd.DataFrame(columns, copy=False)


def resolve_category_dtype(item: InputColumn, data_dtype: pd.CategoricalDtype | None) -> pd.CategoricalDtype | None:
    """Return the categories that `item` stores, or else `data_dtype`, which the column has in the data."""
    if not item.categories:
        return data_dtype
    column = CategoricalColumn(np.arange(len(item.categories)), item.categories)
    return pd.CategoricalDtype(_convert_levels(column, item, data_dtype, "the previous run").tolist(), item.is_ordered)


def _cast_numbers(numbers: FloatArray, dtype: str) -> pd.Series:
    """Return `numbers` as `dtype`, or as float64 if an integer or boolean `dtype` cannot represent every value."""
    series = pd.Series(numbers, copy=True)
    target_dtype = pd.api.types.pandas_dtype(dtype)
    kind = target_dtype.kind
    if kind in "iufb":
        with suppress(TypeError, ValueError):
            converted: pd.Series = series.astype(target_dtype)
            if kind == "f" or np.array_equal(converted.to_numpy(float, na_value=np.nan), numbers, equal_nan=True):
                return converted
    return series


def _convert_levels(
    column: CategoricalColumn, item: InputColumn, category_dtype: pd.CategoricalDtype | None, source_name: str
) -> pd.Series:
    codes, texts = _restore_spellings(column)
    if pd.api.types.pandas_dtype(item.dtype).kind in "iufb":
        is_used = np.bincount(codes + 1, minlength=len(texts) + 1)[1:] > 0
        numbers = [
            _parse_number(text, item.column, source_name) if used else np.nan
            for text, used in zip(texts, is_used, strict=True)
        ]
        return _cast_numbers(np.array([*numbers, np.nan])[codes], item.dtype)
    categories = () if category_dtype is None else category_dtype.categories
    categories_by_text = {str(category): category for category in categories}  # such as intervals
    values = pd.Series([*(categories_by_text.get(text, text) for text in texts), np.nan], dtype=object)
    values = values if item.is_category else values.astype(pd.api.types.pandas_dtype(item.dtype))
    return values.take(codes).reset_index(drop=True)


def _restore_spellings(column: CategoricalColumn) -> tuple[IntArray, list[str]]:
    """Return each row's index into a list of texts: the cell as it was read, unless its level was since replaced."""
    verbatim = column.verbatim
    if verbatim is None:
        return column.codes, column.names
    cell_forms = [fold_level(format_level(text)) for text in verbatim.names]
    cell_forms = ["" if form in MISSING_LEVEL_TOKENS else form for form in cell_forms]
    form_codes, _ = pd.factorize(np.array([*cell_forms, "", *map(fold_level, column.names), ""], object))
    cell_form_codes, level_form_codes = np.split(form_codes, [len(cell_forms) + 1])
    is_unchanged = cell_form_codes[verbatim.codes] == level_form_codes[column.codes]
    is_verbatim = is_unchanged & (verbatim.codes != MISSING_CODE)
    codes = np.where(is_verbatim, verbatim.codes.astype(np.intp) + len(column.names), column.codes)
    return codes, [*column.names, *verbatim.names]


def _parse_number(text: str, column: str, source_name: str) -> float:
    lowercase_text = text.strip().lower()
    if lowercase_text in MISSING_VALUE_TOKENS:
        return np.nan
    try:
        return float(_NUMBERS_BY_BOOLEAN_TEXT.get(lowercase_text, lowercase_text))
    except ValueError:
        cause = f"the column {column!r} contains {text!r}, but the estimator receives it as a number"
        remedy = "Correct that value, or pass a DataFrame in which the column has the dtype used in training."
        raise InputError(source_name, cause, remedy, code="estimator_input_type") from None


def _to_categorical(values: pd.Series, dtype: pd.CategoricalDtype | None) -> pd.Series:
    """Keep the order of the categories of `dtype`. New values are appended, so that none becomes missing."""
    if dtype is None or dtype.categories is None:
        return values.infer_objects().astype("category")
    new_values = sorted(value for value in values.dropna().unique() if value not in dtype.categories)
    categories = dtype.categories.append(pd.Index(new_values)) if new_values else dtype.categories
    codes = categories.get_indexer(pd.Index(values, dtype=object))
    return pd.Series(pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(categories, dtype.ordered)))
