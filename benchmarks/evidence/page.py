"""Write docs/evidence.md and reconciled_figures.md from page.md, the reconciliations and the simulation."""

import argparse
import importlib
import importlib.metadata
import json
import platform
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from string import Template

from markdown_format import format_difference, format_table
from published import PublishedValue, reconcile_published_values
from simulation import CELLS, simulate_cells
from simulation_summary import SimulationSummary

DIRECTORY = Path(__file__).parent
ROOT = DIRECTORY.parents[1]
PUBLISHED_PATH = DIRECTORY / "published.json"
SIMULATED_PATH = DIRECTORY / "simulated.json"
DEFAULT_CELL_PATTERNS = ["sound/*", "classic/*", "power/*", "book/*", "fault/*"]  # all but coverage/*
FIGURES_TEMPLATE = """\
<!-- Written by page.py. -->

# Reconciled figures

[The evidence page](../../docs/evidence.md) summarises these, and gives their sources.

## R

$r_all

## Published

$published_all
"""


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path, entries):
    """Write `entries` as a JSON object with one key per line."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def describe_machine():
    processor = platform.machine()
    cpu_info_path = Path("/proc/cpuinfo")
    if cpu_info_path.exists():
        for line in cpu_info_path.read_text().splitlines():
            key, _, value = line.partition(": ")
            if key.strip() == "model name":
                processor = value
                break
    return f"{processor}, Python {platform.python_version()}"


def summarize_r_reconciliation():
    """Return the values of the `r_*` placeholders, from the comparisons that the test suite makes."""
    sys.path.insert(0, str(ROOT / "tests"))
    comparisons = list(importlib.import_module("reference.reconciliation").iter_comparisons())

    def compute_relative_difference(comparison):
        *_, expected, actual = comparison
        return abs(actual / expected - 1) if expected else abs(actual)

    def format_cells(comparison):
        _, statistic, source, expected, actual = comparison
        difference = format_difference(compute_relative_difference(comparison))
        return [statistic, f"`{source}`", f"{expected:.9g}", f"{actual:.9g}", difference]

    groups = {}
    for comparison in comparisons:
        groups.setdefault(comparison.group, []).append(comparison)
    summary_rows = [
        [name, len(group), *format_cells(max(group, key=compute_relative_difference))] for name, group in groups.items()
    ]
    all_rows = [[comparison.group, *format_cells(comparison)] for comparison in comparisons]
    value_header = ["From", "R", "Ours", "Relative difference"]
    versions = read_json(ROOT / "tests" / "reference" / "r_values.json")["versions"]
    return {
        "r_count": len(comparisons),
        "r_max_difference": format_difference(max(map(compute_relative_difference, comparisons))),
        "r_versions": ", ".join(f"{package} {version}" for package, version in versions.items()),
        "r_summary": format_table(["Group", "Figures", "The one furthest off", *value_header], summary_rows),
        "r_all": format_table(["Group", "Statistic", *value_header], all_rows),
    }


def summarize_published_reconciliation(examples):
    """Return the values of the `published_*` placeholders, from the content of published.json."""

    def count_exact(values):
        return sum(value.excess_difference == 0 for value in values)

    def format_max_difference(values):
        return format_difference(max(value.excess_difference for value in values))

    all_values, summary_rows, all_rows = [], [], []
    for name, example in examples.items():
        values = [PublishedValue(*fields) for fields in example["figures"]]
        all_values.extend(values)
        summary_rows.append([name, example["source"], len(values), count_exact(values), format_max_difference(values)])
        for value in values:
            actual_text = f"{value.actual:.{value.decimal_count + 2}f}"
            difference = format_difference(value.difference)
            all_rows.append([name, value.category, f"`{value.name}`", value.printed_text, actual_text, difference])
    summary_header = ["Case", "Source", "Figures", "Equal as printed", "Largest relative gap beyond rounding"]
    return {
        "published_count": len(all_values),
        "published_exact_count": count_exact(all_values),
        "published_max_difference": format_max_difference(all_values),
        "published_summary": format_table(summary_header, summary_rows),
        "published_all": format_table(["Case", "Kind", "Figure", "Published", "Ours", "Difference"], all_rows),
    }


def describe_code():
    """Return the last commit that changed the govreport package, and whether the working tree differs from it."""

    def run_git(*arguments):
        command = ["git", *arguments, "--", "govreport"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()

    try:
        commit = run_git("log", "-1", "--format=`%h`")
        return f"{commit} with uncommitted changes" if run_git("status", "--porcelain") else commit
    except OSError, subprocess.CalledProcessError:
        return f"release {importlib.metadata.version('govreport')}"


def select_cells(patterns, run_count, stored_names):
    """Return the cells that match `patterns`, and those that are not among `stored_names`."""
    return [
        cell._replace(run_count=run_count or cell.run_count)
        for cell in CELLS
        if cell.name not in stored_names or any(fnmatchcase(cell.name, pattern) for pattern in patterns)
    ]


def update_simulation(options):
    """Run the selected cells, print their targets, and return the summary of all cells."""
    stored = read_json(SIMULATED_PATH)
    cells = select_cells([] if options.runs == 0 else options.cells, options.runs, stored)
    origin = {"code": describe_code(), "machine": describe_machine()}
    for name, counts in simulate_cells(cells, options.workers):
        print(f"{name}: {counts['runs']} runs, {counts['seconds']:.0f} s", file=sys.stderr)
        stored[name] = counts | origin
        stored = {cell.name: stored[cell.name] for cell in CELLS if cell.name in stored}
        if not options.dry_run:
            write_json(SIMULATED_PATH, stored)  # after each cell, so that an interrupt loses no finished cell
    summary = SimulationSummary(stored)
    print(summary.format_console_report([cell.name for cell in cells]))
    return summary


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cells",
        nargs="+",
        default=DEFAULT_CELL_PATTERNS,
        metavar="PATTERN",
        help="glob patterns of the cells to run; the others keep their stored results (default: %(default)s)",
    )
    parser.add_argument("--runs", type=int, help="run count of each cell, in place of its default; 0 runs no cell")
    parser.add_argument("--workers", type=int, help="process count (default: one per CPU)")
    parser.add_argument("--dry-run", action="store_true", help="print the results, and write no file")
    parser.add_argument(
        "--public", type=Path, help="directory of published.json and its data, to recompute those values"
    )
    options = parser.parse_args()
    if options.runs is not None and options.runs < 0:
        parser.error(f"--runs must be at least 0, not {options.runs}")
    for pattern in options.cells:
        if not any(fnmatchcase(cell.name, pattern) for cell in CELLS):
            parser.error(f"--cells {pattern!r} matches no cell; the keys of {SIMULATED_PATH.name} are the cell names")
    return options


def main():
    options = parse_options()
    summary = update_simulation(options)
    if options.dry_run:
        return
    if options.public:
        write_json(PUBLISHED_PATH, reconcile_published_values(options.public))
    substitutions = {
        **summarize_r_reconciliation(),
        **summarize_published_reconciliation(read_json(PUBLISHED_PATH)),
        **summary.build_substitutions(),
    }
    templates_by_path = {
        ROOT / "docs" / "evidence.md": (DIRECTORY / "page.md").read_text(encoding="utf-8"),
        DIRECTORY / "reconciled_figures.md": FIGURES_TEMPLATE,
    }
    for path, template in templates_by_path.items():
        path.write_text(Template(template).substitute(substitutions), encoding="utf-8")


if __name__ == "__main__":
    main()
