"""The same table gives the same results in every format."""

from collections import Counter

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from helpers.data_files import (
    COLUMN_TYPES,
    WRITERS,
    get_expected_columns,
    make_mixed_type_frame,
    read_batches,
    read_columns,
    save_table,
    to_sheet_rows,
    write_workbook,
)
from helpers.fixtures import AS_OF, SPEC, make_loan_frame

import govreport
from govreport.data.readers import csv
from govreport.errors import InputError


def get_check_values(results):
    return {(check.id, check.sample, check.subject): check.value for check in results.record.checks}


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_format_parses_to_the_reference_values(tmp_path, file_format):
    frame = make_mixed_type_frame()
    in_file_order = frame.sort_values("rank", kind="stable") if file_format == "partitioned" else frame
    assert read_columns(save_table(frame, tmp_path, file_format)) == get_expected_columns(in_file_order)


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_format_gives_the_check_values_of_a_dataframe(tmp_path, file_format):
    frame = make_loan_frame(300).assign(rank=lambda rows: rows.id % 3)
    spec = SPEC | {"id": "id", "segments": "rank"}
    from_file = govreport.validate(spec, save_table(frame, tmp_path, file_format), holdout=0.3, as_of=AS_OF)
    assert get_check_values(from_file) == pytest.approx(
        get_check_values(govreport.validate(spec, frame, holdout=0.3, as_of=AS_OF)), nan_ok=True
    )


def test_file_written_by_sas_equals_its_csv_export(public_data_directory):
    column_types = {"BAD": "level", "LOAN": "number", "YOJ": "number", "JOB": "level", "DEROG": "level"}
    sas_columns, csv_columns = (
        read_columns(public_data_directory / name, column_types).values() for name in ("hmeq.sas7bdat", "hmeq.csv")
    )
    assert Counter(zip(*sas_columns, strict=True)) == Counter(
        zip(*csv_columns, strict=True)
    )  # the rows are in another order


def test_vertically_merged_cell_fills_its_rows(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", loans=[[], ["city", "x"], ["Bern", 1], [None, 2], [None, 3]])
    workbook = openpyxl.load_workbook(path)
    workbook.active.merge_cells("A3:A4")
    workbook.save(path)
    assert read_columns(path, {"city": "level", "x": "number"}) == {"city": ["Bern", "Bern", None], "x": [1, 2, 3]}


def test_values_are_independent_of_pandas_and_arrow_dtypes(tmp_path):
    frame = make_mixed_type_frame()
    typed_frame = frame.astype({"ratio": "float32", "rank": "float64", "city": "category", "income": "Float64"})
    typed_frame["opened"] = pd.to_datetime(frame.opened).dt.tz_localize("Asia/Tokyo")
    assert read_columns(typed_frame.set_index("id")) == get_expected_columns(frame)
    table = pa.Table.from_pandas(typed_frame)
    pq.write_table(table.set_column(2, "income", table["income"].cast(pa.decimal128(18, 2))), tmp_path / "t.parquet")
    assert read_columns(tmp_path / "t.parquet") == get_expected_columns(frame)


def test_interval_categories_are_levels():
    frame = pd.DataFrame({"band": pd.cut([1, 7, 99], [0, 5, 10])})
    assert read_columns(frame, {"band": "level"}) == {"band": ["(0, 5]", "(5, 10]", None]}


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet"])
def test_booleans_parse_as_one_and_zero(tmp_path, file_format):
    path = save_table(pd.DataFrame({"flag": [True, False], "n": 1}), tmp_path, file_format)
    assert read_columns(path, {"flag": "number"}) == {"flag": [1, 0]}


@pytest.mark.parametrize("write_file", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_column_and_value_labels_are_stored_in_the_results(tmp_path, write_file):
    frame = make_loan_frame(300).assign(channel=lambda rows: rows.id % 2 + 1)
    values = {"channel": {1: "High street", 2: "Post"}}
    write_file(frame, tmp_path / "dev", column_labels={"x": "Months in arrears"}, variable_value_labels=values)
    labels = str(govreport.validate(SPEC, tmp_path / "dev", as_of=AS_OF).to_dict())
    assert "Months in arrears" in labels
    assert "High street" in labels


def test_brackets_in_a_file_name_are_not_a_glob_pattern(tmp_path):
    make_mixed_type_frame(5).to_csv(tmp_path / "dev1.csv", index=False)
    make_mixed_type_frame().to_csv(tmp_path / "dev[1].csv", index=False)
    assert read_columns(tmp_path / "dev[1].csv") == get_expected_columns(make_mixed_type_frame())


def test_visible_sheet_with_the_expected_columns_is_selected(tmp_path):
    sheets = {
        "stale": to_sheet_rows(make_mixed_type_frame(5)),
        "about": [["Loans"]],
        "loans": to_sheet_rows(make_mixed_type_frame()),
    }
    path = write_workbook(tmp_path / "t.xlsx", hidden_sheets=["stale"], **sheets)
    assert read_columns(path) == get_expected_columns(make_mixed_type_frame())
    assert read_columns(path, sheet="Stale") == get_expected_columns(make_mixed_type_frame(5))
    with pytest.raises(InputError, match="'stale', 'loans'") as raised:
        read_columns(write_workbook(path, **sheets))
    assert raised.value.code == "ambiguous_sheet"


def test_workbook_with_title_text_numbers_and_total_is_parsed(tmp_path):
    header, *rows = to_sheet_rows(make_mixed_type_frame())
    income_index = header.index("income")
    opened_index = header.index("opened")
    rows[1][income_index] = f"{rows[1][income_index]:,.2f}"
    rows[2][opened_index] = rows[2][opened_index].strftime("%d %b %Y")
    sheet = [["Loan book"], [], ["X1"] * len(COLUMN_TYPES), header, *rows[:9], [], *rows[9:], ["Total", None, 1e9]]
    assert read_columns(
        write_workbook(tmp_path / "t.xlsx", loans=[[None, *row] for row in sheet])
    ) == get_expected_columns(make_mixed_type_frame())


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_reader_honors_batch_row_count(tmp_path, monkeypatch, file_format):
    frame = make_mixed_type_frame()
    path = save_table(frame, tmp_path, file_format)
    monkeypatch.setattr(csv, "ESTIMATED_ROW_BYTES", 16)  # so that the merged last two chunks have under 10 rows
    row_counts = [batch.row_count for batch, _ in read_batches(path, batch_row_count=10)]
    assert max(row_counts) <= 10
    assert sum(row_counts) == len(frame)
