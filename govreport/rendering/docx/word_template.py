"""Loads a style's `word_template`, keeping only its styles, page setup, headers and footers.

Parts are kept by allowlist, so comments, embedded files, custom XML, properties and unknown parts are all dropped.
"""

import zipfile
from pathlib import Path

import docx
from docx.document import Document as WordDocument
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.exceptions import OpcError
from docx.opc.part import XmlPart
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement

from govreport.errors import InputError

# No r:id attribute refers to these parts.
_IMPLICIT_RELATIONSHIP_TYPES = {
    RELATIONSHIP_TYPE.FONT_TABLE,
    RELATIONSHIP_TYPE.NUMBERING,
    RELATIONSHIP_TYPE.SETTINGS,
    RELATIONSHIP_TYPE.STYLES,
    RELATIONSHIP_TYPE.THEME,
}
_EXPLICIT_RELATIONSHIP_TYPES = {
    RELATIONSHIP_TYPE.FOOTER,
    RELATIONSHIP_TYPE.HEADER,
    RELATIONSHIP_TYPE.IMAGE,
    "http://schemas.microsoft.com/office/2007/relationships/hdphoto",  # the source of a picture with effects
}
_LAYOUT_SETTINGS = {
    "autoHyphenation", "bookFoldPrinting", "bordersDoNotSurroundFooter", "bordersDoNotSurroundHeader",
    "characterSpacingControl", "clrSchemeMapping", "compat", "consecutiveHyphenLimit", "decimalSymbol",
    "defaultTabStop", "displayBackgroundShape", "doNotHyphenateCaps", "embedTrueTypeFonts", "evenAndOddHeaders",
    "gutterAtTop", "hyphenationZone", "listSeparator", "mirrorMargins", "themeFontLang", "zoom",
}  # fmt: skip
_REMOVED_ELEMENTS_XPATH = " | ".join(
    [
        # Tracked deletions, and the records of other tracked changes. Each of those has an author.
        "//w:tr[w:trPr/w:del] | //w:tc[w:tcPr/w:cellDel] | //*[@w:author] | //w:del | //w:moveFrom",
        "//w:moveFromRangeEnd | //w:moveToRangeEnd",
        "//w:commentRangeStart | //w:commentRangeEnd | //w:commentReference",
        "//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]][not(w:fldChar)]",  # hidden text
        "//w:sdtPr/*[local-name()='dataBinding'] | //w:sdtPr/w:placeholder",  # refer to custom XML and the glossary
        "//*[local-name()='OLEObject'] | //w:objectEmbed | //w:objectLink | //w:control",  # the preview image remains
        "//w:printerSettings",
    ]
)
_PROPERTY_FIELD_CONDITION = "contains(., 'DOCPROPERTY') or contains(., 'DOCVARIABLE')"
_PROPERTY_FIELDS_XPATH = (
    f"//w:fldSimple[@w:instr[{_PROPERTY_FIELD_CONDITION}]]"
    f" | //w:instrText[{_PROPERTY_FIELD_CONDITION}]/preceding::w:fldChar[@w:fldCharType='begin'][1]"
)


def load_word_template(path: Path) -> WordDocument:
    """Return the document at `path` without its body. The page setup, header and footer of its last section remain."""
    try:
        word_document = docx.Document(str(path))
    except OpcError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError:
        raise InputError(
            str(path),
            "the style's `word_template` is not a Word document",
            "Save it from Word as .docx.",
            code="invalid_word_template",
        ) from None
    _clear_body(word_document)
    settings = word_document.settings.element
    settings[:] = [setting for setting in settings if str(setting.tag).rpartition("}")[2] in _LAYOUT_SETTINGS]
    package_relationships = word_document.part.package.rels
    for relationship_id, relationship in list(package_relationships.items()):
        if relationship.reltype != RELATIONSHIP_TYPE.OFFICE_DOCUMENT:
            del package_relationships[relationship_id]
    _sanitize_part(word_document.part, path)
    return word_document


def _clear_body(word_document: WordDocument) -> None:
    body = word_document.element.body
    last_section = body.get_or_add_sectPr()
    # Copy the headers and footers that the last section inherits, before the earlier sections are removed.
    for reference in reversed(body.xpath("./w:p//w:headerReference | ./w:p//w:footerReference")):
        defined_references = {(defined.tag, defined.type_) for defined in last_section.xpath("./*[@r:id]")}
        if (reference.tag, reference.type_) not in defined_references:
            last_section.insert(0, reference)
    body[:] = [last_section]


def _sanitize_part(part: XmlPart, template_path: Path) -> None:
    """Sanitize the XML of `part` and of the parts that it needs, and drop its other relationships."""
    _sanitize_xml(part.element)
    referenced_ids = set(part.element.xpath("//@r:* | //@*[local-name()='relid']"))
    for relationship_id, relationship in list(part.rels.items()):
        if relationship_id not in referenced_ids and relationship.reltype not in _IMPLICIT_RELATIONSHIP_TYPES:
            del part.rels[relationship_id]
        elif relationship.reltype == RELATIONSHIP_TYPE.HYPERLINK:
            continue
        elif relationship.is_external or (
            relationship.reltype not in _IMPLICIT_RELATIONSHIP_TYPES | _EXPLICIT_RELATIONSHIP_TYPES
        ):
            kind = ("linked " if relationship.is_external else "") + relationship.reltype.rpartition("/")[2]
            raise InputError(
                str(template_path),
                f"{part.partname.filename} of the style's `word_template` holds an object of type {kind!r}, "
                "whose data or path would be copied into the report",
                "Replace the object with an embedded picture.",
                code="unsupported_word_template_object",
            )
        elif isinstance(relationship.target_part, XmlPart):
            _sanitize_part(relationship.target_part, template_path)


def _sanitize_xml(root: BaseOxmlElement) -> None:
    """Accept the tracked changes under `root`, and remove hidden content and references to dropped parts."""
    for insertion in root.xpath("//w:ins | //w:moveTo"):
        parent = insertion.getparent()
        index = parent.index(insertion)
        parent[index : index + 1] = list(insertion)
    for element in root.xpath(_REMOVED_ELEMENTS_XPATH):
        element.getparent().remove(element)
    for field in root.xpath(_PROPERTY_FIELDS_XPATH):
        field.set(qn("w:fldLock"), "true")  # keeps the displayed text, since the property no longer exists
