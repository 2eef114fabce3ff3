"""Encoding detection, and the encoding name that reports print."""

import pytest

from govreport.config.sample import ReadOptions
from govreport.data.dataset import open_raw_table
from govreport.encoding import decode_text, detect_encoding
from govreport.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["£100", "name: €5\n", "Zürich", "a,b\n1,½\n", "Café"])
def test_short_texts_are_decoded(text, encoding):
    assert decode_text(text.encode(encoding), "t") == text


@pytest.mark.parametrize("text", ["", "a,b\n1,2\n", "é", "Ã©", "1,Köln\x01", "GIF89a,é", "# coding: cp1252\nZürich"])
def test_valid_utf8_is_always_detected_as_utf8(text):
    assert detect_encoding(text.encode(), "t") == "utf_8"


@pytest.mark.parametrize("content", [b"a,\x81\x8d", "model: M".encode("utf-16")[:-1]], ids=["undefined", "truncated"])
def test_undecodable_bytes_are_rejected(content):
    with pytest.raises(InputError) as raised:
        decode_text(content, "t")
    assert raised.value.code == "unsupported_encoding"


@pytest.mark.parametrize(
    ("encoding", "expected_name"),
    [
        ("ascii", "UTF-8"),
        ("utf-8", "UTF-8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("utf-16-le", "UTF-16"),
        ("cp1252", "Windows-1252"),
    ],
)
def test_read_settings_name_the_detected_encoding(tmp_path, encoding, expected_name):
    path = tmp_path / "t.csv"
    path.write_text("city,x\nKöln,1\nBern,2\n", encoding, errors="replace")
    assert open_raw_table(path, ["city"], ReadOptions()).read_settings["encoding"] == expected_name
