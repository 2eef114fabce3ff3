"""Renders a document as a tagged PDF/A-3a with WeasyPrint."""

import contextlib
import gc
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

lazy import weasyprint

from govreport.config.style import Style
from govreport.errors import InputError, Notice, Parameter
from govreport.formatting import format_list
from govreport.rendering.control_characters import format_code_point
from govreport.rendering.html.renderer import ChartSvgs, list_font_faces, to_html
from govreport.rendering.pdf.log_capture import capture_weasyprint_messages
from govreport.report.document import Document

_MAX_LOG_MESSAGE_LENGTH = 200


class _RenderedPdf(NamedTuple):
    content: bytes
    missing_code_points: list[int]  # of the characters that no font has


def to_pdf(document: Document, chart_svgs: ChartSvgs, style: Style) -> bytes:
    """Return the PDF. If no font has a character, warn and render again with `[U+XXXX]` substituted for it."""
    pdf = _convert_html_to_pdf(to_html(document, chart_svgs, style, is_paged=True), style)
    if not pdf.missing_code_points:
        return pdf.content
    unicode_labels = {code_point: format_code_point(code_point) for code_point in pdf.missing_code_points}
    notice = (
        f"No font on the machine that printed this report has {format_list(unicode_labels.values(), 4)}. "
        "Such letters are shown by their Unicode numbers."
    )
    warnings.warn(f"{notice} Install a font that has them, or name one under `fonts` in a style.", Notice, stacklevel=2)
    substitutions = {code_point: f"[{label}]" for code_point, label in unicode_labels.items()}
    # The SVGs are base64-encoded in the HTML, so they are translated separately.
    translated_svgs = {number: [svg.translate(substitutions) for svg in svgs] for number, svgs in chart_svgs.items()}
    html = to_html(document, translated_svgs, style, is_paged=True, notice=notice).translate(substitutions)
    return _convert_html_to_pdf(html, style).content


def _require_pango() -> None:
    """Resolve the lazy import of WeasyPrint, which raises OSError if it cannot load Pango."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # WeasyPrint also prints the failure to stdout
            _ = weasyprint.HTML
    except OSError:
        raise InputError(
            "report.pdf",
            "PDF output requires the Pango library, which was not found",
            t"Install it (Debian and Ubuntu: apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0; "
            t"macOS: brew install pango; Windows, in MSYS2: pacman -S mingw-w64-ucrt-x86_64-pango), "
            t"or set {Parameter('formats')} to html.",
            code="missing_pango",
        ) from None


def _create_url_fetcher(style: Style) -> weasyprint.URLFetcher:
    """Return a fetcher that serves `font:INDEX` and `data:` URLs, and rejects every other file or network URL."""
    font_paths_by_url = {f"font:{index}": face.path for index, face in enumerate(list_font_faces(style))}

    # At module level, the base class would resolve the lazy import.
    class FontFetcher(weasyprint.URLFetcher):  # type: ignore[misc]
        def fetch(self, url: str, headers: Mapping[str, str] | None = None) -> weasyprint.urls.URLFetcherResponse:
            if url in font_paths_by_url:
                return weasyprint.urls.URLFetcherResponse(url, font_paths_by_url[url].read_bytes())
            return super().fetch(url, headers)

    return FontFetcher(allowed_protocols={"data"})


def _convert_html_to_pdf(html: str, style: Style) -> _RenderedPdf:
    _require_pango()
    with capture_weasyprint_messages() as log_messages, _disable_garbage_collection():
        page = weasyprint.HTML(string=html, url_fetcher=_create_url_fetcher(style))
        # PDF/A forbids image interpolation.
        stylesheet = weasyprint.CSS(string="html { image-rendering: crisp-edges }")
        content = page.write_pdf(stylesheets=[stylesheet], pdf_variant="pdf/a-3a", pdf_identifier=True)
    missing_code_points: set[int] = set()
    for message in log_messages:
        if message.startswith(("Failed to load", "Failed to render", "Relative URI reference")):
            detail = re.sub(r"base64,[^ ]*", "...", message)[:_MAX_LOG_MESSAGE_LENGTH]
            raise InputError(
                "report.pdf",
                f"an image, font or stylesheet could not be loaded or rendered ({detail})",
                "Check the style's `logo`, `fonts` and `templates`. A template must embed each file as a data: URL.",
                code="unrenderable_resource",
            )
        if ".notdef" in message:
            missing_code_points.update(int(digits, 16) for digits in re.findall(r"U\+([0-9A-F]{4,6})", message))
    return _RenderedPdf(content, sorted(missing_code_points))


@contextlib.contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Layout allocates millions of objects and frees few, so garbage collection would double its run time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
