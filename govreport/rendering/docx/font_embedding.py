"""Embeds the report's font in a Word document, so that line and page breaks are the same on every machine."""

import uuid
from pathlib import Path

from docx.document import Document as WordDocument
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls, qn
from font_source_sans_pro import font_files_ttf

from govreport.rendering.docx.ooxml import parse_elements
from govreport.rendering.fonts import FONT_FAMILY

_FONT_NAMES_BY_FACE = {"Regular": "SourceSansPro", "Bold": "SourceSansProBold", "Italic": "SourceSansProIt"}
_OBFUSCATION_KEY = uuid.UUID("6f1d2c3b-4a59-4e87-9c10-5b7a8d9e0f21")  # arbitrary
_FONT_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.obfuscatedFont"


def embed_fonts(word_document: WordDocument) -> None:
    """Replace the font table of `word_document` with one that embeds the regular, bold and italic faces."""
    document_part = word_document.part
    package = document_part.package
    default_table = document_part.part_related_by(RELATIONSHIP_TYPE.FONT_TABLE)
    font_table = Part(default_table.partname, default_table.content_type, _build_font_table_xml().encode(), package)
    for face, font_name in _FONT_NAMES_BY_FACE.items():
        content = _obfuscate_font(Path(font_files_ttf[font_name]).read_bytes())
        font_part = Part(PackURI(f"/word/fonts/{face}.odttf"), _FONT_CONTENT_TYPE, content, package)
        font_table.load_rel(RELATIONSHIP_TYPE.FONT, font_part, face)
    document_part.drop_rel(document_part.relate_to(default_table, RELATIONSHIP_TYPE.FONT_TABLE))
    document_part.relate_to(font_table, RELATIONSHIP_TYPE.FONT_TABLE)
    word_document.settings.element.find(qn("w:zoom")).addnext(*parse_elements("<w:embedTrueTypeFonts/>"))


def _build_font_table_xml() -> str:
    font_key = f"{{{str(_OBFUSCATION_KEY).upper()}}}"
    faces = "".join(f'<w:embed{face} r:id="{face}" w:fontKey="{font_key}"/>' for face in _FONT_NAMES_BY_FACE)
    font = f'<w:font w:name="{FONT_FAMILY}"><w:altName w:val="Calibri"/><w:family w:val="swiss"/>{faces}</w:font>'
    return f"<w:fonts {nsdecls('w', 'r')}>{font}</w:fonts>"


def _obfuscate_font(content: bytes) -> bytes:
    """XOR the first 32 bytes of `content` with the reversed key, as OOXML requires."""
    mask = _OBFUSCATION_KEY.bytes[::-1] * 2
    header, remainder = content[: len(mask)], content[len(mask) :]
    return bytes(byte ^ mask_byte for byte, mask_byte in zip(header, mask, strict=True)) + remainder
