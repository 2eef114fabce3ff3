"""Measure each feature through the CLI and the Python API, relative to a plain run with the same row count."""

import argparse
import json
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyreadstat
from synthetic_loans import (
    CHALLENGER_COLUMNS,
    DEFAULT_MODEL_COLUMNS,
    TARGET,
    build_spec,
    generate_loans,
    list_categorical_columns,
    list_numeric_columns,
)
from timing import GOVREPORT_COMMAND, compile_bytecode, measure_command, print_header, print_row

import govreport


class Feature(NamedTuple):
    spec: dict[str, object]
    data_options: dict[str, float] = {}  # keyword arguments of `generate_loans`


class InputFormat(NamedTuple):
    extension: str
    write_frame: Callable[[pd.DataFrame, Path], object]


def write_sas_transport(frame, path):
    pyreadstat.write_xport(frame.astype(dict.fromkeys(list_categorical_columns(), str)), str(path))


PLAIN_SPEC = build_spec()
CHALLENGERS = {name: {"column": name, "kind": "probability"} for name in CHALLENGER_COLUMNS}
BINNED_PREDICTORS = {name: {"type": "numeric", "bins": "auto"} for name in list_numeric_columns()}
FEATURES = {
    "200 predictors": Feature(build_spec(195), {"numeric_count": 195}),
    "A 300-level categorical": Feature(build_spec(predictors={"levels300": "categorical"})),
    "Backward, 100 candidates": Feature(build_spec(95, selection="backward"), {"numeric_count": 95}),
    "Stepwise, 100 candidates": Feature(build_spec(95, selection="stepwise"), {"numeric_count": 95}),
    "Automatic bins": Feature(build_spec(predictors=BINNED_PREDICTORS)),
    "Sampling weights": Feature(build_spec(weight={"column": "weight", "kind": "sampling"})),
    "Firth's method": Feature(build_spec(fit="firth")),
    "50 segments": Feature(build_spec(segments="levels50")),
    "5 segment columns, 2 challengers": Feature(
        build_spec(segments=list_categorical_columns(), challengers=CHALLENGERS)
    ),
    "40 cohorts": Feature(build_spec(date="opened"), {"quarter_count": 40}),
    "0.1% events": Feature(PLAIN_SPEC, {"event_rate": 0.001}),
}
CSV_FORMAT = InputFormat("csv", lambda frame, path: frame.to_csv(path, index=False))
OTHER_INPUT_FORMATS = {
    "European CSV": InputFormat("txt", lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",")),
    "Parquet": InputFormat("parquet", lambda frame, path: frame.to_parquet(path)),
    "SAS transport": InputFormat("xpt", write_sas_transport),
    "Excel": InputFormat("xlsx", lambda frame, path: frame.to_excel(path, index=False)),
}


@cache
def generate_samples(row_count, **data_options):
    """Return the development and out-of-time DataFrames."""
    return [generate_loans(row_count, seed, **data_options) for seed in (1, 2)]


class Workspace:
    """The directory that holds the input files and reports for one row count."""

    def __init__(self, work_directory, row_count):
        self.row_count = row_count
        self.directory = work_directory / f"features_{row_count}"
        self.report_directory = self.directory / "report"
        self.directory.mkdir(parents=True, exist_ok=True)

    def write_samples(self, input_format=CSV_FORMAT, **data_options):
        """Return the paths of the development and out-of-time files, and write those that do not exist."""
        suffix = "_".join([*map(str, data_options.values()), f"data.{input_format.extension}"])
        paths = [self.directory / f"{role}_{suffix}" for role in ("dev", "oot")]
        for frame, path in zip(generate_samples(self.row_count, **data_options), paths, strict=True):
            if not path.exists():
                input_format.write_frame(frame if input_format is CSV_FORMAT else frame[DEFAULT_MODEL_COLUMNS], path)
        return paths

    def measure_cli(self, spec, dev_path, oot_path, formats="html"):
        spec_path = self.directory / "model.yaml"
        spec_path.write_text(json.dumps(spec))
        input_arguments = [spec_path, "--dev", dev_path, "--oot", oot_path]
        output_arguments = ["--out", self.report_directory, "--format", formats, "--force"]
        return measure_command(*GOVREPORT_COMMAND, "validate", *input_arguments, *output_arguments)


def measure_api(spec, dev, oot, run_count=1):
    """Return the total seconds of `run_count` calls to `govreport.validate`."""
    start_time = time.perf_counter()
    for _ in range(run_count):
        govreport.validate(spec, dev=dev, oot=oot)
    return time.perf_counter() - start_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", type=Path, help="for the data and the reports")
    parser.add_argument("--rows", type=int, default=100_000, help="row count of each of the two samples")
    parser.add_argument("--only", default="", help="measure only the features whose names contain this text")
    parser.add_argument("--small-runs", type=int, default=1000, help="number of API calls on 1,000 rows")
    options = parser.parse_args()

    compile_bytecode()
    workspace = Workspace(options.work_directory, options.rows)
    small_samples = generate_samples(1_000, event_rate=0.2)
    measure_api(PLAIN_SPEC, *small_samples)  # warm-up, which imports the libraries
    dev_path, oot_path = workspace.write_samples()
    plain_usage = workspace.measure_cli(PLAIN_SPEC, dev_path, oot_path)

    def print_result(name, cli_usage, api_seconds=None):
        api_text = "" if api_seconds is None else f"{api_seconds:.2f} s"
        print_row(name, f"{cli_usage.seconds:.1f} s", f"{cli_usage.seconds / plain_usage.seconds:.1f}", api_text)

    print_header("Feature", "Command line, HTML", "Times plain", "Python, no rendering")
    print_result("Plain: 20 predictors", plain_usage, measure_api(PLAIN_SPEC, *generate_samples(options.rows)))
    for name, (spec, data_options) in FEATURES.items():
        if options.only in name:
            cli_usage = workspace.measure_cli(spec, *workspace.write_samples(**data_options))
            print_result(name, cli_usage, measure_api(spec, *generate_samples(options.rows, **data_options)))
    if options.only:
        return

    for name, input_format in OTHER_INPUT_FORMATS.items():
        paths = workspace.write_samples(input_format)
        print_result(f"{name} input", workspace.measure_cli(PLAIN_SPEC, *paths), measure_api(PLAIN_SPEC, *paths))
    for formats in ("docx", "xlsx", "pdf"):
        print_result(f"--format {formats}", workspace.measure_cli(PLAIN_SPEC, dev_path, oot_path, formats))
    print_result("verify", measure_command(*GOVREPORT_COMMAND, "verify", workspace.report_directory / "report.pdf"))
    draft_path = workspace.directory / "draft.yaml"
    draft_path.unlink(missing_ok=True)
    print_result("init", measure_command(*GOVREPORT_COMMAND, "init", dev_path, "--target", TARGET, "--out", draft_path))
    total_seconds = measure_api(build_spec(4, 1), *small_samples, run_count=options.small_runs)
    print_row(f"{options.small_runs:,} runs of 1,000 rows, 5 predictors", "", "", f"{total_seconds:.2f} s")


if __name__ == "__main__":
    main()
