"""Schema and loader of the style file, which affects a report's appearance but not its results."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError
lazy from PIL import Image

from govreport.config.field_types import SCALAR_OR_LIST, ConfigModel
from govreport.config.rule_index import RuleIndex, load_rule_index
from govreport.config.yaml_loader import read_config_document
from govreport.errors import InputError
from govreport.filesystem import read_limited_bytes

Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
MAX_ASSET_BYTES = 64 * 2**20
_LOGO_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_FONT_SIGNATURES = (b"\0\1\0\0", b"true", b"OTTO", b"ttcf", b"wOFF", b"wOF2")
_ZIP_SIGNATURE = b"PK"
_EXPECTED_ASSET_DESCRIPTIONS = {
    "logo": "a PNG image named .png, or a JPEG image named .jpg, in RGB or grey",
    "fonts": "a TrueType, OpenType or WOFF font",
    "templates": "a directory",
    "word_template": "a Word document, saved as .docx",
}


class Colours(ConfigModel):
    accent: Colour = "#17365d"
    samples: list[Colour] = Field(["#17365d", "#3d8fd1", "#8d4fa8", "#6b7280", "#0b0b0b", "#9aa9e6"], min_length=1)


def _expand_guidance_shorthand(value: object) -> object:
    with suppress(ValidationError):
        return ["themes"] if TypeAdapter(bool).validate_python(value) else []
    return [
        os.fspath(item) if isinstance(item, Path) else item for item in (value if isinstance(value, list) else [value])
    ]


class Style(ConfigModel):
    """A govreport house style. Paths are relative to this file."""

    paper: Literal["A4", "Letter"] = "A4"
    marking: str = Field("", max_length=60, description="Printed on every page, such as Confidential.")
    logo: Path | None = Field(None, description="PNG or JPEG.")
    colours: Colours = Colours()
    fonts: Annotated[list[Path], SCALAR_OR_LIST] = Field(
        [], description="Fallback fonts for glyphs that the default font lacks."
    )
    templates: Path | None = Field(None, description="A directory whose files replace the templates of the same name.")
    word_template: Path | None = Field(
        None, description="A .docx that supplies the styles and page setup of the Word report."
    )
    guidance: Annotated[list[str], BeforeValidator(_expand_guidance_shorthand)] = Field(
        [], max_length=10, description="Rule indexes to append: themes, ecb, ai_act or a file. `true` means themes."
    )


class LoadedStyle(Style):
    """A style whose paths are resolved, with the content of its `guidance`."""

    rule_indexes: list[RuleIndex] = []


def load_style(source: str | Path | Mapping[str, object] | None) -> LoadedStyle:
    """Return the style, with each asset validated and its path resolved against the style file's directory."""
    if source is None:
        return LoadedStyle()
    document = read_config_document(source, "style")
    style = document.parse_as(Style)
    base_directory = Path() if isinstance(source, Mapping) else Path(source).parent

    def resolve_asset_path(key: str, path: Path) -> Path:
        resolved_path = base_directory / path
        if not resolved_path.exists():
            cause = f"the `{key}` path {str(path)!r} does not exist"
            raise InputError(document.name, cause, "Paths are relative to the style file.", code="file_not_found")
        if not _is_valid_asset(key, resolved_path):
            cause = f"{str(path)!r} cannot serve as `{key}`"
            raise InputError(
                document.name, cause, f"Give {_EXPECTED_ASSET_DESCRIPTIONS[key]}.", code="invalid_style_asset"
            )
        return resolved_path

    return LoadedStyle(**dict(style)).replace_fields(
        rule_indexes=[load_rule_index(name, base_directory, document.name) for name in dict.fromkeys(style.guidance)],
        logo=resolve_asset_path("logo", style.logo) if style.logo else None,
        templates=resolve_asset_path("templates", style.templates) if style.templates else None,
        word_template=resolve_asset_path("word_template", style.word_template) if style.word_template else None,
        fonts=[resolve_asset_path("fonts", path) for path in style.fonts],
    )


def _is_valid_asset(key: str, path: Path) -> bool:
    """Check the content of `path`, because a browser silently omits a corrupt logo or font."""
    if key == "templates":
        return path.is_dir()
    if not path.is_file():
        return False
    content = read_limited_bytes(path, MAX_ASSET_BYTES)
    if key == "logo":
        return _is_valid_logo(content, path.suffix.lower())
    return content.startswith(_FONT_SIGNATURES if key == "fonts" else _ZIP_SIGNATURE)


def _is_valid_logo(content: bytes, extension: str) -> bool:
    if extension not in _LOGO_FORMATS:
        return False
    try:
        with Image.open(io.BytesIO(content), formats=[_LOGO_FORMATS[extension]]) as image:
            image.load()
            return image.mode != "CMYK"  # PDF/A forbids CMYK images with the report's RGB output profile
    except KeyError, OSError, SyntaxError, ValueError, Image.DecompressionBombError:
        return False
