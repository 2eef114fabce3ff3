"""Creating and verifying PAdES signatures, without network access. Import this lazily: it needs the `sign` extra."""

import io
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from asn1crypto.x509 import Certificate  # type: ignore[import-untyped]
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.misc import PdfError
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import fields, signers
from pyhanko.sign.diff_analysis import ModificationLevel
from pyhanko.sign.validation import (
    EmbeddedPdfSignature,
    SignatureCoverageLevel,
    validate_pdf_signature,
    validate_pdf_timestamp,
)
from pyhanko.sign.validation.settings import KeyUsageConstraints
from pyhanko.sign.validation.status import DocumentTimestampStatus, PdfSignatureStatus
from pyhanko_certvalidator import ValidationContext

from govreport.audit.verification_result import Verification
from govreport.errors import InputError
from govreport.filesystem import read_limited_bytes

_MAX_KEY_FILE_BYTES = 2**20
_SIGNING_KEY_USAGE = KeyUsageConstraints(key_usage={"digital_signature", "non_repudiation"})  # either is sufficient

_LOGGER_NAMES = ("pyhanko", "pyhanko_certvalidator")

type _SignatureStatus = PdfSignatureStatus | DocumentTimestampStatus


def _call_pyhanko[Result](function: Callable[[], Result]) -> Result:
    """Call `function` on a new thread: pyHanko uses `asyncio.run`, which fails inside a running event loop."""
    null_handler = logging.NullHandler()  # without a handler, each untrusted certificate prints a traceback
    with ExitStack() as stack:
        for logger in map(logging.getLogger, _LOGGER_NAMES):
            logger.addHandler(null_handler)
            stack.callback(logger.removeHandler, null_handler)
        return stack.enter_context(ThreadPoolExecutor(1)).submit(function).result()


def sign_pdf(pdf_content: bytes, key_path: Path, passphrase: str | None) -> bytes:
    """Return `pdf_content` with a signature appended as an incremental update, which keeps earlier ones valid."""
    signer = _load_signer(key_path, passphrase)
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf_content))
    field_name = f"Signature {len(writer.prev.embedded_signatures) + 1}"
    metadata = signers.PdfSignatureMetadata(field_name, subfilter=fields.SigSeedSubFilter.PADES)
    return bytes(_call_pyhanko(lambda: signers.sign_pdf(writer, metadata, signer)).getvalue())


def _load_signer(key_path: Path, passphrase: str | None) -> signers.Signer:
    key_content = read_limited_bytes(key_path, _MAX_KEY_FILE_BYTES)
    passphrase_bytes = passphrase.encode() if passphrase else None
    signer: signers.Signer | None
    try:
        signer = _call_pyhanko(lambda: signers.SimpleSigner.load_pkcs12_data(key_content, [], passphrase_bytes))
    except ValueError, TypeError, AttributeError:
        signer = None
    if signer is None:
        cause = "cannot load the signing key: the passphrase is wrong, or the file holds no private key"
        remedy = (
            "Give a PKCS#12 file (.p12 or .pfx) and its passphrase. "
            "The sign command reads the passphrase from GOVREPORT_PASSPHRASE, or prompts for it."
        )
        raise InputError(str(key_path), cause, remedy, code="invalid_signing_key")
    return signer


def verify_signatures(pdf_content: bytes, trust_root_paths: Sequence[Path], verification: Verification) -> None:
    trust_roots = [certificate for path in trust_root_paths for certificate in _load_certificates(path)]
    try:
        signatures = PdfFileReader(io.BytesIO(pdf_content)).embedded_signatures
        statuses = _call_pyhanko(lambda: [_validate_signature(signature, trust_roots) for signature in signatures])
    except PdfError, ValueError, TypeError, KeyError:
        statuses = []
    if not statuses:
        verification.add_failure("altered", "Its digital signature is damaged.")
        return
    is_entire_file_signed = _covers_all_content(signatures[-1], statuses[-1])
    for status in statuses:
        signer_name = status.signing_cert.subject.human_friendly
        if not (is_entire_file_signed and _is_signature_intact(status)):
            verification.add_failure("altered", f"The file was changed after it was signed by {signer_name}.")
        elif isinstance(status, DocumentTimestampStatus):
            verification.unchecked.append(
                f"Who issued its timestamp. It names {signer_name}, at {status.timestamp:%Y-%m-%d %H:%M %Z}."
            )
        elif not trust_roots:
            verification.unchecked.append(
                f"Who signed it: no trusted root certificate was given. The certificate claims to be {signer_name}."
            )
        elif status.trusted:
            verification.confirmed.append(f"Signed by {signer_name}, under a root that you trust, and unchanged since.")
            verification.unchecked.append("Whether that certificate was revoked, and the time of signing.")
        else:
            message = f"The signature of {signer_name} is not valid today under the roots that you trust."
            verification.add_failure("not trusted", message)
    if trust_roots and all(isinstance(status, DocumentTimestampStatus) for status in statuses):
        verification.add_failure("not trusted", "It has a timestamp, but no signature to check against your roots.")


def _validate_signature(signature: EmbeddedPdfSignature, trust_roots: list[Certificate]) -> _SignatureStatus:
    context = ValidationContext(trust_roots=trust_roots, allow_fetching=False)
    if signature.sig_object_type == "/DocTimeStamp":
        return validate_pdf_timestamp(signature, context)
    return validate_pdf_signature(signature, context, key_usage_settings=_SIGNING_KEY_USAGE)


def _covers_all_content(signature: EmbeddedPdfSignature, status: _SignatureStatus) -> bool:
    """Return whether `signature` covers the file, except for later revisions that only add PAdES validation data."""
    has_later_revision = signature.signed_revision < signature.reader.total_revisions - 1
    return status.coverage == SignatureCoverageLevel.ENTIRE_FILE or (
        has_later_revision and status.modification_level == ModificationLevel.LTA_UPDATES
    )


def _is_signature_intact(status: _SignatureStatus) -> bool:
    """Allow modifications up to `FORM_FILLING`, which is how pyHanko classifies a later signature."""
    level = status.modification_level
    return status.intact and status.valid and level is not None and level <= ModificationLevel.FORM_FILLING


def _load_certificates(path: Path) -> list[Certificate]:
    content = read_limited_bytes(path, _MAX_KEY_FILE_BYTES)
    try:
        # Certificates are parsed lazily, so read `subject` to detect malformed ones here.
        certificates = [certificate for certificate in load_certs_from_pemder_data(content) if certificate.subject]
    except ValueError, TypeError:
        certificates = []
    if not certificates:
        remedy = "Give a root certificate in PEM or DER format."
        raise InputError(str(path), "the file is not a certificate", remedy, code="invalid_certificate")
    return certificates
