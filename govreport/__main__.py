"""The entry point: interpreter settings for one short-lived process, then the command line."""

import atexit
import gc
import sys
lazy import traceback

from govreport.exit_codes import ExitCode
lazy from govreport.cli.commands import main


def start_cli() -> None:
    gc.set_threshold(500_000, 20, 100)  # imports allocate many objects and free none
    atexit.register(gc.freeze)  # skips the final collection
    sys.setswitchinterval(0.0002)  # reader threads need the GIL briefly, but often
    run_main()


def run_main() -> None:
    """Import and run `main`. Python's exit code for an uncaught exception would be `ExitCode.GATE_FAILED`."""
    try:
        main()
    except SystemExit:
        raise
    except KeyboardInterrupt:
        sys.exit(ExitCode.INTERRUPTED)
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        try:
            _print_unexpected_error(error)
        finally:  # printing can fail too
            sys.exit(ExitCode.UNEXPECTED_ERROR)


def _print_unexpected_error(error: BaseException) -> None:
    if isinstance(error, MemoryError):
        print("Error: out of memory.\nFree some memory, or use a machine that has more.", file=sys.stderr)
    else:
        traceback.print_exception(error)
        print("Error: govreport failed unexpectedly. Report it with the traceback above.", file=sys.stderr)


if __name__ == "__main__":
    start_cli()
