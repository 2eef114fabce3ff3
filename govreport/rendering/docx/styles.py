"""Creates the empty Word document, new or from the style's `word_template`, with every style that the report uses."""

from typing import NamedTuple

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.styles.style import ParagraphStyle

from govreport.config.style import Style
from govreport.rendering.docx.font_embedding import embed_fonts
from govreport.rendering.docx.ooxml import MUTED_COLOUR, parse_elements, to_hex_colour
from govreport.rendering.docx.word_template import load_word_template
from govreport.rendering.fonts import FONT_FAMILY


class _ParagraphFormat(NamedTuple):
    """Lengths are in points."""

    font_size: float
    space_before: float = 0
    space_after: float = 0
    colour: str = ""
    is_heading: bool = False  # bold, in the accent colour, and kept with the next paragraph
    left_indent: float = 0


CELL_FONT_SIZE = 8.5
_PAPER_SIZES_MM = {"A4": (210, 297), "Letter": (215.9, 279.4)}
_PARAGRAPH_FORMATS = {
    "Normal": _ParagraphFormat(9.5, space_after=5),
    "Title": _ParagraphFormat(22, space_after=6, is_heading=True),
    "Subtitle": _ParagraphFormat(9.5, colour=MUTED_COLOUR),
    "Heading 1": _ParagraphFormat(14, space_before=18, space_after=4, is_heading=True),
    "Heading 2": _ParagraphFormat(11, space_before=10, space_after=3, is_heading=True),
    "Heading 3": _ParagraphFormat(10, space_before=8, space_after=2, is_heading=True),
    "Heading 4": _ParagraphFormat(9.5, space_before=6, space_after=2, is_heading=True),
    "TOC Heading": _ParagraphFormat(14, space_after=6, is_heading=True),
    "toc 1": _ParagraphFormat(9.5, space_after=1),
    "Caption": _ParagraphFormat(9.5, space_before=8, space_after=3, is_heading=True),
    "Quote": _ParagraphFormat(9.5, space_after=5, left_indent=10),
    "List Bullet": _ParagraphFormat(9.5, space_after=3),
    "Footer": _ParagraphFormat(7.5, colour=MUTED_COLOUR),
    "Header": _ParagraphFormat(7.5, colour=MUTED_COLOUR),
    "Report Lead": _ParagraphFormat(10.5, space_after=6),
    "Report Note": _ParagraphFormat(8, space_before=3, space_after=6, colour=MUTED_COLOUR),
    "Report Callout": _ParagraphFormat(9.5, space_before=1, space_after=1),
    "Report Cell": _ParagraphFormat(CELL_FONT_SIZE, space_before=1, space_after=1),
}
_OUTLINE_LEVELS = {f"Heading {level + 1}": level for level in range(4)}
_TABLE_STYLE_XML = """<w:style w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="Report Table"/><w:tblPr><w:tblBorders><w:bottom w:val="single" w:sz="2" w:color="DDE1E7"/>
<w:insideH w:val="single" w:sz="2" w:color="DDE1E7"/></w:tblBorders>
<w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders>
<w:bottom w:val="single" w:sz="6" w:color="1C2330"/></w:tcBorders></w:tcPr></w:tblStylePr></w:style>"""


def create_blank_document(style: Style) -> WordDocument:
    """Return a document with no body text. Styles that `style.word_template` defines are left unchanged."""
    word_document = load_word_template(style.word_template) if style.word_template else _create_default_document(style)
    existing_styles = {word_style.name.lower(): word_style for word_style in word_document.styles if word_style.name}
    for name, paragraph_format in _PARAGRAPH_FORMATS.items():
        if name.lower() not in existing_styles:
            is_builtin = not name.startswith("Report")
            word_style = word_document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=is_builtin)
            word_style.base_style = existing_styles.get("normal")
            _apply_paragraph_format(word_style, paragraph_format, style)
        elif style.word_template is None:
            _apply_paragraph_format(existing_styles[name.lower()], paragraph_format, style)
    if "report table" not in existing_styles:
        word_document.styles.element.extend(parse_elements(_TABLE_STYLE_XML))
    return word_document


def _create_default_document(style: Style) -> WordDocument:
    word_document = docx.Document()
    page_setup = word_document.sections[0]
    page_setup.page_width, page_setup.page_height = map(Mm, _PAPER_SIZES_MM[style.paper])
    page_setup.left_margin = page_setup.right_margin = page_setup.top_margin = page_setup.bottom_margin = Mm(18)
    page_setup.header_distance = page_setup.footer_distance = Mm(9)
    for border in word_document.styles["Title"].element.xpath("./w:pPr/w:pBdr/w:bottom"):
        border.attrib.pop(qn("w:themeColor"), None)
        border.set(qn("w:color"), to_hex_colour(style.colours.accent))
    # Below version 15, Word opens the file in compatibility mode, in which tables extend into the margin.
    for setting in word_document.settings.element.xpath("./w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")
    embed_fonts(word_document)
    return word_document


def _apply_paragraph_format(word_style: ParagraphStyle, paragraph_format: _ParagraphFormat, style: Style) -> None:
    font = word_style.font
    font.size = Pt(paragraph_format.font_size)
    font.bold = paragraph_format.is_heading
    font.italic = False
    colour = style.colours.accent if paragraph_format.is_heading else paragraph_format.colour
    if colour:
        font.color.rgb = RGBColor.from_string(to_hex_colour(colour).upper())
    if style.word_template is None:
        for default_property in word_style.element.xpath("./w:rPr/w:rFonts | ./w:rPr/w:spacing"):
            default_property.getparent().remove(default_property)
        font.name = FONT_FAMILY
    word_format = word_style.paragraph_format
    word_format.space_before = Pt(paragraph_format.space_before)
    word_format.space_after = Pt(paragraph_format.space_after)
    word_format.line_spacing = 1
    word_format.keep_with_next = paragraph_format.is_heading
    if paragraph_format.left_indent:
        word_format.left_indent = Pt(paragraph_format.left_indent)
    outline_level = _OUTLINE_LEVELS.get(word_style.name)
    if outline_level is not None and word_style.element.pPr.find(qn("w:outlineLvl")) is None:
        word_style.element.pPr.extend(parse_elements(f'<w:outlineLvl w:val="{outline_level}"/>'))
