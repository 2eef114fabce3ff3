"""A small table, a writer for each file format, and functions that return what the readers parse."""

import datetime
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import xlwt

from govreport.config.sample import ReadOptions
from govreport.data import batch as batch_module
from govreport.data.batch import ColumnKey
from govreport.data.dataset import open_dataset
from govreport.data.readers import csv

COLUMN_TYPES = {
    "id": "id", "opened": "date", "income": "number", "ratio": "number", "rank": "level", "city": "level",
    "bad": "level",
}  # fmt: skip


def make_mixed_type_frame(row_count=60):
    rng = np.random.default_rng(0)
    indices = np.arange(row_count)
    return pd.DataFrame(
        {
            "id": indices + 1001,
            "opened": [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in indices * 11 % 700],
            "income": np.where(indices % 7 == 3, np.nan, rng.integers(-200_000, 900_000_000, row_count) / 100),
            "ratio": np.where(indices % 5 == 0, 0, rng.integers(1, 100, row_count) / 100),
            "rank": indices % 3 + 1,
            "city": rng.choice(["Zürich", "Köln", "NA", "None", "São Paulo"], row_count),
            "bad": (rng.random(row_count) < 0.4).astype(int),
        }
    )


def get_expected_columns(frame):
    """Return the expected result of `read_columns`, computed without the readers."""
    return {
        "id": len(frame),
        "opened": list(frame.opened),
        **{name: [None if np.isnan(value) else value for value in frame[name]] for name in ("income", "ratio")},
        **{name: [str(value) for value in frame[name]] for name in ("rank", "city", "bad")},
    }


def read_batches(source, column_types=COLUMN_TYPES, batch_row_count=None, **read_options):
    column_keys = [ColumnKey(column_type, name) for name, column_type in column_types.items()]
    dataset = open_dataset(source, "dev", column_keys, ReadOptions(**read_options), batch_row_count=batch_row_count)
    return [task() for partition in dataset.partitions for task in partition()]


def read_columns(source, column_types=COLUMN_TYPES, **read_options):
    """Return each column as a list with None for missing values. Ids are hashed, so return their distinct count."""
    columns = {name: [] for name in column_types}
    for batch, _ in read_batches(source, column_types, **read_options):
        for name, column_type in column_types.items():
            values = batch.columns[ColumnKey(column_type, name)]
            if column_type == "level":
                values = values.map_levels(str, None, object)
            columns[name] += [None if pd.isna(value) else value for value in values.tolist()]
    return {name: len(set(values)) if column_types[name] == "id" else values for name, values in columns.items()}


def set_csv_chunk_bytes(monkeypatch, chunk_bytes):
    monkeypatch.setattr(csv, "ESTIMATED_ROW_BYTES", 1)
    monkeypatch.setattr(batch_module, "BATCH_ROW_COUNT", chunk_bytes)


def to_sheet_rows(frame):
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def write_workbook(path, hidden_sheets=(), **rows_by_sheet):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden_sheets else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def _write_xls(frame, path):
    workbook = xlwt.Workbook()
    date_style = xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = workbook.add_sheet("loans")
    for row_index, cells in enumerate(to_sheet_rows(frame)):
        for column_index, cell in enumerate(cells):
            style = date_style if isinstance(cell, datetime.date) else xlwt.Style.default_style
            sheet.write(row_index, column_index, cell, style)
    workbook.save(str(path))


def _write_csv_directory(frame, path):
    path.mkdir()
    frame[:25].to_csv(path / "part-0.csv", index=False)
    frame[25:].iloc[:, ::-1].to_csv(path / "part-1.csv", index=False)
    (path / "part-2.csv").touch()
    (path / "_SUCCESS").touch()


FILE_WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode(), mtime=0)),
    "xlsx": lambda frame, path: write_workbook(path, loans=to_sheet_rows(frame)),
    "xls": _write_xls,
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=25),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path),
}
WRITERS = FILE_WRITERS | {
    "directory": _write_csv_directory,
    "partitioned": lambda frame, path: frame.to_parquet(path, partition_cols=["rank"]),
}


def save_table(frame, directory, file_format):
    path = directory / f"loans.{file_format}"
    WRITERS[file_format](frame, path)
    return path
