"""The Word document, as python-docx reads it and as LibreOffice lays it out."""

import docx
import openpyxl
import pytest
from docx.shared import Mm
from helpers.external_tools import (
    NON_LATIN_LABELS,
    SPECIAL_CHARACTER_LABELS,
    convert_with_libreoffice,
    extract_page_texts,
    validate_with_labels,
)
from helpers.fixtures import AS_OF, EXAMPLES
from PIL import Image

import govreport
from govreport.report.builder import build_document
from govreport.report.chart_elements import Chart
from govreport.report.document import Table, TableGroup

LABELS = SPECIAL_CHARACTER_LABELS + NON_LATIN_LABELS


@pytest.fixture(scope="module")
def results_by_name():
    return {
        "loan_book": govreport.validate(EXAMPLES / "loan_book/model.yaml", as_of=AS_OF),
        "labels": validate_with_labels(LABELS),
    }


@pytest.fixture(scope="module")
def docx_paths(results_by_name, tmp_path_factory):
    """`loan_book` uses the built-in Word styles, and `labels` uses a `word_template`."""
    directory = tmp_path_factory.mktemp("word")
    word_template = docx.Document()
    word_template.styles["Heading 1"].font.name = "DejaVu Serif"
    word_template.sections[0].page_width = Mm(230)
    word_template.sections[0].header.paragraphs[0].text = "Template header"
    word_template.add_paragraph("Template body text")
    word_template.save(directory / "template.docx")
    Image.new("RGB", (90, 30), "teal").save(directory / "logo.png")
    styles = {
        "loan_book": {"logo": str(directory / "logo.png"), "paper": "Letter", "colours": {"accent": "#551155"}},
        "labels": {"word_template": str(directory / "template.docx"), "marking": "Restricted"},
    }
    for name, style in styles.items():
        results_by_name[name].write(directory / name, "docx", style=style)
    return {name: (directory / name / "report.docx").rename(directory / f"{name}.docx") for name in styles}


@pytest.fixture(scope="module")
def page_texts_by_name(docx_paths, tmp_path_factory):
    pdf_paths = convert_with_libreoffice(tmp_path_factory.mktemp("pages"), "pdf", *docx_paths.values())
    return {pdf_path.stem: extract_page_texts(pdf_path) for pdf_path in pdf_paths}


def list_numbered_elements(results, element_type):
    elements = build_document(results.record).iter_elements()
    return [element for element in elements if isinstance(element, element_type) and element.number]


def list_paragraph_texts(word_document, style_name):
    style_id = word_document.styles[style_name].style_id
    paragraphs = word_document.element.body.xpath(f"./w:p[w:pPr/w:pStyle/@w:val='{style_id}']")
    return [paragraph.text for paragraph in paragraphs]


def test_docx_has_native_styles_captions_and_table_of_contents(results_by_name, docx_paths):
    word_document = docx.Document(docx_paths["loan_book"])
    results = results_by_name["loan_book"]
    expected_headings = [f"{section.number}  {section.title}" for section in build_document(results.record).sections]
    table_count = len(list_numbered_elements(results, Table | TableGroup))
    chart_count = len(list_numbered_elements(results, Chart))
    field_codes = [field.text.strip() for field in word_document.element.xpath("//w:instrText")]

    assert list_paragraph_texts(word_document, "Title") == ["Retail loan PD"]
    assert list_paragraph_texts(word_document, "Heading 1") == expected_headings
    assert field_codes.count("SEQ Table") == table_count
    assert field_codes.count("SEQ Figure") == chart_count
    assert len(list_paragraph_texts(word_document, "Caption")) == table_count + chart_count
    assert sum(code.startswith("TOC") for code in field_codes) == 1
    assert word_document.element.xpath("//w:tblHeader")


def test_docx_applies_paper_accent_colour_and_logo(results_by_name, docx_paths):
    word_document = docx.Document(docx_paths["loan_book"])
    panel_count = sum(len(chart.panels) for chart in list_numbered_elements(results_by_name["loan_book"], Chart))
    assert word_document.sections[0].page_width.inches == 8.5
    assert str(word_document.styles["Heading 1"].font.color.rgb) == "551155"
    assert len(word_document.inline_shapes) == panel_count + 1  # the logo


def test_footers_and_table_of_contents_have_correct_page_numbers(results_by_name, page_texts_by_name):
    pages = page_texts_by_name["loan_book"]
    summary_page, contents_page, *_ = pages
    assert "not signed" in summary_page
    assert contents_page.startswith("Contents")
    for page_number, page in enumerate(pages, 1):
        assert results_by_name["loan_book"].record.run_id in page
        assert f"Page {page_number} of {len(pages)}" in page
    sections = build_document(results_by_name["loan_book"].record).sections
    for heading in (
        f"{section.number} {section.title}" for section in sections if section.key in ("calibration", "inputs")
    ):
        heading_page_number = max(page_number for page_number, page in enumerate(pages, 1) if heading in page)
        assert f"{heading.replace(' ', '')}{heading_page_number}" in contents_page.replace(".", "").replace(" ", "")


def test_word_template_keeps_styles_and_header_but_not_body(docx_paths, page_texts_by_name):
    word_document = docx.Document(docx_paths["labels"])
    pages = page_texts_by_name["labels"]
    assert word_document.styles["Heading 1"].font.name == "DejaVu Serif"
    assert round(word_document.sections[0].page_width.mm) == 230
    assert all("Template header" in page and "Restricted" in page for page in pages)
    assert not any("Template body text" in page for page in pages)
    assert [label for label in LABELS if label not in " ".join(pages)] == []


def test_word_template_in_another_format_is_rejected(results_by_name, tmp_path):
    template_path = tmp_path / "template.docx"
    openpyxl.Workbook().save(template_path)
    with pytest.raises(govreport.InputError) as error_info:
        results_by_name["labels"].write(tmp_path / "out", "docx", style={"word_template": str(template_path)})
    assert error_info.value.code == "invalid_word_template"
    assert error_info.value.place == str(template_path)
    assert not (tmp_path / "out").exists()
