"""Converting a run to and from results.json."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from govreport.errors import InputError
from govreport.filesystem import read_limited_bytes
from govreport.results.digests import compute_json_digest
from govreport.results.run import Run
from govreport.storage.migrations import CURRENT_FORMAT, migrate_content
lazy from govreport.storage.pdf_attachments import ReportPdf

RESULTS_FILE_NAME = "results.json"
MAX_BYTES = 256 * 2**20
_RESTORE_REMEDY = "Use an unchanged copy, or the run's PDF, which carries one."


@dataclass(frozen=True)
class StoredRun:
    """A run, and the bytes of its results.json.

    `content` is what gets written. It is never serialized again from `run`, whose classes may have gained fields
    since: that would change the digest, which later runs refer to.
    """

    run: Run
    content: bytes

    @property
    def is_intact(self) -> bool:
        return bool(self.run.digest) and _compute_digest(self.content) == self.run.digest

    def replace_run(self, run: Run) -> StoredRun:
        """Return `run` in stored form, which is `self` if `run` does not differ from the loaded one."""
        return self if run.model_dump_json() == self.run.model_dump_json() else serialize_run(run)


def serialize_run(run: Run) -> StoredRun:
    """Return `run` with a new digest, in the current format."""
    run = run.replace_fields(digest=_compute_digest(run.model_dump_json()))
    return StoredRun(run, run.model_dump_json(indent=1).encode() + b"\n")


def _compute_digest(content: str | bytes) -> str:
    """Hash the parsed values, so that re-indenting the file or rewriting 1.0 as 1 does not change the digest."""
    values = json.loads(content, parse_int=float)
    del values["digest"]
    return compute_json_digest(values)


def load_stored_run(source: str | Path) -> StoredRun:
    """Load and verify a run from its directory, its results.json or its PDF."""
    path = Path(source)
    if path.is_dir():
        has_pdf_only = not (path / RESULTS_FILE_NAME).exists() and (path / "report.pdf").exists()
        path /= "report.pdf" if has_pdf_only else RESULTS_FILE_NAME
    content = read_limited_bytes(path, MAX_BYTES)
    if content.startswith(b"%PDF") or path.suffix.lower() == ".pdf":
        content = ReportPdf(content, str(path)).read_attachment(RESULTS_FILE_NAME)
    stored = parse_stored_run(content, str(path))
    if not stored.is_intact:
        cause = "it was changed after it was written: its digest does not match"
        raise InputError(str(path), cause, _RESTORE_REMEDY, code="digest_mismatch")
    return stored


def load_run(source: str | Path) -> Run:
    return load_stored_run(source).run


def parse_stored_run(content: bytes, source_name: str) -> StoredRun:
    """Parse `content`, in any released format, without checking its digest."""
    try:
        values = json.loads(content)
    except ValueError, RecursionError:
        cause = "it is truncated or damaged: this is not valid JSON"
        raise InputError(source_name, cause, _RESTORE_REMEDY, code="damaged_results") from None
    stored_format = values.get("format") if isinstance(values, dict) else None
    if not isinstance(stored_format, int) or stored_format < 1:
        remedy = "Give a run's directory, its results.json or its PDF."
        raise InputError(source_name, "these are not govreport results", remedy, code="not_results")
    if stored_format > CURRENT_FORMAT:
        cause = f"its format is {stored_format}, and this release reads formats up to {CURRENT_FORMAT}"
        raise InputError(source_name, cause, "Upgrade govreport.", code="newer_format")
    try:
        return StoredRun(Run.model_validate(migrate_content(values)), content)
    except ValidationError as error:
        cause = f"it is damaged at {'.'.join(map(str, error.errors()[0]['loc']))!r}"
    except LookupError, TypeError, AttributeError, ValueError:
        cause = f"it is damaged: it does not have the keys of format {stored_format}"
    raise InputError(source_name, cause, _RESTORE_REMEDY, code="damaged_results")
