"""A file or DataFrame, opened for the columns that a spec requires."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from govreport.config.sample import DaskDataFrame, DataSource, ReadOptions
from govreport.data.batch import ColumnKey, ColumnValues, RowBatch, RowOrigins, resolve_batch_row_count
from govreport.data.data_path import DataPath, Fingerprint
from govreport.data.parsing.categories import parse_categories
from govreport.data.parsing.cells import CellParseError, normalize_arrow_type
from govreport.data.parsing.dates import parse_dates
from govreport.data.parsing.footer_detection import find_data_rows
from govreport.data.parsing.format_inference import ColumnFormats, infer_column_formats
from govreport.data.parsing.header_detection import locate_columns
from govreport.data.parsing.identifiers import hash_ids
from govreport.data.parsing.numbers import parse_numbers
from govreport.data.parsing.time_zones import localize_timestamps
from govreport.data.readers.arrow_table import open_arrow_table
from govreport.data.readers.base import RawBatch, RawBatchTask, RawPartition, RawTable
from govreport.data.readers.detection import open_path
from govreport.data.readers.pandas_frame import open_frame
from govreport.errors import InputError
from govreport.filesystem import create_read_error
from govreport.redaction import redact_urls
lazy from govreport.data.readers.dask_frame import open_dask_frame  # Dask is optional

_DECIMAL_SEPARATOR_NAMES = {".": "point", ",": "comma"}


class TypedBatch(NamedTuple):
    batch: RowBatch
    skipped_lines: dict[str, int]  # the number of blank and of footer rows, by display label


type TypedPartition = Callable[[], Iterator[Callable[[], TypedBatch]]]


@dataclass(frozen=True)
class Dataset:
    name: str
    source_name: str
    column_keys: list[ColumnKey]
    partitions: list[TypedPartition]
    read_settings: dict[str, str]
    labels: dict[str, str]
    value_labels: dict[str, dict[str, str]]
    compute_fingerprint: Callable[[], Fingerprint]


@dataclass(frozen=True)
class _BatchConverter:
    """Converts the cells of raw batches to typed columns."""

    source_name: str
    row_noun: str
    may_have_non_data_rows: bool
    column_indices: dict[ColumnKey, int]  # into `RawBatch.columns`
    missing_tokens: list[str]
    formats: ColumnFormats
    timezone: str | None
    keeps_origins: bool
    is_numbered_by_partition: bool  # whether row numbers restart in each partition

    def iter_tasks(self, partition_index: int, partition: RawPartition) -> Iterator[Callable[[], TypedBatch]]:
        with translate_os_errors(self.source_name):
            for batch_index, read_batch in enumerate(partition()):
                yield partial(self._convert_batch, (partition_index, batch_index), read_batch)

    def _convert_batch(self, position: tuple[int, int], read_batch: RawBatchTask) -> TypedBatch:
        raw_batch = read_batch()
        if self.may_have_non_data_rows:
            is_data, skipped_lines = find_data_rows(raw_batch)
        else:
            is_data, skipped_lines = np.ones(raw_batch.row_count, bool), {}
        raw_columns = raw_batch.columns if is_data.all() else [cells.filter(is_data) for cells in raw_batch.columns]
        columns = {}
        for column_key, column_index in self.column_indices.items():
            cells = raw_columns[column_index]
            try:
                columns[column_key] = self._parse_column(column_key, cells)
            except CellParseError as error:
                row_number = raw_batch.first_row_number + np.flatnonzero(is_data)[error.row_index]
                location = f"{raw_batch.source_name or self.source_name}, {self.row_noun} {row_number}"
                raise _create_cell_error(location, column_key.column, cells, error) from None
        origins = self._locate_rows(position[0], raw_batch)[np.flatnonzero(is_data)] if self.keeps_origins else None
        return TypedBatch(RowBatch(position, int(is_data.sum()), columns, origins), skipped_lines)

    def _locate_rows(self, partition_index: int, raw_batch: RawBatch) -> RowOrigins:
        source_name = redact_urls(raw_batch.source_name or self.source_name)
        id_columns = (raw_batch.columns[index] for key, index in self.column_indices.items() if key.column_type == "id")
        return RowOrigins(
            f"{source_name}, partition {partition_index}" if self.is_numbered_by_partition else source_name,
            raw_batch.first_row_number + np.arange(raw_batch.row_count),
            next((normalize_arrow_type(cells, "id") for cells in id_columns), None),
        )

    def _parse_column(self, column_key: ColumnKey, cells: pa.Array) -> ColumnValues:
        column = column_key.column
        formats = self.formats
        cells = normalize_arrow_type(localize_timestamps(cells, self.timezone), column_key.column_type)
        match column_key.column_type:
            case "number":
                return parse_numbers(cells, formats.decimal_separators[column], self.missing_tokens)
            case "date":
                is_day_first = formats.is_day_first.get(column)
                return parse_dates(
                    cells, formats.date_formats[column], is_day_first, self.missing_tokens, self.timezone
                )
            case "id":
                return hash_ids(cells)
            case "level":
                return parse_categories(cells, has_decimal_comma="," in formats.decimal_separators.values())


def _create_cell_error(location: str, column: str, cells: pa.Array, error: CellParseError) -> InputError:
    may_be_header = error.code != "unsupported_column_type" and not pa.types.is_temporal(cells.type)
    if may_be_header and str(cells[error.row_index]).strip().casefold() == column.casefold():
        return InputError(location, "the header is repeated in this row", "Delete this row.", code="repeated_header")
    return InputError(location, f"the column {column!r} {error.cause}", error.remedy, code=error.code)


@contextmanager
def translate_os_errors(source_name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise create_read_error(source_name, error) from None
    except Exception as error:
        # The errors of fsspec's drivers share no base class, and those that quote the URL expose its credentials.
        if isinstance(error, InputError) or "://" not in source_name or "://" not in str(error):
            raise
        remedy = "Check the address, and that its credentials have not expired."
        raise InputError(source_name, f"cannot be read: {error}", remedy, code="unreadable_file") from None


def format_source_name(source: DataSource, sample_name: str) -> str:
    return str(source) if isinstance(source, str | Path) else f"the {sample_name} DataFrame"


def open_raw_table(
    source: DataSource, expected_columns: Collection[str], read_options: ReadOptions, batch_row_count: int | None = None
) -> RawTable:
    """Open `source` without parsing its cells. `expected_columns` identifies the header row, delimiter and sheet."""
    batch_row_count = resolve_batch_row_count(batch_row_count)
    if isinstance(source, pd.DataFrame):
        return open_frame(source, batch_row_count)
    if isinstance(source, DaskDataFrame):
        return open_dask_frame(source, batch_row_count)
    if not isinstance(source, str | Path):
        return open_arrow_table(source, batch_row_count)
    with translate_os_errors(str(source)):
        return open_path(DataPath.from_source(source), expected_columns, read_options, batch_row_count)


def open_dataset(
    source: DataSource,
    sample_name: str,
    column_keys: Collection[ColumnKey],
    read_options: ReadOptions,
    optional_columns: Collection[str] = (),
    date_formats: Mapping[str, str | None] | None = None,
    raw_table: RawTable | None = None,
    batch_row_count: int | None = None,
    *,
    keeps_origins: bool = False,
) -> Dataset:
    """Open `source` for `column_keys`, of which only `optional_columns` may be absent.

    `date_formats` maps a column to its date format, unless `read_options.date_format` overrides it. `raw_table` is
    `source`, if already open; otherwise `batch_row_count` sets the batch size, approximately for delimited text.
    """
    column_names = list(dict.fromkeys(column_key.column for column_key in column_keys))
    raw_table = raw_table or open_raw_table(source, column_names, read_options, batch_row_count)
    source_name = format_source_name(source, sample_name)

    header_indices = locate_columns(raw_table.header, column_names, optional_columns, source_name)
    label_indices = [0] if raw_table.may_have_non_data_rows else []  # a total row has its label in the first column
    selected_indices = sorted({*header_indices.values(), *label_indices})
    column_indices = {
        column_key: selected_indices.index(header_indices[column_key.column])
        for column_key in column_keys
        if column_key.column in header_indices
    }
    with translate_os_errors(source_name):
        raw_partitions = raw_table.create_partitions(selected_indices)
        formats = infer_column_formats(
            raw_partitions,
            column_indices,
            read_options,
            date_formats or {},
            points_are_decimal=raw_table.points_are_decimal,
            source_name=source_name,
        )
    converter = _BatchConverter(
        source_name,
        raw_table.row_noun,
        raw_table.may_have_non_data_rows,
        column_indices,
        read_options.na,
        formats,
        read_options.timezone,
        keeps_origins,
        is_numbered_by_partition=isinstance(source, DaskDataFrame),
    )

    if isinstance(source, str | Path):
        data_path = DataPath.from_source(source)
        name = data_path.name
        compute_fingerprint: Callable[[], Fingerprint] = partial(_compute_path_fingerprint, data_path)
    else:
        name = "DataFrame"
        assert raw_table.compute_digest
        compute_fingerprint = partial(_compute_frame_fingerprint, raw_table.compute_digest, selected_indices)
    header_cells = {column: raw_table.header[index] for column, index in header_indices.items()}
    labels = raw_table.labels
    value_labels = raw_table.value_labels
    return Dataset(
        name=name,
        source_name=source_name,
        column_keys=list(column_indices),
        partitions=[partial(converter.iter_tasks, index, partition) for index, partition in enumerate(raw_partitions)],
        read_settings=_build_read_settings(raw_table, formats, read_options),
        labels={column: labels[cell] for column, cell in header_cells.items() if labels.get(cell)},
        value_labels={column: value_labels[cell] for column, cell in header_cells.items() if cell in value_labels},
        compute_fingerprint=compute_fingerprint,
    )


def _build_read_settings(raw_table: RawTable, formats: ColumnFormats, read_options: ReadOptions) -> dict[str, str]:
    """Return the settings that results.json stores and that reports print."""
    read_settings = dict(raw_table.read_settings)
    if raw_table.may_have_non_data_rows and formats.decimal_separators:
        separator_names = {_DECIMAL_SEPARATOR_NAMES[separator] for separator in formats.decimal_separators.values()}
        read_settings["decimal mark"] = " and ".join(sorted(separator_names))
    for column, date_format in formats.date_formats.items():
        if date_format:
            read_settings[f"dates in {column}"] = date_format
        elif column in formats.is_day_first:
            read_settings[f"dates in {column}"] = "day first" if formats.is_day_first[column] else "month first"
    if read_options.timezone:
        read_settings["time zone"] = read_options.timezone
    if read_options.na:
        read_settings["also missing"] = ", ".join(read_options.na)
    return read_settings


def _compute_path_fingerprint(data_path: DataPath) -> Fingerprint:
    with translate_os_errors(data_path.display_path):
        return data_path.compute_fingerprint()


def _compute_frame_fingerprint(compute_digest: Callable[[list[int]], str], column_indices: list[int]) -> Fingerprint:
    return Fingerprint(None, compute_digest(column_indices))
