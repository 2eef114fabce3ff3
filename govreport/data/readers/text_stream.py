"""Decompression, encoding detection and transcoding of a text file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import Reader
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from govreport.data.data_path import DataPath
from govreport.encoding import detect_alternative_encoding, detect_encoding, is_likely_utf16
from govreport.errors import InputError, format_quoted_list

MAX_LINE_BYTES = 2**20
_GZIP_SIGNATURE = b"\x1f\x8b"
_UTF16_SAMPLE_BYTES = 256
_MAX_SAMPLE_LINE_COUNT = 1000
_ENCODING_DISPLAY_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_16_le": "UTF-16", "cp1252": "Windows-1252"}
_ENCODING_REMEDY = "Save it as UTF-8, or set its encoding in the spec, such as `read: {encoding: cp1250}`."


class FileEncoding(NamedTuple):
    name: str
    # If cp1252 is only assumed, the other encodings that the file could have.
    alternatives: tuple[str, ...] = ()

    def require_unambiguous_cells(self, cells: pa.Array, source_name: str) -> None:
        """Reject `cells` if any of them is another valid text in one of `alternatives`."""
        if not self.alternatives:
            return
        for text in pc.unique(cells.filter(pc.invert(pc.string_is_ascii(cells)))).to_pylist():
            for alternative in self.alternatives:
                try:
                    alternative_text = text.encode(self.name).decode(alternative)
                except UnicodeDecodeError:
                    continue
                if alternative_text != text:
                    cause = (
                        f"the encoding is ambiguous: {format_quoted_list([text])} in {self.name} "
                        f"is {format_quoted_list([alternative_text])} in {alternative}"
                    )
                    remedy = (
                        f"Add `read: {{encoding: {alternative}}}` or `read: {{encoding: {self.name}}}` to the spec."
                    )
                    raise InputError(source_name, cause, remedy, code="ambiguous_encoding")


@contextmanager
def open_text_stream(data_path: DataPath, encoding: str = "utf_8") -> Iterator[Reader[bytes]]:
    """Yield the file's bytes, decompressed and transcoded from `encoding` to UTF-8. UTF-8 input is not validated."""
    is_gzip = data_path.read_prefix(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE
    with data_path.open_binary() as file:
        if not is_gzip and encoding in ("utf_8", "utf-8"):
            yield file  # an Arrow stream would copy every chunk
            return
        stream = pa.PythonFile(file, "r")
        if is_gzip:
            stream = pa.CompressedInputStream(stream, "gzip")
        try:
            yield pa.transcoding_input_stream(stream, encoding, "utf_8")
        except OSError as error:
            if not is_gzip or error.errno is not None:  # Arrow's decompression errors have no errno
                raise
            cause = "the gzip file is truncated or corrupt"
            raise InputError(data_path.display_path, cause, "Export or copy it again.", code="corrupt_file") from None
        except UnicodeDecodeError as error:
            raise create_encoding_error(data_path.display_path, encoding, error.object[error.start]) from None
        except UnicodeError:  # UTF-16 without a byte order mark
            cause = f"the file is not {format_encoding_name(encoding)} text"
            raise InputError(data_path.display_path, cause, _ENCODING_REMEDY, code="invalid_encoding") from None


def detect_file_encoding(data_path: DataPath, chunk_bytes: int) -> FileEncoding:
    sample = _read_encoding_sample(data_path, chunk_bytes)
    name = detect_encoding(sample, data_path.display_path)
    if name != "cp1252":
        return FileEncoding(name)
    # UTF-8 remains possible, because the sample may consist of cut characters.
    alternative = detect_alternative_encoding(sample)
    return FileEncoding(name, ("utf-8", alternative) if alternative else ("utf-8",))


def escape_invalid_utf8(content: bytes) -> bytes:
    """Return `content` with each invalid byte replaced by NUL and its two hexadecimal digits."""
    text = content.decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda match: f"\0{ord(match[0]) & 0xFF:02X}", text).encode()


def is_valid_utf8(content: bytes, end_offset: int) -> bool:
    """Return whether `content[:end_offset]` is valid UTF-8."""
    try:
        if not content.isascii():
            str(memoryview(content)[:end_offset], "utf_8")
    except UnicodeDecodeError:
        return False
    return True


def format_encoding_name(encoding: str) -> str:
    return _ENCODING_DISPLAY_NAMES.get(encoding, encoding)


def create_encoding_error(location: str, encoding: str, invalid_byte: int) -> InputError:
    cause = f"the byte 0x{invalid_byte:02X} is not valid {format_encoding_name(encoding)}"
    return InputError(location, cause, _ENCODING_REMEDY, code="invalid_encoding")


def _read_encoding_sample(data_path: DataPath, chunk_bytes: int) -> bytes:
    """Return the first bytes that distinguish the encodings, however late they occur, or b"" for an ASCII file."""
    with open_text_stream(data_path) as stream:
        is_first_chunk = True
        while chunk := stream.read(chunk_bytes):
            if is_first_chunk and is_likely_utf16(chunk):
                return chunk[:_UTF16_SAMPLE_BYTES]
            if not chunk.isascii():
                # Complete the last line, because a truncated character is invalid UTF-8.
                line_remainder, _, _ = stream.read(MAX_LINE_BYTES).partition(b"\n")
                non_ascii_lines = (line for line in (chunk + line_remainder).splitlines() if not line.isascii())
                return b"\n".join(islice(non_ascii_lines, _MAX_SAMPLE_LINE_COUNT))
            is_first_chunk = False
    return b""
