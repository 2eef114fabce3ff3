"""SAS's date formats, special missing values and transport files."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers.data_files import read_batches, read_columns

from govreport.data.parsing.sas_tags import match_sas_tag
from govreport.errors import InputError

DAY = datetime.date(2025, 9, 16)
SAS_DAY = (DAY - datetime.date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("sas_format", "value"),
    [
        *((name, SAS_DAY) for name in ("DATE9.", "MONYY7.", "YYMMN6.", "YYQ6.", "DDMMYYP10.")),
        *((name, SAS_DAY * 86_400 + 86_399) for name in ("DTDATE9.", "DTMONYY7.", "DATETIME20.")),
    ],
)
def test_date_formats_give_the_stored_day(tmp_path, sas_format, value):
    frame = pd.DataFrame({"d": [value, np.nan], "x": 1})
    pyreadstat.write_xport(frame, tmp_path / "t.xpt", variable_format={"d": sas_format})
    assert read_columns(tmp_path / "t.xpt", {"d": "date"}) == {"d": [DAY, None]}


@pytest.mark.parametrize("version", [5, 8])
def test_transport_file_with_two_data_sets_is_rejected(tmp_path, version):
    path = tmp_path / "t.xpt"
    pyreadstat.write_xport(pd.DataFrame({"x": np.arange(10.0)}), path, file_format_version=version)
    content = path.read_bytes()
    path.write_bytes(content + content[240:])  # the library header is three records
    with pytest.raises(InputError, match="2 data sets") as raised:
        read_columns(path, {"x": "number"})
    assert raised.value.code == "several_data_sets"


def write_tagged_xport(path):
    pyreadstat.write_xport(pd.DataFrame({"n": 1, "x": [0.1, np.nan, np.nan, np.nan]}), path)
    missing_value = b"." + bytes(7)  # SAS technical note TS-140: the tag, followed by zeros
    content = path.read_bytes()
    path.write_bytes(content.replace(missing_value, b"A" + bytes(7), 1).replace(missing_value, b"B" + bytes(7), 1))


def write_tagged_dta(path):
    frame = pd.DataFrame({"n": 1, "x": [0.1, "a", "b", np.nan]})
    pyreadstat.write_dta(frame, path, missing_user_values={"x": ["a", "b"]})


@pytest.mark.parametrize("write_file", [write_tagged_xport, write_tagged_dta])
def test_tagged_value_is_missing_and_keeps_its_tag(tmp_path, write_file):
    write_file(path := tmp_path / "t")
    assert read_columns(path, {"x": "number"}) == {"x": [0.1, None, None, None]}
    assert read_columns(path, {"x": "level"}) == {"x": ["0.1", None, None, None]}
    [(batch, _)] = read_batches(path, {"x": "number"})
    assert [match_sas_tag(batch.get_numbers("x"), tag).nonzero()[0].tolist() for tag in (".A", ".B")] == [[1], [2]]
