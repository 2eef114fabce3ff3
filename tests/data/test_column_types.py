"""Each Arrow and pandas type is read exactly, or refused. Expected values are the literals that were written."""

import threading
import uuid
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers.data_files import get_expected_columns, make_mixed_type_frame, read_batches, read_columns

from govreport.config.sample import ReadOptions
from govreport.data.batch import ColumnKey
from govreport.data.dataset import open_dataset
from govreport.data.parsing.identifiers import hash_ids, is_usable_id
from govreport.errors import InputError


@pytest.fixture
def write_parquet(tmp_path):
    def write_column(cells, field=None, **options):
        table = pa.table([cells], schema=pa.schema([field or pa.field("x", cells.type)]))
        pq.write_table(table, tmp_path / "t.parquet", **options)
        return tmp_path / "t.parquet"

    return write_column


def read_column(source, column_type, **read_options):
    return read_columns(source, {"x": column_type}, **read_options)["x"]


def read_id_hashes(source):
    [typed_batch] = read_batches(source, {"x": "id"})
    return typed_batch.batch.columns[ColumnKey("id", "x")].tolist()


def get_error(source, column_type, **read_options):
    with pytest.raises(InputError) as raised:
        read_column(source, column_type, **read_options)
    return raised.value


@pytest.mark.parametrize("column_type", ["number", "level", "date", "id"])
@pytest.mark.parametrize(
    "cells",
    [pa.array([1], pa.duration("ns")), pa.array([1], pa.duration("us")), pa.array([[1]]), pa.array([b"\xff\xfe"])],
    ids=lambda cells: str(cells.type),
)
def test_unlisted_type_is_refused_by_column_name(write_parquet, cells, column_type):
    error = get_error(write_parquet(cells), column_type)
    assert error.code == "unsupported_column_type"
    assert "'x'" in error.cause


@pytest.mark.parametrize("dtype", ["timedelta64[ns]", "category", object])
def test_pandas_timedeltas_are_refused(dtype):
    frame = pd.DataFrame({"x": pd.Series([timedelta(3)], dtype=dtype)})
    assert "durations" in get_error(frame, "number").cause


def test_unregistered_extension_type_is_not_read_as_its_storage(write_parquet):
    field = pa.field("x", pa.int64(), metadata={"ARROW:extension:name": "acme.cents", "ARROW:extension:metadata": ""})
    path = write_parquet(pa.array([1250]), field)
    for source in (path, pq.read_table(path)):
        assert "acme.cents" in get_error(source, "number").cause


@pytest.mark.parametrize("store_schema", [True, False])
def test_int96_open_end_date(write_parquet, store_schema):
    cells = pa.array([datetime(9999, 12, 31), datetime(2025, 4, 1), None])
    path = write_parquet(cells, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert read_column(path, "date") == [date(9999, 12, 31), date(2025, 4, 1), None]


def test_typed_date_out_of_range_is_refused_unless_declared_missing(write_parquet):
    path = write_parquet(pa.array([date(2025, 4, 1), date(1753, 1, 1)]))
    assert get_error(path, "date").code == "invalid_date"
    assert read_column(path, "date", na=["1753-01-01"]) == [date(2025, 4, 1), None]


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_timestamp_in_the_wrong_unit_is_refused(zone):
    milliseconds = 1_743_465_600_000  # 2025-04-01
    assert get_error(pa.table({"x": pa.array([milliseconds], pa.timestamp("s", zone))}), "date").code == "invalid_date"


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Berlin", "Asia/Kolkata", "Pacific/Auckland"])
@pytest.mark.parametrize(
    "storage", ["timestamp", "int96", "category", "%Y-%m-%dT%H:%M:%S.000Z", "%d %b %Y %I:%M %p %z"]
)
def test_utc_timestamps_of_local_midnights_require_a_timezone(write_parquet, zone, storage):
    midnights = pd.Series(pd.date_range("2025-01-01", "2025-04-01", tz=zone))
    instants = midnights.dt.tz_convert("UTC")
    if storage == "category":
        source = pd.DataFrame({"x": instants.astype("category")})
    else:
        cells = pa.array(instants.dt.strftime(storage) if "%" in storage else instants)
        source = write_parquet(cells, use_deprecated_int96_timestamps=storage == "int96", store_schema=False)
    assert get_error(source, "date").code == "ambiguous_timezone"
    assert read_column(source, "date", timezone=zone) == list(midnights.dt.date)
    assert read_column(source, "date", timezone="UTC") == list(instants.dt.date)


def test_timestamps_whose_utc_date_is_unambiguous_need_no_timezone():
    western_midnights = pd.date_range("2025-01-01", periods=200, tz="America/New_York").tz_convert("UTC")
    event_times = pd.to_datetime(np.random.default_rng(0).integers(28e6, 29e6, 200), unit="m", utc=True)
    for instants in (western_midnights, event_times, event_times.floor("h"), event_times.floor("D")):
        assert read_column(pd.DataFrame({"x": instants}), "date") == list(instants.date)


def test_text_offsets_give_the_written_date_unless_a_timezone_is_set():
    texts = ["2025-04-01T00:00:00+02:00", "2025-03-31 20:30-0400", "2025-03-31 23:59", None, "9999-12-31T23:59:59Z"]
    frame = pd.DataFrame({"x": texts})
    march, april, open_end = date(2025, 3, 31), date(2025, 4, 1), date(9999, 12, 31)
    assert read_column(frame, "date") == [april, march, march, None, open_end]
    assert read_column(frame, "date", timezone="Europe/London") == [march, april, march, None, open_end]


def test_unknown_timezone_is_refused():
    with pytest.raises(ValueError, match="unknown time zone"):
        ReadOptions(timezone="Europe/Atlantis")


def test_objects_with_different_offsets_keep_their_dates():
    values = [datetime(2025, 4, 1, tzinfo=timezone(timedelta(hours=hours))) for hours in (-5, 9)]
    assert read_column(pd.DataFrame({"x": values}), "date") == [date(2025, 4, 1)] * 2


@pytest.mark.parametrize("first_value", [date(2025, 3, 31), datetime(2025, 3, 31), pd.Timestamp("2025-03-31")])
def test_excel_serials_among_date_objects(first_value):
    frame = pd.DataFrame({"x": [first_value, 45658, None]})  # Excel's serial number of 2025-01-01
    assert "'45658'" in get_error(frame, "date").cause
    assert read_column(frame, "date", date_format="days since 1899-12-30") == [
        date(2025, 3, 31),
        date(2025, 1, 1),
        None,
    ]


def test_decimal_ids_and_levels_keep_every_digit(write_parquet):
    texts = ["123456789012345678", "123456789012345679", "100000000000000000", "0", "2.5"]
    path = write_parquet(pa.array(map(Decimal, texts), pa.decimal128(38, 10)))
    assert read_id_hashes(path) == hash_ids(pa.array(texts)).tolist()
    assert read_column(path, "level") == texts
    assert read_column(path, "number") == list(map(float, texts))


def test_float_ids_beyond_exact_integers_are_unusable():
    assert is_usable_id(hash_ids(pa.array([123456789012345678.0, 123456789012345.0]))).tolist() == [False, True]


def test_uuid_ids_equal_their_text(write_parquet):
    values = [uuid.UUID(int=2**127 + number) for number in range(3)]
    expected = hash_ids(pa.array([*map(str, values), None])).tolist()
    path = write_parquet(pa.array([*(value.bytes for value in values), None], pa.uuid()), store_schema=False)
    assert read_id_hashes(path) == read_id_hashes(pd.DataFrame({"x": [*values, None]})) == expected


@pytest.mark.parametrize("storage", ["period", "category", "parquet"])
@pytest.mark.parametrize(("frequency", "start"), [("Q", date(2025, 1, 1)), ("Q-MAR", date(2024, 4, 1))])
def test_period_is_its_name_as_a_level_and_its_start_as_a_date(write_parquet, storage, frequency, start):
    periods = pd.Series(pd.PeriodIndex(["2025Q1", None], freq=frequency))
    frame = pd.DataFrame({"x": periods.astype("category") if storage == "category" else periods})
    source = write_parquet(pa.array(periods)) if storage == "parquet" else frame
    assert read_column(source, "level") == ["2025Q1", None]
    assert read_column(source, "date") == [start, None]
    assert get_error(source, "number").code == "invalid_number"


def test_dask_partitions_are_read_by_column_name():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})

    def create_dask_frame(second_partition):
        return dd.from_delayed([dask.delayed(frame), dask.delayed(second_partition)], frame[:0], verify_meta=False)

    reordered = create_dask_frame(frame[["b", "a"]])
    assert read_columns(reordered, {"a": "number", "b": "number"}) == {"a": [1, 1], "b": [2, 2]}
    assert compute_digest(reordered, "a") == compute_digest(create_dask_frame(frame), "a")
    with pytest.raises(InputError, match="no column 'a'"):
        read_columns(create_dask_frame(frame.rename(columns={"a": "c"})), {"a": "number"})


def compute_digest(source, column):
    return open_dataset(source, "dev", [ColumnKey("number", column)], ReadOptions()).compute_fingerprint().sha256


def test_arrow_table_and_single_use_stream():
    frame = make_mixed_type_frame()
    table = pa.Table.from_pandas(frame)
    assert read_columns(table) == read_columns(table.to_reader(7)) == get_expected_columns(frame)
    assert compute_digest(table, "income") == compute_digest(table.to_reader(7), "income")
    assert compute_digest(table, "income") != compute_digest(table[1:], "income")
    assert get_error(frame.income, "number").code == "invalid_arrow_stream"


def test_polars_frames():
    polars = pytest.importorskip("polars")
    frame = make_mixed_type_frame()
    polars_frame = polars.from_pandas(frame)
    chunked_frame = polars.concat([polars_frame[:7], polars_frame[7:]], rechunk=False)
    for source in (polars_frame, polars_frame.lazy(), chunked_frame.cast({"city": polars.Categorical})):
        assert read_columns(source) == get_expected_columns(frame)


def test_parquet_from_a_server_without_range_requests(write_parquet):
    pytest.importorskip("aiohttp")
    path = write_parquet(pa.array(np.random.default_rng(0).random(20_000)))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            error = get_error(f"http://127.0.0.1:{server.server_port}/{path.name}", "number")
        finally:
            server.shutdown()
    assert error.code == "source_not_seekable"
