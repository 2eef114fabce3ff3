"""Headers, intervals and row groups in tables."""

import math
from contextlib import closing

import pytest
from pypdfium2 import PdfDocument

from govreport.config.style import load_style
from govreport.rendering.pdf.renderer import to_pdf
from govreport.report.document import Document, NumberCell, Section, Table


def render_page_texts(table):
    document = Document("Title", "Kind", "Draft", "Footer", "2026-12-31", [Section("first", "", blocks=[table])], False)
    with closing(PdfDocument(to_pdf(document, {}, load_style({})))) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (NumberCell(0.6999, "stat", (0.65, 0.75), [0.7]), "0.6999 (0.6500 to 0.7500)"),
        (NumberCell(0.75, "stat", (0.6999, 0.8), [0.7]), "0.7500 (0.6999 to 0.8000)"),
        (NumberCell(0.0012, "rate", (0.00045, 0.003)), "0.120% (0.045% to 0.300%)"),
        (NumberCell(0.0012, "estimate", (0.0004, 0.002)), "0.00120 (0.00040 to 0.00200)"),
        (NumberCell(0.0008, "estimate", (-0.0004, 0.002)), "8.00e−4 (−4.00e−4 to 2.00e−3)"),
        (NumberCell(0.75, "stat", (math.nan, 0.8)), "0.750 "),
        (NumberCell(None, "stat", limits=[0.7]), "– "),
    ],
)
def test_value_and_interval_have_one_precision(cell, expected):
    assert f"{cell.text} {cell.aside}" == expected


def test_header_does_not_break_inside_a_word():
    header = ["RevolvingUtilizationOfUnsecuredLines", *(f"Comment{index}" for index in range(6)), "A", "B"]
    row = ["1", *["Several words that compete for the width of the table"] * 6, "1", "2"]
    [page_text] = render_page_texts(Table("Wide", header, [row], spanners=[("", 7), ("Misclassification", 2)]))
    assert {*header, "Misclassification"} <= set(page_text.split())


def test_every_page_starts_with_a_group_label():
    group_sizes = [7, 5, 9, 60, 6, 11, 8, 12]
    rows = [["Group" if index == 0 else "", "level"] for size in group_sizes for index in range(size)]
    page_texts = render_page_texts(Table("Long", ["Predictor", "Bin"], rows))
    assert len(page_texts) > 2
    assert [text.partition("Bin")[2].split()[0] for text in page_texts] == ["Group"] * len(page_texts)
