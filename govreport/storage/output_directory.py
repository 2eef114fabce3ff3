"""Writing a run's files to its output directory, without replacing what must be kept."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from govreport.config.chapter_images import IMAGE_FILE_PREFIX
from govreport.config.chapter_loader import load_notes
from govreport.config.notes import Notes
from govreport.errors import InputError, Notice, Parameter, format_quoted_list
from govreport.filesystem import read_file_bytes
from govreport.formatting import format_list
from govreport.output_formats import REPORT_FORMATS
from govreport.results.apply_notes import merge_notes
from govreport.results.chapters import list_dropped_chapters, select_chapters
from govreport.results.rerun_notes import carry_over_notes, list_dropped_notes
from govreport.results.run import Run
from govreport.storage.chapter_export import build_image_files
from govreport.storage.file_ownership import OwnedFiles, create_replacement_error
from govreport.storage.notes_template import build_notes_template, is_notes_file_edited
from govreport.storage.results_json import RESULTS_FILE_NAME, StoredRun, load_run

NOTES_FILE_NAME = "notes.yaml"
NEW_NOTES_FILE_NAME = "notes.new.yaml"
REPORT_FILE_NAMES = [f"report.{extension}" for extension in REPORT_FORMATS]
_NOTES_FILE_NAMES = (NOTES_FILE_NAME, NEW_NOTES_FILE_NAME)
_ADOPTABLE_FILE_NAMES = ("report.html", "report.pdf")  # the other formats are meant to be edited


class OutputDirectory:
    """A directory, and the run that it holds. Create and use it inside one `lock_directory` block."""

    def __init__(self, path: Path, *, force: bool) -> None:
        self.path = path
        self.force = force
        self.owned_files = OwnedFiles(path)
        self.existing: Run | None = None
        with suppress(InputError):
            self.existing = load_run(path)
        if self.existing:
            if RESULTS_FILE_NAME not in self.owned_files.entries:  # written by release 0.1.0, or copied file by file
                for name in _ADOPTABLE_FILE_NAMES:
                    self.owned_files.adopt_file(name, self.existing.run_id)
            self.owned_files.register_file(RESULTS_FILE_NAME, self.existing.run_id)  # it matched its own digest
        for name in _NOTES_FILE_NAMES:  # these hold their own checksum, and an edited one is kept even with `force`
            if _has_edits(path / name):
                self.owned_files.entries.pop(name, None)
            else:
                self.owned_files.register_file(name)

    def carry_over_notes(self, run: Run) -> Run:
        """Return `run` with the notes of the run in the directory, if `run` is a rerun of it."""
        if self.existing is None or _is_ancestor(self.existing, run) or _describe_other_run(run, self.existing):
            return run
        try:
            return carry_over_notes(run, self.existing, str(self.path))
        except InputError as error:
            if self.force:
                return run
            cause = f"it holds a run whose notes cannot be carried over: {error.cause}"
            remedy = t"Give those that apply as {Parameter('notes')}, or use {Parameter('force')} to drop them all."
            raise InputError(str(self.path), cause, remedy, code="output_not_replaceable") from None

    def require_replaceable(self, run: Run, report_names: list[str]) -> None:
        """Raise InputError if writing `run` with the reports `report_names` would replace what must be kept."""
        if self.existing and _is_ancestor(self.existing, run):
            cause = "it holds the previous run or an earlier one of its chain, which is never changed"
            remedy = t"Give a new directory as {Parameter('out')}."
            raise InputError(str(self.path), cause, remedy, code="output_holds_previous_run")
        if self.force:
            return
        if protected_content := self._describe_protected_content(run, report_names):
            raise create_replacement_error(self.path, protected_content)
        self.owned_files.require_unmodified([*report_names, *self._list_obsolete_names(run)])

    def write_run(self, stored: StoredRun, reports: Mapping[str, bytes]) -> list[Path]:
        """Write results.json, `reports` by file name, a notes template and its images. Remove other runs' files."""
        run = stored.run
        files = {RESULTS_FILE_NAME: stored.content, **reports}
        if template_name := _choose_template_name(run, self.path):
            files |= self._claim_image_files(run)
            files[template_name] = build_notes_template(run).encode()
        unedited_templates = [name for name in _NOTES_FILE_NAMES if name in self.owned_files.entries]
        obsolete_names = [*self._list_obsolete_names(run), *unedited_templates]
        results_path, *paths = self.owned_files.write_files(files, obsolete_names, run_id=run.run_id, force=self.force)
        if run.notes.results is None and (path := find_unapplied_notes(self.path, run)):
            message = t"{path} was kept, but is not in this report. Add it with {Parameter('notes')}."
            warnings.warn(Notice(message), stacklevel=1)
        return [*paths, results_path]

    def write_documents(self, run: Run, documents: Mapping[str, bytes]) -> list[Path]:
        """Write further `documents` about `run`, by file name. They become obsolete when another run is written."""
        if self.existing and self.existing.digest != run.digest:
            cause = f"it holds another run, {self.existing.run_id}"
            remedy = t"Give the run's own directory, or a new one, as {Parameter('out')}."
            raise InputError(str(self.path), cause, remedy, code="output_holds_other_run")
        obsolete_names = self._list_other_run_files(run)
        return self.owned_files.write_files(documents, obsolete_names, run_id=run.run_id, force=self.force)

    def _claim_image_files(self, run: Run) -> dict[str, bytes]:
        """Return the image files of `run`, and take ownership of identical files that were copied here."""
        image_files = build_image_files(run)
        for name, content in image_files.items():
            if (self.path / name).is_file() and read_file_bytes(self.path / name) == content:
                self.owned_files.register_file(name, run.run_id)
        return image_files

    def _list_other_run_files(self, run: Run) -> list[str]:
        """Omit the images that an edited notes file refers to, since that file is kept."""
        notes_paths = [self.path / name for name in _NOTES_FILE_NAMES]
        edited_notes = b"".join(map(read_file_bytes, filter(_has_edits, notes_paths)))
        return [
            name
            for name in self.owned_files.list_other_run_files(run.run_id)
            if not (name.startswith(IMAGE_FILE_PREFIX) and name.encode() in edited_notes)
        ]

    def _list_obsolete_names(self, run: Run) -> list[str]:
        """A report without an entry is taken to describe the run that is in the directory."""
        is_same_run = self.existing is not None and self.existing.digest == run.digest
        return [*self._list_other_run_files(run), *([] if is_same_run else REPORT_FILE_NAMES)]

    def _describe_protected_content(self, run: Run, report_names: list[str]) -> str:
        """Return what `run` must not replace, or "" if there is nothing."""
        existing_names = [name for name in (RESULTS_FILE_NAME, *REPORT_FILE_NAMES) if (self.path / name).is_file()]
        if self.existing is None:
            return "a report with no readable results.json" if existing_names else ""
        if other_run := _describe_other_run(run, self.existing):
            return other_run
        if self.existing.is_signed:
            if not _only_adds_sign_offs(run, self.existing):
                return "a run that has been signed off"
            removed_names = set(self._list_obsolete_names(run)) - {RESULTS_FILE_NAME, *report_names}
            if removed_reports := [name for name in existing_names if name in removed_names]:
                return f"a signed-off report in a format that was not requested, {format_quoted_list(removed_reports)}"
        if dropped_notes := [*list_dropped_notes(run, self.existing), *list_dropped_chapters(run, self.existing)]:
            return f"a run with {format_list(dropped_notes)}, which the new notes omit"
        return ""


def _is_ancestor(existing: Run, run: Run) -> bool:
    link = run.previous
    return link is not None and existing.results_id in (link.results_id, *link.earlier_results_ids)


def _describe_other_run(run: Run, existing: Run) -> str:
    """Return a description of `existing`, or "" if `run` is a rerun of it."""
    old_model, new_model = existing.spec.model, run.spec.model
    if (old_model.id or old_model.name, old_model.version) != (new_model.id or new_model.name, new_model.version):
        return f"a run of another model or version, {old_model.name!r}"
    if existing.as_of != run.as_of:
        return f"the run as of {existing.as_of}"
    if _get_chain_position(existing) != _get_chain_position(run):
        return f"a {existing.kind} from another position in the model's chain of runs"
    return ""


def _get_chain_position(run: Run) -> tuple[str, int | None]:
    return run.kind, run.previous.review_count if run.previous else None


def _only_adds_sign_offs(run: Run, existing: Run) -> bool:
    """The approver signs after the validator, which must not require `force`."""
    return (
        run.results_id == existing.results_id
        and all(sign_off in run.signatures for sign_off in existing.signatures)
        and _dump_notes(run.notes, "sign_offs") == _dump_notes(existing.notes, "sign_offs")
    )


def _dump_notes(notes: Notes, excluded_key: str) -> dict[str, object]:
    """Return the content of `notes`, without `excluded_key` and the template's blank findings."""
    blank_ids = {finding_id for finding_id, note in notes.findings.items() if not any(value for _, value in note)}
    return notes.model_dump(exclude={excluded_key: True, "findings": blank_ids})


def find_unapplied_notes(directory: Path, run: Run) -> Path | None:
    """Return the notes file in `directory`, if it has edits that `run` does not hold."""
    path = directory / NOTES_FILE_NAME
    if not _has_edits(path):
        return None
    with suppress(InputError):
        notes, _ = load_notes(path)
        merged_notes = merge_notes(run.notes, notes, run.results_id).replace_fields(
            chapters=select_chapters(run, notes)
        )
        if _dump_notes(merged_notes, "chapters_id") == _dump_notes(run.notes, "chapters_id"):
            return None
    return path


def _has_edits(notes_path: Path) -> bool:
    return notes_path.is_file() and is_notes_file_edited(read_file_bytes(notes_path))


def _choose_template_name(run: Run, output_directory: Path) -> str | None:
    """Return a file name that holds no edits. There is none if an edited file is already for these results."""
    for name in _NOTES_FILE_NAMES:
        path = output_directory / name
        if not _has_edits(path):
            return name
        if run.results_id.encode() in read_file_bytes(path):
            break
    return None
