import io

import pytest
from helpers.chapters import make_image, write_chapter_notes
from PIL import Image, PngImagePlugin

from govreport.config import chapter_images, chapter_loader
from govreport.config.chapter_images import decode_data_uri, sanitize_image
from govreport.config.chapter_loader import load_notes
from govreport.errors import InputError


def get_error_code(source):
    with pytest.raises(InputError) as error:
        load_notes(source)
    return error.value.code


def test_image_path_is_relative_to_the_chapter_file(tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/a.md").write_bytes(b"\xef\xbb\xbfOne\r\n\r\n![Flow](../data%20flow.png)\r\n")
    (tmp_path / "data flow.png").write_bytes(make_image())
    (tmp_path / "notes.yaml").write_text("chapters: [{title: A, file: text/a.md}]")
    [chapter] = load_notes(tmp_path / "notes.yaml")[0].chapters
    assert chapter.text == "One\n\n![Flow](../data%20flow.png)"
    [uri] = chapter.images.values()
    assert Image.open(io.BytesIO(decode_data_uri(uri, ""))).size == (40, 20)


@pytest.mark.parametrize(
    ("text", "expected_code"),
    [
        ("![a](absent.png)", "file_not_found"),
        ("![a]()", "file_not_found"),
        ("![a](a%00.png)", "file_not_found"),
        ("![a](../outside.png)", "path_outside_notes"),
        ("![a](%2E%2E/outside.png)", "path_outside_notes"),
        ("![a](link.png)", "path_outside_notes"),
        ("![a](/figures/a.png)", "path_outside_notes"),
        ("![a](C:/figures/a.png)", "path_outside_notes"),
        ("![a](https://example.invalid/a.png)", "remote_resource"),
        ("- ![a](file:///a.png)", "remote_resource"),
        ("![a](soundness.md)", "invalid_image"),
        ("![a](truncated.png)", "invalid_image"),
        ("| a |\n|---|\n| 1 | 2 |", "invalid_chapter"),
    ],
)
def test_invalid_chapter_content_is_rejected(tmp_path, text, expected_code):
    path = write_chapter_notes(tmp_path / "notes", text)
    (tmp_path / "outside.png").write_bytes(make_image())
    (path.parent / "link.png").symlink_to(tmp_path / "outside.png")
    (path.parent / "truncated.png").write_bytes(make_image()[:50])
    assert get_error_code(path) == expected_code


@pytest.mark.parametrize(
    ("entry", "expected_code"),
    [
        ({"file": "absent.md"}, "file_not_found"),
        ({"file": "../outside.md"}, "path_outside_notes"),
        ({"file": "link.md"}, "path_outside_notes"),
        ({"file": "flow.png"}, "invalid_chapter"),
        ({"file": "soundness.md", "text": "Both"}, "conflicting_keys"),
        ({"text": "x" * (chapter_loader.MAX_TOTAL_TEXT_BYTES + 1)}, "file_too_large"),
    ],
)
def test_invalid_chapter_entry_is_rejected(tmp_path, entry, expected_code):
    path = write_chapter_notes(tmp_path / "notes", "Text", chapters=[{"title": "A", **entry}])
    (tmp_path / "outside.md").write_text("Text")
    (path.parent / "link.md").symlink_to(tmp_path / "outside.md")
    assert get_error_code(path) == expected_code


@pytest.mark.parametrize(
    ("module", "limit_name", "expected_code"),
    [
        (chapter_images, "MAX_IMAGE_PIXELS", "image_too_large"),
        (chapter_loader, "MAX_IMAGE_BYTES", "file_too_large"),
        (chapter_loader, "MAX_TOTAL_IMAGE_BYTES", "image_too_large"),
    ],
)
def test_image_past_a_limit_is_rejected(tmp_path, monkeypatch, module, limit_name, expected_code):
    monkeypatch.setattr(module, limit_name, 50)
    assert get_error_code(write_chapter_notes(tmp_path, "![a](flow.png)")) == expected_code


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
def test_metadata_is_removed_and_orientation_is_applied(image_format):
    exif, text_chunks = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x013B: "SECRET artist", 0x0112: 6})  # Artist, and Orientation: rotated by 90 degrees
    text_chunks.add_text("Source", "SECRET path")
    content = make_image(image_format, exif=exif, pnginfo=text_chunks, comment="SECRET comment")
    sanitized = sanitize_image(content, "image")
    assert b"SECRET" in content
    assert b"SECRET" not in sanitized
    assert Image.open(io.BytesIO(sanitized)).size == (20, 40)
    assert sanitize_image(sanitized, "image") == sanitized
    assert b"SECRET" not in sanitize_image(sanitized + b"SECRET trailer", "image")
