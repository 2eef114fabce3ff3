"""Measures and wraps chart labels. A label is never truncated. Lengths are in points."""

import textwrap
from collections.abc import Iterable

from govreport.rendering.fonts import measure_text_width

FONT_SIZE = 8
LINE_HEIGHT = 10


def measure_width(labels: Iterable[str]) -> float:
    """Return the width of the longest line of `labels`."""
    return max((measure_text_width(line) for label in labels for line in label.split("\n")), default=0) * FONT_SIZE


def measure_height(labels: Iterable[str]) -> float:
    """Return the height of the label with the most lines. An empty label has none."""
    return max((len(label.splitlines()) for label in labels), default=0) * LINE_HEIGHT


def wrap_label(label: str, max_width: float, *, break_long_words: bool = True) -> str:
    """Collapse the whitespace of `label`, and insert line breaks so that no line exceeds `max_width`."""
    wrapped = single_line = " ".join(label.split())
    max_length = len(single_line)
    while max_length > 1 and measure_width([wrapped]) > max_width:
        max_length = max_length * 9 // 10
        wrapped = textwrap.fill(single_line, max_length, break_long_words=break_long_words, break_on_hyphens=False)
    return wrapped
