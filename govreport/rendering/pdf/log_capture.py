"""Captures WeasyPrint's log. It logs a failed resource or a missing glyph, and does not raise."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def capture_weasyprint_messages() -> Iterator[list[str]]:
    """Collect this thread's warnings and errors. Other threads log as usual. The context is not reentrant.

    A handler would receive nothing after `logging.disable`, or after `dictConfig` has disabled or filtered the logger.
    So two methods of the logger are shadowed instead, and its configuration is neither read nor changed.
    """
    logger = logging.getLogger("weasyprint")
    capturing_thread_id = threading.get_ident()
    messages: list[str] = []

    def is_enabled_for(level: int) -> bool:
        if threading.get_ident() == capturing_thread_id:
            return level >= logging.WARNING
        return type(logger).isEnabledFor(logger, level)

    def handle_record(record: logging.LogRecord) -> None:
        if threading.get_ident() == capturing_thread_id:
            messages.append(record.getMessage())
        else:
            type(logger).handle(logger, record)

    vars(logger).update(isEnabledFor=is_enabled_for, handle=handle_record)
    try:
        yield messages
    finally:
        del logger.isEnabledFor, logger.handle
