"""The HTML and PDF output: house styles, special characters, fonts, page overflow and URL fetching."""

import base64
import gc
import html
import http.server
import json
import logging
import re
import threading
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pikepdf
import pypdfium2
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from helpers.external_tools import (
    NON_LATIN_LABELS,
    SPECIAL_CHARACTER_LABELS,
    assert_valid_pdfa,
    extract_page_texts,
    find_program,
    run_program,
    validate_with_labels,
)
from helpers.fixtures import AS_OF, EXAMPLES, SCORE_COLUMN_SPEC, make_loan_frame
from helpers.shell_scripts import run_cli_in_subprocess
from PIL import Image
from playwright.sync_api import sync_playwright
from pypdfium2 import PdfDocument

import govreport
from govreport.config.style import Style, load_style
from govreport.rendering.html.external_resources import list_external_urls
from govreport.rendering.html.renderer import to_html
from govreport.rendering.html.tables import render_head_and_body
from govreport.rendering.pdf.page_text import find_first_mismatch, load_text_page, normalize_page_text
from govreport.rendering.pdf.renderer import to_pdf
from govreport.report.builder import build_document
from govreport.report.document import Document, IntervalHeader, NumberCell, Paragraph, Section, Table

UNASSIGNED_CHARACTER = "\u0378"  # no font has a glyph for it
LONG_LABEL = "Unbroken_name_of_a_level_" * 4
NOTES = {"opinion": "**Fit for use.** <img src=x onerror=alert(1)> ![a](picture.png)"}
RIGHT_MARGIN_POINTS = 45


@pytest.fixture(scope="module")
def styled_directory(tmp_path_factory):
    """The output directory of a report with a house style, and with non-Latin, special and long labels."""
    if not run_program("fc-list", ":charset=5317"):
        pytest.skip("no installed font has Chinese glyphs")
    directory = tmp_path_factory.mktemp("styled")
    logo = Image.new("RGBA", (90, 30))
    logo.paste("teal", (0, 0, 60, 30))
    logo.save(directory / "logo.png")
    style = {
        "paper": "Letter",
        "marking": "Restricted",
        "logo": "logo.png",
        "guidance": True,
        "colours": {"accent": "#551155", "samples": ["#123456"]},
    }
    (directory / "style.yaml").write_text(json.dumps(style))
    results = validate_with_labels([*NON_LATIN_LABELS, *SPECIAL_CHARACTER_LABELS, LONG_LABEL], notes=NOTES)
    results.write(directory, style=directory / "style.yaml")
    return directory


def render_minimal_pdf(*elements, **style):
    """Render a one-section document, which is much faster than a full report."""
    section = Section("first", "First", "", blocks=list(elements))
    return to_pdf(Document("Title", "Kind", "Draft", "Footer", AS_OF, [section]), {}, load_style(style))


def extract_text(pdf_content):
    with closing(pypdfium2.PdfDocument(pdf_content)) as pdf:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in pdf).split())


def find_overflowing_pages(pdf_source):
    """Return the numbers of the pages that have a character in the right margin."""
    page_numbers = []
    with closing(pypdfium2.PdfDocument(pdf_source)) as pdf:
        for page_number, page in enumerate(pdf, 1):
            text_page = page.get_textpage()
            character_boxes = map(text_page.get_charbox, range(text_page.count_chars()))
            max_right = page.get_width() - RIGHT_MARGIN_POINTS
            if any(right > max_right for _, _, right, _ in character_boxes):
                page_numbers.append(page_number)
    return page_numbers


def write_single_glyph_font(path, code_point):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((250, 700))
    pen.lineTo((500, 0))
    pen.closePath()
    glyph_names = [".notdef", "triangle"]
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(glyph_names)
    builder.setupCharacterMap({code_point: "triangle"})
    builder.setupGlyf(dict.fromkeys(glyph_names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(glyph_names, (500, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def test_pdf_applies_house_style(styled_directory):
    pdf_path = styled_directory / "report.pdf"
    with pikepdf.open(pdf_path) as pdf:
        assert {tuple(page.mediabox) for page in pdf.pages} == {(0, 0, 612, 792)}
    with closing(pypdfium2.PdfDocument(pdf_path)) as pdf:
        colours = {colour for _, colour in pdf[0].render(2).to_pil().convert("RGB").getcolors(2**24)}
    assert {(0x55, 0x11, 0x55), (0, 128, 128)} <= colours  # the accent and the logo
    pages = extract_page_texts(pdf_path)
    assert all(page.replace(" ", "").startswith("RESTRICTED") for page in pages)
    assert "not signed" in pages[0]
    assert "Contents" in pages[1][:100]


def test_html_applies_house_style(styled_directory):
    page_html = (styled_directory / "report.html").read_text("utf-8")
    logo_base64 = base64.b64encode((styled_directory / "logo.png").read_bytes()).decode()
    for expected in ("#551155", "#123456", "Restricted", logo_base64):
        assert expected in page_html


def test_styled_pdf_with_non_latin_labels_verifies_as_intact(styled_directory):
    [verification] = govreport.verify(styled_directory / "report.pdf")
    assert verification.answer == "intact"
    assert "Its decision, status, sign-offs and tables read as in the record." in verification.confirmed


def test_styled_pdf_with_non_latin_labels_passes_verapdf(styled_directory):
    assert_valid_pdfa(styled_directory / "report.pdf")


def test_guidance_appendix_disclaims_compliance(styled_directory):
    pdf_text = " ".join(extract_page_texts(styled_directory / "report.pdf"))
    for expected in ("Conceptual soundness", "Outcomes analysis", "Ongoing monitoring", "no statement of compliance"):
        assert expected in pdf_text


def test_labels_are_escaped_and_displayed_verbatim(styled_directory):
    page_html = (styled_directory / "report.html").read_text("utf-8")
    pdf_text = " ".join(extract_page_texts(styled_directory / "report.pdf"))
    for label in SPECIAL_CHARACTER_LABELS + NON_LATIN_LABELS:
        assert label in pdf_text
        assert html.escape(label) in page_html
    assert "<script" not in page_html
    assert "<img src=x" not in page_html
    assert "<strong>Fit for use." in page_html
    chart_labels = re.findall(r"<text[^>]*>([^<]*)", page_html)
    assert "_late" in chart_labels
    assert any("$5k (10%) to $9k" in label for label in chart_labels)


@pytest.mark.parametrize(
    ("header", "expected"),
    [(IntervalHeader("Value"), ["Value", "(95% interval)"]), ("Value (95% interval)", ["Value (95% interval)", ""])],
)
def test_header_is_split_by_type_and_not_by_text(header, expected):
    table = Table("Caption", [header], [[NumberCell(0.5, "stat", (0.4, 0.6))]])
    assert re.findall(r"<th [^>]*>([^<]*)", render_head_and_body(table, ())) == expected


def test_text_does_not_overflow_right_margin(styled_directory):
    assert find_overflowing_pages(styled_directory / "report.pdf") == []


def test_wide_table_is_scaled_to_page_width():
    header = [f"Column{index}" for index in range(24)]
    row = [f"1,234,5{index:02}" for index in range(24)]
    pdf_content = render_minimal_pdf(Table("Wide", header, [row]))
    assert find_overflowing_pages(pdf_content) == []
    assert "1,234,523" in extract_text(pdf_content)


def test_missing_glyph_is_replaced_by_code_point_with_warning():
    with pytest.warns(govreport.Notice, match=r"No font .* has U\+0378"):
        pdf_text = extract_text(render_minimal_pdf(Paragraph(f"Before{UNASSIGNED_CHARACTER}after")))
    assert "Before[U+0378]after" in pdf_text
    assert "No font on the machine" in pdf_text


def test_missing_glyph_is_replaced_in_tables_and_charts(tmp_path):
    with pytest.warns(govreport.Notice, match=r"U\+0378"):
        validate_with_labels(["plain", f"odd{UNASSIGNED_CHARACTER}"]).write(tmp_path, "pdf")
    pdf_text = " ".join(extract_page_texts(tmp_path / "report.pdf"))
    assert "odd[U+0378]" in pdf_text
    assert UNASSIGNED_CHARACTER not in pdf_text
    [verification] = govreport.verify(tmp_path / "report.pdf")
    assert verification.answer == "intact"


def test_missing_glyph_is_reported_when_logging_is_disabled(monkeypatch):
    logger = logging.getLogger("weasyprint")
    monkeypatch.setattr(logger, "disabled", True)  # the effect of `logging.config.dictConfig`
    logging.disable()
    try:
        with pytest.warns(govreport.Notice, match=r"U\+0378"):
            render_minimal_pdf(Paragraph(UNASSIGNED_CHARACTER))
    finally:
        logging.disable(logging.NOTSET)
    assert logger.disabled
    assert not logger.isEnabledFor(logging.ERROR)


def test_frozen_objects_stay_frozen():
    gc.freeze()
    try:
        render_minimal_pdf()
        assert gc.get_freeze_count() > 0
        assert gc.isenabled()
    finally:
        gc.unfreeze()


@pytest.mark.filterwarnings("ignore::govreport.Notice")  # the fonts may be absent
@pytest.mark.parametrize(("recorded_count", "expected_mismatch"), [("325", None), ("352", "table 1")])
def test_table_with_right_to_left_labels_is_compared_with_record(recorded_count, expected_mismatch):
    def build_table(count):
        rows = [[label, count, "6.8%", "<0.001"] for label in ("إيجار", "בעלות 12", "a\u202eb", "ملك ب (3) x")]
        return Table("Caption", ["Level", "Rows", "Rate", "p"], rows)

    with closing(PdfDocument(render_minimal_pdf(build_table("325")))) as pdf:
        page_text = normalize_page_text(load_text_page(pdf[0]).get_text_range())
    section = Section("first", "First", blocks=[build_table(recorded_count)])
    document = Document("Title", "Kind", "Draft", "Footer", "2026-12-31", [section])
    assert find_first_mismatch(document, page_text) == expected_mismatch


def test_control_character_is_labelled_in_tables_and_charts(tmp_path):
    validate_with_labels(["rent", "own\x1a"]).write(tmp_path, "html")
    html = (tmp_path / "report.html").read_text()
    assert "\x1a" not in html
    svg_roots = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg .*?</svg>", html, re.DOTALL)]
    assert any("own[U+001A]" in "".join(root.itertext()) for root in svg_roots)


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="logo.png">',
        '<svg><image href="logo.png"/></svg>',
        '<link rel="stylesheet" href="logo.png">',
        '<p style="background: url(logo.png)">',
        "<style>h1 { background: URL( 'logo.png' ) }</style>",
        '<style>@import "logo.png";</style>',
    ],
)
def test_external_resource_in_template_is_rejected_for_html(markup, tmp_path):
    (tmp_path / "masthead.html.j2").write_text(markup)
    with pytest.raises(govreport.InputError, match=r"'logo\.png'") as error_info:
        to_html(build_document(validate_with_labels(["a", "b"]).record), defaultdict(list), Style(templates=tmp_path))
    assert error_info.value.code == "unrenderable_resource"


def test_hyperlinks_comments_and_embedded_resources_are_not_external():
    css = """/* url(a.png) */ p { content: "url(b.png)"; background: url("data:image/svg+xml,<g fill='url(c)'/>") }"""
    assert list_external_urls(f'<style>{css}</style><a href="page.html">url(d.png)</a><img src="data:,">') == []


def test_style_font_supplies_missing_glyph(tmp_path):
    font_path = tmp_path / "triangle.ttf"
    write_single_glyph_font(font_path, 0x10FFF0)
    (tmp_path / "page.pdf").write_bytes(render_minimal_pdf(Paragraph("A \U0010fff0"), fonts=str(font_path)))
    assert "Extra" in run_program("pdffonts", tmp_path / "page.pdf")


def test_style_templates_override_builtin_templates(tmp_path):
    (tmp_path / "masthead.html.j2").write_text("<h1>Custom {{ document.title }}</h1>")
    (tmp_path / "house.css").write_text("h1::after { content: ' with suffix' }")
    assert extract_text(render_minimal_pdf(templates=str(tmp_path))).startswith("Custom Title with suffix")


@pytest.mark.parametrize(
    "template", ["{{ document.titel }}", "{% if %}", "{{ 1 / 0 }}", "{{ document.__class__.__mro__ }}"]
)
def test_invalid_template_is_rejected(template, tmp_path):
    (tmp_path / "masthead.html.j2").write_text(template)
    with pytest.raises(govreport.InputError) as error_info:
        render_minimal_pdf(templates=str(tmp_path))
    assert error_info.value.code == "invalid_template"


def test_pdf_does_not_fetch_file_or_http_urls(tmp_path):
    requested_paths = []

    class RecordingHandler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    Image.new("RGB", (9, 9)).save(tmp_path / "local.png")
    with http.server.HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for url in ((tmp_path / "local.png").as_uri(), f"http://127.0.0.1:{server.server_port}/logo.png"):
            (tmp_path / "masthead.html.j2").write_text(f'<img src="{url}" alt="Logo">')
            with pytest.raises(govreport.InputError) as error_info:
                render_minimal_pdf(templates=str(tmp_path))
            assert error_info.value.code == "unrenderable_resource"
        server.shutdown()
    assert requested_paths == []


@pytest.mark.parametrize(
    ("file_content", "style", "expected_code", "expected_text"),
    [
        (b"\x89PNG truncated", {"logo": "file.png"}, "invalid_style_asset", "`logo`"),
        (b"", {"logo": "cmyk.jpg"}, "invalid_style_asset", "RGB"),
        (b"text", {"fonts": "file.png"}, "invalid_style_asset", "`fonts`"),
        (b"text", {"templates": "file.png"}, "invalid_style_asset", "`templates`"),
        (b"", {"logo": "absent.png"}, "file_not_found", "'absent.png'"),
        (b"", {"colours": {"accent": "red; }"}}, "invalid_value", "accent"),
    ],
)
def test_invalid_style_is_rejected(file_content, style, expected_code, expected_text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file.png").write_bytes(file_content)
    Image.new("CMYK", (9, 9)).save("cmyk.jpg")
    with pytest.raises(govreport.InputError, match=expected_text) as error_info:
        render_minimal_pdf(**style)
    assert error_info.value.code == expected_code


def test_missing_pango_fails_pdf_but_not_html(tmp_path):
    (tmp_path / "weasyprint.py").write_text("print('A banner'); raise OSError('cannot load library')")
    govreport.validate(SCORE_COLUMN_SPEC, make_loan_frame(500), as_of=AS_OF).write(tmp_path / "report", "json")
    arguments = ["render", "report", "--format"]
    pdf_result, html_result = run_cli_in_subprocess([*arguments, "pdf"], [*arguments, "html"], cwd=tmp_path)
    assert (pdf_result.code, pdf_result.out) == (2, "")
    assert "Pango library" in pdf_result.err
    assert html_result.code == 0
    assert (tmp_path / "report/report.html").is_file()


def test_summary_with_long_fields_fits_on_first_page(tmp_path):
    long_text = "Some long words about the model and its use. " * 60
    model_card = {"name": long_text[:150], "id": long_text[:70], "owner": long_text[:150], "use": long_text[:300]}
    spec = {"model": model_card, "target": "bad", "score": {"column": "pd", "kind": "probability"}}
    notes = {"opinion": long_text * 2, "sign_offs": [{"role": f"Approver {index}"} for index in range(6)]}
    drifted_frame = make_loan_frame(200, 1, shift=1, lift=1)
    govreport.validate(spec, make_loan_frame(), drifted_frame, as_of=AS_OF, notes=notes).write(tmp_path, "pdf")
    summary_page, contents_page, *_ = extract_page_texts(tmp_path / "report.pdf")
    assert "Approver 5" in summary_page
    assert "Contents" in contents_page[:100]


def test_html_causes_no_requests_console_messages_or_horizontal_scrolling(styled_directory, tmp_path):
    chromium_path = find_program("chromium")
    govreport.validate(EXAMPLES / "loan_book/model.yaml", as_of=AS_OF).write(tmp_path, "html")
    report_urls = [(directory / "report.html").as_uri() for directory in (styled_directory, tmp_path)]
    requested_urls = []
    messages = []
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium_path)) as browser:
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requested_urls.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: messages.append(str(message)))
        for url in report_urls:
            page.goto(url)
            for width in (1400, 800, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, (url, width)
    assert [url for url in requested_urls if not url.startswith("data:")] == report_urls
    assert messages == []
