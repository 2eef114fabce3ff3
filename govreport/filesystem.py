"""Size-limited reads, write permission checks, and conversion of OSError to InputError."""

import tempfile
from pathlib import Path

from govreport.errors import InputError, Parameter


def require_writable_directory(output_directory: Path) -> None:
    """Raise InputError unless `output_directory` is writable or can be created, so that a run fails early."""
    candidates = (output_directory, *output_directory.absolute().parents)
    try:
        nearest_existing_path = next(path for path in candidates if path.exists())
        tempfile.TemporaryFile(dir=nearest_existing_path).close()
    except OSError as error:
        raise create_write_error(output_directory, error) from None


def create_write_error(output_directory: Path, error: OSError) -> InputError:
    remedy = "Choose another output path."
    if blocking_path := _find_non_directory(output_directory):
        cause = f"cannot create output directory {str(output_directory)!r}: {str(blocking_path)!r} is not a directory"
        return InputError(Parameter("out"), cause, remedy, code="not_a_directory")
    cause = f"cannot write to output directory {str(output_directory)!r}: {error.strerror or error}"
    return InputError(Parameter("out"), cause, remedy, code="unwritable_output")


def _find_non_directory(directory: Path) -> Path | None:
    """Return the component of `directory` that exists and is not a directory, such as a file or a broken symlink."""
    for path in (directory, *directory.parents):
        if path.exists(follow_symlinks=False) and not path.is_dir():
            return path
    return None


def read_file_bytes(path: Path) -> bytes:
    """Return the content of `path`. Raise InputError if it is unreadable."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise create_read_error(str(path), error) from None


def read_limited_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`. Raise InputError if it is unreadable or larger than `max_bytes`."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise create_read_error(str(path), error) from None
    if len(content) > max_bytes:
        cause = f"the file is larger than the limit of {max_bytes // 1024:,} KiB"
        raise InputError(str(path), cause, "Check that this is the correct file.", code="file_too_large")
    return content


def create_read_error(source_name: str, error: OSError) -> InputError:
    remedy = "Check the path and its permissions."
    if isinstance(error, FileNotFoundError):
        return InputError(source_name, "cannot be read: there is no such file", remedy, code="file_not_found")
    return InputError(source_name, f"cannot be read: {error.strerror or error}", remedy, code="unreadable_file")
