"""A directory of files with the same columns, optionally with Hive partitioning."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from urllib.parse import unquote

import pyarrow as pa

from govreport.data.data_path import DataPath
from govreport.data.parsing.header_detection import locate_columns
from govreport.data.readers.base import RawBatch, RawBatchTask, RawPartition, RawTable
from govreport.data.readers.directory_checks import find_identical_files, reject_lakehouse_table, reject_named_copies
from govreport.errors import InputError

_HIVE_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"

# An index into the columns of a file's batch, or the constant value of a Hive partition column.
type _ColumnSource = int | str | None


def open_directory(directory: DataPath, open_file: Callable[[DataPath], RawTable]) -> RawTable:
    reject_lakehouse_table(directory)
    files = [file for file in directory.list_files() if file.read_prefix(1)]  # Spark writes empty part files
    if not files:
        remedy = "Supply a data file, or the directory that contains the data files."
        raise InputError(directory.display_path, "the directory contains no data file", remedy, code="empty_directory")
    reject_named_copies(directory, files)
    _reject_identical_files(directory, files, open_file)
    tables = [open_file(file) for file in files]
    header = list(dict.fromkeys([*tables[0].header, *_parse_hive_values(directory, files[0])]))

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        names = [header[index] for index in column_indices]
        return [
            partition
            for file, table in zip(files, tables, strict=True)
            for partition in _create_file_partitions(
                table, names, _parse_hive_values(directory, file), file.display_path
            )
        ]

    read_settings = tables[0].read_settings | {"files": f"{len(files):,}"}
    return replace(tables[0], header=header, create_partitions=create_partitions, read_settings=read_settings)


def _reject_identical_files(
    directory: DataPath, files: list[DataPath], open_file: Callable[[DataPath], RawTable]
) -> None:
    """Equal bytes are not equal rows if the files have no rows, or have different Hive partition values."""
    files_by_hive_values = defaultdict(list)
    for file in files:
        files_by_hive_values[frozenset(_parse_hive_values(directory, file).items())].append(file)
    for original, duplicate in chain.from_iterable(map(find_identical_files, files_by_hive_values.values())):
        partitions = open_file(duplicate).create_partitions([0])
        if any(read_batch().row_count for partition in partitions for read_batch in partition()):
            names = " and ".join(repr(directory.to_relative_path(file.path)) for file in (original, duplicate))
            cause = f"{names} are identical, so their rows would be counted twice"
            raise InputError(directory.display_path, cause, "Move one out of the directory.", code="duplicate_file")


def _parse_hive_values(directory: DataPath, file: DataPath) -> dict[str, str | None]:
    """Return the column values that subdirectory names such as `year=2026` define for `file`."""
    *subdirectories, _ = directory.to_relative_path(file.path).split("/")
    values = {}
    for subdirectory in subdirectories:
        name, equals_sign, value = subdirectory.partition("=")
        if equals_sign:
            values[unquote(name)] = None if value == _HIVE_NULL_VALUE else unquote(value)
    return values


def _create_file_partitions(
    table: RawTable, names: list[str], hive_values: dict[str, str | None], source_name: str
) -> list[RawPartition]:
    """Return the partitions of one file, with the columns `names` in that order."""
    stored_names = [name for name in names if name in table.header or name not in hive_values]
    header_indices = locate_columns(table.header, stored_names, (), source_name)
    selected_indices = sorted(header_indices.values()) or [0]  # one column is required to count the rows
    column_sources = [
        selected_indices.index(header_indices[name]) if name in header_indices else hive_values[name] for name in names
    ]
    return [
        partial(_iter_batch_tasks, partition, column_sources, source_name)
        for partition in table.create_partitions(selected_indices)
    ]


def _iter_batch_tasks(
    partition: RawPartition, column_sources: list[_ColumnSource], source_name: str
) -> Iterator[RawBatchTask]:
    return (partial(_assemble_batch, read_batch, column_sources, source_name) for read_batch in partition())


def _assemble_batch(read_batch: RawBatchTask, column_sources: list[_ColumnSource], source_name: str) -> RawBatch:
    batch = read_batch()
    columns = [
        batch.columns[source] if isinstance(source, int) else pa.repeat(pa.scalar(source, pa.string()), batch.row_count)
        for source in column_sources
    ]
    return replace(batch, columns=columns, source_name=source_name)
