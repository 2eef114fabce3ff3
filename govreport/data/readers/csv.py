"""Delimited text, uncompressed or gzipped."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from govreport.config.sample import ReadOptions
from govreport.data.data_path import DataPath
from govreport.data.parsing.footer_detection import find_data_rows, is_footer_label, is_remark, is_trailer_record
from govreport.data.parsing.header_detection import HEADER_SEARCH_ROW_COUNT, find_header_index, score_header_match
from govreport.data.parsing.truncation_detection import is_last_value_truncated
from govreport.data.readers.base import RawBatch, RawBatchTask, RawPartition, RawTable, to_contiguous_array
from govreport.data.readers.text_stream import (
    MAX_LINE_BYTES,
    FileEncoding,
    create_encoding_error,
    detect_file_encoding,
    escape_invalid_utf8,
    format_encoding_name,
    is_valid_utf8,
    open_text_stream,
)
from govreport.data.readers.unsupported_formats import SIGNATURE_SEARCH_BYTES, reject_unsupported_format
from govreport.errors import InputError, format_quoted_list

# Text is split by bytes, so a batch size in rows is converted with this estimate: 65,536 rows give 8 MiB.
ESTIMATED_ROW_BYTES = 128
_MAX_QUOTE_SEARCH_BYTES = 2**16
_MAX_REMARK_BYTES = 2**12
_DELIMITER_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}


class _CsvRow(NamedTuple):
    cells: list[str]
    end_line_number: int  # 0 for a header that is not in the file


def open_csv(
    data_path: DataPath, expected_columns: Collection[str], read_options: ReadOptions, batch_row_count: int
) -> RawTable:
    chunk_bytes = batch_row_count * ESTIMATED_ROW_BYTES
    with open_text_stream(data_path) as stream:
        reject_unsupported_format(stream.read(SIGNATURE_SEARCH_BYTES), data_path.display_path)
    if read_options.encoding:
        encoding = FileEncoding(read_options.encoding)
    else:
        encoding = detect_file_encoding(data_path, chunk_bytes)
    with open_text_stream(data_path, encoding.name) as stream:
        leading_byte_lines = stream.read(MAX_LINE_BYTES).splitlines(keepends=True)[: 4 * HEADER_SEARCH_ROW_COUNT]
    leading_lines = [line.decode(errors="replace").removeprefix("\ufeff") for line in leading_byte_lines]
    _require_text(leading_lines, data_path.display_path)

    delimiters = [read_options.delimiter] if read_options.delimiter else list(_DELIMITER_NAMES)
    rows_by_delimiter = {delimiter: _parse_leading_rows(leading_lines, delimiter) for delimiter in delimiters}
    if read_options.columns:
        delimiter = _select_delimiter_by_column_count(rows_by_delimiter, len(read_options.columns))
        header, header_line_count = read_options.columns, 0
    else:
        delimiter, (header, header_line_count) = _detect_delimiter_and_header(rows_by_delimiter, expected_columns)

    data_rows = [
        row.cells
        for row in rows_by_delimiter[delimiter]
        if row.end_line_number > header_line_count and not _is_blank_row(row.cells)
    ]
    if not read_options.columns:
        _require_complete_header(header, data_rows, data_path.display_path)
    first_row = data_rows[0] if data_rows else header
    while len(header) > len(first_row) and not header[-1].strip():
        header = header[:-1]
    # Data rows may end in delimiters that the header lacks. Any other cell beyond the header makes a row ragged.
    has_trailing_delimiter = len(first_row) > len(header) and _is_blank_row(first_row[len(header) :])

    reader = _CsvReader(
        data_path=data_path,
        encoding=encoding,
        delimiter=delimiter,
        header_cell_count=len(header),
        row_cell_count=len(first_row) if has_trailing_delimiter else len(header),
        data_offset=sum(map(len, leading_byte_lines[:header_line_count])),
        first_line_number=header_line_count + 1,
        chunk_bytes=chunk_bytes,
    )
    read_settings = {
        "format": "delimited text",
        "delimiter": _DELIMITER_NAMES.get(delimiter, delimiter),
        "encoding": format_encoding_name(encoding.name),
        "header": f"line {header_line_count}" if header_line_count else "named in the spec",
    }
    return RawTable(
        header,
        reader.create_partitions,
        read_settings,
        "line",
        may_have_non_data_rows=True,
        points_are_decimal=delimiter == ",",
    )


def _require_text(leading_lines: list[str], source_name: str) -> None:
    if not "".join(leading_lines).strip():
        raise InputError(source_name, "the file is empty", "Export it again.", code="empty_file")
    if "\0" in leading_lines[0]:
        cause = "the file is not a table in a supported format: its first line contains a NUL byte"
        raise InputError(source_name, cause, "Save it as CSV, Excel or Parquet.", code="unsupported_format")
    reject_unsupported_format("".join(leading_lines).encode(), source_name)  # HTML and XML can be UTF-16


def _require_complete_header(header: list[str], data_rows: list[list[str]], source_name: str) -> None:
    has_extra_cell = all(len(cells) == len(header) + 1 for cells in data_rows)
    if has_extra_cell and sum(bool(cells[-1].strip()) for cells in data_rows) > len(data_rows) / 2:
        cause = f"the header is one name short: it has {len(header)} names, and the rows have {len(header) + 1} values"
        remedy = "Add the name to the header. If the first values are R's row names, export with `row.names = FALSE`."
        raise InputError(source_name, cause, remedy, code="short_header")


def _is_blank_row(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _parse_leading_rows(lines: list[str], delimiter: str) -> list[_CsvRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows = []
    with suppress(csv.Error):  # with the wrong delimiter, a quote can remain unclosed
        for cells in islice(reader, 2 * HEADER_SEARCH_ROW_COUNT):
            rows.append(_CsvRow(cells, reader.line_num))
    return rows or [_CsvRow([], 0)]


def _select_delimiter_by_column_count(rows_by_delimiter: dict[str, list[_CsvRow]], column_count: int) -> str:
    def count_mismatched_cells(delimiter: str) -> int:
        return sum(abs(len(row.cells) - column_count) for row in rows_by_delimiter[delimiter] if row.cells)

    return min(rows_by_delimiter, key=count_mismatched_cells)


def _detect_delimiter_and_header(
    rows_by_delimiter: dict[str, list[_CsvRow]], expected_columns: Collection[str]
) -> tuple[str, _CsvRow]:
    headers = {
        delimiter: rows[find_header_index([row.cells for row in rows[:HEADER_SEARCH_ROW_COUNT]], expected_columns)]
        for delimiter, rows in rows_by_delimiter.items()
    }

    def score_delimiter(delimiter: str) -> tuple[int, bool, bool, int]:
        """Rank by matched names, then by splitting the row at all, then by not being a space, then by cell count."""
        cells = headers[delimiter].cells
        matched_column_count = score_header_match(cells, expected_columns).matched_column_count
        return matched_column_count, len(cells) > 1, delimiter != " ", len(cells)

    best_delimiter = max(headers, key=score_delimiter)
    return best_delimiter, headers[best_delimiter]


@dataclass(frozen=True)
class _CsvReader:
    data_path: DataPath
    encoding: FileEncoding
    delimiter: str
    header_cell_count: int
    row_cell_count: int  # exceeds `header_cell_count` if data rows end in a delimiter
    data_offset: int  # of the first data row, in UTF-8 bytes
    first_line_number: int
    chunk_bytes: int

    def create_partitions(self, column_indices: list[int]) -> list[RawPartition]:
        return [partial(self._iter_batch_tasks, column_indices)]

    def _iter_batch_tasks(self, column_indices: list[int]) -> Iterator[RawBatchTask]:
        with open_text_stream(self.data_path, self.encoding.name) as stream:
            line_number = self.first_line_number
            chunk = stream.read(self.data_offset + self.chunk_bytes)[self.data_offset :]
            # A short final chunk is appended to the previous one, so that the last batch contains every footer row.
            while len(next_chunk := stream.read(self.chunk_bytes)) >= self.chunk_bytes:
                newline = b"\n" if b"\n" in chunk else b"\r"
                end_offset = _find_last_row_end(chunk, newline)
                if len(chunk) - end_offset > max(MAX_LINE_BYTES, self.chunk_bytes // 2):
                    cause = "a line is longer than the limit of 1 MiB"
                    remedy = "Check that the file is a delimited table."
                    raise InputError(self._format_location(line_number), cause, remedy, code="line_too_long")
                if end_offset:
                    yield partial(self._parse_chunk, chunk, end_offset, column_indices, line_number)
                line_number += chunk.count(newline, 0, end_offset)
                chunk = chunk[end_offset:] + next_chunk
            chunk += next_chunk
            is_terminated = chunk.endswith((b"\n", b"\r", b"\x1a", b'"'))
            chunk, footer_count = self._strip_footers(chunk)
            self._require_closed_final_quote(chunk)
            yield partial(
                self._parse_chunk,
                chunk,
                len(chunk),
                column_indices,
                line_number,
                is_last=True,
                footer_count=footer_count,
                may_be_truncated=not is_terminated and not footer_count,
            )

    def _parse_chunk(
        self,
        chunk: bytes,
        end_offset: int,
        column_indices: list[int],
        line_number: int,
        *,
        is_last: bool = False,
        footer_count: int = 0,
        may_be_truncated: bool = False,
    ) -> RawBatch:
        """Parse `chunk[:end_offset]`, which starts at `line_number`."""
        if (nul_offset := chunk.find(b"\0", 0, end_offset)) >= 0:
            location = self._format_location(line_number + len(chunk[: nul_offset + 1].splitlines()) - 1)
            remedy = "Remove it, or export the file again."
            raise InputError(location, "the line contains a NUL byte (0x00)", remedy, code="nul_byte")
        has_invalid_bytes = not is_valid_utf8(chunk, end_offset)  # harmless in a column that is not read
        if has_invalid_bytes:
            chunk = escape_invalid_utf8(chunk[:end_offset])
            end_offset = len(chunk)
        trailing_indices = list(range(self.header_cell_count, self.row_cell_count))
        table = self._read_arrow_table(chunk, end_offset, column_indices + trailing_indices, line_number)
        if b'"' in chunk:
            line_count = chunk.count(b"\n", 0, end_offset) + (1 if is_last else 0)  # the last line has no terminator
            if table.num_rows < line_count:
                self._require_closed_quotes(chunk[:end_offset], line_number)
        columns = [to_contiguous_array(cells) for cells in table.columns]
        for trailing_cells in columns[len(column_indices) :]:
            self._require_blank_cells(trailing_cells, line_number)
        batch = RawBatch(columns[: len(column_indices)], line_number, is_last, footer_count)
        for cells in batch.columns:
            if has_invalid_bytes:
                self._reject_escaped_bytes(cells, line_number)
            self.encoding.require_unambiguous_cells(cells, self.data_path.display_path)
        if may_be_truncated and self.row_cell_count - 1 in column_indices:
            self._require_complete_last_value(batch, column_indices.index(self.row_cell_count - 1))
        return batch

    def _require_complete_last_value(self, batch: RawBatch, column_index: int) -> None:
        is_data, _ = find_data_rows(batch)
        cells = batch.columns[column_index]
        if batch.row_count and is_data[-1] and is_last_value_truncated(cells.filter(is_data)):
            cause = (
                "the file seems truncated: it ends without a line break, and its last value, "
                f"{format_quoted_list([cells[-1].as_py() or ''])}, is shorter than those above"
            )
            remedy = "Export it again or, if it is complete, add a line break at its end."
            location = self._format_location(batch.first_row_number + batch.row_count - 1)
            raise InputError(location, cause, remedy, code="truncated_file")

    def _read_arrow_table(self, chunk: bytes, end_offset: int, column_indices: list[int], line_number: int) -> pa.Table:
        names = [str(index) for index in range(self.row_cell_count)]
        ragged_rows: list[arrow_csv.InvalidRow] = []

        def handle_invalid_row(row: arrow_csv.InvalidRow) -> str:
            if row.text.replace(self.delimiter, "").strip():
                ragged_rows.append(row)
            return "error" if ragged_rows else "skip"

        try:
            return arrow_csv.read_csv(
                pa.py_buffer(memoryview(chunk)[:end_offset] or b"\n"),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=end_offset + 1024),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=handle_invalid_row,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[index] for index in column_indices],
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,  # `_parse_chunk` has checked
                ),
            )
        except pa.ArrowInvalid:
            self._require_closed_quotes(chunk[:end_offset], line_number)
            if ragged_rows:
                row = ragged_rows[0]
                raise self._create_ragged_row_error(line_number + row.number - 1, row.actual_columns) from None
            cause = "the file cannot be split into rows"
            remedy = "Check for an unclosed quote."
            raise InputError(self.data_path.display_path, cause, remedy, code="malformed_csv") from None

    def _reject_escaped_bytes(self, cells: pa.Array, line_number: int) -> None:
        """Reject the first cell in which `escape_invalid_utf8` replaced a byte."""
        row_index = pc.index(pc.match_substring(cells, "\0"), True).as_py()
        if row_index >= 0:
            _, _, suffix = cells[row_index].as_py().partition("\0")
            location = self._format_location(line_number + row_index)
            raise create_encoding_error(location, self.encoding.name, int(suffix[:2], 16))

    def _require_blank_cells(self, cells: pa.Array, line_number: int) -> None:
        if cells.null_count == len(cells):
            return
        for row_index, cell in enumerate(cells.to_pylist()):
            if cell and cell.strip():
                raise self._create_ragged_row_error(line_number + row_index, self.row_cell_count)

    def _require_closed_quotes(self, chunk: bytes, line_number: int) -> None:
        """Reject an unclosed quote, after which Arrow silently reads the following rows into one value."""
        text = io.StringIO(chunk.decode(errors="replace"), newline="")
        reader = csv.reader(text, delimiter=self.delimiter, strict=True)
        while True:
            previous_line_count = reader.line_num
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > previous_line_count + 1:
                    location = self._format_location(line_number + previous_line_count)
                    remedy = "Close the quote, or export the file again."
                    raise InputError(location, "a quote is not closed", remedy, code="unclosed_quote") from None

    def _require_closed_final_quote(self, chunk: bytes) -> None:
        if b'"' not in chunk or chunk.count(b'"') % 2 == 0:
            return
        if re.search(rb'(?:%s|\n)"[^"]+\Z' % re.escape(self.delimiter.encode()), chunk):
            cause = "the file ends inside a quoted value, so it is truncated or a quote is not closed"
            raise InputError(self.data_path.display_path, cause, "Export it again.", code="unclosed_quote")

    def _strip_footers(self, chunk: bytes) -> tuple[bytes, int]:
        """Return `chunk` without trailing remarks such as "(700 rows affected)", and the number of those lines."""
        chunk = chunk.rstrip(b"\r\n\x1a")  # 0x1A is the DOS end-of-file marker
        footer_count = 0
        while True:
            line_offset = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
            cells = chunk[line_offset:].decode(errors="replace").split(self.delimiter)
            is_footer = (
                is_footer_label(cells[0].strip('"'))
                or is_trailer_record(cells[0], chunk, line_offset)
                or self._ends_with_remarks(chunk)
            )
            if len(cells) >= self.header_cell_count or not is_footer:
                return chunk, footer_count
            chunk = chunk[:line_offset].rstrip(b"\r\n")
            footer_count += 1

    def _ends_with_remarks(self, chunk: bytes) -> bool:
        """Return whether `chunk` ends with a blank line and then only lines of prose without a delimiter."""
        lines = chunk[-_MAX_REMARK_BYTES:].splitlines()
        for index, line in enumerate(line.decode(errors="replace") for line in reversed(lines)):
            if not line.strip():
                return index > 0
            if self.delimiter in line or not is_remark(line):
                break
        return False

    def _create_ragged_row_error(self, line_number: int, cell_count: int) -> InputError:
        cause = f"the row has {cell_count} values, but the header has {self.header_cell_count} columns"
        if cell_count < self.header_cell_count:
            remedy = "The file may be truncated. Export it again."
        elif cell_count > self.header_cell_count:
            remedy = "Quote values that contain the delimiter."
        else:
            cause = "the row lacks the trailing delimiter that the first row has"
            remedy = "End all rows with a delimiter, or none."
        return InputError(self._format_location(line_number), cause, remedy, code="ragged_row")

    def _format_location(self, line_number: int) -> str:
        return f"{self.data_path.display_path}, line {line_number}"


def _find_last_row_end(chunk: bytes, newline: bytes) -> int:
    """Return the offset after the last `newline` that is outside quotes, or 0 if there is none."""
    last_line_end = chunk.rfind(newline) + 1
    quote_count = chunk.count(b'"', 0, last_line_end) if b'"' in chunk else 0
    row_end = last_line_end
    while quote_count % 2 and row_end > max(last_line_end - _MAX_QUOTE_SEARCH_BYTES, 0):
        previous_line_end = chunk.rfind(newline, 0, row_end - 1) + 1
        quote_count -= chunk.count(b'"', previous_line_end, row_end)
        row_end = previous_line_end
    # If the count is odd throughout the search range, the quote is a literal character, as in `5" disk`.
    return last_line_end if quote_count % 2 else row_end
