"""What calamine does not report about a sheet: hidden rows, formulas without a value, and OpenDocument merges."""

import io
import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from govreport.data.readers.sheet import CellRange, SheetLayout
from govreport.data.readers.workbook_limits import to_column_number

_XML_TRUE_VALUES = ("1", "true")
_XLSX_MARKERS = (b"<f>", b"<f ", b":f>", b":f ", b'hidden="1"', b'hidden="true"')
_ODS_MARKERS = (b"-spanned=", b"table:visibility=", b"table:formula=")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_xlsx_layout(archive: ZipFile, sheet_name: str) -> SheetLayout:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    content = archive.read(_find_sheet_member(archive, workbook, sheet_name))
    layout = SheetLayout()
    if not any(marker in content for marker in _XLSX_MARKERS):
        return layout
    zero_formulas = []
    has_computed_formula = False
    row_index = -1
    for row in _iter_xlsx_rows(content):
        row_index = int(row.get("r", row_index + 2)) - 1
        if row.get("hidden") in _XML_TRUE_VALUES:
            layout.hidden_rows.append(range(row_index, row_index + 1))
        namespace = row.tag.removesuffix("row")
        for cell_index, cell in enumerate(row):
            if cell.find(f"{namespace}f") is None:
                continue
            column_letters = re.sub(r"\d", "", cell.get("r", "")).encode()
            position = (row_index, to_column_number(column_letters) - 1 if column_letters else cell_index)
            value = cell.findtext(f"{namespace}v")
            if value is None or (not value and cell.get("t") != "str"):
                layout.unsaved_formulas.append(position)
            elif value == "0":
                zero_formulas.append(position)
            else:
                has_computed_formula = True
    # XlsxWriter saves 0 as the value of every formula, and requests a recalculation.
    is_stale = any(item.get("fullCalcOnLoad") in _XML_TRUE_VALUES for item in workbook.iterfind("{*}calcPr"))
    if is_stale and not has_computed_formula:
        layout.unsaved_formulas.extend(zero_formulas)
    return layout


def _find_sheet_member(archive: ZipFile, workbook: ElementTree.Element, sheet_name: str) -> str:
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {relationship.get("Id"): relationship.attrib["Target"] for relationship in relationships}
    relationship_ids = {
        sheet.get("name"): value
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    path = posixpath.normpath(posixpath.join("/xl", targets[relationship_ids[sheet_name]]))
    return {f"/{name}".lower(): name for name in archive.namelist()}[path.lower()]  # part names ignore case


def _iter_xlsx_rows(content: bytes) -> Iterator[ElementTree.Element]:
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag.endswith("}row"):
            yield element
            element.clear()


def read_ods_layout(archive: ZipFile, sheet_name: str) -> tuple[SheetLayout, list[CellRange]]:
    """Return the layout and the merged ranges."""
    content = archive.read("content.xml")
    layout = SheetLayout()
    merged_ranges: list[CellRange] = []
    if not any(marker in content for marker in _ODS_MARKERS):
        return layout, merged_ranges
    row_index = 0
    for row in _iter_ods_rows(content, sheet_name):
        row_count = _get_ods_count(row, "rows-repeated")
        if row.get(f"{_TABLE}visibility", "visible") != "visible":
            layout.hidden_rows.append(range(row_index, row_index + row_count))
        column_index = 0
        for cell in row:
            position = (row_index, column_index)
            bottom = row_index + _get_ods_count(cell, "rows-spanned") - 1
            right = column_index + _get_ods_count(cell, "columns-spanned") - 1
            if (bottom, right) != position:
                merged_ranges.append((position, (bottom, right)))
            if cell.get(f"{_TABLE}formula") and not cell.get(_ODS_VALUE_TYPE) and not len(cell):
                layout.unsaved_formulas.append(position)
            column_index += _get_ods_count(cell, "columns-repeated")
        row_index += row_count
    return layout, merged_ranges


def _iter_ods_rows(content: bytes, sheet_name: str) -> Iterator[ElementTree.Element]:
    is_selected = False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            is_selected = element.get(f"{_TABLE}name") == sheet_name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if is_selected:
                yield element
            element.clear()


def _get_ods_count(element: ElementTree.Element, attribute_suffix: str) -> int:
    return int(element.get(f"{_TABLE}number-{attribute_suffix}", 1))
