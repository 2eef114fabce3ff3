"""Running several commands with one interpreter start, since the imports take longer than most commands."""

import contextlib
import io
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

from helpers.fixtures import CliResult, run_cli

# Bash expands the arguments, writes them as one line with a NUL before each, and reads the exit code.
_DELEGATE_FUNCTION = r"""run_in_process() { printf '\0%s' "$@"; echo; read -r exit_code; return "$exit_code"; }"""
# A line with a pipe, a redirection or several commands starts real processes.
_SIMPLE_COMMAND_PATTERN = re.compile(r"(?m)^(?:\.venv/bin/)?(govreport|python(?= \S+\.py\b))(?= [^|&;<>\n]*$)")


def run_shell_script(script):
    """Run `script` in the working directory, assert that every command exits with code 0, and return stdout."""
    script = _DELEGATE_FUNCTION + "\n" + _SIMPLE_COMMAND_PATTERN.sub(r"run_in_process \1", script)
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "200"}
    outputs = []
    with (
        mock.patch.dict(os.environ, environment),
        tempfile.TemporaryFile("w+", encoding="utf-8") as stderr,
        subprocess.Popen(
            ["bash", "-exo", "pipefail", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
        ) as process,
    ):
        for line in process.stdout:
            output, *command = line.removesuffix("\n").split("\0")
            outputs.append(output)
            if command:
                program, *arguments = command
                result = run_cli(*arguments) if program == "govreport" else _run_python_file(*arguments)
                assert result.code == 0, (command, result.out, result.err)
                outputs.append(result.out)
                print(result.code, file=process.stdin, flush=True)
        exit_code = process.wait()
        stderr.seek(0)
        assert exit_code == 0, stderr.read()[-2000:]
    return "\n".join(outputs)


def run_cli_in_subprocess(*argument_lists, setup_code="", cwd=None):
    """Run `setup_code` in a new interpreter, then the CLI for each of `argument_lists`. Return each `CliResult`."""
    script = (
        f"import json, sys\n{setup_code}\n"
        "sys.path.append(sys.argv[1])\n"
        "from helpers.fixtures import run_cli\n"
        "print(json.dumps([run_cli(*arguments) for arguments in json.loads(sys.argv[2])]))"
    )
    command = [sys.executable, "-c", script, Path(__file__).parents[1], json.dumps(argument_lists, default=str)]
    output = subprocess.check_output(command, cwd=cwd, timeout=300)
    return [CliResult(*values) for values in json.loads(output)]


def _run_python_file(path, *arguments):
    with (
        mock.patch.object(sys, "argv", [path, *arguments]),
        mock.patch.object(sys, "path", [str(Path(path).parent.absolute()), *sys.path]),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        warnings.catch_warnings(action="ignore"),
    ):
        runpy.run_path(str(Path(path).absolute()), run_name="__main__")
    return CliResult(0, stdout.getvalue(), "")
