"""The Dask engine, on a real scheduler with two worker processes."""

import logging
import os
import signal
import socket

import dask.dataframe as dd
import fsspec
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers.fixtures import AS_OF, EQUATION, SPEC, make_loan_frame, run_cli

import govreport
from govreport.engine.dask_engine import open_dask_engine

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
FULL_SPEC = SPEC | {
    "id": "id",
    "date": "opened",
    "segments": "channel",
    "selection": "stepwise",
    "predictors": SPEC["predictors"] | {"noise": "numeric"},
    "weight": {"column": "weight", "kind": "sampling"},
    "challengers": {"truth": {"column": "pd", "kind": "probability"}},
}


def make_sample(seed, year):
    frame = make_loan_frame(4000, seed)
    return frame.assign(
        id=frame.id // 2,
        opened=[f"{year}-{month % 12 + 1:02}-15" for month in frame.index],
        noise=make_loan_frame(4000, seed + 50).x,
        weight=1 + frame.index % 3,
    )


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local_cluster:
        yield local_cluster


@pytest.fixture(scope="module")
def sample_directories(tmp_path_factory):
    """The development sample as partitioned Parquet, and the out-of-time sample as a directory of CSV files."""
    root = tmp_path_factory.mktemp("parts")
    make_sample(1, 2023).to_parquet(root / "dev", partition_cols=["channel"])
    (root / "oot").mkdir()
    for month, monthly_frame in make_sample(2, 2024).groupby("opened"):
        monthly_frame.to_csv(root / "oot" / f"{month}.csv", index=False)
    return {"dev": root / "dev", "oot": root / "oot"}


def flatten_results(results):
    stored_results = results.to_dict()
    return flatten_json({key: stored_results[key] for key in ("model", "samples", "checks")})


def flatten_json(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, child in children for key, leaf in flatten_json(child, f"{path}.{name}").items()}


def assert_results_equal(actual, expected):
    assert flatten_results(actual) == {
        path: pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value
        for path, value in flatten_results(expected).items()
    }


def get_dask_arguments(cluster):
    return {"engine": "dask", "scheduler": cluster.scheduler_address, "as_of": AS_OF}


def test_fit_selection_and_review_agree_with_the_local_engine(cluster, sample_directories):
    local = govreport.validate(FULL_SPEC, **sample_directories, as_of=AS_OF)
    remote = govreport.validate(FULL_SPEC, **sample_directories, **get_dask_arguments(cluster))
    assert_results_equal(remote, local)
    assert remote.record.model.predictors == ["x", "z", "channel"]
    review_sample = make_sample(3, 2025)
    assert_results_equal(
        govreport.review(remote, review_sample, **get_dask_arguments(cluster)),
        govreport.review(local, review_sample, as_of=AS_OF),
    )


def test_holdout_and_score_reconciliation_agree_with_the_local_engine(cluster, sample_directories):
    spec = SPEC | {"equation": EQUATION, "score": {"column": "pd", "kind": "probability"}}
    arguments = {"dev": sample_directories["dev"], "holdout": 0.3}
    assert_results_equal(
        govreport.validate(spec, **arguments, **get_dask_arguments(cluster)),
        govreport.validate(spec, **arguments, as_of=AS_OF),
    )


@pytest.mark.parametrize("is_persisted", [False, True])
def test_a_dask_dataframe_runs_on_the_open_client(cluster, is_persisted):
    dev, oot = make_sample(1, 2023), make_sample(2, 2024)
    with Client(cluster):
        dask_frames = [dd.from_pandas(frame, npartitions=3) for frame in (dev, oot)]
        dask_frames = [frame.persist() if is_persisted else frame for frame in dask_frames]
        remote = govreport.validate(SPEC, dask_frames[0], oot=dask_frames[1], as_of=AS_OF)
    assert_results_equal(remote, govreport.validate(SPEC, dev, oot=oot, as_of=AS_OF))


def test_url_is_read_through_fsspec(cluster, sample_directories):
    url = f"memory://{os.getpid()}/dev.parquet"
    with fsspec.open(url, "wb") as file:
        pd.read_parquet(sample_directories["dev"]).to_parquet(file)
    local = govreport.validate(SPEC, sample_directories["dev"], as_of=AS_OF)
    assert_results_equal(govreport.validate(SPEC, url, as_of=AS_OF), local)
    assert_results_equal(
        govreport.validate(SPEC, f"file://{sample_directories['dev']}", **get_dask_arguments(cluster)), local
    )


def test_cell_parse_error_on_worker_names_line_and_value(cluster, tmp_path):
    frame = make_loan_frame().astype({"x": object})
    frame.loc[2000, "x"] = "oops"
    frame.to_csv(tmp_path / "a.csv")
    with pytest.raises(govreport.InputError, match=r"line 2002.*'oops'"):
        govreport.validate(SPEC, tmp_path / "a.csv", **get_dask_arguments(cluster))


def test_results_are_unchanged_after_worker_is_killed(cluster, sample_directories):
    killed_pids = []

    def kill_worker(step):
        if step == "Testing on dev":
            with Client(cluster, set_as_default=False) as client:
                keys_by_worker = client.has_what()
                worker_address = max(keys_by_worker, key=lambda worker: len(keys_by_worker[worker]))
                killed_pids.append(client.run(os.getpid, workers=[worker_address])[worker_address])
            os.kill(killed_pids[0], signal.SIGKILL)

    remote = govreport.validate(FULL_SPEC, **sample_directories, **get_dask_arguments(cluster), progress=kill_worker)
    assert killed_pids
    assert_results_equal(remote, govreport.validate(FULL_SPEC, **sample_directories, as_of=AS_OF))


def test_unreachable_scheduler_raises_input_error(tmp_path, monkeypatch):
    monkeypatch.setattr("govreport.engine.dask_engine.CONNECT_TIMEOUT_SECONDS", 1)
    make_loan_frame().to_csv(tmp_path / "dev.csv")
    (tmp_path / "model.yaml").write_text(str(SPEC))
    with socket.socket() as reserved_socket:  # bound but not listening, so no other process can use the port
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
        arguments = [
            "--dev",
            tmp_path / "dev.csv",
            "--engine",
            "dask",
            "--scheduler",
            address,
            "--out",
            tmp_path / "out",
        ]
        cli_result = run_cli("validate", tmp_path / "model.yaml", *arguments)
        with pytest.raises(govreport.InputError) as raised, open_dask_engine(address):
            pass
    assert (raised.value.code, raised.value.place) == ("scheduler_unreachable", address)
    assert cli_result.code == 2
    assert raised.value.cause in cli_result.err
    assert not (tmp_path / "out").exists()
