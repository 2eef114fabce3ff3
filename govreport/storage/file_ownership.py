"""The record of the files that govreport wrote to a directory. Only those are replaced or removed without `force`."""

import hashlib
import shutil
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from govreport.base_record import Record
from govreport.errors import InputError, Notice, Parameter, format_quoted_list
from govreport.filesystem import create_write_error, read_file_bytes
from govreport.storage.atomic_write import FileChange, apply_changes

RECORD_FILE_NAME = ".govreport.json"
BACKUP_DIRECTORY_NAME = "superseded"


class FileEntry(Record):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]  # never a path, so a record cannot refer outside its directory
    sha256: str
    run_id: str | None = None  # the run that the file describes, if it is obsolete beside any other
    is_adopted: bool = False  # `sha256` was computed after the file was written, so it may include edits


class _OwnershipRecord(Record):
    files: list[FileEntry] = []  # after a killed write, a name has an entry for its old and for its new content


def create_replacement_error(directory: Path, protected_content: str) -> InputError:
    remedy = t"Give another directory as {Parameter('out')}, or use {Parameter('force')} to replace it."
    return InputError(str(directory), f"it holds {protected_content}", remedy, code="output_not_replaceable")


class OwnedFiles:
    """The files that govreport wrote to `directory`. Create and use it inside one `lock_directory` block."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.entries: dict[str, FileEntry] = {}
        for entry in self._read_record().files:
            if self._has_file(entry.name) and (entry.name not in self.entries or self._matches_digest(entry)):
                self.entries[entry.name] = entry

    def register_file(self, name: str, run_id: str | None = None, *, is_adopted: bool = False) -> None:
        """Take ownership of the file `name`, if it exists. An adopted file is copied before it is replaced."""
        if (sha256 := self._compute_digest(name)) is not None:
            self.entries[name] = FileEntry(name=name, sha256=sha256, run_id=run_id, is_adopted=is_adopted)

    def list_other_run_files(self, run_id: str) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.run_id not in (None, run_id)]

    def require_unmodified(self, names: Iterable[str]) -> None:
        """Raise InputError if a file in `names` exists, and is not as govreport wrote it."""
        names = sorted({name for name in names if self._has_file(name)})
        names = [name for name in names if name not in self.entries or not self._matches_digest(self.entries[name])]
        for name in names:
            if self._is_signed_pdf(name):
                raise create_replacement_error(self.directory, f"a digitally signed PDF, {name!r}")
        if modified_names := [name for name in names if name in self.entries]:
            description = f"{format_quoted_list(modified_names)}, edited since govreport wrote it"
            raise create_replacement_error(self.directory, description)
        if names:
            description = f"{format_quoted_list(names)}, which govreport has no record of writing"
            raise create_replacement_error(self.directory, description)

    def adopt_file(self, name: str, run_id: str) -> None:
        """Take ownership of a file from before the record existed, unless it is digitally signed."""
        if name not in self.entries and not self._is_signed_pdf(name):
            self.register_file(name, run_id, is_adopted=True)

    def write_files(
        self, files: Mapping[str, bytes], obsolete_names: Collection[str], *, run_id: str | None = None, force: bool
    ) -> list[Path]:
        """Write `files` by name, remove the other files in `obsolete_names`, and return the written paths.

        The first of `files` is replaced after all other old files are removed, and before any other is written. A
        killed process therefore never leaves an old file beside a new one.
        """
        old_names = [name for name in dict.fromkeys((*files, *obsolete_names)) if self._has_file(name)]
        if not force:
            self.require_unmodified(old_names)
            self._back_up_adopted_files(old_names, files)
        new_entries = [
            FileEntry(name=name, sha256=hashlib.sha256(content).hexdigest(), run_id=run_id)
            for name, content in files.items()
        ]
        kept_entries = [entry for name, entry in self.entries.items() if name not in old_names]
        first_name = next(iter(files), None)
        changes: list[FileChange] = [
            (RECORD_FILE_NAME, _serialize_record([*self.entries.values(), *new_entries])),
            *((name, None) for name in old_names if name != first_name),
            *files.items(),
            (RECORD_FILE_NAME, _serialize_record([*kept_entries, *new_entries])),
        ]
        apply_changes(self.directory, changes)
        self.entries = {entry.name: entry for entry in (*kept_entries, *new_entries)}
        return [self.directory / name for name in files]

    def _back_up_adopted_files(self, names: Iterable[str], new_files: Mapping[str, bytes]) -> None:
        for name in names:
            entry, path = self.entries[name], self.directory / name
            if not entry.is_adopted or new_files.get(name) == read_file_bytes(path):
                continue
            backup_path = self.directory / BACKUP_DIRECTORY_NAME / f"{path.stem}.{entry.sha256[:12]}{path.suffix}"
            try:
                backup_path.parent.mkdir(exist_ok=True)
                shutil.copy2(path, backup_path)
            except OSError as error:
                raise create_write_error(self.directory, error) from None
            message = f"{path} had no recorded digest and may have been edited, so it was copied to {backup_path}."
            warnings.warn(Notice(message), stacklevel=1)

    def _read_record(self) -> _OwnershipRecord:
        """A missing or damaged record is empty, so it permits no replacement."""
        if (path := self.directory / RECORD_FILE_NAME).is_file():
            with suppress(ValidationError):
                return _OwnershipRecord.model_validate_json(read_file_bytes(path))
        return _OwnershipRecord()

    def _has_file(self, name: str) -> bool:
        path = self.directory / name
        return path.is_symlink() or path.is_file()

    def _matches_digest(self, entry: FileEntry) -> bool:
        return self._compute_digest(entry.name) == entry.sha256

    def _compute_digest(self, name: str) -> str | None:
        """Return None unless `name` is a regular file. govreport writes no symlinks."""
        path = self.directory / name
        return hashlib.sha256(read_file_bytes(path)).hexdigest() if path.is_file(follow_symlinks=False) else None

    def _is_signed_pdf(self, name: str) -> bool:
        path = self.directory / name
        return path.suffix == ".pdf" and path.is_file() and b"/ByteRange" in read_file_bytes(path)


def _serialize_record(entries: Iterable[FileEntry]) -> bytes:
    record = _OwnershipRecord(files=sorted(entries, key=lambda entry: entry.name))
    return record.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"
