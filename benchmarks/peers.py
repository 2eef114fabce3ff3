"""Compare govreport with ValidMind, Evidently and optbinning on the same synthetic loans.

Each peer is installed with uv into its own environment under the work directory, and runs its script in peer_jobs/.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from timing import GOVREPORT_COMMAND, compile_bytecode, ensure_data, measure_command, print_header, print_row

# Only the data subprocess needs pandas. Importing it here would raise the floor of each job's peak memory.
lazy import synthetic_loans

JOB_DIRECTORY = Path(__file__).parent / "peer_jobs"
PEER_REQUIREMENTS = {
    "validmind": ["validmind[stats]==2.15.0", "pandas<3"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "optbinning": ["optbinning==1.0.0", "jinja2"],
}
OUT_OF_TIME_DRIFT = 0.5


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", "--no-config", *arguments], check=True)


def ensure_environment(directory, requirements, python):
    """Return the interpreter of the environment in `directory`, after installing `requirements` into it."""
    interpreter = directory / "bin" / "python"
    if not interpreter.exists():
        run_uv("venv", "--no-project", "--python", python, directory)
    run_uv("pip", "install", "--compile-bytecode", "--python", interpreter, *requirements)
    return interpreter


def write_inputs(directory, row_count):
    """Write dev.csv, oot.csv and govreport's model.yaml into `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "model.yaml").write_text(json.dumps(synthetic_loans.build_spec()))
    for role, seed, drift in (("dev", 1, 0.0), ("oot", 2, OUT_OF_TIME_DRIFT)):
        loans = synthetic_loans.generate_loans(row_count, seed, drift=drift)
        loans[synthetic_loans.DEFAULT_MODEL_COLUMNS].to_csv(directory / f"{role}.csv", index=False)


def build_commands(directory, interpreters):
    """Return the command of each job, by name, for the inputs in `directory`."""
    dev_path, oot_path = directory / "dev.csv", directory / "oot.csv"
    validate_command = [*GOVREPORT_COMMAND, "validate", directory / "model.yaml", "--dev", dev_path, "--oot", oot_path]
    commands = {
        f"govreport, {formats}": [*validate_command, "--out", directory / "report", "--force", "--format", formats]
        for formats in ("html", "html,pdf")
    }
    for peer, interpreter in interpreters.items():
        # -E ignores PYTHONPATH, so that a peer imports only from its own environment.
        script = JOB_DIRECTORY / f"{peer}_job.py"
        commands[peer] = [interpreter, "-E", script, dev_path, oot_path, directory / f"{peer}.html"]
    return commands


def measure_fastest_rounds(commands, round_count):
    """Return each command's fastest round. The commands are interleaved, so that background load affects all alike."""
    rounds = [{name: measure_command(*command) for name, command in commands.items()} for _ in range(round_count)]
    return {name: min(usages[name] for usages in rounds) for name in commands}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", type=Path, help="for the peers' environments, the data and the reports")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000], help="row counts per sample")
    parser.add_argument("--rounds", type=int, default=3, help="each job's fastest round is reported")
    parser.add_argument("--python", default="3.11", help="version or path of the interpreter for new peer environments")
    options = parser.parse_args()

    compile_bytecode()
    interpreters = {
        peer: ensure_environment(options.work_directory / "environments" / peer, requirements, options.python)
        for peer, requirements in PEER_REQUIREMENTS.items()
    }
    print_header("Rows per sample", "Job", "Time, memory", *(f"Time / {peer}" for peer in interpreters))
    for row_count in options.rows:
        directory = ensure_data(options.work_directory / f"loans_{row_count}", write_inputs, row_count)
        usages = measure_fastest_rounds(build_commands(directory, interpreters), options.rounds)
        for name, usage in usages.items():
            ratios = (
                "" if name in interpreters else f"{usage.seconds / usages[peer].seconds:.2f}" for peer in interpreters
            )
            print_row(f"{row_count:,}", name, usage, *ratios)


if __name__ == "__main__":
    main()
