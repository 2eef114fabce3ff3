"""Detection of dates that a spreadsheet imported with the wrong order of day and month."""

import datetime
from collections.abc import Iterable

from govreport.data.parsing.dates import is_order_dependent, parse_date

_MAX_MONTH = 12


def has_swapped_dates(cells: Iterable[object]) -> bool:
    """Return whether every typed date in `cells` has a day up to 12, and every text date has a day above 12.

    Excel converts the texts that are valid in its locale's order, and leaves the others as text.
    """
    distinct_cells = {cell for cell in cells if isinstance(cell, str | datetime.date)}
    typed_dates = [cell for cell in distinct_cells if isinstance(cell, datetime.date)]
    if any(date.day > _MAX_MONTH for date in typed_dates) or all(date.day == date.month for date in typed_dates):
        return False
    texts = {cell.strip().partition(" ")[0] for cell in distinct_cells if isinstance(cell, str)}
    text_dates = [
        date
        for text in filter(is_order_dependent, texts)
        if (date := parse_date(text, None, True) or parse_date(text, None, False))
    ]
    return bool(text_dates) and all(date.day > _MAX_MONTH for date in text_dates)
