import io
import zipfile

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from PIL import Image

import govreport
from govreport.config.style import Style
from govreport.rendering.docx.ooxml import parse_elements
from govreport.rendering.docx.renderer import to_docx
from govreport.rendering.docx.word_template import load_word_template
from govreport.report.document import Document, Section

HEADER_XML = """<w:p><w:pPr><w:pPrChange w:id="1" w:author="SECRET"><w:pPr/></w:pPrChange></w:pPr>
<w:ins w:id="2" w:author="SECRET"><w:r><w:t>Inserted</w:t></w:r></w:ins>
<w:del w:id="3" w:author="SECRET"><w:r><w:delText>SECRET</w:delText></w:r></w:del>
<w:r><w:rPr><w:vanish/></w:rPr><w:t>SECRET</w:t></w:r><w:r><w:commentReference w:id="0"/></w:r>
<w:fldSimple w:instr="DOCPROPERTY Unit"><w:r><w:t>Risk</w:t></w:r></w:fldSimple>
<w:r><w:object><o:OLEObject xmlns:o="urn:schemas-microsoft-com:office:office" r:id="{}"/></w:object></w:r></w:p>"""


def attach_private_part(source, name, relationship_type, package):
    part = Part(PackURI(name), "application/octet-stream", b"SECRET", package)
    return source.relate_to(part, relationship_type)


def test_private_content_is_not_copied_to_report(tmp_path):
    template = docx.Document()
    package, header = template.part.package, template.sections[0].header
    template.add_comment(template.add_paragraph("SECRET").runs, "SECRET", author="SECRET")
    template.core_properties.subject = template.core_properties.keywords = "SECRET"
    template.settings.element.extend(parse_elements('<w:docVars><w:docVar w:name="a" w:val="SECRET"/></w:docVars>'))
    template.part.part_related_by(RELATIONSHIP_TYPE.SETTINGS).relate_to(
        "file:///SECRET.dotx", "urn:attachedTemplate", is_external=True
    )
    attach_private_part(package, "/docProps/custom.xml", RELATIONSHIP_TYPE.CUSTOM_PROPERTIES, package)
    attach_private_part(template.part, "/customXml/item9.xml", RELATIONSHIP_TYPE.CUSTOM_XML, package)
    attach_private_part(template.part, "/word/footnotes.xml", RELATIONSHIP_TYPE.FOOTNOTES, package)
    attach_private_part(template.part, "/word/embeddings/book.xlsx", RELATIONSHIP_TYPE.PACKAGE, package)
    object_id = attach_private_part(header.part, "/word/embeddings/object.bin", RELATIONSHIP_TYPE.OLE_OBJECT, package)
    header._element.extend(parse_elements(HEADER_XML.format(object_id)))
    Image.new("RGB", (9, 9)).save(tmp_path / "logo.png")
    header.paragraphs[0].add_run().add_picture(str(tmp_path / "logo.png"))
    template.save(tmp_path / "template.docx")

    document = Document("Title", "Kind", "Draft", "Footer", "2026-12-31", [Section("first", "First")])
    content = to_docx(document, Style(word_template=tmp_path / "template.docx"))

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert [name for name in archive.namelist() if b"SECRET" in archive.read(name)] == []
        assert archive.read("word/media/image1.png") == (tmp_path / "logo.png").read_bytes()
    report_header = docx.Document(io.BytesIO(content)).sections[0].header
    assert report_header.paragraphs[1].text == "Inserted"
    assert report_header._element.xpath("//w:fldSimple[@w:fldLock='true']//w:t/text()") == ["Risk"]
    assert not report_header._element.xpath("//w:commentReference")
    assert set(report_header._element.xpath("//@r:*")) == set(report_header.part.rels)


def test_linked_picture_in_header_is_rejected(tmp_path):
    template = docx.Document()
    header = template.sections[0].header
    image_id = header.part.relate_to("file:///home/logo.png", RELATIONSHIP_TYPE.IMAGE, is_external=True)
    header._element.extend(parse_elements(f'<w:p><w:r><w:drawing r:link="{image_id}"/></w:r></w:p>'))
    template.save(tmp_path / "template.docx")
    with pytest.raises(govreport.InputError, match="linked image") as error_info:
        load_word_template(tmp_path / "template.docx")
    assert error_info.value.code == "unsupported_word_template_object"
