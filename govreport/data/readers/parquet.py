"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from govreport.data.data_path import DataPath
from govreport.data.readers.base import (
    RawBatch,
    RawBatchTask,
    RawPartition,
    RawTable,
    restore_extension_type,
    split_into_batches,
)
from govreport.errors import InputError

_PARTITION_ROW_COUNT = 500_000


class _RowGroupRange(NamedTuple):
    first_row_number: int
    row_group_indices: list[int]


def open_parquet(data_path: DataPath, batch_row_count: int) -> RawTable:
    with _open_parquet_file(data_path) as file:
        schema = file.schema_arrow
        header = schema.names
        row_counts = [file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)]
    text_columns = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        names = [header[index] for index in column_indices]
        if not any(row_counts):
            return [partial(split_into_batches, [pa.array([], pa.string()) for _ in names], 1, batch_row_count)]
        return [
            partial(_iter_batch_tasks, data_path, names, text_columns, row_groups, batch_row_count)
            for row_groups in _partition_row_groups(row_counts)
        ]

    return RawTable(header, create_partitions, {"format": "Parquet"})


@contextmanager
def _open_parquet_file(data_path: DataPath, dictionary_columns: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    with data_path.open_binary() as file:
        try:
            yield pq.ParquetFile(
                file,
                read_dictionary=dictionary_columns,
                pre_buffer=False,
                buffer_size=2**20,
                coerce_int96_timestamp_unit="ms",  # the default, nanoseconds, overflows after the year 2262
            )
        except pa.ArrowException, OSError, UnicodeError:
            cause = "the Parquet file is truncated or corrupt"
            raise InputError(data_path.display_path, cause, "Export it again.", code="corrupt_file") from None
        except ValueError as error:  # from fsspec, if a server ignores range requests or sends no Content-Length
            cause = f"Parquet needs random access, which this source does not allow ({error})"
            remedy = "Download the file, and supply its local path."
            raise InputError(data_path.display_path, cause, remedy, code="source_not_seekable") from None


def _partition_row_groups(row_counts: list[int]) -> list[_RowGroupRange]:
    """Combine consecutive row groups into ranges of about `_PARTITION_ROW_COUNT` rows."""
    ranges: dict[int, _RowGroupRange] = {}
    row_number = 1
    for row_group_index, row_count in enumerate(row_counts):
        row_groups = ranges.setdefault(row_number // _PARTITION_ROW_COUNT, _RowGroupRange(row_number, []))
        row_groups.row_group_indices.append(row_group_index)
        row_number += row_count
    return list(ranges.values())


def _iter_batch_tasks(
    data_path: DataPath, names: list[str], text_columns: list[str], row_groups: _RowGroupRange, batch_row_count: int
) -> Iterator[RawBatchTask]:
    row_number = row_groups.first_row_number
    with _open_parquet_file(data_path, text_columns) as file:
        int96_names = {column.path for column in file.schema if column.physical_type == "INT96"}
        for batch in file.iter_batches(batch_row_count, row_groups.row_group_indices, names, use_threads=False):
            batch.validate(full=True)  # a corrupt file can contain invalid UTF-8
            yield partial(RawBatch, [_get_column(batch, name, int96_names) for name in names], row_number)
            row_number += batch.num_rows


def _get_column(batch: pa.RecordBatch, name: str, int96_names: set[str]) -> pa.Array:
    cells = restore_extension_type(batch.field(name), batch.column(name))
    if name in int96_names and pa.types.is_timestamp(cells.type) and not cells.type.tz:
        return cells.cast(pa.timestamp(cells.type.unit, "UTC"))  # INT96 records no zone; Spark and Hive write UTC
    return cells
