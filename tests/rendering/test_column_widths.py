"""Text measurement, and the distribution of a table's width among its columns."""

import pytest
from fontTools.ttLib import TTFont

from govreport.rendering.column_widths import ColumnWidth, distribute_width
from govreport.rendering.fonts import FONT_PATHS_BY_WEIGHT, SEMIBOLD_WEIGHT, has_glyph, measure_text_width


@pytest.mark.parametrize("text", ["", "Wald chi-square", "−1,234.56%", "illicit", "Überfällig"])
def test_text_width_equals_sum_of_advances_read_by_fonttools(text):
    with TTFont(FONT_PATHS_BY_WEIGHT[SEMIBOLD_WEIGHT]) as font:
        glyph_names = [font.getBestCmap()[ord(character)] for character in text]
        expected = sum(font.getGlyphSet()[name].width for name in glyph_names) / font["head"].unitsPerEm
    assert measure_text_width(text) == pytest.approx(expected)


@pytest.mark.parametrize(("character", "expected"), [("北", 1.0), ("ก", 0.65)])
def test_missing_glyph_has_fallback_width(character, expected):
    assert not has_glyph(character)
    assert measure_text_width(character) == expected


@pytest.mark.parametrize(
    ("available_width", "expected_widths", "expected_font_scale"),
    [(20, [7, 13], 1), (10, [3, 7], 1), (6, [2, 4], 1), (3, [1, 2], 0.5)],
    ids=["above_preferred", "between", "at_minimum", "below_minimum"],
)
def test_columns_grow_from_minimum_to_preferred_width(available_width, expected_widths, expected_font_scale):
    layout = distribute_width([ColumnWidth(2, 4), ColumnWidth(4, 10)], available_width)
    assert [fraction * available_width for fraction in layout.width_fractions] == pytest.approx(expected_widths)
    assert layout.font_scale == expected_font_scale
