"""The decision, headings, finding cards, body text and figures, in each format."""

import io
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import docx
import openpyxl
import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame
from PIL import Image
from pypdfium2 import PdfDocument

import govreport
from govreport.config.style import load_style
from govreport.rendering.docx.renderer import to_docx
from govreport.rendering.html.renderer import to_html
from govreport.rendering.images import prepare_image
from govreport.rendering.pdf.page_text import compare_pages
from govreport.rendering.pdf.renderer import to_pdf
from govreport.rendering.xlsx.renderer import to_xlsx
from govreport.report.document import (
    DecisionBanner,
    Document,
    Figure,
    FindingCard,
    Heading,
    MarkdownElement,
    Paragraph,
    Section,
    SignatureLines,
    StatusBanner,
    StatusCell,
)

RELEASED_DIRECTORY = Path(__file__).with_name("released_templates")
EXIF_ORIENTATION = 0x0112
EXIF_DESCRIPTION = 0x010E
EXPECTED_TEXTS = [
    "Approved with conditions",
    "Expires 31 December 2027.",
    "Recalibrate <brokers> by June.",
    "The tests are red.",
    "Computed from the tests",
    "The AUC has fallen.",
    "Ranking has weakened",
    "F-auc",
    "The AUC is 0.61.",
    "2.1.1",
    "Data lineage",
    "A nested item",
    "Flow of data",
]


def encode_image(image, image_format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


def create_document():
    summary = [
        DecisionBanner(
            "Approved with conditions",
            "amber",
            "Expires 31 December 2027.",
            ["Recalibrate <brokers> by June.", "Lend at most €5m."],
            "The tests are red.",
        ),
        StatusBanner(StatusCell("red"), "Redevelop", "Ranking is too weak.", cause="The AUC has fallen."),
        Paragraph("Owner: not signed.", label="Sign-offs"),
        SignatureLines([("Validator", "Ada Byron, 5 March 2026")]),
    ]
    chapter = [
        FindingCard("Ranking has weakened", "High", "red", [("Id", "F-auc")], [("Evidence", "The AUC is 0.61.")]),
        Heading("Sources"),
        Heading("Data lineage", level=2),
        MarkdownElement("", "Body text.\n\n1. An item\n   - A nested item"),
        Figure("Flow of data", encode_image(Image.new("RGB", (400, 100), "navy"))),
    ]
    sections = [Section("summary", "Summary", blocks=summary), Section("chapter", "Soundness", blocks=chapter)]
    return Document("Retail PD", "Model validation report", "signed", "Run 0a1b", "2026-03-05", sections)


@pytest.mark.parametrize("is_paged", [False, True], ids=["screen", "paged"])
@pytest.mark.parametrize("pattern", ["none", "*", "blocks.html.j2", "report.html.j2", "report.css"])
def test_html_has_every_element_with_released_templates(pattern, is_paged, tmp_path):
    for path in RELEASED_DIRECTORY.glob(pattern):
        shutil.copy(path, tmp_path)
    html = to_html(create_document(), {}, load_style({"templates": str(tmp_path)}), is_paged=is_paged)
    assert [text for text in EXPECTED_TEXTS if text.replace("<", "&lt;").replace(">", "&gt;") not in html] == []
    assert ".decision .outcome {" in html
    assert '<img src="data:image/png;base64,' in html
    assert 'class="prose' not in html


def test_docx_has_every_element():
    word_document = docx.Document(io.BytesIO(to_docx(create_document(), load_style({}))))
    body_text = "".join(word_document.element.body.xpath(".//w:t/text()")).lower()
    assert [text for text in EXPECTED_TEXTS if text.lower() not in body_text] == []
    style_names = {paragraph.text: paragraph.style.name for paragraph in word_document.paragraphs}
    assert style_names["2.1  Sources"] == "Heading 2"
    assert style_names["2.1.1  Data lineage"] == "Heading 3"
    assert style_names["Body text."] == "Normal"
    assert style_names["A nested item"] == "List Bullet"
    assert len(word_document.inline_shapes) == 1


def test_workbook_has_the_decision_and_every_check():
    run = govreport.validate(SPEC, make_loan_frame(), as_of=AS_OF).record
    workbook = openpyxl.load_workbook(io.BytesIO(to_xlsx(run, create_document(), load_style({}))))
    summary_rows = [row[:2] for row in workbook["1 Summary"].values]
    assert ("Validator's decision", "Approved with conditions") in summary_rows
    assert ("Condition", "Lend at most €5m.") in summary_rows
    assert ("Evidence", "The AUC is 0.61.") in [row[:2] for row in workbook["2 Soundness"].values]
    check_ids = [row[1] for row in workbook["Checks"].iter_rows(min_row=4, values_only=True)]
    assert check_ids == [check.id for check in run.checks]


@pytest.fixture(scope="module", params=[{}, {"templates": str(RELEASED_DIRECTORY)}], ids=["builtin", "released"])
def pdf_content(request):
    return to_pdf(create_document(), {}, load_style(request.param))


def test_unchanged_pages_match_the_document(pdf_content):
    assert compare_pages(pdf_content, "0a1b", create_document()) == ([], [])


@pytest.mark.parametrize(
    ("element_index", "changes", "expected_mismatch"),
    [
        (0, {"title": "Rejected"}, "the decision"),
        (0, {"title": "Approved"}, "the decision"),
        (0, {"detail": "Expires 31 December 2026."}, "the decision"),
        (0, {"conditions": ["Lend at most €3m."]}, "the decision"),
        (1, {"light": StatusCell("green")}, "the overall status"),
        (2, {"text": "Owner: Al Turing."}, "the paragraph Sign-offs"),
        (3, {"lines": [("Validator", "")]}, "the sign-offs"),
    ],
)
def test_pages_that_differ_from_the_document_are_detected(pdf_content, element_index, changes, expected_mismatch):
    document = create_document()
    elements = document.sections[0].blocks
    elements[element_index] = replace(elements[element_index], **changes)
    assert compare_pages(pdf_content, "0a1b", document).mismatches == [expected_mismatch]


def test_headings_are_nested_bookmarks(pdf_content):
    with closing(PdfDocument(pdf_content)) as pdf:
        bookmarks = [(bookmark.level, " ".join(bookmark.get_title().split())) for bookmark in pdf.get_toc()]
    assert bookmarks[-3:] == [(0, "2 Soundness"), (1, "2.1 Sources"), (2, "2.1.1 Data lineage")]


@pytest.mark.parametrize(
    ("levels", "expected_numbers"),
    [([1, 2, 2, 1, 2, 3], ["2.1", "2.1.1", "2.1.2", "2.2", "2.2.1", ""]), ([2, 2, 1], ["2.1", "2.2", "2.3"])],
)
def test_headings_are_numbered_within_their_section(levels, expected_numbers):
    headings = [Heading("Text", level) for level in levels]
    Document("", "", "", "", "", [Section("summary", ""), Section("chapter", "", blocks=list(headings))])
    assert [heading.number for heading in headings] == expected_numbers


def test_jpeg_is_upright_rgb_without_metadata():
    exif = Image.Exif()
    exif[EXIF_ORIENTATION], exif[EXIF_DESCRIPTION] = 6, "/home/validator"
    content = prepare_image(encode_image(Image.new("CMYK", (40, 20)), "JPEG", exif=exif)).content
    image = Image.open(io.BytesIO(content))
    assert (image.mode, image.size) == ("RGB", (20, 40))
    assert b"/home/validator" not in content


@pytest.mark.parametrize(("mode", "colour", "expected"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 0x8000, 128)])
def test_png_keeps_its_appearance_on_white(mode, colour, expected):
    content = prepare_image(encode_image(Image.new(mode, (4, 4), colour))).content
    assert Image.open(io.BytesIO(content)).getpixel((0, 0)) == (expected,) * 3


@pytest.mark.parametrize(("size", "expected_points"), [((200, 100), 150), ((2000, 100), 492), ((500, 2000), 100)])
def test_image_fits_the_page_and_is_not_enlarged(size, expected_points):
    assert prepare_image(encode_image(Image.new("L", size))).width_fraction * 492 == pytest.approx(expected_points)
