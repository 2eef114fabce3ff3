"""Sheets of an .xlsx, .xlsb or .ods workbook, through calamine."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from govreport.data.readers import workbook_limits
from govreport.data.readers.sheet import CorruptWorkbookError, Row, Sheet, SheetEntry, SheetLayout
from govreport.data.readers.sheet_xml import read_ods_layout, read_xlsx_layout


def list_zipped_sheets(content: bytes, source_name: str) -> list[SheetEntry]:
    with _translate_parse_errors():
        archive = ZipFile(io.BytesIO(content))
        workbook_limits.validate_workbook_size(archive, source_name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        SheetEntry(
            sheet.name, sheet.visible == SheetVisibleEnum.Visible, partial(_load_sheet, workbook, archive, sheet.name)
        )
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _load_sheet(workbook: CalamineWorkbook, archive: ZipFile, name: str) -> Sheet:
    is_ods = "content.xml" in archive.namelist()
    with _translate_parse_errors():
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
        layout, merged_ranges = read_ods_layout(archive, name) if is_ods else (SheetLayout(), sheet.merged_cell_ranges)

    def read_values(max_row_count: int | None) -> list[Row]:
        rows = sheet.to_python(nrows=max_row_count, preserve_errors=True, empty_as_none=True)
        return cast(list[Row], rows[:max_row_count])

    def read_layout() -> SheetLayout:
        with _translate_parse_errors():
            return read_xlsx_layout(archive, name) if "xl/workbook.xml" in archive.namelist() else layout

    return Sheet(sheet.start or (0, 0), sheet.height, merged_ranges, read_values, read_layout)


@contextmanager
def _translate_parse_errors() -> Iterator[None]:
    try:
        yield
    except (CalamineError, BadZipFile, ParseError, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise CorruptWorkbookError from error
