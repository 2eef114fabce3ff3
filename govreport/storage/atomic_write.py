"""Changing several files of a directory as one transaction."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from govreport.filesystem import create_write_error
from govreport.storage.directory_lock import lock_directory

# Temporary files are created beside their targets, so that they inherit the directory's ACL on Windows.
_TEMPORARY_PREFIX = ".govreport.tmp."

type FileChange = tuple[str, bytes | None]  # a file name, and its new content or None to remove the file


@dataclass(frozen=True)
class _Operation:
    """The replacement or removal of `target`, in one rename."""

    target: Path
    content: bytes | None
    staged_path: Path
    backup_path: Path

    def stage_content(self) -> None:
        if self.target.is_dir():
            raise IsADirectoryError(0, f"{self.target.name} is a directory")
        if self.content is not None:
            with self.staged_path.open("xb") as file:
                if self.target.exists():
                    _copy_permissions(self.target, self.staged_path)
                _write_durably(file, self.content)

    def commit_change(self) -> None:
        if self.target.exists(follow_symlinks=False):
            if self.content is None:
                self.target.replace(self.backup_path)
            else:
                shutil.copy2(self.target, self.backup_path, follow_symlinks=False)
        if self.content is not None:
            self.staged_path.replace(self.target)

    def revert_change(self) -> None:
        """Undo `commit_change`, which may have been interrupted or never called."""
        if self.staged_path.exists():
            return
        if self.backup_path.exists(follow_symlinks=False):
            self.backup_path.replace(self.target)
        elif self.content is not None:
            self.target.unlink()


def apply_changes(directory: Path, changes: Sequence[FileChange]) -> None:
    """Apply `changes` in order, once all content is on disk. A replaced file keeps its permissions.

    An exception reverts all of them. A killed process leaves a prefix of `changes` applied.
    """
    operations = [
        _Operation(
            directory / name,
            content,
            staged_path=directory / f"{_TEMPORARY_PREFIX}{index}.new",
            backup_path=directory / f"{_TEMPORARY_PREFIX}{index}.old",
        )
        for index, (name, content) in enumerate(changes)
    ]
    with lock_directory(directory):
        try:
            _remove_temporary_files(directory)  # of a killed process, since this one holds the lock
            for operation in operations:
                operation.stage_content()
            _commit_operations(operations)
        except OSError as error:
            raise create_write_error(directory, error) from None
        finally:
            with suppress(OSError):
                _remove_temporary_files(directory)


def create_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, which must not exist."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
        try:
            with file:
                _write_durably(file, content)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise create_write_error(path.parent, error) from None


def _commit_operations(operations: Sequence[_Operation]) -> None:
    """Roll back if a rename fails, as it does on Windows for a PDF that is open in a viewer."""
    try:
        for operation in operations:
            operation.commit_change()
    except BaseException:
        with suppress(OSError):  # the first failure ends the rollback, which leaves a prefix of `operations` applied
            for operation in reversed(operations):
                operation.revert_change()
        raise


def _write_durably(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the group, the mode and the POSIX ACL. On Windows, `destination` keeps the ACL that it inherited."""
    if sys.platform != "win32":
        with suppress(PermissionError):  # the user is not a member of the group
            os.chown(destination, -1, source.stat().st_gid)
        shutil.copystat(source, destination)


def _remove_temporary_files(directory: Path) -> None:
    for path in directory.glob(f"{_TEMPORARY_PREFIX}*"):
        path.unlink()
