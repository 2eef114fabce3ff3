"""Removal of passwords and access tokens from URLs."""

import re

_PASSWORD_PATTERN = re.compile(r"(?<=://)[^/:\s]*:(?!\d+/)(?:[^?\s]*|[^/\s]*)@")
# In other schemes a bare user name is no secret, as in abfs://container@account.
_HTTP_USER_PATTERN = re.compile(r"(?i)(https?://)[^/?\s]*@")
_QUERY_PATTERN = re.compile(r"(://[^?\n]*?)(?:\?|#(?=\w+=))\S*[^\s'\"),:]")


def redact_urls(text: str) -> str:
    """Return `text` without the credentials and the query string of each URL in it."""
    text = _HTTP_USER_PATTERN.sub(r"\1", _PASSWORD_PATTERN.sub("", text))
    return _QUERY_PATTERN.sub(r"\1", text)
