"""Visible labels for characters that cannot be displayed."""

import re

# Control characters other than tab and line ends, bidirectional overrides, and the noncharacters that XML forbids.
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\ufffe\uffff]")


def format_code_point(code_point: int) -> str:
    return f"U+{code_point:04X}"


def label_control_characters(markup: str) -> str:
    """Replace each control character in the HTML or SVG `markup` with `[U+XXXX]`."""
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: f"[{format_code_point(ord(match[0]))}]", markup)
