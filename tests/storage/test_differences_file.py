"""The file of the rows whose production score differs."""

import json
import os
import stat

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from helpers.fixtures import AS_OF, EQUATION, SCORE_COLUMN_SPEC, SPEC, make_loan_frame, run_cli

import govreport
from govreport.data import batch
from govreport.evaluation import differing_rows
from govreport.storage.differences_file import DifferencesFile

RECONCILED_SPEC = SPEC | {"id": "id", "equation": EQUATION, "score": SCORE_COLUMN_SPEC["score"]}
DIFFERING_INDICES = [3, 400, 401, 999]


@pytest.fixture
def frame():
    frame = make_loan_frame(1000)
    frame["id"] = "00" + frame.id.astype(str)
    frame.loc[DIFFERING_INDICES, "pd"] *= [0.5, 0.5, np.nan, 0.5]
    return frame


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.csv"


def read_differences(path):
    return pd.read_csv(path, dtype={"id": str})


def test_file_lists_the_differing_rows_and_leaves_the_run_unchanged(frame, path, tmp_path):
    frame.to_csv(tmp_path / "dev.csv", index=False)
    arguments = {"spec": RECONCILED_SPEC | {"where": {"channel": ["branch", "broker", "web"]}}, "as_of": AS_OF}
    results = govreport.validate(dev=tmp_path / "dev.csv", holdout=0.5, differences=path, **arguments)
    assert results == govreport.validate(dev=tmp_path / "dev.csv", holdout=0.5, **arguments)
    table, expected = read_differences(path).sort_values("row"), frame.loc[DIFFERING_INDICES]
    assert list(table.row) == [index + 2 for index in DIFFERING_INDICES]  # line 1 is the header
    assert table[["id", "x", "z", "channel"]].values.tolist() == expected[["id", "x", "z", "channel"]].values.tolist()
    np.testing.assert_allclose(table.production_score, expected.pd)
    np.testing.assert_allclose(table.model_score, make_loan_frame(1000).pd[DIFFERING_INDICES])
    for name, sample in results.record.samples.items():
        assert (table["sample"] == name).sum() == sample.implementation.differing_row_count
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert {item.name for item in tmp_path.iterdir()} == {"dev.csv", "rows.csv"}


def test_row_limit_keeps_the_first_rows_of_several_batches(frame, path, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROW_COUNT", 128)
    monkeypatch.setattr(differing_rows, "MAX_DIFFERING_ROWS", 2)
    with pytest.warns(govreport.Notice, match="first 2 of the 4 differing rows of dev"):
        govreport.validate(RECONCILED_SPEC, frame, differences=path, as_of=AS_OF)
    assert list(read_differences(path).id) == list(frame.id[DIFFERING_INDICES[:2]])


def test_review_names_each_cohort(frame, path):
    spec = RECONCILED_SPEC | {"date": "opened"}
    baseline = govreport.validate(spec, make_loan_frame(1000, 1).assign(opened="2024-01-15"), as_of=AS_OF)
    frame["opened"] = np.where(frame.index < 500, "2025-01-15", "2025-04-15")
    govreport.review(baseline, frame, differences=path, as_of=AS_OF)
    assert list(read_differences(path)["sample"]) == ["2025Q1"] * 3 + ["2025Q2"]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_dask_frame_gives_the_same_rows(frame, path):
    with Client(processes=False, n_workers=1, dashboard_address=None, host="127.0.0.1", protocol="tcp"):
        govreport.validate(RECONCILED_SPEC, dd.from_pandas(frame, npartitions=2), differences=path, as_of=AS_OF)
    table = read_differences(path)
    assert list(table.id) == list(frame.id[DIFFERING_INDICES])
    assert table.source.iloc[-1].endswith("partition 1") and table.row.iloc[-1] == 500


def test_existing_file_is_replaced_only_with_force(path):
    frame = make_loan_frame(500)
    path.write_text("earlier")
    for write_file in (
        lambda: govreport.validate(RECONCILED_SPEC, frame, differences=path),
        lambda: DifferencesFile(path).write_rows([["created during the run"]]),
    ):
        with pytest.raises(govreport.InputError) as error:
            write_file()
        assert error.value.code == "differences_file_exists"
    assert [item.read_text() for item in path.parent.iterdir()] == ["earlier"]
    govreport.validate(RECONCILED_SPEC, frame, differences=path, force=True, as_of=AS_OF)
    assert read_differences(path).empty
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_text_is_not_a_formula(path):
    DifferencesFile(path).write_rows([["=1+1", " @a", "\t-2", "a;=1", -2.5, float("nan")]])
    assert path.read_text("utf-8-sig") == """"'=1+1","' @a","'\t-2","a;=1",-2.5,\n"""


@pytest.mark.parametrize(
    ("spec", "file_name", "expected_text"),
    [
        (SPEC, "rows.csv", "no production score"),
        (SCORE_COLUMN_SPEC, "rows.csv", "no production score"),
        (RECONCILED_SPEC, "out/rows.csv", "is in the output directory"),
        (RECONCILED_SPEC, "dev.csv", "is an input"),
        (RECONCILED_SPEC, "model.yaml", "not the name of a CSV file"),
        (RECONCILED_SPEC, "dev.csv.d/rows.csv", "cannot write"),
    ],
)
def test_invalid_request_exits_with_code_2(spec, file_name, expected_text, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("dev.csv", index=False)
    (tmp_path / "dev.csv.d").touch()
    (tmp_path / "model.yaml").write_text(json.dumps(spec))
    result = run_cli(
        "validate", "model.yaml", "--dev", "dev.csv", "--out", "out", "--differences", file_name, "--force"
    )
    assert result.code == 2
    assert expected_text in " ".join(result.err.split())
    assert not list(tmp_path.glob("out/*"))
