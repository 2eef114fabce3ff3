"""Encoding detection and Unicode normalization."""

import codecs
import re
import unicodedata

lazy import chardet

from govreport.errors import InputError

_UTF16_SEARCH_BYTES = 4096
_MIN_UTF16_NUL_SHARE = 0.1
_UTF16_ENCODINGS = ["utf-16", "utf-16-le"]
_LEGACY_ENCODINGS = [
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp850", "cp866", "koi8-r", "mac-roman", "cp932", "cp949", "gb18030", "big5"),
]
_MIN_CONFIDENCE_RATIO = 2  # a few Western words often score slightly higher in another code page
_COMMON_SYMBOLS = "€£¥°–’\xa0".encode("cp1252")  # no evidence of a language
_NON_ASCII_FIELD = re.compile(rb"(?<![^,;|\t\n])[^,;|\t\n\x80-\xff]*+[\x80-\xff][^,;|\t\n]*")


def detect_encoding(content: bytes, source_name: str) -> str:
    """Return "utf_8", "cp1252", "utf_16" or "utf_16_le". UTF-8 may contain invalid bytes."""
    # UTF-8 bypasses chardet, which reports ASCII as cp1252 and text with control characters as binary.
    if not is_likely_utf16(content):
        return "utf_8" if _is_mostly_utf8(content) else "cp1252"
    detection = chardet.detect(content, include_encodings=_UTF16_ENCODINGS, compat_names=False, no_match_encoding=None)
    if detection["encoding"] is None:
        raise _create_unsupported_encoding_error(source_name)
    return detection["encoding"].replace("-", "_")


def detect_alternative_encoding(content: bytes) -> str | None:
    """Return a legacy encoding that fits the non-ASCII fields of `content` clearly better than cp1252, if any."""
    fields = dict.fromkeys(_NON_ASCII_FIELD.findall(content))
    words = b"\n".join(field for field in fields if not field.translate(None, _COMMON_SYMBOLS).isascii())
    if not words:
        return None
    detections = chardet.detect_all(
        words, ignore_threshold=True, include_encodings=_LEGACY_ENCODINGS, compat_names=False
    )
    cp1252_confidence = max((item["confidence"] for item in detections if item["encoding"] == "cp1252"), default=0)
    best = detections[0]
    return best["encoding"] if best["confidence"] > _MIN_CONFIDENCE_RATIO * cp1252_confidence else None


def is_likely_utf16(content: bytes) -> bool:
    """Return whether `content` starts with a UTF-16 byte order mark, or with more NUL bytes than a few stray ones."""
    prefix = content[:_UTF16_SEARCH_BYTES]
    has_byte_order_mark = prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return has_byte_order_mark or prefix.count(b"\0") > _MIN_UTF16_NUL_SHARE * len(prefix)


def decode_text(content: bytes, source_name: str) -> str:
    try:
        text = content.decode(detect_encoding(content, source_name))
    except UnicodeDecodeError:
        raise _create_unsupported_encoding_error(source_name) from None
    return normalize_unicode(text.removeprefix("\ufeff"))


def normalize_unicode(text: str) -> str:
    """Return `text` in NFC without no-break spaces. macOS decomposes accents, and web pages use no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _is_mostly_utf8(content: bytes) -> bool:
    """Return whether valid multi-byte characters are at least as many as invalid sequences, such as cut characters."""
    valid_text = content.decode(errors="ignore")
    invalid_count = len(content.decode(errors="replace")) - len(valid_text)
    return len(valid_text) - len(valid_text.encode("ascii", errors="ignore")) >= invalid_count


def _create_unsupported_encoding_error(source_name: str) -> InputError:
    cause = "the file is not UTF-8, UTF-16 or Windows-1252 text"
    return InputError(source_name, cause, "Save it as UTF-8.", code="unsupported_encoding")
