"""pandas DataFrames."""

import datetime
import hashlib
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from govreport.data.readers.base import RawPartition, RawTable, split_into_batches, to_contiguous_array


def open_frame(frame: pd.DataFrame, batch_row_count: int) -> RawTable:
    frame = _reset_named_index(frame)

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        columns = [to_arrow_array(frame.iloc[:, index]) for index in column_indices]
        return [partial(split_into_batches, columns, 1, batch_row_count)]

    header = [str(name) for name in frame.columns]
    return RawTable(
        header, create_partitions, {"format": "DataFrame"}, compute_digest=partial(compute_frame_digest, frame)
    )


def compute_frame_digest(frame: pd.DataFrame, column_indices: list[int]) -> str:
    """Return the SHA-256 of the row hashes of the columns at `column_indices`."""
    row_hashes = pd.util.hash_pandas_object(_reset_named_index(frame).iloc[:, column_indices], index=False)
    return hashlib.sha256(row_hashes.to_numpy().tobytes()).hexdigest()


def to_arrow_array(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        categories = to_arrow_array(series.cat.categories.to_series())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if not _has_mixed_dates(series):
        with suppress(pa.ArrowException, OverflowError, TypeError):  # mixed types, such as numbers and text
            return to_contiguous_array(pa.array(series, from_pandas=True))
    # `pd.isna` returns an array for a cell that is a list.
    return pa.array([None if pd.isna(value) is True else str(value) for value in series], pa.string())


def _has_mixed_dates(series: pd.Series) -> bool:
    """Return whether Arrow would coerce a number to a date, or a timestamp to the zone of the first value."""
    if series.dtype != object:
        return False
    values = series.dropna().to_numpy()
    is_date_type = [issubclass(value_type, datetime.date | np.datetime64) for value_type in set(map(type, values))]
    if not any(is_date_type):
        return False
    return not all(is_date_type) or len({str(getattr(value, "tzinfo", None)) for value in values}) > 1


def _reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with its named index levels as columns."""
    level_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(level_names) if level_names else frame
