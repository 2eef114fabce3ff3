"""The cells of the Monte Carlo simulation, and their parallel execution."""

import time
import traceback
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np
from interval_coverage import SAMPLING_DESIGNS, simulate_coverage
from loan_book import REFERENCE_EVENT_RATE
from planted_faults import FAULT_FORMS
from population import SPEC, build_baseline_population, build_faulty_population
from sound_books import SOUND_BOOKS, run_sound_book
from threadpoolctl import threadpool_limits

import govreport
from govreport.checks.overall_status import get_effective_status

SEED = 20_270_105
MAX_ROW_COUNT = 20_000  # a larger sample is drawn as frequency weights
RUNS_PER_TASK = 20
POWER_FAULTS = ["rate", "gini", "psi"]
# Default run counts, by event count where they vary.
SOUND_RUN_COUNTS = {50: 1_000, 100: 1_000, 250: 1_000, 1_000: 400, 10_000: 200, 100_000: 200}
POWER_RUN_COUNTS = {50: 40, 100: 40, 250: 200, 1_000: 40, 10_000: 40}
COVERAGE_RUN_COUNTS = {250: 3_000, 1_000: 400}
CLASSIC_RUN_COUNT = 50
OTHER_RATE_RUN_COUNT = 50
SOUND_BOOK_RUN_COUNT = 400
PLANTED_FAULT_RUN_COUNT = 60
OTHER_EVENT_RATES = [0.01, 0.2, 0.5]
OTHER_RATE_EVENT_COUNT = 250


class Cell(NamedTuple):
    name: str  # "group/parameters", and the key in simulated.json
    run_count: int
    simulate_run: Callable  # takes a random generator; returns result keys, or a mapping from key to weight


def create_rng(cell_name, run_index):
    """The seed omits the cell's group, so that `sound` and `classic` cells grade the same samples."""
    _, _, parameters = cell_name.partition("/")
    return np.random.default_rng([SEED, zlib.crc32(parameters.encode()), run_index])


def format_cell_name(group, event_count, event_rate=REFERENCE_EVENT_RATE):
    return f"{group}/{event_count}/{event_rate}"


def list_result_keys(results):
    """Return the keys under which one run is counted."""
    run = results.record
    keys = {f"status {run.status}", f"action {run.recommendation.action}", f"cause {run.recommendation.cause}"}
    for check in run.checks:
        if get_effective_status(check) == "red":
            keys.add(f"red {check.id}")
        if run.check_metadata[check.id].invalidates and check.status in ("amber", "red"):
            keys |= {"invalid", f"breach {check.id}"}
    return keys


def _validate_population(event_count, event_rate, rng, *, fault=None, policy="standard"):
    """A fault is out of time. Without one, the test sample is in time or out of time with equal probability."""
    row_count = round(event_count / event_rate)
    is_discrete = row_count > MAX_ROW_COUNT
    spec = SPEC | {"weight": {"column": "weight", "kind": "frequency"}} if is_discrete else SPEC
    baseline = build_baseline_population(event_rate, is_discrete)
    test_population = build_faulty_population(fault, event_rate, is_discrete) if fault else baseline
    role = "oot" if fault or rng.random() < 0.5 else "val"
    samples = {"dev": baseline.draw_sample(rng, row_count), role: test_population.draw_sample(rng, row_count)}
    return list_result_keys(govreport.validate(spec, **samples, policy=policy, as_of="2026-12-31"))


def _simulate_sound_book(name, rng):
    runs = run_sound_book(name, rng)
    return {f"{command} {key}" for command, results in runs.items() for key in list_result_keys(results)}


def _simulate_planted_fault(form, rng):
    return list_result_keys(form.run(rng))


def _iter_cells():
    def create_cell(group, event_count, run_count, event_rate=REFERENCE_EVENT_RATE, **options):
        simulate_run = partial(_validate_population, event_count, event_rate, **options)
        return Cell(format_cell_name(group, event_count, event_rate), run_count, simulate_run)

    for event_count, run_count in SOUND_RUN_COUNTS.items():
        yield create_cell("sound", event_count, run_count)
        yield create_cell("classic", event_count, CLASSIC_RUN_COUNT, policy="classic")
    for event_rate in OTHER_EVENT_RATES:
        yield create_cell("sound", OTHER_RATE_EVENT_COUNT, OTHER_RATE_RUN_COUNT, event_rate)
    for fault in POWER_FAULTS:
        for event_count, run_count in POWER_RUN_COUNTS.items():
            yield create_cell(f"power/{fault}", event_count, run_count, fault=fault)
    for name in SOUND_BOOKS:
        yield Cell(f"book/{name}", SOUND_BOOK_RUN_COUNT, partial(_simulate_sound_book, name))
    for form in FAULT_FORMS:
        yield Cell(form.cell_name, PLANTED_FAULT_RUN_COUNT, partial(_simulate_planted_fault, form))
    for design in SAMPLING_DESIGNS:
        yield Cell(design.cell_name, COVERAGE_RUN_COUNTS[design.event_count], partial(simulate_coverage, design))


CELLS = list(_iter_cells())


def _simulate_runs(cell, run_indices):
    """Return the count of each result key. A run that raises counts as "error", which fails every target."""
    counts = Counter(runs=len(run_indices))
    start_time = time.process_time()
    with warnings.catch_warnings(action="ignore", category=govreport.Notice), threadpool_limits(1):
        for run_index in run_indices:
            try:
                counts.update(cell.simulate_run(create_rng(cell.name, run_index)))
            except Exception as error:
                error.add_note(f"In cell {cell.name}, run {run_index}.")
                if not counts["error"]:
                    traceback.print_exception(error, limit=-3)
                counts["error"] += 1
    counts["seconds"] = time.process_time() - start_time
    return counts


def simulate_cells(cells, worker_count=None):
    """Yield each cell's name and counts. They depend on neither `worker_count` nor the other cells."""
    executor = ProcessPoolExecutor(worker_count)
    try:
        futures_by_name = {
            cell.name: [
                executor.submit(_simulate_runs, cell, run_indices)
                for run_indices in batched(range(cell.run_count), RUNS_PER_TASK, strict=False)
            ]
            for cell in cells
        }
        for name, futures in futures_by_name.items():
            counts = sum((future.result() for future in futures), Counter())
            yield name, {key: round(count, 3) for key, count in sorted(counts.items())}
    finally:
        executor.shutdown(cancel_futures=True)
