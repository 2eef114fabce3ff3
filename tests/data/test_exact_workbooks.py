"""A workbook is read exactly, or rejected with its true cause."""

import datetime
import struct
import zipfile

import openpyxl
import pytest
import xlsxwriter
from helpers.data_files import make_mixed_type_frame, read_columns, save_table, to_sheet_rows, write_workbook

from govreport.config.sample import ReadOptions
from govreport.data.dataset import open_raw_table
from govreport.errors import InputError

NUMBER = {"x": "number"}
ODS_CONTENT = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><office:body><office:spreadsheet><table:table
table:name="loans"><table:table-row><table:table-cell office:value-type="string" office:string-value="x"/>
<table:table-cell office:value-type="string" office:string-value="y"/></table:table-row><table:table-row>
<table:table-cell office:value-type="float" office:value="7" table:number-rows-spanned="2"/>
<table:table-cell office:value-type="float" office:value="1"/></table:table-row>
<table:table-row table:visibility="filter"><table:covered-table-cell/>
<table:table-cell office:value-type="float" office:value="2"/></table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>""".replace(">\n", ">")


def get_hidden_row_setting(path):
    return open_raw_table(path, ["x"], ReadOptions()).read_settings.get("hidden or filtered rows")


def test_continuation_sheet_without_a_header_is_rejected(tmp_path):
    rows = to_sheet_rows(make_mixed_type_frame())
    path = write_workbook(tmp_path / "t.xlsx", first=rows[:31], second=rows[31:])
    with pytest.raises(InputError, match=r"'second' .* continue .*'first'") as raised:
        read_columns(path)
    assert raised.value.code == "continuation_sheet"
    assert read_columns(path, sheet="first")["id"] == 30


def test_other_table_of_the_same_width_is_not_a_continuation(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", loans=[["city", "x"], ["a", 1]], codes=[["code", "meaning"], ["a", 2]])
    assert read_columns(path, NUMBER) == {"x": [1]}


@pytest.mark.parametrize("last_row", [[2, "=A3*2"], ["=A2", "=A3*2"]])
def test_formula_without_a_value_is_rejected_in_a_used_column(tmp_path, last_row):
    path = write_workbook(tmp_path / "t.xlsx", loans=[["y", "x"], [1, 2], last_row])
    with pytest.raises(InputError, match=r"row 3: .*formula") as raised:
        read_columns(path, NUMBER)
    assert raised.value.code == "unsaved_formula"


def test_formula_without_a_value_is_ignored_in_an_unused_column_or_a_total(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", loans=[["id", "x", "y"], ["a", 2, "=B2"], ["Total", "=SUM(B2:B2)"]])
    assert read_columns(path, NUMBER) == {"x": [2]}


def test_placeholder_zero_of_a_formula_is_rejected(tmp_path):
    def write_formulas(*values):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            sheet.write(0, 0, "x")
            for row_index, value in enumerate(values, 1):
                sheet.write_formula(row_index, 0, "=ROW()-2", None, value)
        return tmp_path / "t.xlsx"

    assert read_columns(write_formulas(0, 1), NUMBER) == {"x": [0, 1]}
    with pytest.raises(InputError, match="formula"):
        read_columns(write_formulas(0, 0), NUMBER)


def test_merge_across_rows_and_columns_fills_every_cell(tmp_path):
    rows = [["Loans"], ["from", "to", "x"], ["A", None, 1], [None, None, 2], ["B", "C", 3], ["Source: ledger"]]
    workbook = openpyxl.load_workbook(path := write_workbook(tmp_path / "t.xlsx", loans=rows))
    for cell_range in ("A1:C1", "A3:B4", "A6:C7"):
        workbook.active.merge_cells(cell_range)
    workbook.save(path)
    assert read_columns(path, {"from": "level", "to": "level"}) == {"from": list("AAB"), "to": list("AAC")}


def test_hidden_rows_are_included_and_reported(tmp_path):
    workbook = openpyxl.load_workbook(path := write_workbook(tmp_path / "t.xlsx", loans=[["x"], [1], [2], [3]]))
    assert get_hidden_row_setting(path) is None
    for row_number in (2, 4, 9):
        workbook.active.row_dimensions[row_number].hidden = True
    workbook.save(path)
    assert read_columns(path, NUMBER) == {"x": [1, 2, 3]}
    assert get_hidden_row_setting(path) == "2, all included"


def test_opendocument_merges_and_filtered_rows_are_read(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS_CONTENT)
    assert read_columns(path, NUMBER) == {"x": [7, 7]}
    assert get_hidden_row_setting(path) == "1, all included"


def test_unlabelled_total_is_skipped(tmp_path):
    rows = [["id", "x"], *([f"L{value}", value] for value in range(1, 11)), [None, 55]]
    assert read_columns(write_workbook(tmp_path / "t.xlsx", loans=rows), NUMBER) == {"x": list(range(1, 11))}


@pytest.mark.parametrize("damage", ["early end", "stray cell"])
def test_damaged_xls_is_rejected(tmp_path, damage):
    path = save_table(make_mixed_type_frame(), tmp_path, "xls")
    content = bytearray(path.read_bytes())
    row_offset = content.index(struct.pack("<3H", 0x0208, 16, 53))  # the ROW record of the eighth row from the end
    if damage == "early end":
        struct.pack_into("<H", content, row_offset, 0x000A)  # the EOF record
    else:
        struct.pack_into("<H", content, row_offset + 24, 60_000)  # the row index of the next cell record
    path.write_bytes(content)
    with pytest.raises(InputError) as raised:
        read_columns(path)
    assert raised.value.code == "corrupt_file"


@pytest.mark.parametrize("text", ["25/07/2024", "07/25/2024", "25.07.2024 09:30"])
def test_partially_converted_dates_are_rejected(tmp_path, text):
    path = write_workbook(tmp_path / "t.xlsx", loans=[["Opened", "x"], [datetime.date(2024, 3, 7), 1], [text, 2]])
    with pytest.raises(InputError, match="swapped the day and the month") as raised:
        read_columns(path, {"opened": "date"})
    assert raised.value.code == "swapped_day_and_month"
    assert read_columns(path, NUMBER) == {"x": [1, 2]}


def test_date_cells_with_a_day_above_12_may_accompany_text_dates(tmp_path):
    dates = [datetime.date(2024, 3, 7), datetime.date(2024, 3, 20)]
    path = write_workbook(tmp_path / "t.xlsx", loans=[["opened"], *([date] for date in dates), ["25/07/2024"]])
    assert read_columns(path, {"opened": "date"}) == {"opened": [*dates, datetime.date(2024, 7, 25)]}
