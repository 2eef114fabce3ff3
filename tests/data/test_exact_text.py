"""Delimited text is read exactly, or rejected with its true cause."""

import gzip
import pickle

import pytest
from helpers.data_files import read_batches, read_columns, set_csv_chunk_bytes

from govreport.errors import InputError

NUMBER = {"x": "number"}
CITY = {"city": "level"}
AMOUNTS = [100.25 + 7 * index for index in range(40)]
AMOUNT_ROWS = "".join(f"a,{index % 2},{amount}\n" for index, amount in enumerate(AMOUNTS))
AMOUNT_TABLE = "city,bad,x\n" + AMOUNT_ROWS
AMOUNT_TYPES = {"bad": "level", "x": "number"}


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


def assert_rejected(path, column_types, expected_code, expected_pattern):
    with pytest.raises(InputError, match=expected_pattern) as raised:
        read_columns(path, column_types)
    assert raised.value.code == expected_code


@pytest.mark.parametrize("cells", [["649", "1.483"], ["649"] * 600 + ["1.483"], ["1.483"] * 600 + ["649"]])
def test_three_decimals_among_whole_numbers_are_ambiguous(write_file, cells):
    path = write_file("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert_rejected(path, NUMBER, "ambiguous_decimal_separator", "'1.483'")
    assert set(read_columns(path, NUMBER, decimal=",")["x"]) == {649, 1483}


@pytest.mark.parametrize("cells", [["5", "5.125", "5.25"], ["0", "1.483"], ["2.000", "1.483"]])
def test_three_decimals_are_otherwise_decimal(write_file, cells):
    path = write_file("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    assert read_columns(path, NUMBER)["x"] == [float(cell) for cell in cells]


def test_cut_character_matters_only_in_a_used_column(write_file):
    path = write_file("city,note\nKöln,a\nZürich,caf".encode() + b"\xc3\n")
    assert read_columns(path, CITY) == {"city": ["Köln", "Zürich"]}
    assert_rejected(path, {"note": "level"}, "invalid_encoding", "line 3: the byte 0xC3")


def test_utf8_after_a_chunk_with_a_cut_character_is_not_read_as_cp1252(write_file, monkeypatch):
    set_csv_chunk_bytes(monkeypatch, 100)
    path = write_file(b"city,note\nBern,caf\xc3\n" + b"Bern,a\n" * 99 + "Köln,a\n".encode())
    assert_rejected(path, CITY, "ambiguous_encoding", "'Köln' in utf-8")
    assert read_columns(path, CITY, encoding="utf-8")["city"][-1] == "Köln"


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1251", ["Москва", "Казань"]),
        ("cp1250", ["Plzeň", "České Budějovice"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp1257", ["Rīga", "Liepāja"]),
        ("mac-roman", ["Köln", "Zürich"]),
    ],
)
def test_other_single_byte_encoding_is_rejected_only_in_a_used_column(write_file, encoding, cities):
    path = write_file(("x,city\n" + "".join(f"1,{city}\n" for city in cities)).encode(encoding))
    assert_rejected(path, CITY, "ambiguous_encoding", f"encoding: {encoding}")
    assert read_columns(path, CITY, encoding=encoding) == {"city": cities}
    assert read_columns(path, NUMBER) == {"x": [1, 1]}


@pytest.mark.parametrize("cities", [["Málaga", "A Coruña"], ["Århus", "Næstved"], ["Forlì", "Cantù"], ["£5", "126 €"]])
def test_western_text_is_read_as_cp1252(write_file, cities):
    path = write_file(("x,city\n" + "".join(f"1,{city}\n" for city in cities)).encode("cp1252"))
    assert read_columns(path, CITY) == {"city": cities}


@pytest.mark.parametrize("row_count", [0, 2000])
def test_nul_byte_is_named_with_its_line(write_file, row_count):
    path = write_file("city,x\n" + "Bern,1\n" * row_count + "Bern\0,1\n")
    assert_rejected(path, CITY, "nul_byte", f"line {row_count + 2}: .*NUL")


@pytest.mark.parametrize(
    ("content", "expected_pattern"),
    [
        ("<html><body><table><tr><td>x</td></tr></table>", "HTML"),
        ("<table>\n<tr><td>x</td></tr></table>".encode("utf-16"), "HTML"),
        ('<?xml version="1.0"?>\n<Workbook/>', "XML"),
        ("% credit\n\n@RELATION loans\n@attribute x numeric\n@data\n1\n", "ARFF"),
        ('[{"x": 1}]', "JSON"),
        (pickle.dumps({"x": [1]}), "pickle"),
        (gzip.compress(pickle.dumps({"x": [1]}), mtime=0), "pickle"),
    ],
    ids=["html", "utf-16 html", "xml", "arff", "json", "pickle", "gzipped pickle"],
)
def test_unsupported_format_is_named(write_file, content, expected_pattern):
    assert_rejected(write_file(content), NUMBER, "unsupported_format", expected_pattern)


def test_header_without_a_name_for_row_names_is_rejected(write_file):
    assert_rejected(write_file("x;y\n1;0.5;0\n2;0.7;1\n"), NUMBER, "short_header", "one name short")


@pytest.mark.parametrize(
    "footer",
    [
        "\n(40 rows affected)\n\nCompletion time: 2026-03-31T10:00:00.12+01:00\n",
        "Total amount funded in policy code 1: 4601\nTotal amount funded in policy code 2: 0",
        "\nPrepared by Credit Risk\nFor internal use\n",
    ],
)
def test_footer_lines_are_skipped_and_counted(write_file, footer):
    [(batch, skipped_lines)] = read_batches(write_file(AMOUNT_TABLE + footer), NUMBER)
    assert (batch.row_count, skipped_lines["total or footer rows"]) == (40, 2)


def test_row_cut_in_its_first_value_is_not_a_footer(write_file):
    assert_rejected(write_file(AMOUNT_TABLE + "New Yo"), NUMBER, "ragged_row", "line 42")


@pytest.mark.parametrize("cut_byte_count", range(2, 8))
def test_file_cut_inside_its_last_number_is_rejected(write_file, cut_byte_count):
    assert_rejected(write_file(AMOUNT_TABLE[:-cut_byte_count]), NUMBER, "truncated_file", "line 41")


def test_file_cut_inside_its_last_level_is_rejected(write_file):
    assert_rejected(write_file("x,city\n" + "1,Bern\n" * 30 + "1,Be"), CITY, "truncated_file", "'Be'")


def test_whole_last_value_needs_no_line_break(write_file):
    assert read_columns(write_file(AMOUNT_TABLE.rstrip()), NUMBER) == {"x": AMOUNTS}


@pytest.mark.parametrize("chunk_bytes", [2**23, 100])
@pytest.mark.parametrize("total_row", [",,9470", ",20,9470.00", "All,20,9470", ",,9470\n\n(40 rows affected)"])
def test_unlabelled_total_is_skipped_and_counted(write_file, monkeypatch, total_row, chunk_bytes):
    set_csv_chunk_bytes(monkeypatch, chunk_bytes)
    path = write_file(f"{AMOUNT_TABLE}{total_row}\n")  # 40 * 100.25 + 7 * 780 = 9470
    assert read_columns(path, AMOUNT_TYPES)["x"] == AMOUNTS
    _, skipped_lines = read_batches(path, AMOUNT_TYPES)[-1]
    assert skipped_lines["total or footer rows"] == 1 + total_row.count("affected")


def test_complete_last_row_with_one_column_sum_is_rejected(write_file):
    assert_rejected(write_file(AMOUNT_TABLE + "a,0,9470\n"), AMOUNT_TYPES, "ambiguous_total_row", "line 42: .*'x'")


def test_large_last_value_that_is_not_the_sum_is_kept(write_file):
    assert read_columns(write_file(AMOUNT_TABLE + "a,0,9999\n"), AMOUNT_TYPES)["x"] == [*AMOUNTS, 9999]


@pytest.mark.parametrize("label", ["Total", "Mean", "Trailer"])
def test_complete_last_record_with_a_footer_label_is_data(write_file, label):
    assert read_columns(write_file(f"{AMOUNT_TABLE}{label},1,150.25\n"), CITY | AMOUNT_TYPES)["x"] == [*AMOUNTS, 150.25]


@pytest.mark.parametrize(
    "footer", ["Total,20,9470", "Mean,0.5,236.75", "Total,20,9470\nAverage,0.5,237", "TRAILER,40", "EOF"]
)
def test_complete_aggregate_row_or_trailer_record_is_skipped(write_file, footer):
    path = write_file(f"{AMOUNT_TABLE}{footer}\n")
    assert read_columns(path, CITY | AMOUNT_TYPES)["x"] == AMOUNTS
    assert read_columns(path, CITY | NUMBER)["x"] == AMOUNTS


def test_truncated_row_of_the_level_trailer_is_rejected(write_file):
    assert_rejected(write_file(AMOUNT_TABLE + "TRAILER,0,5\nTRAILER,1\n"), NUMBER, "ragged_row", "line 43")


@pytest.mark.parametrize("cell", [" -   ", " $ -   "])
def test_accounting_zero_is_rejected_with_a_remedy_that_mentions_zero(write_file, cell):
    with pytest.raises(InputError, match="zero"):
        read_columns(write_file(f"{AMOUNT_TABLE}a,0,{cell}\na,1,100.25\n"), NUMBER)
