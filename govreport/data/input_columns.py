"""The columns that an estimator reads, with the pandas dtypes in which it receives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from govreport.base_record import Record
from govreport.config.sample import DaskDataFrame, DataSource, ReadOptions, SampleSource
from govreport.data.dataset import format_source_name, translate_os_errors
from govreport.data.parsing.cells import CellParseError, build_missing_tokens, is_text, normalize_arrow_type
from govreport.data.parsing.header_detection import locate_columns
from govreport.data.parsing.numbers import find_non_numbers
from govreport.data.readers.base import RawTable
from govreport.data.unused_columns import read_first_batch
from govreport.errors import InputError

type InputType = Literal["numeric", "categorical"]

_MAX_NON_NUMBER_SHARE = 0.5  # up to this share, text in a column of numbers is a parse error rather than a level
_MIN_IDENTIFIER_VALUE_COUNT = 50
_MAX_LEVEL_COUNT = 1_000
_MIN_ROWS_PER_LEVEL = 5


class InputColumn(Record):
    """One input of an estimator."""

    name: str  # in the estimator
    column: str  # in the spec and the data
    type: Literal["numeric", "categorical"]
    dtype: str  # the pandas dtype of its values
    is_category: bool = False  # whether the values are wrapped in a pandas Categorical
    is_ordered: bool = False
    categories: list[str] = []  # in code order; empty if any is too rare to disclose


@dataclass(frozen=True)
class ColumnDtype:
    """The dtype of a column in one data source."""

    dtype: str
    category_dtype: pd.CategoricalDtype | None = None
    is_identifier: bool = False  # whether it is text with too many distinct values to be a categorical predictor

    @property
    def default_type(self) -> InputType:
        is_number = pd.api.types.pandas_dtype(self.dtype).kind in "iuf"
        return "numeric" if is_number and self.category_dtype is None else "categorical"


def inspect_column_dtypes(
    source: SampleSource, raw_table: RawTable, columns: Sequence[str], spec_read_options: ReadOptions
) -> dict[str, ColumnDtype]:
    """Return the dtype of each of `columns`. That of a text file's column is inferred from its first batch."""
    source_name = format_source_name(source.source, source.name)
    read_options = source.options.read.merge_over(spec_read_options)
    indices = locate_columns(raw_table.header, columns, (), source_name)
    with translate_os_errors(source_name):
        cells_by_index = read_first_batch(raw_table, list(indices.values()))
    frame_dtypes = _get_frame_dtypes(source.source)
    dtypes = {}
    for column, index in indices.items():
        cells = cells_by_index.get(index, pa.array([], pa.float64()))
        if pa.types.is_temporal(cells.type):
            cause = f"the estimator's input {column!r} contains values of type {cells.type}"
            remedy = "Convert it to a number or to text, and pass a function that converts it back."
            raise InputError(source_name, cause, remedy, code="unsupported_column_type")
        try:
            if raw_table.may_have_non_data_rows:
                dtypes[column] = ColumnDtype(_infer_text_dtype(cells, read_options))
            else:
                dtypes[column] = _get_typed_dtype(cells, frame_dtypes.get(raw_table.header[index]))
        except CellParseError as error:
            raise InputError(
                source_name, f"the column {column!r} {error.cause}", error.remedy, code=error.code
            ) from None
        if dtypes[column].dtype in ("str", "object") and _has_high_cardinality(cells):
            dtypes[column] = replace(dtypes[column], is_identifier=True)
    return dtypes


def _has_high_cardinality(cells: pa.Array) -> bool:
    distinct_count = len(cells.unique().drop_null())
    limit = min((len(cells) - cells.null_count) / _MIN_ROWS_PER_LEVEL, _MAX_LEVEL_COUNT)
    return bool(distinct_count > max(limit, _MIN_IDENTIFIER_VALUE_COUNT))


def _get_frame_dtypes(source: DataSource) -> Mapping[str, object]:
    if not isinstance(source, pd.DataFrame | DaskDataFrame):
        return {}
    return {str(name): dtype for name, dtype in source.dtypes.items()}  # type: ignore[union-attr]


def _get_typed_dtype(cells: pa.Array, frame_dtype: object) -> ColumnDtype:
    if pa.types.is_dictionary(cells.type):
        category_dtype = frame_dtype if isinstance(frame_dtype, pd.CategoricalDtype) else cells.to_pandas().dtype
        return ColumnDtype(_get_typed_dtype(cells.dictionary, None).dtype, category_dtype)
    normalized_type = normalize_arrow_type(cells, "number").type
    if normalized_type == pa.string():
        return ColumnDtype("object" if str(frame_dtype) == "object" else "str")
    if getattr(frame_dtype, "kind", "O") in "iufb" and not isinstance(frame_dtype, pd.SparseDtype):
        return ColumnDtype(str(frame_dtype))
    arrow_type = cells.type if pa.types.is_floating(cells.type) else normalized_type
    return ColumnDtype(str(pd.api.types.pandas_dtype(arrow_type.to_pandas_dtype())))


def _infer_text_dtype(cells: pa.Array, read_options: ReadOptions) -> str:
    cells = normalize_arrow_type(cells, "number")
    if not is_text(cells):
        return "bool" if pa.types.is_boolean(cells.type) else "float64"
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(cells.drop_null()))
    texts = texts.filter(pc.invert(pc.is_in(texts, pa.array(build_missing_tokens(read_options.na), pa.string()))))
    if len(texts) and pc.all(pc.is_in(texts, pa.array(["true", "false"]))).as_py():
        return "bool"
    non_number_count = len(find_non_numbers(cells, read_options.na).drop_null())
    return "str" if non_number_count > _MAX_NON_NUMBER_SHARE * len(texts) else "float64"
