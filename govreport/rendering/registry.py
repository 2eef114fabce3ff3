"""Rendering a document or a run in the requested formats."""

import threading
from collections.abc import Collection

from govreport.config.style import LoadedStyle, Style
from govreport.errors import Parameter, require_extra
from govreport.rendering.html.renderer import render_chart_svgs, to_html
from govreport.rendering.pdf.renderer import to_pdf
from govreport.report.builder import build_document
from govreport.report.document import Document
from govreport.report.documentation.builder import build_documentation
from govreport.report.sections.rule_index import add_rule_indexes
from govreport.results.run import Run
from govreport.storage.notes_template import dump_yaml
from govreport.storage.results_json import RESULTS_FILE_NAME, StoredRun
lazy from govreport.rendering.docx.renderer import to_docx
lazy from govreport.rendering.pdf.page_text import compare_pages
lazy from govreport.rendering.xlsx.renderer import to_xlsx
lazy from govreport.storage.pdf_attachments import attach_files

# Rendering temporarily changes rcParams, the garbage collector and a logger, and it shares FreeType and Pango objects.
_RENDER_LOCK = threading.Lock()


def render_document(document: Document, formats: Collection[str], style: Style) -> dict[str, bytes]:
    """Return the content of each of `formats` that needs no run, by file extension."""
    with _RENDER_LOCK:
        return _render_formats(document, formats, style)


def _render_formats(document: Document, formats: Collection[str], style: Style) -> dict[str, bytes]:
    contents = {}
    if "html" in formats or "pdf" in formats:
        chart_svgs = render_chart_svgs(document, style.colours.samples)
        if "html" in formats:
            contents["html"] = to_html(document, chart_svgs, style).encode()
        if "pdf" in formats:
            contents["pdf"] = to_pdf(document, chart_svgs, style)
    if "docx" in formats:
        with require_extra("office", Parameter("formats")):
            contents["docx"] = to_docx(document, style)
    return contents


def render_run(stored: StoredRun, formats: Collection[str], style: LoadedStyle) -> dict[str, bytes]:
    """Return the run's report in each of `formats`, by file name."""
    run = stored.run
    document = add_rule_indexes(build_document(run), run, style.rule_indexes)
    contents = render_document(document, formats, style)
    if "pdf" in formats:
        # `verify` compares the text only if the style's templates leave it as the built-in ones write it.
        is_restyled = style.templates is not None and any(
            compare_pages(contents["pdf"], run.run_id, build_document(run))
        )
        contents["pdf"] = attach_files(contents["pdf"], build_attachments(stored), run.as_of, restyled=is_restyled)
    if "xlsx" in formats:
        with _RENDER_LOCK, require_extra("office", Parameter("formats")):
            contents["xlsx"] = to_xlsx(run, document, style)
    return {f"report.{extension}": content for extension, content in contents.items()}


def render_documentation(run: Run, formats: Collection[str], style: Style) -> dict[str, bytes]:
    """Return the model documentation in each of `formats`, by file name."""
    contents = render_document(build_documentation(run), formats, style)
    return {f"model_documentation.{extension}": content for extension, content in contents.items()}


def build_attachments(stored: StoredRun) -> dict[str, bytes]:
    """Return results.json and, for readers' convenience, copies of its spec, policy, notes and manifest."""
    run = stored.run
    attachments = {RESULTS_FILE_NAME: stored.content}
    for name, config in {"spec.yaml": run.spec, "policy.yaml": run.policy, "notes.yaml": run.notes}.items():
        attachments[name] = dump_yaml(config.model_dump(mode="json", exclude_defaults=True)).encode()
    attachments["manifest.json"] = run.manifest.model_dump_json(indent=1).encode()
    return attachments
