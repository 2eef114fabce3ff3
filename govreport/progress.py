"""The callback that receives progress messages."""

from collections.abc import Callable

type ProgressCallback = Callable[[str], None]


def ignore_progress(message: str) -> None:
    """Discard `message`. This is the default `ProgressCallback`."""
