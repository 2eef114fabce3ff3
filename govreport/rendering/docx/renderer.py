"""Renders a document as a Word file, with native styles, captions and a table of contents."""

import datetime
import io
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from docx.document import Document as WordDocument
from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.section import _Footer, _Header
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph as WordParagraph

from govreport.config.style import Style
from govreport.errors import InputError
from govreport.formatting import truncate_text
from govreport.rendering.charts.export import render_png
from govreport.rendering.docx import ooxml
from govreport.rendering.docx.callouts import CalloutRenderer
from govreport.rendering.docx.chart_labels import replace_unsupported_labels
from govreport.rendering.docx.ooxml import build_field, build_run
from govreport.rendering.docx.styles import create_blank_document
from govreport.rendering.docx.tables import TableRenderer
from govreport.rendering.images import prepare_image
from govreport.report.chart_elements import Chart
from govreport.report.document import (
    DecisionBanner,
    Document,
    DocumentElement,
    FactList,
    Figure,
    FindingCard,
    Heading,
    MarkdownElement,
    Paragraph,
    Section,
    SignatureLines,
    StatusBanner,
    StatusCell,
    Table,
    TableGroup,
)

_A4_WIDTH = Pt(595)
_MAX_LOGO_WIDTH = Pt(140)
_MAX_LOGO_HEIGHT = Pt(28)
_MAX_FACT_LENGTH = 60  # characters, so that the first section fits on one page
_MAX_FOOTER_TITLE_LENGTH = 60
_MAX_FULL_SIZE_TITLE_LENGTH = 45
_TEMPLATE_FONT_WIDTH_FACTOR = 1.25  # the font of a `word_template` is not measured, and may be this much wider
_TABLE_GROUP_GAP_TWIPS = 220
_NO_NUMBERING = '<w:numPr><w:numId w:val="0"/></w:numPr>'  # a template's heading style may have automatic numbering
_NO_SPACING = '<w:spacing w:before="0" w:after="0"/>'
_MAX_HEADING_LEVEL = 4
_FIRST_SECTION_CHART_SCALE = 0.85  # page one is sized for the PDF, where the logo and the heading take no height
_SIGNATURE_BORDER = '<w:pBdr><w:top w:val="single" w:sz="4" w:space="2"/></w:pBdr><w:spacing w:before="440"/>'
# The schema of settings.xml requires w:updateFields to precede these elements.
_UPDATE_FIELDS_SUCCESSORS = (
    "hdrShapeDefaults",
    "footnotePr",
    "endnotePr",
    "compat",
    "docVars",
    "rsids",
    "themeFontLang",
)


def to_docx(document: Document, style: Style) -> bytes:
    word_document = create_blank_document(style)
    writer = _DocumentWriter(word_document, style)
    first_section, *other_sections = document.sections
    writer.write_masthead(document)
    if document.contents:
        writer.write_heading(first_section, 1)  # Word's table of contents lists only sections with a heading
    writer.write_elements(first_section.blocks, _FIRST_SECTION_CHART_SCALE)
    if document.contents:
        writer.write_table_of_contents(document.sections)
    for bookmark_id, section in enumerate(other_sections, 2):
        writer.write_section(section, bookmark_id)
    writer.write_headers_and_footers(document)
    _set_core_properties(word_document, document)
    stream = io.BytesIO()
    word_document.save(stream)
    return stream.getvalue()


def _set_core_properties(word_document: WordDocument, document: Document) -> None:
    properties = word_document.core_properties
    properties.title = ooxml.sanitize_text(document.title)
    properties.comments = ""
    properties.author = properties.last_modified_by = "govreport"
    properties.created = properties.modified = datetime.datetime.fromisoformat(document.date)


def _enable_field_update_on_open(word_document: WordDocument) -> None:
    settings = word_document.settings.element
    for existing_setting in settings.xpath("./w:updateFields"):
        settings.remove(existing_setting)
    successors = settings.xpath(" | ".join(f"./w:{name}" for name in _UPDATE_FIELDS_SUCCESSORS))
    index = settings.index(successors[0]) if successors else len(settings)
    settings.insert(index, *ooxml.parse_elements('<w:updateFields w:val="true"/>'))


def _append_paragraph(header_or_footer: _Header | _Footer, paragraph: str) -> None:
    if header_or_footer.is_linked_to_previous:  # it does not exist yet, and is created with an empty paragraph
        header_or_footer._element.clear()
    header_or_footer._element.extend(ooxml.parse_elements(paragraph))


def _append_picture(paragraph: WordParagraph, content: bytes, width: Emu, description: str) -> None:
    picture = paragraph.add_run().add_picture(io.BytesIO(content), width=width)._inline
    picture.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
    picture.docPr.set("descr", ooxml.sanitize_text(description))


def _format_bookmark_name(bookmark_id: int) -> str:
    return f"_Toc{bookmark_id:06}"


def _build_labelled_value(label: str, value: str) -> str:
    return build_run(f"{label}\n", colour=ooxml.MUTED_COLOUR, size=7.5) + build_run(value, size=9)


class _DocumentWriter:
    """Appends content to the body of `word_document`. Style names are in lower case."""

    def __init__(self, word_document: WordDocument, style: Style) -> None:
        self.word_document = word_document
        self.style = style
        self.style_ids = {
            word_style.name.lower(): word_style.style_id for word_style in word_document.styles if word_style.name
        }
        page_setup = word_document.sections[-1]
        margin_width = (page_setup.left_margin or 0) + (page_setup.right_margin or 0)
        self.text_width = Emu((page_setup.page_width or _A4_WIDTH) - margin_width)
        font_width_factor = _TEMPLATE_FONT_WIDTH_FACTOR if style.word_template else 1
        self.table_renderer = TableRenderer(
            self.style_ids["report table"], self.style_ids["report cell"], font_width_factor
        )
        self.callout_renderer = CalloutRenderer(
            self.style_ids["report callout"], self.style_ids["list bullet"], self.text_width.twips
        )

    def write_masthead(self, document: Document) -> None:
        if self.style.logo:
            self._write_logo(self.style.logo)
        self._write_runs("subtitle", build_run(f"{document.kind} · {document.state}"))
        is_long_title = len(document.title) > _MAX_FULL_SIZE_TITLE_LENGTH
        self._write_runs("title", build_run(document.title, size=13 if is_long_title else 0))

    def write_headers_and_footers(self, document: Document) -> None:
        """Append the footer line and `style.marking` to any headers and footers of the `word_template`."""
        page_setup = self.word_document.sections[-1]
        title = truncate_text(document.title, _MAX_FOOTER_TITLE_LENGTH)
        footer_runs = build_run(f"{title} · {document.footer} · {document.state} · Page ")
        footer_runs += build_field("PAGE") + build_run(" of ") + build_field("NUMPAGES")
        footer_paragraph = ooxml.build_paragraph(self.style_ids["footer"], footer_runs)
        header_paragraph = ooxml.build_paragraph(
            self.style_ids["header"], build_run(self.style.marking), ooxml.ALIGN_CENTRE
        )
        headers_and_footers = [(page_setup.header, page_setup.footer)]
        if page_setup.different_first_page_header_footer:
            headers_and_footers.append((page_setup.first_page_header, page_setup.first_page_footer))
        if self.word_document.settings.odd_and_even_pages_header_footer:
            headers_and_footers.append((page_setup.even_page_header, page_setup.even_page_footer))
        for header, footer in headers_and_footers:
            _append_paragraph(footer, footer_paragraph)
            if self.style.marking:
                _append_paragraph(header, header_paragraph)

    def write_table_of_contents(self, sections: Sequence[Section]) -> None:
        """Write each page number as a PAGEREF field, because it is unknown until the pages are laid out.

        Word evaluates these fields when it updates the enclosing TOC field. LibreOffice evaluates them only outside a
        TOC field, so that field is hidden from it.
        """
        self._write_runs("toc heading", build_run("Contents"), "<w:pageBreakBefore/>")
        tab_stops = (
            '<w:tabs><w:tab w:val="left" w:pos="400"/>'
            f'<w:tab w:val="right" w:leader="dot" w:pos="{self.text_width.twips}"/></w:tabs>'
        )
        entries = []
        for bookmark_id, section in enumerate(sections, 1):
            bookmark_name = _format_bookmark_name(bookmark_id)
            page_number = build_field(f"PAGEREF {bookmark_name} \\h")
            runs = ooxml.TAB_RUN.join([build_run(section.number), build_run(section.title), page_number])
            entries.append(f'<w:hyperlink w:anchor="{bookmark_name}">{runs}</w:hyperlink>')
        entries[0] = ooxml.hide_from_libreoffice(ooxml.build_field_start('TOC \\o "1-1" \\h')) + entries[0]
        entries[-1] += ooxml.hide_from_libreoffice(ooxml.build_field_end())
        for entry in entries:
            self._write_runs("toc 1", entry, tab_stops)
        _enable_field_update_on_open(self.word_document)

    def write_heading(self, section: Section, bookmark_id: int) -> None:
        content = (
            f'<w:bookmarkStart w:id="{bookmark_id}" w:name="{_format_bookmark_name(bookmark_id)}"/>'
            + build_run(f"{section.number}  {section.title}")
            + f'<w:bookmarkEnd w:id="{bookmark_id}"/>'
        )
        properties = _NO_NUMBERING if self.style.word_template else ""
        self._write_runs("heading 1", content, properties + (_NO_SPACING if bookmark_id == 1 else ""))

    def write_section(self, section: Section, bookmark_id: int) -> None:
        self.write_heading(section, bookmark_id)
        if section.status:
            self._write_runs("report lead", ooxml.build_status_runs(StatusCell(section.status)), ooxml.KEEP_WITH_NEXT)
        runs = build_run(section.lead)
        self._write_runs("report lead", runs, ooxml.KEEP_WITH_NEXT if section.blocks else "")
        self.write_elements(section.blocks)

    def write_elements(self, elements: Sequence[DocumentElement], chart_scale: float = 1) -> None:
        for element in elements:
            match element:
                case Table():
                    self._write_table(element)
                case TableGroup():
                    self._write_table_group(element)
                case Chart():
                    self._write_chart(element, chart_scale)
                case Paragraph():
                    self._write_paragraph(element)
                case MarkdownElement():
                    self._write_markdown(element)
                case FactList():
                    self._write_fact_list(element)
                case SignatureLines():
                    self._write_signature_lines(element)
                case StatusBanner():
                    self._append_xml(self.callout_renderer.render_status_banner(element))
                case DecisionBanner():
                    self._append_xml(self.callout_renderer.render_decision_banner(element))
                case FindingCard():
                    self._append_xml(self.callout_renderer.render_finding_card(element))
                case Heading():
                    self._write_subheading(element)
                case Figure():
                    self._write_figure(element)

    def _append_xml(self, xml: str) -> None:
        for element in ooxml.parse_elements(xml):
            self.word_document.element.body.sectPr.addprevious(element)

    def _write_runs(self, style_name: str, runs: str, properties: str = "") -> None:
        """Append a paragraph that contains `runs`, unless `runs` is empty."""
        if runs:
            self._append_xml(ooxml.build_paragraph(self.style_ids[style_name], runs, properties))

    def _write_logo(self, path: Path) -> None:
        try:
            picture = self.word_document.add_picture(io.BytesIO(path.read_bytes()))
        except UnrecognizedImageError, InvalidImageStreamError, UnexpectedEndOfFileError:
            raise InputError(
                str(path),
                "the style's `logo` cannot be embedded in a Word document",
                "Save the logo as PNG or JPEG.",
                code="unsupported_logo",
            ) from None
        scale = min(_MAX_LOGO_WIDTH / picture.width, _MAX_LOGO_HEIGHT / picture.height)
        picture.width, picture.height = Emu(int(picture.width * scale)), Emu(int(picture.height * scale))

    def _write_caption(self, sequence_name: str, element: Table | TableGroup | Chart | Figure) -> None:
        if element.number:
            number_field = build_field(f"SEQ {sequence_name}", str(element.number))
            runs = build_run(f"{sequence_name} ") + number_field + build_run(f". {element.caption}")
            self._write_runs("caption", runs, ooxml.KEEP_WITH_NEXT)

    def _write_table_note(self, note: str) -> None:
        if note:
            self._write_runs("report note", build_run(note))
        else:
            self._append_xml(ooxml.build_spacer(6))

    def _write_paragraph(self, paragraph: Paragraph) -> None:
        label = paragraph.label or ("How to read this" if paragraph.style == "guide" else "")
        runs = build_run(f"{label}. ", is_bold=True) if label else ""
        runs += build_run(paragraph.text, is_bold=paragraph.style == "alert")
        style_name = {"point": "list bullet", "guide": "report note"}.get(paragraph.style, "normal")
        self._write_runs(style_name, runs)

    def _write_markdown(self, element: MarkdownElement) -> None:
        self._write_runs("normal", build_run(element.label, is_bold=True), ooxml.KEEP_WITH_NEXT)
        for paragraph in ooxml.convert_markdown(element.markdown or "None has been given yet."):
            text_style_name = "quote" if element.label else "normal"
            style_name = "list bullet" if paragraph.marker == "bullet" else text_style_name
            self._write_runs(style_name, paragraph.runs, paragraph.indent)

    def _build_cell(self, runs: str, properties: str = "") -> str:
        paragraph = ooxml.build_paragraph(self.style_ids["report cell"], runs, properties)
        return ooxml.build_cell(paragraph)

    def _write_grid(self, cells: Sequence[str], column_count: int) -> None:
        """Write `cells` in rows of `column_count` equal columns, and pad the last row with empty cells."""
        empty_cells = [self._build_cell("")] * (-len(cells) % column_count)
        rows = list(batched([*cells, *empty_cells], column_count, strict=True))
        self._append_xml(ooxml.build_table(rows, [self.text_width.twips // column_count] * column_count))

    def _write_fact_list(self, fact_list: FactList) -> None:
        cells = [
            self._build_cell(_build_labelled_value(label, truncate_text(value, _MAX_FACT_LENGTH)))
            for label, value in fact_list.pairs
        ]
        self._write_grid(cells, column_count=4)
        self._append_xml(ooxml.build_spacer(6))

    def _write_signature_lines(self, signature_lines: SignatureLines) -> None:
        cells = [
            self._build_cell(_build_labelled_value(role, signature or "Not signed"), properties=_SIGNATURE_BORDER)
            for role, signature in signature_lines.lines
        ]
        self._write_grid(cells, column_count=3)
        self._append_xml(ooxml.build_spacer(6))

    def _write_table(self, table: Table) -> None:
        self._write_caption("Table", table)
        self._append_xml(self.table_renderer.render_table(table, self.text_width.twips))
        self._write_table_note(table.note)

    def _write_table_group(self, group: TableGroup) -> None:
        self._write_caption("Table", group)
        column_count = 2 if self.style.word_template else 3
        table_width = self.text_width.twips // column_count - _TABLE_GROUP_GAP_TWIPS
        # An empty paragraph after a nested table would be hidden, so this one contains a space.
        spacer = ooxml.build_paragraph(self.style_ids["report cell"], build_run(" "))
        cells = [
            ooxml.build_cell(self.table_renderer.render_table(table, table_width) + spacer) for table in group.tables
        ]
        self._write_grid(cells, column_count)
        self._write_table_note(group.note)

    def _write_subheading(self, heading: Heading) -> None:
        runs = build_run(f"{heading.number}  {heading.text}".strip())
        style_name = f"heading {min(heading.level + 1, _MAX_HEADING_LEVEL)}"
        self._write_runs(style_name, runs, _NO_NUMBERING if self.style.word_template else "")

    def _write_figure(self, figure: Figure) -> None:
        self._write_caption("Figure", figure)
        image = prepare_image(figure.image)
        width = Emu(int(self.text_width * image.width_fraction))
        _append_picture(self._add_picture_paragraph(), image.content, width, figure.caption)

    def _add_picture_paragraph(self) -> WordParagraph:
        paragraph = self.word_document.add_paragraph()
        paragraph.paragraph_format.left_indent = paragraph.paragraph_format.first_line_indent = 0
        return paragraph

    def _write_chart(self, chart: Chart, scale: float) -> None:
        relabelled_chart, key_text = replace_unsupported_labels(chart)
        self._write_caption("Figure", chart)
        panel_width = Emu(int(self.text_width * 0.99 * scale / chart.across))
        index_rows = list(batched(range(len(chart.panels)), chart.across, strict=False))
        for panel_indices in index_rows:
            paragraph = self._add_picture_paragraph()
            is_last_row = panel_indices == index_rows[-1]
            paragraph.paragraph_format.keep_with_next = is_last_row and bool(chart.note or key_text)
            for index in panel_indices:
                png = render_png(relabelled_chart, relabelled_chart.panels[index], self.style.colours.samples)
                _append_picture(paragraph, png, panel_width, f"{chart.caption}: {chart.panels[index].title}")
        self._write_runs("report note", build_run(chart.note))
        self._write_runs("report note", build_run(key_text))
