"""The files attached to a report's PDF, and the seal that ties its pages to them."""

import io
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date

import pikepdf
from pikepdf import Array, AttachedFileSpec, Name
from pydantic import ValidationError

from govreport.base_record import Record
from govreport.errors import InputError
from govreport.storage.pdf_digests import compute_page_digests, compute_sha256, get_nested_entry

SEAL_FILE_NAME = "seal.json"
MAX_DECOMPRESSED_BYTES = 256 * 2**20
_MEDIA_TYPES = {"json": "application/json", "yaml": "application/yaml"}
_PARSE_ERRORS = (pikepdf.PdfError, AttributeError, TypeError, ValueError, LookupError, RuntimeError, OverflowError)
_QPDF_LIMITS_LOCK = threading.RLock()


class Seal(Record):
    """The digests of a PDF's pages, and of its other attachments."""

    pages: list[str]
    files: dict[str, str]
    restyled: bool  # a house style's templates changed the text that `verify` reads


def attach_files(pdf_content: bytes, attachments: Mapping[str, bytes], as_of: date, *, restyled: bool) -> bytes:
    """Return the PDF with `attachments`, and a seal over them and the pages."""
    with pikepdf.open(io.BytesIO(pdf_content)) as pdf:
        files = {name: compute_sha256(content) for name, content in attachments.items()}
        seal = Seal(pages=compute_page_digests(pdf), files=files, restyled=restyled)
        timestamp = f"D:{as_of:%Y%m%d}000000Z"
        for name, content in {**attachments, SEAL_FILE_NAME: seal.model_dump_json(indent=1).encode()}.items():
            pdf.attachments[name] = AttachedFileSpec(
                pdf,
                content,
                description=name,
                filename=name,
                mime_type=_MEDIA_TYPES[name.rpartition(".")[2]],
                creation_date=timestamp,
                mod_date=timestamp,
                relationship=Name.Source,
            )
        pdf.Root.AF = Array([pdf.attachments[name].obj for name in pdf.attachments])
        stream = io.BytesIO()
        pdf.save(
            stream,
            deterministic_id=True,
            fix_metadata_version=False,
            object_stream_mode=pikepdf.ObjectStreamMode.generate,
        )
    return stream.getvalue()


@contextmanager
def _limit_decompression() -> Iterator[None]:
    """Apply `MAX_DECOMPRESSED_BYTES` until the context exits. qpdf's limits are process-wide."""
    with _QPDF_LIMITS_LOCK:
        previous_limits = pikepdf.settings.set_qpdf_limits(flate_max_memory=MAX_DECOMPRESSED_BYTES)
        try:
            yield
        finally:
            pikepdf.settings.set_qpdf_limits(flate_max_memory=previous_limits["flate_max_memory"])


class ReportPdf:
    """A PDF that is expected to be a report. Nothing in it is executed."""

    def __init__(self, content: bytes, source_name: str) -> None:
        self.source_name = source_name
        if b"%PDF-" not in content[:1024]:
            raise InputError(
                source_name, "this is not a PDF", "Give the report.pdf that govreport wrote.", code="not_pdf"
            )
        with self._guard_parsing():
            if not content.rstrip(b"\0\t\r\n ").endswith(b"%%EOF"):
                raise pikepdf.PdfError
            self.pdf = pikepdf.open(io.BytesIO(content), attempt_recovery=False)

    @contextmanager
    def _guard_parsing(self) -> Iterator[None]:
        try:
            with _limit_decompression():
                yield
        except pikepdf.PasswordError:
            raise InputError(
                self.source_name, "the PDF is locked with a password", "Use the original.", code="encrypted_pdf"
            ) from None
        except _PARSE_ERRORS:
            raise InputError(
                self.source_name,
                "the PDF is truncated or damaged",
                "Fetch it again from its source.",
                code="damaged_pdf",
            ) from None

    def list_attachments(self) -> list[str]:
        with self._guard_parsing():
            return list(self.pdf.attachments)

    def read_attachment(self, name: str) -> bytes:
        if name not in self.list_attachments():
            cause = f"it carries no {name}, so it is not the report of a run, or it was printed or converted since"
            raise InputError(self.source_name, cause, "Use the original report.pdf.", code="missing_attachment")
        with self._guard_parsing():
            return self.pdf.attachments[name].get_file().read_bytes()

    def read_seal(self) -> Seal | None:
        try:
            return (
                Seal.model_validate_json(self.read_attachment(SEAL_FILE_NAME))
                if SEAL_FILE_NAME in self.list_attachments()
                else None
            )
        except ValidationError:
            return None

    def compute_attachment_digests(self) -> dict[str, str]:
        return {
            name: compute_sha256(self.read_attachment(name))
            for name in self.list_attachments()
            if name != SEAL_FILE_NAME
        }

    def compute_page_digests(self) -> list[str]:
        with self._guard_parsing():
            return compute_page_digests(self.pdf)

    def is_signed(self) -> bool:
        with self._guard_parsing():
            fields = get_nested_entry(self.pdf.Root, ["/AcroForm", "/Fields"]) or Array()
            return any(field.get("/FT") == Name.Sig and "/V" in field for field in fields)
