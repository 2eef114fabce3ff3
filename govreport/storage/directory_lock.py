"""The lock that gives one thread of one process exclusive write access to a directory."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy import filelock

from govreport.errors import InputError, Parameter
from govreport.filesystem import create_write_error

LOCK_FILE_NAME = ".govreport.lock"
_LOCK_FILE_MODE = 0o666  # any user who can write to the directory can reuse the file of a killed process


@contextmanager
def lock_directory(directory: Path, timeout_seconds: float = 0) -> Iterator[None]:
    """Create and lock `directory`. On exit, remove the directories that were created and are empty.

    The lock is reentrant within a thread. The operating system releases it if the process is killed.
    """
    with ExitStack() as stack:
        try:
            for path in (*reversed(directory.parents), directory):
                if not path.is_dir():
                    path.mkdir(exist_ok=True)
                    stack.callback(_remove_empty_directory, path)
            lock_path = directory.resolve() / LOCK_FILE_NAME
            lock = filelock.FileLock(lock_path, mode=_LOCK_FILE_MODE, is_singleton=True)
            stack.enter_context(lock.acquire(timeout=timeout_seconds))
        except filelock.Timeout:
            remedy = t"Wait until it has finished, or give another directory as {Parameter('out')}."
            raise InputError(str(directory), "another run is writing to it", remedy, code="output_locked") from None
        except OSError as error:
            raise create_write_error(directory, error) from None
        if lock.lock_counter == 1:
            stack.callback(_remove_lock_file, lock_path)
        yield


def _remove_lock_file(path: Path) -> None:
    """Called before the release. filelock retries if it locks an unlinked file, and on Windows unlinks it itself."""
    with suppress(OSError):
        path.unlink()


def _remove_empty_directory(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()
