"""Tokenization of column names, so that a heuristic matches whole words."""

import re

_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a snake_case, camelCase or spaced `name`, without digits."""
    return [word.lower() for word in _WORD_PATTERN.findall(name)]


def has_word(name: str, pattern: str) -> bool:
    """Return whether the regular expression `pattern` matches a whole word of `name`."""
    return any(re.fullmatch(pattern, word) for word in split_words(name))
