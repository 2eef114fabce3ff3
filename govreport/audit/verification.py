"""Verifying reports: their pages, their signatures, their chain and, with the data, their figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from govreport.audit.input_lookup import DataDirectory
from govreport.audit.page_verification import verify_pages
from govreport.audit.reproduction import reproduce_run
from govreport.audit.run_chain import verify_chain
from govreport.audit.verification_result import Verification
from govreport.checks.definition import CheckDefinition
from govreport.checks.user_checks import load_user_checks
from govreport.errors import InputError, Parameter, require_extra
from govreport.filesystem import read_limited_bytes
from govreport.results.run import Run
from govreport.storage.pdf_attachments import ReportPdf
from govreport.storage.results_json import MAX_BYTES, RESULTS_FILE_NAME, parse_stored_run
lazy from govreport.audit.signature import verify_signatures


def verify_reports(
    report_paths: Sequence[Path],
    data_directory_path: Path | None,
    trust_root_paths: Sequence[Path],
    checks: Iterable[CheckDefinition],
    *,
    allow_pickle: bool = False,
) -> list[Verification]:
    """Return a verification for each of `report_paths`. Each report can be the previous run of another."""
    data_directory = None if data_directory_path is None else DataDirectory(data_directory_path)
    user_checks = load_user_checks(checks) if data_directory else []
    verifications = []
    runs = []
    for path in report_paths:
        verification = Verification(str(path))
        runs.append(_verify_report_integrity(path, trust_root_paths, verification))
        verifications.append(verification)
    intact_runs = [run for run in runs if run is not None]
    intact_digests = {run.digest for run in intact_runs}

    for run, verification in zip(runs, verifications, strict=True):
        previous_run = None
        if run and run.previous:
            archived_runs = data_directory.runs if data_directory else []
            previous_run = verify_chain(run, intact_runs + archived_runs, verification)
        if data_directory is None:
            verification.unchecked.append("The figures against the data: no data directory was given.")
        elif run is None:
            verification.unchecked.append("The figures against the data: the record was altered.")
        else:
            reproduce_run(run, data_directory, previous_run, user_checks, verification, allow_pickle=allow_pickle)
            if previous_run and previous_run.digest not in intact_digests:
                verification.unchecked.append("The earlier runs against their own data. Give their PDFs too.")
    return verifications


def _verify_report_integrity(path: Path, trust_root_paths: Sequence[Path], verification: Verification) -> Run | None:
    """Verify all that needs no other file. Return the embedded run, or None if it does not match its digest."""
    pdf_content = read_limited_bytes(path, MAX_BYTES)
    report_pdf = ReportPdf(pdf_content, str(path))
    stored = parse_stored_run(report_pdf.read_attachment(RESULTS_FILE_NAME), f"{path}, its {RESULTS_FILE_NAME}")
    if not stored.is_intact:
        verification.add_failure("altered", "The embedded record was changed: it does not match its own digest.")
        return None
    run = stored.run
    verification.confirmed.append(
        f"The record of run {run.run_id} ({run.spec.model.name}, {run.as_of}) matches its digest."
    )
    try:
        verify_pages(pdf_content, report_pdf, run, verification)
    except LookupError, ValueError, AssertionError, RuntimeError:
        cause = "its record or its pages are damaged"
        raise InputError(str(path), cause, "Fetch it again from its source.", code="damaged_pdf") from None

    if report_pdf.is_signed():
        _verify_signatures_if_supported(pdf_content, trust_root_paths, verification)
    elif trust_root_paths:
        verification.add_failure("not trusted", "It has no digital signature to check against your roots.")
    else:
        verification.unchecked.append("Forgery: it has no digital signature, and digests can be recomputed.")
    return run


def _verify_signatures_if_supported(
    pdf_content: bytes, trust_root_paths: Sequence[Path], verification: Verification
) -> None:
    """Without the `sign` extra, list the signature as unchecked, or raise InputError if trust roots were given."""
    try:
        with require_extra("sign", Parameter("trust")):
            verify_signatures(pdf_content, trust_root_paths, verification)
    except InputError as error:
        if trust_root_paths or error.code != "missing_extra":
            raise
        verification.unchecked.append("Its digital signature, which needs: pip install 'govreport[sign]'")
