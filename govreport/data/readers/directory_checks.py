"""Rejection of directories whose files together would count a row twice."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from govreport.data.data_path import DataPath
from govreport.errors import InputError

# Each pattern matches a path in the transaction log of a table format.
_LOG_PATTERNS_BY_TABLE_FORMAT = {
    "Delta Lake": r"(^|/)_delta_log/",
    "Iceberg": r"(^|/)metadata/v?\d+(-[\da-f-]+)?(\.gz)?\.metadata\.json(\.gz)?$",
    "Hudi": r"(^|/)\.hoodie(/|_partition_metadata)",
    "Spark streaming": r"(^|/)_spark_metadata/",
}
_LOG_DIRECTORY_NAMES = ["_delta_log", "metadata", ".hoodie", "_spark_metadata"]
# What file managers and browsers add to a name: "a - Copy (2)", "a copy 2", "a (copy)", "a (1)" and "Copy of a".
_COPY_AFFIX = re.compile(
    r"^copy of |( - (copy|kopie|copie|copia)( \(\d+\))?| copy( \d+)?| \((copy|\d+)\))+(?=\.|$)", re.IGNORECASE
)


def reject_lakehouse_table(directory: DataPath) -> None:
    """Raise InputError if `directory` contains a table that has a transaction log, or is a partition of one."""
    paths = [directory.to_relative_path(path) for path in directory.filesystem.find(directory.path)]
    paths += _iter_ancestor_log_paths(directory)
    for table_format, pattern in _LOG_PATTERNS_BY_TABLE_FORMAT.items():
        if any(re.search(pattern, path) for path in paths):
            raise InputError(
                directory.display_path,
                f"it has the files of a table in {table_format} format, which can include superseded and deleted rows",
                "Export the table's current rows to plain Parquet. In Python, you can also read it with its own "
                "library and pass the Arrow table or DataFrame.",
                code="lakehouse_table",
            )


def _iter_ancestor_log_paths(directory: DataPath) -> Iterator[str]:
    """Yield the log files above a partition such as `year=2026`, or beside Iceberg's `data` directory."""
    path = directory.path.rstrip("/")
    while "=" in PurePosixPath(path).name or PurePosixPath(path).name == "data":
        path, _, _ = path.rpartition("/")
        for name in _LOG_DIRECTORY_NAMES:
            if directory.filesystem.isdir(f"{path}/{name}"):
                yield from directory.filesystem.find(f"{path}/{name}", maxdepth=1)


def reject_named_copies(directory: DataPath, files: Sequence[DataPath]) -> None:
    """Raise InputError if one of `files` is named as a copy of another, even if it has since been edited."""
    relative_paths = dict.fromkeys(directory.to_relative_path(file.path) for file in files)
    for path in relative_paths:
        original_path = "/".join(_COPY_AFFIX.sub("", component) for component in path.split("/"))
        if original_path != path and original_path in relative_paths:
            raise InputError(
                directory.display_path,
                f"{path!r} is named as a copy of {original_path!r}, so their rows would be counted twice",
                "Move one out of the directory or, if they have different rows, rename it.",
                code="duplicate_file",
            )


def find_identical_files(files: Sequence[DataPath]) -> Iterator[tuple[DataPath, DataPath]]:
    """Yield each of `files` that has the bytes of an earlier one, after that one. Only equal sizes are hashed."""
    files_by_size = defaultdict(list)
    for file in files:
        files_by_size[file.filesystem.size(file.path)].append(file)
    files_by_digest: dict[str, DataPath] = {}
    for candidates in files_by_size.values():
        for file in candidates if len(candidates) > 1 else []:
            original = files_by_digest.setdefault(file.compute_fingerprint().sha256, file)
            if original is not file:
                yield original, file
