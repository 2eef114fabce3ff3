"""Reading a notes file together with the Markdown files and images of its chapters."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from govreport.config.chapter import Chapter
from govreport.config.chapter_images import (
    MAX_IMAGE_BYTES,
    decode_data_uri,
    encode_data_uri,
    is_data_uri,
    sanitize_image,
)
from govreport.config.chapter_markdown import find_nodes, find_overlong_table_row, get_image_path, parse_chapter
from govreport.config.notes import Notes
from govreport.config.yaml_loader import read_config_document
from govreport.encoding import decode_text, normalize_unicode
from govreport.errors import InputError
from govreport.filesystem import read_limited_bytes
from govreport.formatting import truncate_text

# The notes file that a run leaves holds the text of every chapter, and must stay within MAX_CONFIG_BYTES.
MAX_TOTAL_TEXT_BYTES = 256 * 1024
MAX_TOTAL_IMAGE_BYTES = 20 * 2**20
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".txt")
_URL_PATTERN = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)


def load_notes(source: str | Path | Mapping[str, object]) -> tuple[Notes, str]:
    """Return the notes with the text and images of each chapter embedded, and their name for error messages.

    The paths of a mapping are relative to the working directory.
    """
    document = read_config_document(source, "notes")
    notes = document.parse_as(Notes)
    if not notes.chapters:
        return notes, document.name
    loader = _ChapterLoader(Path() if isinstance(source, Mapping) else Path(source).parent)
    chapters = [
        loader.load_chapter(chapter, document.locate_key(("chapters", index)))
        for index, chapter in enumerate(notes.chapters)
    ]
    return notes.replace_fields(chapters=chapters), document.name


class _ChapterLoader:
    """Reads files inside `notes_directory` only, and limits their total size."""

    def __init__(self, notes_directory: Path) -> None:
        self.notes_directory = notes_directory
        self.text_byte_count = 0
        self.image_byte_count = 0

    def load_chapter(self, chapter: Chapter, location: str) -> Chapter:
        text, directory = chapter.text or "", self.notes_directory
        if chapter.file and chapter.text:
            cause = f"the chapter {chapter.title!r} has both `file` and `text`"
            raise InputError(location, cause, "Keep one of them.", code="conflicting_keys")
        if chapter.file:
            path = self._resolve_file(chapter.file, directory, location)
            if path.suffix.lower() not in _MARKDOWN_SUFFIXES:
                cause = f"the chapter file {chapter.file!r} is not Markdown"
                remedy = f"Save it as Markdown, with one of the extensions {', '.join(_MARKDOWN_SUFFIXES)}."
                raise InputError(location, cause, remedy, code="invalid_chapter")
            location, directory = str(path), path.parent
            text = decode_text(read_limited_bytes(path, MAX_TOTAL_TEXT_BYTES), location)
        text = re.sub(r"\r\n?", "\n", normalize_unicode(text))
        self._count_text(text, location)
        if row := find_overlong_table_row(text):
            cause = f"the table row {truncate_text(row, 60, '...')!r} has more cells than its header"
            raise InputError(location, cause, r"Add a column, or write \| for a literal bar.", code="invalid_chapter")
        images = {}
        for image_path in dict.fromkeys(map(get_image_path, find_nodes(parse_chapter(text), "image"))):
            _require_relative_path(image_path, location)  # it is stored, even if `images` names another file
            if source := chapter.images.get(image_path):
                images[image_path] = self._load_image(source, self.notes_directory, location)
            else:
                images[image_path] = self._load_image(unquote(image_path), directory, location)
        return chapter.replace_fields(text=text.rstrip() or None, images=images)

    def _count_text(self, text: str, location: str) -> None:
        self.text_byte_count += len(text.encode())
        if self.text_byte_count > MAX_TOTAL_TEXT_BYTES:
            cause = f"the chapters have more than {MAX_TOTAL_TEXT_BYTES // 1024} KiB of text in total"
            raise InputError(location, cause, "Shorten them.", code="file_too_large")

    def _load_image(self, source: str, directory: Path, location: str) -> str:
        """Return the data URI of the sanitized image. `source` is a data URI, or a path relative to `directory`."""
        if is_data_uri(source):
            content = sanitize_image(decode_data_uri(source, location), location)
        else:
            path = self._resolve_file(source, directory, location)
            content = sanitize_image(read_limited_bytes(path, MAX_IMAGE_BYTES), str(path))
        self.image_byte_count += len(content)
        if self.image_byte_count > MAX_TOTAL_IMAGE_BYTES:
            cause = f"the chapters have more than {MAX_TOTAL_IMAGE_BYTES // 2**20} MiB of images in total"
            raise InputError(location, cause, "Reduce their resolution, or remove some.", code="image_too_large")
        return encode_data_uri(content)

    def _resolve_file(self, relative_path: str, directory: Path, location: str) -> Path:
        _require_relative_path(relative_path, location)
        path = directory / relative_path
        if "\0" not in relative_path and not path.resolve().is_relative_to(self.notes_directory.resolve()):
            cause = f"{relative_path!r} resolves to a file outside the directory of the notes"
            remedy = "Copy the file into that directory, or one below it."
            raise InputError(location, cause, remedy, code="path_outside_notes")
        if not path.is_file():
            remedy = f"Check the path, which is relative to {str(directory)!r}."
            raise InputError(location, f"there is no file {relative_path!r}", remedy, code="file_not_found")
        return path


def _require_relative_path(path: str, location: str) -> None:
    remedy = "Put the file in the directory of the notes, and give its relative path."
    display_path = truncate_text(path, 80, "...")
    if _URL_PATTERN.match(path):
        cause = f"{display_path!r} is a URL, and a chapter fetches nothing"
        raise InputError(location, cause, remedy, code="remote_resource")
    if PureWindowsPath(path).anchor:  # also matches a POSIX root
        raise InputError(location, f"{display_path!r} is an absolute path", remedy, code="path_outside_notes")
