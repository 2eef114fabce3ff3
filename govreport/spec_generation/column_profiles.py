"""Reading and type inference of every column of a file that has no spec."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.config.field_types import MAX_NAME_LENGTH
from govreport.data.batch import CategoricalColumn
from govreport.data.parsing import numbers
from govreport.data.parsing.categories import parse_categories
from govreport.data.parsing.cells import MISSING_VALUE_TOKENS, CellParseError, is_text, normalize_arrow_type
from govreport.data.parsing.footer_detection import find_data_rows
from govreport.data.parsing.format_inference import infer_decimal_separators
from govreport.data.parsing.header_detection import locate_columns, normalize_column_name
from govreport.data.readers.base import RawTable
from govreport.errors import InputError, Parameter

MAX_ROW_COUNT = 1_000_000
MAX_CELL_COUNT = 30_000_000
# The number of distinct values that each inference step inspects.
_DECIMAL_SEPARATOR_SAMPLE_SIZE = 5000
_NUMBER_SAMPLE_SIZE = 200
_MISSING_TOKEN_SAMPLE_SIZE = 50
_MAX_NON_NUMBERS_IN_SAMPLE = 20
_NUMBERS_PER_TYPO = 20

_MISSING_TOKEN_PATTERN = re.compile(
    r"missing|unknown|unk|blank|empty|not (available|applicable|known)|n\W?[ad]\W?|[-?–*]+"
    r"|#(div/0|[a-z/]+)[!?]|#(n/a|nv)"
)
_ZERO_PADDED_OR_BOOLEAN_PATTERN = r"(?i)^\s*(0\d+|true|false)\s*$"


@dataclass
class ColumnProfile:
    """A dictionary-encoded column, and what was inferred about its type."""

    name: str
    label: str
    value_labels: dict[str, str]
    codes: IntArray  # each row's index in `distinct_values`, or -1 for null
    distinct_values: pa.Array
    distinct_numbers: FloatArray | None = None  # `distinct_values` parsed as numbers; None if not numeric
    missing_tokens: list[str] = field(default_factory=list)  # non-numbers that mean a missing value
    typos: list[str] = field(default_factory=list)  # the other non-numbers
    inherited_decimal_separator: str | None = None  # set if it could be inferred only from other columns
    unusable_reason: str = ""

    @property
    def is_numeric(self) -> bool:
        return self.distinct_numbers is not None

    def get_distinct_texts(self, max_items: int | None = None) -> list[str]:
        """Return the first `max_items` of `distinct_values` as level names, with "" for a missing level."""
        return list(parse_categories(self.distinct_values[:max_items]).map_levels(str, "", object))

    def get_row_numbers(self) -> FloatArray:
        """Return each row's number, or NaN if the cell is missing or the column is not numeric."""
        if self.distinct_numbers is None:
            return np.full(len(self.codes), np.nan)
        return np.asarray(np.append(self.distinct_numbers, np.nan)[self.codes])

    @cached_property
    def levels(self) -> CategoricalColumn:
        distinct_levels = parse_categories(self.distinct_values)
        missing_code = np.array([-1], distinct_levels.codes.dtype)
        return CategoricalColumn(np.append(distinct_levels.codes, missing_code)[self.codes], distinct_levels.names)

    @cached_property
    def sorted_numbers(self) -> FloatArray:
        """The distinct numbers in ascending order, or an empty array if the column is not numeric."""
        if self.distinct_numbers is None:
            return np.empty(0)
        return np.unique(self.distinct_numbers[~np.isnan(self.distinct_numbers)])

    @cached_property
    def missing_mask(self) -> BoolArray:
        return np.asarray(np.isnan(self.get_row_numbers()) if self.is_numeric else self.levels.codes < 0)

    @property
    def distinct_count(self) -> int:
        """The number of distinct non-missing values."""
        return len(self.sorted_numbers if self.is_numeric else self.levels.names)

    def select_rows(self, row_mask: BoolArray) -> ColumnProfile:
        """Return the profile of the rows in `row_mask`, without the values that only other rows hold."""
        codes = self.codes[row_mask]
        encoded = pa.array(codes, mask=codes < 0).dictionary_encode()
        kept_indices = np.asarray(encoded.dictionary)
        return replace(
            self,
            codes=np.asarray(encoded.indices.fill_null(-1)),
            distinct_values=self.distinct_values.take(kept_indices),
            distinct_numbers=None if self.distinct_numbers is None else self.distinct_numbers[kept_indices],
        )


class TableProfile(NamedTuple):
    columns: dict[str, ColumnProfile]  # without the target
    target_column: ColumnProfile
    is_truncated: bool  # whether reading stopped at MAX_ROW_COUNT or MAX_CELL_COUNT


def profile_table(table: RawTable, target_name: str, decimal_separator: str | None, source_name: str) -> TableProfile:
    names_by_index = {index: name.strip() for index, name in enumerate(table.header) if name.strip()}
    target_index = locate_columns(table.header, [target_name], (), source_name)[target_name]
    chunks_by_index, is_truncated = _read_column_chunks(table, list(names_by_index), source_name)
    columns = {}
    for index, name in names_by_index.items():
        encoded = _concatenate_chunks(chunks_by_index[index]).dictionary_encode()
        header_cell = table.header[index]
        columns[name] = ColumnProfile(
            name=name,
            label=table.labels.get(header_cell, ""),
            value_labels=table.value_labels.get(header_cell, {}),
            codes=np.asarray(encoded.indices.fill_null(-1)),
            distinct_values=encoded.dictionary,
        )
    target_column = columns.pop(names_by_index[target_index])
    name_counts = Counter(names_by_index.values())
    for name, column in columns.items():
        if name_counts[name] > 1 or normalize_column_name(name) == normalize_column_name(target_column.name):
            column.unusable_reason = "the header has this name more than once"
        elif len(name) > MAX_NAME_LENGTH:
            column.unusable_reason = "its name is too long"
    _parse_numeric_columns(list(columns.values()), decimal_separator, table.points_are_decimal, source_name)
    return TableProfile(columns, target_column, is_truncated)


def _read_column_chunks(
    table: RawTable, column_indices: list[int], source_name: str
) -> tuple[dict[int, list[pa.Array]], bool]:
    """Return one array per batch for each of `column_indices`, and whether batches were left unread."""
    max_row_count = min(MAX_ROW_COUNT, MAX_CELL_COUNT // len(column_indices))
    chunks_by_index: dict[int, list[pa.Array]] = {index: [] for index in column_indices}
    row_count = 0
    for read_batch in chain.from_iterable(partition() for partition in table.create_partitions(column_indices)):
        if row_count >= max_row_count:
            return chunks_by_index, True
        batch = read_batch()
        chunks = batch.columns
        if table.may_have_non_data_rows:
            row_mask, *_ = find_data_rows(batch)
            if row_mask is not None:
                chunks = [chunk.filter(row_mask) for chunk in chunks]
        for index, chunk in zip(column_indices, chunks, strict=True):
            chunks_by_index[index].append(chunk)
        row_count += len(chunks[0])
    if not row_count:
        raise InputError(source_name, "there are no rows under the header", "Export the file again.", code="no_rows")
    return chunks_by_index, False


def _concatenate_chunks(chunks: list[pa.Array]) -> pa.Array:
    try:
        chunks = [normalize_arrow_type(chunk) for chunk in chunks]
    except CellParseError:  # a nested type, which no model can use
        return pa.nulls(sum(map(len, chunks)), pa.string())
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    return pa.concat_arrays(chunks)


def _detect_numeric_column(column: ColumnProfile) -> bool:
    """Return whether `column` is numeric, and record its non-numbers in `missing_tokens` and `typos`."""
    values = column.distinct_values
    if not is_text(values):
        return not pa.types.is_date(values.type) and not pa.types.is_boolean(values.type)
    if len(numbers.find_non_numbers(values[:_NUMBER_SAMPLE_SIZE], [])) > _MAX_NON_NUMBERS_IN_SAMPLE:
        return False
    if pc.any(pc.match_substring_regex(values, _ZERO_PADDED_OR_BOOLEAN_PATTERN)).as_py():
        return False  # flags, or codes with significant leading zeros
    non_numbers = numbers.find_non_numbers(values, []).to_pylist()
    column.missing_tokens = [text for text in non_numbers if _MISSING_TOKEN_PATTERN.fullmatch(text.lower())]
    column.typos = [text for text in non_numbers if text not in column.missing_tokens]
    standard_token_count = sum(
        str(text).strip().lower() in MISSING_VALUE_TOKENS for text in values[:_MISSING_TOKEN_SAMPLE_SIZE].to_pylist()
    )
    number_count = len(values) - len(non_numbers) - standard_token_count
    if column.typos:
        return number_count > _NUMBERS_PER_TYPO * len(column.typos)
    if column.missing_tokens:
        return number_count > 5
    return number_count > 0


def _parse_numeric_columns(
    columns: list[ColumnProfile], specified_separator: str | None, is_point_decimal: bool, source_name: str
) -> None:
    """Set `distinct_numbers` on each numeric column, or `unusable_reason` if it cannot be parsed."""
    numeric_columns = [column for column in columns if _detect_numeric_column(column)]
    separators = infer_decimal_separators(
        {column.name: column.distinct_values[:_DECIMAL_SEPARATOR_SAMPLE_SIZE] for column in numeric_columns},
        points_are_decimal=is_point_decimal,
    )
    for column in numeric_columns:
        if not specified_separator and separators.ambiguous_cells.get(column.name):
            if not separators.shared_separator:
                raise InputError(
                    source_name,
                    f"the column {column.name!r} contains numbers like 1,234 or 1.234, "
                    "where the separator could be a decimal or a thousands separator",
                    t'Set the read option {Parameter("decimal")} to "." or ",".',
                    code="ambiguous_decimal_separator",
                )
            column.inherited_decimal_separator = separators.shared_separator
        separator = specified_separator or separators.get_separator(column.name)
        try:
            column.distinct_numbers = numbers.parse_numbers(
                column.distinct_values, separator, column.missing_tokens + column.typos
            )
        except CellParseError as error:  # its cause quotes a cell, which the spec must not
            column.unusable_reason = f"its numbers cannot be read ({error.code.replace('_', ' ')})"
