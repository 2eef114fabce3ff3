"""Builds runs, fields and tables as WordprocessingML strings. python-docx takes many seconds for thousands of cells."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.oxml.xmlchemy import BaseOxmlElement

from govreport.formatting import STATUS_SYMBOLS
from govreport.rendering.markdown import get_markdown_parser
from govreport.report.document import STATUS_COLOURS, StatusCell

TWIPS_PER_POINT = 20
MUTED_COLOUR = "#566070"
KEEP_WITH_NEXT = "<w:keepNext/>"
ALIGN_CENTRE = '<w:jc w:val="center"/>'
ALIGN_RIGHT = '<w:jc w:val="right"/>'
TAB_RUN = "<w:r><w:tab/></w:r>"
_LIST_INDENT_TWIPS = 360
_INVALID_XML_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_COMPATIBILITY_NAMESPACES = (
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:w15="http://schemas.microsoft.com/office/word/2012/wordml"'
)


class MarkdownParagraph(NamedTuple):
    runs: str
    marker: Literal["bullet", "number"] | None
    list_depth: int  # 0 outside a list

    @property
    def indent(self) -> str:
        """The paragraph property that indents a list item, or a further paragraph of one."""
        if not self.list_depth:
            return ""
        hanging_twips = _LIST_INDENT_TWIPS if self.marker else 0
        return f'<w:ind w:left="{self.list_depth * _LIST_INDENT_TWIPS}" w:hanging="{hanging_twips}"/>'


def parse_elements(xml: str) -> list[BaseOxmlElement]:
    return list(parse_xml(f"<w:body {nsdecls('w', 'r')}>{xml}</w:body>"))


def sanitize_text(text: str) -> str:
    """Replace the characters that XML 1.0 forbids with U+FFFD."""
    return _INVALID_XML_CHARACTER_PATTERN.sub("\N{REPLACEMENT CHARACTER}", text)


def to_hex_colour(css_colour: str) -> str:
    return css_colour.removeprefix("#")


def build_run(text: str, *, is_bold: bool = False, is_italic: bool = False, colour: str = "", size: float = 0) -> str:
    """Return a run, or "" if `text` is empty. `size` is in points, and 0 inherits the paragraph style's size."""
    if not text:
        return ""
    properties = [
        "<w:b/>" if is_bold else "",
        "<w:i/>" if is_italic else "",
        f'<w:color w:val="{to_hex_colour(colour)}"/>' if colour else "",
        f'<w:sz w:val="{int(2 * size)}"/>' if size else "",  # half-points
    ]
    lines = (f'<w:t xml:space="preserve">{line}</w:t>' for line in escape(sanitize_text(text)).split("\n"))
    return f"<w:r><w:rPr>{''.join(properties)}</w:rPr>{'<w:br/>'.join(lines)}</w:r>"


def build_field_start(instruction: str) -> str:
    instruction_run = f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
    return _build_field_character("begin") + instruction_run + _build_field_character("separate")


def build_field_end() -> str:
    return _build_field_character("end")


def _build_field_character(character_type: Literal["begin", "separate", "end"]) -> str:
    return f'<w:r><w:fldChar w:fldCharType="{character_type}"/></w:r>'


def build_field(instruction: str, cached_text: str = "") -> str:
    return build_field_start(instruction) + build_run(cached_text) + build_field_end()


def hide_from_libreoffice(runs: str) -> str:
    """Wrap `runs` in alternate content that Word reads and LibreOffice ignores."""
    alternatives = f'<mc:Choice Requires="w15">{runs}</mc:Choice><mc:Fallback/>'
    return f"<mc:AlternateContent {_COMPATIBILITY_NAMESPACES}>{alternatives}</mc:AlternateContent>"


def build_paragraph(style_id: str, runs: str, properties: str = "") -> str:
    return f"<w:p><w:pPr><w:pStyle w:val={quoteattr(style_id)}/>{properties}</w:pPr>{runs}</w:p>"


def build_spacer(height_points: float) -> str:
    """Return an empty paragraph. Word merges adjacent tables that have no paragraph between them."""
    spacing = (
        f'<w:spacing w:before="0" w:after="0" w:line="{int(TWIPS_PER_POINT * height_points)}" w:lineRule="exact"/>'
    )
    return f"<w:p><w:pPr>{spacing}</w:pPr></w:p>"


def build_status_runs(cell: StatusCell, size: float = 0) -> str:
    """Return the status symbol, followed by the value of `cell` or else by its status label."""
    colour = STATUS_COLOURS[cell.status]
    symbol = STATUS_SYMBOLS[cell.status]
    symbol_run = build_run(f"{symbol}\N{NO-BREAK SPACE}", colour=colour, size=size) if symbol else ""
    if cell.value:
        return symbol_run + build_run(cell.text, size=size)
    return symbol_run + build_run(cell.label, is_bold=cell.status != "info", colour=colour, size=size)


def convert_markdown(markdown: str) -> Iterator[MarkdownParagraph]:
    """Yield each paragraph of `markdown`. An ordered list item keeps its number as text."""
    list_marker = ""
    list_depth = 0
    for token in get_markdown_parser().parse(markdown):
        if token.tag == "li":
            list_depth += token.nesting
        if token.type == "list_item_open":
            list_marker = token.info + token.markup
        runs = ""
        nesting_depths = {"strong": 0, "em": 0}
        for child in token.children or [token]:
            if child.tag in nesting_depths:
                nesting_depths[child.tag] += child.nesting
            text = {"softbreak": " ", "hardbreak": "\n"}.get(child.type, child.content)
            runs += build_run(text, is_bold=nesting_depths["strong"] > 0, is_italic=nesting_depths["em"] > 0)
        if not runs:
            continue
        if list_marker[:1].isdigit():
            yield MarkdownParagraph(build_run(list_marker) + TAB_RUN + runs, "number", list_depth)
        else:
            yield MarkdownParagraph(runs, "bullet" if list_marker else None, list_depth)
        list_marker = ""


def build_cell(
    content: str,
    *,
    column_span: int = 1,
    fill_colour: str = "",
    border_colour: str = "",
    is_bottom_aligned: bool = False,
) -> str:
    """Return a table cell. `content` must end with a paragraph. `border_colour` adds a thick left border."""
    border = f'<w:left w:val="single" w:sz="24" w:color="{to_hex_colour(border_colour)}"/>'
    properties = [
        f'<w:gridSpan w:val="{column_span}"/>' if column_span > 1 else "",
        f"<w:tcBorders>{border}</w:tcBorders>" if border_colour else "",
        f'<w:shd w:val="clear" w:color="auto" w:fill="{to_hex_colour(fill_colour)}"/>' if fill_colour else "",
        '<w:vAlign w:val="bottom"/>' if is_bottom_aligned else "",
    ]
    return f"<w:tc><w:tcPr>{''.join(properties)}</w:tcPr>{content}</w:tc>"


def build_table(
    rows: Sequence[Sequence[str]],
    column_widths: Sequence[int],
    *,
    header_row_count: int = 0,
    style_id: str = "",
    can_split_rows: bool = False,
) -> str:
    """Return a fixed-layout table. `rows` holds results of `build_cell`, and `column_widths` is in twips."""
    properties = [
        f"<w:tblStyle w:val={quoteattr(style_id)}/>" if style_id else "",
        f'<w:tblW w:w="{sum(column_widths)}" w:type="dxa"/><w:tblLayout w:type="fixed"/>',
        '<w:tblLook w:val="0620" w:firstRow="1"/>' if header_row_count else "",
    ]
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in column_widths)
    split_property = "" if can_split_rows else "<w:cantSplit/>"
    row_elements = []
    for row_index, cells in enumerate(rows):
        header_property = "<w:tblHeader/>" if row_index < header_row_count else ""
        row_elements.append(f"<w:tr><w:trPr>{split_property}{header_property}</w:trPr>{''.join(cells)}</w:tr>")
    return (
        f"<w:tbl><w:tblPr>{''.join(properties)}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(row_elements)}</w:tbl>"
    )
