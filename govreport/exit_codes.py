"""The exit codes of the command line."""

from enum import IntEnum


class ExitCode(IntEnum):
    GATE_FAILED = 1  # `--fail-on` was met, or `verify` did not pass
    INPUT_ERROR = 2
    UNEXPECTED_ERROR = 3
    INTERRUPTED = 130  # 128 + SIGINT
