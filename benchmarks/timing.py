"""Measure the wall time and peak memory of whole processes, and print them as Markdown tables."""

import compileall
import multiprocessing
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
GOVREPORT_COMMAND = [sys.executable, "-m", "govreport"]
MAXRSS_UNITS_PER_GIB = 2**30 if sys.platform == "darwin" else 2**20  # bytes on macOS, KiB on Linux
MAX_STDERR_LENGTH = 2000


class ResourceUsage(NamedTuple):
    seconds: float
    peak_gib: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_gib:.2f} GiB"


def compile_bytecode():
    """Compile govreport in advance, so that no measurement includes compilation."""
    compileall.compile_dir(ROOT / "govreport", quiet=1)


def measure_command(*command):
    """Return the wall time of `command` and the peak memory of its largest process. Exit if it fails."""
    arguments = [str(argument) for argument in command]
    start_time = time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        stderr = process.stderr.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        sys.exit(f"{shlex.join(arguments)} failed:\n{stderr.decode()[-MAX_STDERR_LENGTH:]}")
    return ResourceUsage(time.perf_counter() - start_time, usage.ru_maxrss / MAXRSS_UNITS_PER_GIB)


def ensure_data(path, write_data, *arguments):
    """Return `path`, after calling `write_data(path, *arguments)` if it does not exist.

    The call runs in a subprocess, because a child's peak memory starts from that of its parent.
    """
    if not path.exists():
        partial_path = path.with_name(f"partial_{path.name}")  # an interrupted write must not be reused
        process = multiprocessing.Process(target=write_data, args=(partial_path, *arguments))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"Writing {path} failed with exit code {process.exitcode}.")
        partial_path.rename(path)
    return path


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*column_names):
    print_row(*column_names)
    print_row(*("---" for _ in column_names))
