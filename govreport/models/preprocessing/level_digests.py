"""The stored name of a level that has too few rows to be disclosed."""

import hashlib
import re

_DIGEST_NAME_PATTERN = re.compile(r"\(level [0-9a-f]{10}\)")


def compute_digest_name(column: str, level: str) -> str:
    digest = hashlib.sha256(f"{column}\0{level}".encode(errors="surrogatepass")).hexdigest()
    return f"(level {digest[:10]})"


def is_digest_name(level: str) -> bool:
    return _DIGEST_NAME_PATTERN.fullmatch(level) is not None
