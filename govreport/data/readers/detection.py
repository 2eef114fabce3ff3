"""Selection of a reader by the file's signature, because file extensions are unreliable."""

from collections.abc import Collection

from govreport.config.sample import ReadOptions
from govreport.data.data_path import DataPath
from govreport.data.readers.base import RawTable
from govreport.data.readers.csv import open_csv
from govreport.data.readers.directory import open_directory
from govreport.data.readers.excel import open_workbook
from govreport.data.readers.parquet import open_parquet
from govreport.data.readers.readstat import READSTAT_FORMATS, open_readstat_file
from govreport.data.readers.total_row import skip_unlabelled_total

_SIGNATURE_BYTES = 32
_PARQUET_SIGNATURE = b"PAR1"
_ZIP_SIGNATURE = b"PK\x03\x04"  # .xlsx, .xlsb and .ods
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # .xls, and encrypted .xlsx


def open_path(
    data_path: DataPath, expected_columns: Collection[str], read_options: ReadOptions, batch_row_count: int
) -> RawTable:
    if data_path.is_directory():
        return open_directory(data_path, lambda file: open_path(file, expected_columns, read_options, batch_row_count))
    prefix = data_path.read_prefix(_SIGNATURE_BYTES)
    if prefix.startswith(_PARQUET_SIGNATURE):
        return open_parquet(data_path, batch_row_count)
    if prefix.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE)):
        table = open_workbook(data_path, expected_columns, read_options, batch_row_count)
        return skip_unlabelled_total(table, read_options, data_path.display_path)
    for file_format in READSTAT_FORMATS:
        if file_format.signature.match(prefix):
            return open_readstat_file(data_path, file_format, read_options.encoding, batch_row_count)
    table = open_csv(data_path, expected_columns, read_options, batch_row_count)
    return skip_unlabelled_total(table, read_options, data_path.display_path)
