"""SAS, SPSS and Stata files."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyreadstat

from govreport.array_types import IntArray
from govreport.data.data_path import DataPath
from govreport.data.parsing.categories import format_level
from govreport.data.readers import sas
from govreport.data.readers.base import RawBatchTask, RawPartition, RawTable, split_into_batches
from govreport.data.readers.pandas_frame import to_arrow_array
from govreport.errors import InputError

_MAX_CELLS_PER_READ = 10_000_000


class ReadstatFormat(NamedTuple):
    name: str
    function_name: str  # in pyreadstat
    signature: re.Pattern[bytes]
    is_sas: bool = False
    reports_missing_tags: bool = False  # whether pyreadstat can return the letter of a value such as .A


_XPORT_FORMAT = ReadstatFormat("SAS transport", "read_xport", re.compile(rb"HEADER RECORD\*{7}LIB"), is_sas=True)
READSTAT_FORMATS = [
    ReadstatFormat("SAS", "read_sas7bdat", re.compile(rb"\0{12}\xc2\xea\x81"), is_sas=True, reports_missing_tags=True),
    _XPORT_FORMAT,
    ReadstatFormat("SPSS", "read_sav", re.compile(rb"\$FL[23]")),
    ReadstatFormat(
        "Stata", "read_dta", re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"), reports_missing_tags=True
    ),
]


def open_readstat_file(
    data_path: DataPath, file_format: ReadstatFormat, encoding: str | None, batch_row_count: int
) -> RawTable:
    reader = _ReadstatReader(data_path, file_format, encoding, batch_row_count)
    _, metadata = reader.read_frame(metadataonly=True)
    if file_format is _XPORT_FORMAT:
        layout = sas.TransportLayout.from_widths(data_path, metadata.variable_storage_width)
        layout.require_one_data_set()
        if layout.is_truncated():
            raise reader.create_corrupt_file_error("it ends inside a row")
        reader = replace(reader, transport_layout=layout)
    header = [str(name) for name in metadata.column_names]

    def create_partitions(column_indices: list[int]) -> list[RawPartition]:
        return [partial(reader.iter_batch_tasks, [header[index] for index in column_indices])]

    return RawTable(
        header,
        create_partitions,
        {"format": file_format.name},
        labels={name: label for name, label in metadata.column_names_to_labels.items() if label},
        value_labels={
            name: {format_level(value): str(label) for value, label in labels.items()}
            for name, labels in metadata.variable_value_labels.items()
        },
    )


@dataclass(frozen=True)
class _ReadstatReader:
    data_path: DataPath
    file_format: ReadstatFormat
    encoding: str | None
    batch_row_count: int
    transport_layout: sas.TransportLayout | None = None

    def read_frame(self, **pyreadstat_options: object) -> tuple[pd.DataFrame, pyreadstat.metadata_container]:
        read_file = getattr(pyreadstat, self.file_format.function_name)
        if self.file_format.is_sas:
            pyreadstat_options["disable_datetime_conversion"] = True
        if self.file_format.reports_missing_tags:
            pyreadstat_options["user_missing"] = True
        try:
            with self.data_path.open_binary() as file, warnings.catch_warnings(action="ignore"):
                frame, metadata = read_file(file, encoding=self.encoding, **pyreadstat_options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, TypeError) as error:
            raise self.create_corrupt_file_error(str(error)) from None
        return frame, metadata

    def iter_batch_tasks(self, names: list[str]) -> Iterator[RawBatchTask]:
        row_limit = max(_MAX_CELLS_PER_READ // len(names), 1)
        for row_offset in count(0, row_limit):
            frame, metadata = self.read_frame(usecols=names, row_offset=row_offset, row_limit=row_limit)
            if row_offset and not len(frame):
                return
            first_bytes = self._read_first_bytes(names, row_offset, len(frame))
            columns = [self._convert_column(frame[name], metadata, first_bytes.get(name)) for name in names]
            yield from split_into_batches(columns, row_offset + 1, self.batch_row_count)
            if len(frame) < row_limit:
                return

    def _read_first_bytes(self, names: list[str], row_offset: int, row_count: int) -> dict[str, IntArray]:
        try:
            return self.transport_layout.read_first_bytes(names, row_offset, row_count) if self.transport_layout else {}
        except ValueError, IndexError:
            raise self.create_corrupt_file_error("its column widths do not match its rows") from None

    def _convert_column(
        self, series: pd.Series, metadata: pyreadstat.metadata_container, first_bytes: IntArray | None
    ) -> pa.Array:
        name = str(series.name)
        storage_type = metadata.readstat_variable_types[name]
        if storage_type == "string":
            return to_arrow_array(series)
        tag_code_points = np.zeros(len(series), np.intp)
        if first_bytes is not None:
            tag_code_points = np.where(series.isna() & (first_bytes != ord(".")), first_bytes, 0)
        elif name in metadata.missing_user_values:
            tag_code_points = np.array([ord(value.upper()) if isinstance(value, str) else 0 for value in series])
            series = series.astype(object).mask(tag_code_points != 0)
        cells = to_arrow_array(series)
        if storage_type == "float" and cells.type == pa.float64():  # widened by pyreadstat, so 0.1 is no longer 0.1
            cells = cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
        display_format = metadata.original_variable_types[name] or ""
        if self.file_format.is_sas and (units_per_day := sas.get_units_per_day(display_format)):
            return sas.convert_dates(cells.cast(pa.float64()), units_per_day)
        if tag_code_points.any() and not pa.types.is_temporal(cells.type):
            return sas.attach_missing_tags(cells.cast(pa.float64()), tag_code_points)
        return cells

    def create_corrupt_file_error(self, detail: str) -> InputError:
        cause = f"the {self.file_format.name} file is truncated or corrupt ({detail})"
        remedy = "Export it again or, if its text has another encoding, set that: `read: {encoding: cp1252}`."
        return InputError(self.data_path.display_path, cause, remedy, code="corrupt_file")
