"""A directory is read as one table only if no row would be counted twice."""

import pandas as pd
import pytest
from helpers.data_files import read_columns

from govreport.errors import InputError

COLUMN_TYPES = {"a": "number", "b": "number"}


def write_files(directory, contents_by_path):
    for path, content in contents_by_path.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(content)
    return directory


def get_error_code(directory):
    with pytest.raises(InputError) as raised:
        read_columns(directory, COLUMN_TYPES)
    return raised.value.code


@pytest.mark.parametrize("subdirectory", ["", "table", "table/data", "table/data/year=2025"])
@pytest.mark.parametrize(
    "log_path", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties", "_spark_metadata/0"]
)
def test_lakehouse_table_its_parent_and_its_partitions_are_refused(tmp_path, log_path, subdirectory):
    write_files(tmp_path / "table", {log_path: "{}", "data/year=2025/part.csv": "a,b\n1,2\n"})
    assert get_error_code(tmp_path / subdirectory) == "lakehouse_table"


@pytest.mark.parametrize("name", ["a - Copy.csv", "a - Copy (2).csv", "a copy.csv", "a (1).csv", "Copy of a.csv"])
def test_edited_copy_is_refused_beside_its_original(tmp_path, name):
    assert read_columns(write_files(tmp_path, {name: "a,b\n1,3\n"}), COLUMN_TYPES) == {"a": [1], "b": [3]}
    assert get_error_code(write_files(tmp_path, {"a.csv": "a,b\n1,2\n"})) == "duplicate_file"


def test_identical_files_are_refused(tmp_path):
    write_files(tmp_path, dict.fromkeys(["march.csv", "backup/old.csv"], "a,b\n1,2\n"))
    assert get_error_code(tmp_path) == "duplicate_file"


def test_identical_files_without_rows_or_in_different_partitions_are_read(tmp_path):
    write_files(tmp_path, dict.fromkeys(["b=1/part.csv", "b=2/part.csv"], "a,c\n7,8\n"))
    for name in ("empty1.parquet", "empty2.parquet"):
        pd.DataFrame({"a": [], "c": []}).to_parquet(tmp_path / "b=2" / name)
    assert read_columns(tmp_path, COLUMN_TYPES) == {"a": [7, 7], "b": [1, 2]}


def test_files_are_read_by_column_name(tmp_path):
    write_files(tmp_path, {"1.csv": "a,b\n1,2\n", "2.csv": "b,a\n4,3\n"})
    pd.DataFrame({"b": [6], "c": [0], "a": [5]}).to_parquet(tmp_path / "3.parquet")
    assert read_columns(tmp_path, COLUMN_TYPES) == {"a": [1, 3, 5], "b": [2, 4, 6]}
