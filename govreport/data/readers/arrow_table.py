"""Arrow tables, Polars frames and other objects that export the Arrow C stream interface."""

import hashlib
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from govreport.config.sample import ArrowStream, LazyFrame
from govreport.data.parsing.cells import normalize_arrow_type
from govreport.data.readers.base import (
    RawPartition,
    RawTable,
    restore_extension_type,
    split_into_batches,
    to_contiguous_array,
)
from govreport.errors import InputError


def open_arrow_table(source: ArrowStream | LazyFrame, batch_row_count: int) -> RawTable:
    """Read all of `source` once, since a stream cannot be rewound."""
    stream = source if isinstance(source, ArrowStream) else source.collect()
    try:
        table = pa.RecordBatchReader.from_stream(stream).read_all()
    except pa.ArrowException as error:
        cause = f"it cannot be read as an Arrow table ({error})"
        remedy = "Supply a table whose columns have standard Arrow types."
        raise InputError(f"the {type(source).__name__}", cause, remedy, code="invalid_arrow_stream") from None

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        return [partial(split_into_batches, _select_columns(table, column_indices), 1, batch_row_count)]

    return RawTable(
        table.column_names, create_partitions, {"format": "Arrow table"}, compute_digest=partial(_compute_digest, table)
    )


def _select_columns(table: pa.Table, column_indices: list[int]) -> list[pa.Array]:
    return [restore_extension_type(table.field(index), to_contiguous_array(table[index])) for index in column_indices]


def _compute_digest(table: pa.Table, column_indices: list[int]) -> str:
    """Return the SHA-256 of the cell hashes of the columns at `column_indices`, whatever their chunk layout."""
    digest = hashlib.sha256()
    for cells in _select_columns(table, column_indices):
        digest.update(pd.util.hash_array(np.asarray(normalize_arrow_type(cells))).tobytes())
    return digest.hexdigest()
