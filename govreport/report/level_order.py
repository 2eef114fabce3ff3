"""The display order of a categorical predictor's levels."""

import re
from collections.abc import Callable, Iterable

_NUMBER = re.compile(r"((?<![\w.])-?\d+(?:\.\d+)?|\d+)")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_UPPER_BOUND_PREFIX = re.compile(r"^(?:<=?|≤|under|below|less than|up to)\s*")
_LOWER_BOUND_PREFIX = re.compile(r"^(?:>=?|≥|over|above|more than)\s*")
_PLACEHOLDER = re.compile(r"\([a-z][^()]*\)")


def sort_levels_naturally[T](levels: Iterable[T], key: Callable[[T], str] = str) -> list[T]:
    """Sort by text, ignoring case and comparing embedded numbers by value.

    "< 1 year" precedes "1 year", and "10+ years" follows "9 years". Placeholders such as
    "(other)" come after every level, and "(missing)" last. `key` returns an item's level.
    """
    return sorted(levels, key=lambda level: _build_sort_key(key(level)))


def is_placeholder_level(level: str) -> bool:
    """Return whether `level` is a name such as "(missing)" or "(other)", which has no rank among the levels."""
    return bool(_PLACEHOLDER.fullmatch(level))


def _build_sort_key(level: str) -> tuple[bool, bool, list[tuple[str, float]], str]:
    text = _THOUSANDS_SEPARATOR.sub("", level.strip().casefold())
    unprefixed, upper_bound_count = _UPPER_BOUND_PREFIX.subn("", text)
    unprefixed, lower_bound_count = _LOWER_BOUND_PREFIX.subn("", unprefixed)
    if not _NUMBER.search(unprefixed):
        unprefixed, upper_bound_count, lower_bound_count = text, 0, 0
    parts = _NUMBER.split(unprefixed.lstrip("[("))
    tokens = [(prefix, float(number)) for prefix, number in zip(parts[:-1:2], parts[1::2], strict=True)]
    tokens.append((parts[-1], float("-inf")))
    # A bound's direction breaks the tie with the level that starts at the same number.
    tokens.insert(1, ("", lower_bound_count - upper_bound_count))
    return text == "(missing)", is_placeholder_level(text), tokens, level
