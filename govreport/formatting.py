"""Formatting of numbers, statuses, dates and lists for display."""

import math
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import product
from typing import Literal

from govreport.base_record import Status

NumberFormat = Literal[
    "count", "amount", "stat", "ratio", "percent", "rate", "p", "fine", "chi2", "estimate", "odds", "flag"
]

EMPTY_CELL = "–"
DECIMALS: dict[NumberFormat, int] = {
    "count": 0, "amount": 1, "stat": 3, "ratio": 2, "percent": 1, "rate": 2, "p": 4, "fine": 4, "chi2": 4,
    "estimate": 5, "odds": 3, "flag": 0,
}  # fmt: skip
STATUS_LABELS: dict[Status, str] = {
    "green": "Green", "amber": "Amber", "red": "Red", "not_assessed": "Not assessed", "info": "For information",
}  # fmt: skip
STATUS_SYMBOLS: dict[Status, str] = {"green": "●", "amber": "▲", "red": "■", "not_assessed": "○", "info": ""}
_MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
_MAX_EXTRA_DIGITS = 3
_MAX_RATE_DECIMALS = 6
_MIN_FIXED_POINT_ESTIMATE = 0.001


def format_number(value: float | None, number_format: NumberFormat, extra_digits: int = 0) -> str:
    """Return `value` with `DECIMALS[number_format] + extra_digits` decimals, or EMPTY_CELL if it is not finite."""
    if value is None or not math.isfinite(value):
        return EMPTY_CELL
    if number_format == "flag":
        return "yes" if value else "no"
    if number_format == "p" and value < 0.0001:
        return "<0.0001"
    if number_format == "percent" and 0 < value < 0.0005 and not extra_digits:
        return "<0.1%"
    if number_format == "odds" and not 0.001 <= value < 1000:
        return "<0.001" if value < 1 else ">999"
    is_percentage = number_format in ("percent", "rate")
    display_value = value * 100 if is_percentage else value
    decimals = DECIMALS[number_format] + extra_digits
    if number_format == "rate":
        decimals = max(decimals, _count_rate_decimals(value))
    if abs(display_value) >= 1e12 or (number_format == "estimate" and 0 < abs(value) < _MIN_FIXED_POINT_ESTIMATE):
        text = _format_scientific(display_value)
    else:
        text = _format_fixed_point(display_value, decimals)
    return text + ("%" if is_percentage else "")


def _format_scientific(value: float) -> str:
    return f"{value:.2e}".replace("e-0", "e-").replace("e+", "e").replace("-", "−")


def _format_fixed_point(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def _count_rate_decimals(rate: float) -> int:
    """Keep two significant digits of a small `rate`, so that it is not displayed as zero."""
    percentage = rate * 100
    if 0 < percentage < 0.1:
        return min(1 - math.floor(math.log10(percentage)), _MAX_RATE_DECIMALS)
    return DECIMALS["rate"]


def format_with_interval(
    value: float, interval: tuple[float, float], number_format: NumberFormat, thresholds: Sequence[float] = ()
) -> tuple[str, str]:
    """Return the texts of `value` and `interval` in one precision, which distinguishes them from `thresholds`."""
    numbers = [value, *interval]
    if number_format == "estimate" and all(0 < abs(number) < 1e12 for number in numbers) and not thresholds:
        is_scientific = abs(value) < _MIN_FIXED_POINT_ESTIMATE
        texts = [
            _format_scientific(number) if is_scientific else _format_fixed_point(number, DECIMALS["estimate"])
            for number in numbers
        ]
    else:
        extra_digits = max(_count_extra_digits(group, number_format, thresholds) for group in ([value], numbers))
        if number_format == "rate":
            extra_digits = max(extra_digits, *(_count_rate_decimals(number) - DECIMALS["rate"] for number in numbers))
        texts = [format_number(number, number_format, extra_digits) for number in numbers]
    value_text, *bound_texts = texts
    return value_text, " to ".join(bound_texts)


def format_near_thresholds(value: float, number_format: NumberFormat, thresholds: Iterable[float]) -> str:
    """Format `value` with enough digits to distinguish it from each of `thresholds`."""
    return format_number(value, number_format, _count_extra_digits([value], number_format, thresholds))


def _count_extra_digits(values: Iterable[float], number_format: NumberFormat, thresholds: Iterable[float]) -> int:
    """Return the fewest extra digits that distinguish all `values` from `thresholds`, or 0 if the maximum does not."""
    pairs = [(value, threshold) for value, threshold in product(values, thresholds) if value != threshold]
    for extra_digits in range(_MAX_EXTRA_DIGITS + 1):
        if all(
            format_number(value, number_format, extra_digits) != format_number(threshold, number_format, extra_digits)
            for value, threshold in pairs
        ):
            return extra_digits
    return 0


def format_p_value_label(text: str, number_format: NumberFormat) -> str:
    """Prefix a formatted p-value with "p", to distinguish it from a count or score outside a table."""
    if number_format != "p" or text == EMPTY_CELL:
        return text
    return f"p = {text}".replace("= <", "< ")


def format_interval(
    interval: tuple[float, float], number_format: NumberFormat, thresholds: Iterable[float] = ()
) -> str:
    if any(map(math.isnan, interval)):
        return EMPTY_CELL
    extra_digits = _count_extra_digits(interval, number_format, thresholds)
    return " to ".join(format_number(bound, number_format, extra_digits) for bound in interval)


def format_significant(value: float, digits: int = 6) -> str:
    """Round only the fraction of `value` to `digits` significant digits. Use no exponent between 1e-7 and 1e16."""
    if not 1e-7 < abs(value) < 1e16:
        return f"{value:z.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_count(count: float, noun: str) -> str:
    return f"{format_number(count, 'count')} {noun}{'' if round(count) == 1 else 's'}"


def format_list(items: Iterable[str], max_items: int = 6) -> str:
    """Join the distinct `items` as "a, b and c". If there are more than `max_items`, the last entry is "N more"."""
    entries = list(dict.fromkeys(items))
    if len(entries) > max_items:
        listed_count = max_items - 1
        entries = [*entries[:listed_count], f"{len(entries) - listed_count} more"]
    if not entries:
        return ""
    *leading_entries, last_entry = entries
    return " and ".join(text for text in (", ".join(leading_entries), last_entry) if text)


def format_date(value: date) -> str:
    """Return a date such as "5 March 2026", independent of the locale."""
    return f"{value.day} {_MONTH_NAMES[value.month - 1]} {value.year}"


def format_sentence(text: str) -> str:
    """Capitalize `text`, unless it starts with a p-value label, and terminate it with a full stop."""
    if not text:
        return ""
    if not text.startswith("p "):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?")) else f"{text}."


def lowercase_first_letter(text: str) -> str:
    return text[:1].lower() + text[1:]


def truncate_text(text: str, max_length: int, ellipsis: str = "…") -> str:
    return text if len(text) <= max_length else text[: max_length - len(ellipsis)] + ellipsis
