"""The CSV file of the rows whose production score differs. It is the only output that holds customer rows."""

import csv
import math
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from govreport.errors import InputError, Parameter

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # the last four are full-width
_OWNER_ONLY_MODE = 0o600


@dataclass(frozen=True)
class DifferencesFile:
    path: Path
    force: bool = False  # whether an existing file is replaced

    def require_writable(self, data_sources: Iterable[object]) -> None:
        """Raise InputError before the run starts. Even with `force`, none of `data_sources` is replaced."""
        if self.path.suffix.lower() != ".csv" or self.path.is_dir():
            raise self._create_path_error("is not the name of a CSV file", "Give a file name that ends in .csv.")
        for source in data_sources:
            if isinstance(source, str | Path) and self._is_within(Path(source).expanduser()):
                raise self._create_path_error("is an input of this run, or in an input directory", "Give another path.")
        if self.path.exists(follow_symlinks=False) and not self.force:
            raise self._create_exists_error()
        try:
            tempfile.TemporaryFile(dir=next(path for path in self.path.absolute().parents if path.exists())).close()
        except OSError as error:
            raise self._create_write_error(error) from None

    def require_outside(self, output_directory: Path) -> None:
        if self._is_within(output_directory):
            cause = "is in the output directory, which must hold no customer rows"
            raise self._create_path_error(cause, "Give a path outside that directory.")

    def write_rows(self, rows: Iterable[Sequence[object]]) -> None:
        """Write `rows` to a temporary file that only its owner can read, and rename that to `path`."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(
                "w",
                encoding="utf-8-sig",
                newline="",
                prefix=".differences.",
                dir=self.path.parent,
                delete_on_close=False,
            ) as file:
                csv.writer(file, quoting=csv.QUOTE_STRINGS).writerows(map(_to_csv_value, row) for row in rows)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                self._rename_temporary_file(Path(file.name))
        except OSError as error:
            raise self._create_write_error(error) from None

    def _rename_temporary_file(self, temporary_path: Path) -> None:
        if not self.force:
            try:
                self.path.touch(_OWNER_ONLY_MODE, exist_ok=False)  # another process may have created it during the run
            except FileExistsError:
                raise self._create_exists_error() from None
        temporary_path.replace(self.path)

    def _is_within(self, path: Path) -> bool:
        return self.path.resolve().is_relative_to(path.resolve())

    def _create_path_error(self, cause: str, remedy: str) -> InputError:
        return InputError(
            Parameter("differences"), f"{str(self.path)!r} {cause}", remedy, code="invalid_differences_path"
        )

    def _create_exists_error(self) -> InputError:
        remedy = t"Give another path, or replace it with {Parameter('force')}."
        return InputError(
            Parameter("differences"), f"{str(self.path)!r} exists", remedy, code="differences_file_exists"
        )

    def _create_write_error(self, error: OSError) -> InputError:
        cause = f"cannot write {str(self.path)!r}: {error.strerror or error}"
        return InputError(Parameter("differences"), cause, "Give another path.", code="unwritable_output")


def _to_csv_value(value: object) -> object:
    """Return None for a missing value, and prefix an apostrophe to text that a spreadsheet would evaluate."""
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text
