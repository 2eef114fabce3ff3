"""Measure time and memory against the row count: validations from CSV, and reviews from Parquet."""

import argparse
import json
from pathlib import Path

import pyarrow as pa
from pyarrow import csv
from synthetic_loans import TARGET, build_spec, generate_loans
from timing import GOVREPORT_COMMAND, compile_bytecode, ensure_data, measure_command, print_header, print_row

MILLION = 1_000_000
SPEC = build_spec(date="opened")
COLUMNS = [*SPEC["predictors"], "opened", TARGET]
FIRST_SEEDS = {"dev": 0, "oot": 500, "review": 1000}


def generate_chunks(row_count, first_seed):
    """Yield `row_count` loans in DataFrames of up to a million rows, each with its own seed."""
    for seed, start in enumerate(range(0, row_count, MILLION), first_seed):
        yield generate_loans(min(MILLION, row_count - start), seed)[COLUMNS].astype({"opened": "date32[pyarrow]"})


def write_csv(path, row_count, first_seed):
    with path.open("wb") as file:
        for index, chunk in enumerate(generate_chunks(row_count, first_seed)):
            options = csv.WriteOptions(include_header=index == 0, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(chunk), file, options)


def write_parquet_directory(directory, row_count, first_seed):
    directory.mkdir(exist_ok=True)
    for index, chunk in enumerate(generate_chunks(row_count, first_seed)):
        chunk.to_parquet(directory / f"part{index:03}.parquet", row_group_size=250_000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", type=Path, help="needs about 8 GB for the default sizes")
    parser.add_argument("--validate", type=float, nargs="+", default=[1, 10], help="millions of rows per sample")
    parser.add_argument("--review", type=float, nargs="*", default=[10, 100], help="millions of rows")
    parser.add_argument("--engine", default="local")
    options = parser.parse_args()

    compile_bytecode()
    directory = options.work_directory
    directory.mkdir(parents=True, exist_ok=True)
    spec_path = directory / "scale.yaml"
    spec_path.write_text(json.dumps(SPEC))
    baseline_directory = directory / "baseline"
    common_arguments = ["--format", "html", "--force", "--engine", options.engine]

    print_header("Job", "Million rows", "Time, memory", "Seconds per million")
    for millions in options.validate:
        dev_path, oot_path = (
            ensure_data(directory / f"{role}_{millions:g}.csv", write_csv, round(millions * MILLION), FIRST_SEEDS[role])
            for role in ("dev", "oot")
        )
        arguments = ["validate", spec_path, "--dev", dev_path, "--oot", oot_path, "--out", baseline_directory]
        usage = measure_command(*GOVREPORT_COMMAND, *arguments, *common_arguments)
        print_row("Validation, two CSV files", f"2 × {millions:g}", usage, f"{usage.seconds / millions / 2:.2f}")
    for millions in options.review:
        data_path = directory / f"extract_{millions:g}"
        ensure_data(data_path, write_parquet_directory, round(millions * MILLION), FIRST_SEEDS["review"])
        arguments = ["review", baseline_directory, "--data", data_path, "--out", directory / "review"]
        usage = measure_command(*GOVREPORT_COMMAND, *arguments, *common_arguments)
        print_row("Review, a Parquet directory", f"{millions:g}", usage, f"{usage.seconds / millions:.2f}")


if __name__ == "__main__":
    main()
