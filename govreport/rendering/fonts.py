"""The report's font family and its glyph metrics."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from font_source_sans_pro import font_files_ttf
from matplotlib.ft2font import FT2Font, LoadFlags

REGULAR_WEIGHT = 400
SEMIBOLD_WEIGHT = 600
FONT_FAMILY = "Source Sans Pro"
FONT_PATHS_BY_WEIGHT = {
    REGULAR_WEIGHT: Path(font_files_ttf["SourceSansPro"]),
    SEMIBOLD_WEIGHT: Path(font_files_ttf["SourceSansProSemibold"]),
}
# In em, for characters that the font lacks and a system font draws.
_FALLBACK_WIDTH = 0.65
_EAST_ASIAN_FALLBACK_WIDTH = 1.0


def has_glyph(character: str, weight: int = REGULAR_WEIGHT) -> bool:
    return _load_font(weight).get_char_index(ord(character)) != 0


@lru_cache(maxsize=8192)
def measure_text_width(text: str) -> float:
    """Return the width of `text` in em, without kerning.

    The semibold face is measured. It is about 3% wider than the regular face, so the result is enough for either.
    """
    return sum(map(_measure_character_width, text))


@cache
def _measure_character_width(character: str) -> float:
    if has_glyph(character, SEMIBOLD_WEIGHT):
        font = _load_font(SEMIBOLD_WEIGHT)
        return font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM
    return _EAST_ASIAN_FALLBACK_WIDTH if unicodedata.east_asian_width(character) in ("W", "F") else _FALLBACK_WIDTH


@cache
def _load_font(weight: int) -> FT2Font:
    return FT2Font(str(FONT_PATHS_BY_WEIGHT[weight]))
