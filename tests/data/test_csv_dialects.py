"""Every CSV dialect parses to the values of the reference file, for any chunk chunk_bytes."""

import csv
import datetime
import gzip
import unicodedata

import pytest
from helpers.data_files import (
    COLUMN_TYPES,
    get_expected_columns,
    make_mixed_type_frame,
    read_batches,
    read_columns,
    set_csv_chunk_bytes,
)

from govreport.errors import InputError

LOANS = make_mixed_type_frame()
REFERENCE_CSV = LOANS.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = REFERENCE_CSV.splitlines()


def format_csv(frame=LOANS, **options):
    return frame.to_csv(index=False, **{"lineterminator": "\n"} | options)


def format_csv_with_column(column, format_value, **options):
    return format_csv(LOANS.assign(**{column: LOANS[column].map(format_value, na_action="ignore")}), **options)


def join_lines(*rows):
    return "\n".join(rows) + "\n"


def format_continental_number(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


DATE_FORMATS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d%b%Y", "%d%b%Y:00:00:00", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]
DATE_FORMATS += ["%Y/%m/%d", "%Y-%m-%dT23:30:00Z", "%m/%d/%Y 9:05 PM"]
DIALECTS = {
    **{f"delimiter {delimiter!r}": format_csv(sep=delimiter) for delimiter in ";\t| "},
    **{f"line ends {terminator!r}": format_csv(lineterminator=terminator) for terminator in ("\r\n", "\r")},
    **{encoding: REFERENCE_CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{
        f"dates {date_format}": format_csv_with_column(
            "opened", lambda day, date_format=date_format: day.strftime(date_format).upper()
        )
        for date_format in DATE_FORMATS
    },
    **{f"gzip {encoding}": gzip.compress(REFERENCE_CSV.encode(encoding)) for encoding in ("utf-8", "utf-16", "cp1252")},
    "gzip with two members": gzip.compress(REFERENCE_CSV[:999].encode()) + gzip.compress(REFERENCE_CSV[999:].encode()),
    "dates in Sept": format_csv_with_column("opened", lambda day: day.strftime("%d %b %Y").replace("Sep", "Sept")),
    "decimal commas": format_csv(sep=";", decimal=","),
    "quoted decimal commas": format_csv(decimal=","),
    "thousands": format_csv_with_column("income", "{:,.2f}".format),
    "continental thousands": format_csv_with_column("income", format_continental_number, sep=";", decimal=","),
    "spaces for thousands": format_csv_with_column("income", lambda value: f"{value:,.2f}".replace(",", "\xa0")),
    "currency": format_csv_with_column("income", lambda value: f"£{value:,.2f}" if value >= 0 else f"(£{-value:,.2f})"),
    "percent": format_csv_with_column("ratio", "{:.0%}".format),
    "missing as in SAS": format_csv(na_rep="."),
    "missing as in R": format_csv(na_rep="NA"),
    "padded labels": format_csv_with_column("city", " {:12}".format),
    "decomposed accents": unicodedata.normalize("NFD", REFERENCE_CSV),
    "levels as floats": format_csv_with_column("rank", float),
    "all quoted": format_csv(quoting=csv.QUOTE_ALL),
    "title": join_lines("Loan book, all branches", "", HEADER, *ROWS),
    "second header": join_lines("a,b,c,d,e,f,g", HEADER, *ROWS),
    "header in another case": join_lines(HEADER.upper().replace(",", " , "), *ROWS),
    "blank rows": join_lines(HEADER, "", *ROWS[:9], ",,,,,,", "  ", *ROWS[9:], "", ",,,,,,"),
    "rows end in a separator": join_lines(HEADER, *(row + "," for row in ROWS)),
    "all lines end in a separator": REFERENCE_CSV.replace("\n", ",\n"),
    "unnamed remarks column": join_lines(HEADER + ",", *(row + "," for row in ROWS[:-1]), ROWS[-1] + ",check this"),
    "total": join_lines(HEADER, *ROWS, "", "Total,,123456,12,,,24", "Average,,1,1,,,0.4"),
    "row count": join_lines(HEADER, *ROWS, "", "(60 rows affected)"),
    "no last line end": REFERENCE_CSV.rstrip(),
    "line breaks in cells": format_csv(LOANS.assign(note='said "no",\nthen\n\nleft')),
    "inch marks": join_lines(HEADER + ",note", *(row + ',a 5" disk' for row in ROWS)),
}


@pytest.fixture
def csv_writer(tmp_path):
    def write_content(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "t.csv"

    return write_content


@pytest.mark.parametrize("chunk_bytes", [2**23, 301])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_parses_to_the_reference_values(csv_writer, monkeypatch, dialect, chunk_bytes):
    set_csv_chunk_bytes(monkeypatch, chunk_bytes)
    assert read_columns(csv_writer(DIALECTS[dialect])) == get_expected_columns(LOANS)


def test_values_are_independent_of_chunk_boundaries(csv_writer, monkeypatch):
    frame = make_mixed_type_frame(8).assign(note='a,\r\n"é"')
    path = csv_writer(format_csv(frame, lineterminator="\r\n") + "Total,,1,1,,,4,\r\n\r\n(8 rows affected)\r\n")
    for chunk_bytes in range(80, 200):
        set_csv_chunk_bytes(monkeypatch, chunk_bytes)
        assert read_columns(path) == get_expected_columns(frame), chunk_bytes


def test_blank_and_footer_rows_are_counted(csv_writer):
    [(_, skipped_lines)] = read_batches(csv_writer(DIALECTS["total"]))
    assert skipped_lines == {"blank rows": 1, "total or footer rows": 2}


def test_last_row_with_a_name_starting_with_total_is_kept(csv_writer):
    assert read_columns(csv_writer("name,x\nAcme,1\nTotal Oil Ltd,2\n"), {"x": "number"}) == {"x": [1, 2]}


def test_long_ids_and_zero_padded_codes_are_preserved(csv_writer):
    path = csv_writer("id,code,x\n1234567890123456789,01,1\n1234567890123456788,001,2\n3,NA,2.6\n")
    assert read_columns(path, {"id": "id", "code": "level", "x": "number"}) == {
        "id": 3, "code": ["01", "001", "NA"], "x": [1, 2, 2.6],
    }  # fmt: skip


def test_cp1252_is_detected_after_ascii_chunks(csv_writer, monkeypatch):
    set_csv_chunk_bytes(monkeypatch, 100)
    path = csv_writer(join_lines("city,x", *["Bern,1"] * 99, "Köln,2").encode("cp1252"))
    assert read_columns(path, {"city": "level"})["city"][-1] == "Köln"


def test_headerless_file_uses_the_specified_columns(csv_writer):
    assert read_columns(csv_writer(join_lines(*ROWS)), columns=list(COLUMN_TYPES)) == get_expected_columns(LOANS)


def test_ambiguous_decimal_separator_is_resolved_by_option_or_later_row(csv_writer):
    path = csv_writer("x;y\n52.000;1\n1.234;0\n")
    column_types = {"x": "number"}
    with pytest.raises(InputError, match=r"(?s)'x' .* '52.000', '1.234'.*read: \{decimal") as raised:
        read_columns(path, column_types)
    assert raised.value.code == "ambiguous_decimal_separator"
    assert read_columns(path, column_types, decimal=",") == {"x": [52000, 1234]}
    assert read_columns(csv_writer(join_lines("x;y", *["52.000;1"] * 600, "1,5;0")), column_types)["x"][0] == 52000


def test_ambiguous_date_order_is_resolved_by_option_or_later_row(csv_writer):
    path = csv_writer("d,y\n01/02/2026,1\n")
    column_types = {"d": "date"}
    with pytest.raises(InputError, match=r"(?s)'d' .* '01/02/2026'.*date_format: \"%d/%m/%Y\"") as raised:
        read_columns(path, column_types)
    assert raised.value.code == "ambiguous_date_order"
    assert read_columns(path, column_types, date_format="%d/%m/%Y") == {"d": [datetime.date(2026, 2, 1)]}
    assert (
        read_columns(csv_writer(join_lines("d,y", *["01/02/2026,1"] * 600, "01/13/2026,0")), column_types)["d"][0].month
        == 1
    )


def test_ambiguous_date_after_iso_dates_is_rejected(csv_writer):
    with pytest.raises(InputError, match=r"line 602: .*'d' .* '01/02/2026'") as raised:
        read_columns(csv_writer(join_lines("d,y", *["2026-01-01,1"] * 600, "01/02/2026,0")), {"d": "date"})
    assert raised.value.code == "ambiguous_date_order"


def test_leading_two_digit_year_is_not_parsed_as_the_day(csv_writer):
    path = csv_writer(format_csv_with_column("opened", lambda day: day.strftime("%y-%m-%d")))
    with pytest.raises(InputError, match='date_format: "%y-%m-%d"') as raised:
        read_columns(path)
    assert raised.value.code == "ambiguous_date_order"
    assert read_columns(path, date_format="%y-%m-%d") == get_expected_columns(LOANS)


def test_iso_dates_are_accepted_with_another_date_format(csv_writer):
    assert read_columns(csv_writer(REFERENCE_CSV), date_format="%d/%m/%Y") == get_expected_columns(LOANS)


def test_year_9999_is_a_valid_date(csv_writer):
    assert read_columns(csv_writer("d,y\n9999-12-31,1\n"), {"d": "date"}) == {"d": [datetime.date.max]}
