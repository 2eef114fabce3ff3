"""Verifying a PDF's pages and attachments against its seal and its embedded record."""

from collections.abc import Iterator

from govreport.audit.verification_result import Verification
from govreport.formatting import format_count, format_list
from govreport.rendering.pdf.page_text import compare_pages
from govreport.report.builder import build_document
from govreport.results.run import Run
from govreport.results.versions import get_versions
from govreport.storage.pdf_attachments import ReportPdf, Seal


def verify_pages(pdf_content: bytes, report_pdf: ReportPdf, run: Run, verification: Verification) -> None:
    seal = report_pdf.read_seal()
    if seal is None:
        verification.add_failure("altered", "The seal that ties the pages to the record is missing or damaged.")
        return
    if differences := list(_iter_seal_differences(report_pdf, seal)):
        verification.add_failure("altered", *differences)
        return
    verification.confirmed.append(f"All {len(seal.pages)} pages, and the attachments, match their digests.")
    if seal.restyled:
        verification.unchecked.append("The pages' text against the record: a house style's templates laid them out.")
        return
    _verify_page_text(pdf_content, run, verification)


def _iter_seal_differences(report_pdf: ReportPdf, seal: Seal) -> Iterator[str]:
    file_digests = report_pdf.compute_attachment_digests()
    changed_names = [name for name in seal.files | file_digests if seal.files.get(name) != file_digests.get(name)]
    if changed_names:
        yield f"Attachments were changed, added or removed: {format_list(changed_names)}."

    page_digests = report_pdf.compute_page_digests()
    if len(page_digests) != len(seal.pages):
        yield f"It has {format_count(len(page_digests), 'page')}, but was written with {len(seal.pages)}."
        return
    changed_page_numbers = [str(index + 1) for index, digest in enumerate(page_digests) if digest != seal.pages[index]]
    if changed_page_numbers:
        yield f"Changed since it was written: page {format_list(changed_page_numbers, 12)}."


def _verify_page_text(pdf_content: bytes, run: Run, verification: Verification) -> None:
    """Compare the text of the pages with `run`, because page digests can be recomputed after an edit."""
    # The manifest names the release that computed the run. That release or any later one may have rendered it.
    is_same_release = run.manifest.versions.get("govreport") == get_versions()["govreport"]
    page_numbers, mismatches = compare_pages(pdf_content, run.run_id, build_document(run) if is_same_release else None)
    if page_numbers:
        page_list = format_list(map(str, page_numbers), 12)
        verification.add_failure("altered", f"The run id or the page number is missing or wrong on page {page_list}.")
    elif not is_same_release:
        verification.unchecked.append("The pages' text against the record: another govreport release computed the run.")
    elif mismatches:
        verification.add_failure("altered", f"The pages' text differs from the record: {format_list(mismatches, 10)}.")
    else:
        verification.confirmed.append("Its decision, status, sign-offs and tables read as in the record.")
