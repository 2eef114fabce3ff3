"""Finding a run's inputs, and earlier runs, by their digests. No name from a record is ever used as a path."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from govreport.data.data_path import DataPath
from govreport.errors import InputError, Parameter
from govreport.evaluation.sample_loader import InputFile
from govreport.models.estimator_source import ModelFile
from govreport.results.run import Run
from govreport.storage.results_json import RESULTS_FILE_NAME, load_run


class DataDirectory:
    """The readable files and directories under `root`. Symlinks that resolve outside `root` are skipped."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            remedy = t"Give the directory that holds the run's inputs as {Parameter('data_dir')}."
            raise InputError(str(root), "there is no such directory", remedy, code="directory_not_found")
        self.root = root.resolve()
        self.files: list[Path] = []
        self.skipped_names: list[str] = []  # of entries that are unreadable or resolve outside `root`
        directories: list[Path] = []
        unsafe_paths: list[Path] = []
        for parent, directory_names, file_names in os.walk(self.root):
            directory_names.sort()  # in place, which makes the traversal order deterministic
            directories.append(Path(parent))
            for name in sorted([*directory_names, *file_names]):
                path = Path(parent, name)
                if not self._is_readable_within_root(path):
                    self.skipped_names.append(name)
                    unsafe_paths.append(path)
                elif path.is_file():
                    self.files.append(path)
                elif path.is_symlink() or not path.is_dir():  # a symlink to a directory, or a special file
                    unsafe_paths.append(path)
        # A directory input is read recursively, so it must have no unsafe descendant.
        self.directories = [
            directory for directory in directories if not any(path.is_relative_to(directory) for path in unsafe_paths)
        ]

    def _is_readable_within_root(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root) and os.access(path, os.R_OK)

    def find_input(self, input_file: InputFile) -> Path | None:
        """Return the first path that has the size and SHA-256 of `input_file`."""
        is_directory_input = "files" in input_file.read
        return self._find_by_digest(self.directories if is_directory_input else self.files, input_file)

    def find_model_file(self, model_file: ModelFile) -> Path | None:
        """Prefer the recorded name among identical files, because a suffix can identify the format."""
        return self._find_by_digest(sorted(self.files, key=lambda path: path.name != model_file.name), model_file)

    @staticmethod
    def _find_by_digest(paths: list[Path], input_file: InputFile | ModelFile) -> Path | None:
        for path in paths:
            with suppress(OSError):
                data_path = DataPath.from_source(path)
                byte_count = sum(Path(file.path).stat().st_size for file in data_path.list_files())
                if byte_count == input_file.size and data_path.compute_fingerprint().sha256 == input_file.sha256:
                    return path
        return None

    def has_name(self, name: str) -> bool:
        return any(path.name == name for path in (*self.files, *self.directories))

    @cached_property
    def runs(self) -> list[Run]:
        """The intact runs in every results.json and PDF."""
        runs = []
        for path in self.files:
            if path.name == RESULTS_FILE_NAME or path.suffix.lower() == ".pdf":
                with suppress(InputError):
                    runs.append(load_run(path))
        return runs
