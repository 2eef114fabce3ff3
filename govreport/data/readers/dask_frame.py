"""Dask DataFrames. Each partition is computed on the cluster."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import dask
import pandas as pd
from dask.delayed import Delayed
from distributed import get_worker, worker_client
lazy from dask.dataframe import DataFrame

from govreport.data.parsing.header_detection import locate_columns
from govreport.data.readers.base import RawBatchTask, RawPartition, RawTable
from govreport.data.readers.pandas_frame import compute_frame_digest, open_frame


def open_dask_frame(frame: DataFrame, batch_row_count: int) -> RawTable:
    header = open_frame(frame._meta, batch_row_count).header

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        return [
            partial(_iter_batch_tasks, delayed, header, column_indices, batch_row_count)
            for delayed in frame.to_delayed()
        ]

    compute_digest = partial(_compute_digest, frame, header)
    return RawTable(header, create_partitions, {"format": "Dask DataFrame"}, compute_digest=compute_digest)


def _compute_digest(frame: DataFrame, header: list[str], column_indices: list[int]) -> str:
    compute_partition_digest = dask.delayed(_compute_partition_digest)
    digests = [compute_partition_digest(delayed, header, column_indices) for delayed in frame.to_delayed()]
    return hashlib.sha256("".join(_compute_delayed(digests)).encode()).hexdigest()


def _compute_partition_digest(partition: pd.DataFrame, header: list[str], column_indices: list[int]) -> str:
    return compute_frame_digest(partition, _map_column_indices(open_frame(partition, 1), header, column_indices))


def _iter_batch_tasks(
    delayed_frame: Delayed, header: list[str], column_indices: list[int], batch_row_count: int
) -> Iterator[RawBatchTask]:
    table = open_frame(_compute_delayed(delayed_frame), batch_row_count)
    [partition] = table.create_partitions(_map_column_indices(table, header, column_indices))
    yield from partition()


def _map_column_indices(partition: RawTable, header: list[str], column_indices: list[int]) -> list[int]:
    """Convert indices into `header` to those of `partition`. Dask does not enforce one column order."""
    names = [header[index].strip() for index in column_indices]
    indices_by_name = locate_columns(partition.header, names, (), "a partition of the Dask DataFrame")
    return [indices_by_name[name] for name in names]


def _compute_delayed(delayed: Delayed | list[Delayed]) -> Any:
    try:
        get_worker()
    except ValueError:  # not running on a worker
        [result] = dask.compute(delayed)
        return result
    # `worker_client` releases this task's thread slot; otherwise a single-threaded worker would deadlock.
    with worker_client() as client:
        return client.gather(client.compute(delayed))
