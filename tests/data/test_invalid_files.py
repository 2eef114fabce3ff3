"""An invalid or corrupt file raises InputError with its cause, and never another exception."""

import random
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers.data_files import (
    FILE_WRITERS,
    get_expected_columns,
    make_mixed_type_frame,
    read_columns,
    save_table,
    set_csv_chunk_bytes,
    to_sheet_rows,
    write_workbook,
)
from helpers.fixtures import AS_OF, SPEC, make_loan_frame, run_cli

import govreport
from govreport.data.readers import workbook_limits
from govreport.errors import InputError

HEADER = "bad,x,note\n"
ROWS = "0,1,a\n1,2,b\n" * 20
# The file content, the error code, and a pattern for the values that the message must name.
INVALID_FILES = {
    "text in a number column": (HEADER + ROWS + "0,about 3,a\n" + ROWS, "invalid_number", "line 42: .*'x' .*'about 3'"),
    "infinity": (HEADER + ROWS + "0,inf,a\n", "number_out_of_range", "line 42: .*'x' .*'inf'"),
    "long row": (HEADER + ROWS + "0,1,a,b\n" + ROWS, "ragged_row", "line 42: .*4 values.*3 columns"),
    "short row": (HEADER + ROWS + "0,1", "ragged_row", "line 42: .*2 values.*3 columns"),
    "repeated header": ((HEADER + ROWS) * 2, "repeated_header", "line 42: "),
    "two unclosed quotes": (HEADER + ROWS + '0,1,"big\n0,2,a\n1,3,"small\n' + ROWS, "unclosed_quote", "line 42: "),
    "one unclosed quote": (HEADER + ROWS + '0,1,"big\n' + ROWS * 3, "unclosed_quote", "quote"),
    "truncated inside quotes": (HEADER + ROWS + '0,1,"cut o', "unclosed_quote", "ends inside a quoted value"),
    "duplicate column": ("bad,x,x\n" + ROWS, "duplicate_column", "'x' 2 times"),
    "missing column": ("bad\n0\n1\n", "missing_column", "'x' Add it to the data"),
    "empty": ("", "empty_file", "empty"),
}


@pytest.fixture
def spec_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "m.yaml"
    path.write_text("model: M\ntarget: bad\npredictors: {x: numeric}\n")
    return path


def assert_cli_rejects_file(spec_path, expected_pattern):
    exit_code, _, stderr = run_cli("validate", spec_path, "--dev", "t.csv", "--format", "json")
    assert exit_code == 2
    assert re.search(expected_pattern, " ".join(stderr.split()))


@pytest.mark.parametrize("chunk_bytes", [2**23, 100])
@pytest.mark.parametrize(("content", "expected_code", "expected_pattern"), INVALID_FILES.values(), ids=INVALID_FILES)
def test_invalid_csv_is_rejected_with_its_cause(
    spec_path, monkeypatch, content, expected_code, expected_pattern, chunk_bytes
):
    set_csv_chunk_bytes(monkeypatch, chunk_bytes)
    spec_path.with_name("t.csv").write_text(content)
    assert_cli_rejects_file(spec_path, expected_pattern)
    with pytest.raises(InputError) as raised:
        govreport.validate(spec_path, "t.csv")
    assert raised.value.code == expected_code


@pytest.mark.parametrize("chunk_bytes", [2**23, 100])
def test_csv_without_data_rows_is_rejected(spec_path, monkeypatch, chunk_bytes):
    set_csv_chunk_bytes(monkeypatch, chunk_bytes)
    spec_path.with_name("t.csv").write_text(HEADER)
    assert_cli_rejects_file(spec_path, "no rows")


@pytest.mark.parametrize("file_format", [file_format for file_format in FILE_WRITERS if file_format != "csv"])
def test_truncated_file_is_rejected(tmp_path, file_format):
    path = save_table(make_mixed_type_frame(400), tmp_path, file_format)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 160 * 80])  # at an 80-byte record boundary, which is valid for XPORT
    with pytest.raises(InputError) as raised:
        read_columns(path)
    assert raised.value.code == "corrupt_file"


def test_excel_error_value_is_not_a_missing_value(tmp_path):
    rows = to_sheet_rows(make_mixed_type_frame())
    rows[4][3] = "#DIV/0!"
    path = write_workbook(tmp_path / "t.xlsx", loans=rows)
    with pytest.raises(InputError, match=r"row 5: .*'ratio' .*'#DIV/0!'") as raised:
        read_columns(path)
    assert raised.value.code == "invalid_number"
    assert read_columns(path, na="#DIV/0!")["ratio"][3] is None


def test_encrypted_workbook_is_rejected(tmp_path):
    path = save_table(make_mixed_type_frame(), tmp_path, "xls")
    content = path.read_bytes()
    offset = content.index(b"\xe1\x00\x02\x00\xb0\x04")  # the second record, which is FILEPASS if encrypted
    path.write_bytes(content[:offset] + b"\x2f\x00\x02\x00\x01\x00" + content[offset + 6 :])
    with pytest.raises(InputError) as raised:
        read_columns(path)
    assert raised.value.code == "encrypted_workbook"


def test_workbook_above_the_uncompressed_size_limit_is_rejected(tmp_path, monkeypatch):
    path = save_table(make_mixed_type_frame(), tmp_path, "xlsx")
    monkeypatch.setattr(workbook_limits, "MAX_UNCOMPRESSED_BYTES", path.stat().st_size)
    with pytest.raises(InputError, match="uncompressed") as raised:
        read_columns(path)
    assert raised.value.code == "workbook_too_large"


@pytest.mark.parametrize("has_dimension_tag", [True, False])
def test_cell_count_limit_applies_to_values_but_not_to_formats(tmp_path, has_dimension_tag):
    path = save_table(make_mixed_type_frame(), tmp_path, "xlsx")
    workbook = openpyxl.load_workbook(path)
    last_cell = workbook.active["XFD1048576"]
    last_cell.number_format = "0.00"
    workbook.save(path)
    assert read_columns(path) == get_expected_columns(make_mixed_type_frame())
    last_cell.value = 1
    workbook.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "far.xlsx") as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(
                name, content if has_dimension_tag else content.replace(b'<dimension ref="A1:XFD1048576"/>', b"")
            )
    with pytest.raises(InputError, match="XFD1048576") as raised:
        read_columns(path)
    assert raised.value.code == "workbook_too_large"


@pytest.mark.parametrize(
    ("level_counts", "expected_message"), [([200_000], "levels.* 1,000"), ([997, 991, 983], "2,000")]
)
def test_too_many_levels_or_columns_are_rejected(level_counts, expected_message):
    frame = make_loan_frame(200_000)[["bad"]].assign(
        **{f"c{level_count}": np.arange(200_000) % level_count for level_count in level_counts}
    )
    with pytest.raises(InputError, match=expected_message):
        govreport.validate(
            SPEC | {"predictors": {f"c{level_count}": "categorical" for level_count in level_counts}},
            frame,
            as_of=AS_OF,
        )


@pytest.mark.parametrize(
    ("spec", "expected_message"),
    [("# x\n" * 200_000, "512 KiB"), ("a: " + "[" * 500, "20 levels")],
    ids=["size", "depth"],
)
def test_spec_above_a_size_or_depth_limit_is_rejected(tmp_path, spec, expected_message):
    (tmp_path / "m.yaml").write_text(spec)
    with pytest.raises(InputError, match=expected_message):
        govreport.validate(tmp_path / "m.yaml", pd.DataFrame())


@pytest.mark.parametrize("file_format", FILE_WRITERS)
def test_corrupt_file_is_parsed_or_raises_input_error(tmp_path, file_format):
    path = save_table(make_mixed_type_frame(), tmp_path, file_format)
    content = path.read_bytes()
    rejected_count = 0
    for seed in range(60):
        rng = random.Random(seed)
        corrupted = bytearray(content)
        for _ in range(rng.choice([1, 3, 10])):
            corrupted[rng.randrange(len(corrupted))] = rng.choice([0, 255, rng.randrange(256)])
        path.write_bytes(corrupted[: rng.randrange(len(corrupted))] if seed % 5 == 0 else corrupted)
        try:
            assert len({len(cells) for name, cells in read_columns(path).items() if name != "id"}) == 1
        except InputError as error:
            assert error.place.startswith(str(path))
            rejected_count += 1
    assert rejected_count
