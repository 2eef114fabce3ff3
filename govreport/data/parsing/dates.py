"""Conversion of cells to dates."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import DateArray
from govreport.data.batch import CategoricalColumn
from govreport.data.cohorts import MONTHS_PER_PERIOD
from govreport.data.parsing.categories import parse_categories
from govreport.data.parsing.cells import CellParseError, build_missing_tokens, is_text
from govreport.data.parsing.time_zones import apply_utc_offsets
from govreport.errors import format_quoted_list

# These formats apply after each run of separators has been replaced with one hyphen.
_UNAMBIGUOUS_FORMATS = [
    "%Y-%m-%d", "%Y-%m", "%m-%Y", "%d%b%Y", "%d%b%y", "%d-%b-%Y", "%d-%b-%y", "%d-%B-%Y", "%b-%d-%Y",
    "%B-%d-%Y", "%Y-%b-%d", "%b-%Y", "%B-%Y", "%b%Y", "%b-%y", "%b%y", "%YM%m", "%A-%B-%d-%Y", "%A-%d-%B-%Y",
]  # fmt: skip
_DAY_FIRST_FORMATS = ["%d-%m-%Y", "%d-%m-%y"]
_MONTH_FIRST_FORMATS = ["%m-%d-%Y", "%m-%d-%y"]
_FORMATS_BY_DIGIT_COUNT = {8: ["%Y%m%d"], 6: ["%Y%m"], 4: ["%Y"]}

_TIME_SUFFIX_PATTERN = r"[T :]\s*\d{1,2}:\d\d.*$"
_REDUNDANT_LETTERS = re.compile(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t(?![a-z])", re.IGNORECASE)  # in "1st" and "Sept"
_QUARTER = re.compile(
    r"(?:(?P<leading_year>\d{4})-?)?Q(?P<quarter>[1-4])(?:-?(?P<trailing_year>\d{4}))?", re.IGNORECASE
)
_OFFSET_FORMAT = re.compile(r"(?P<unit>day|month|quarter|year)s since (?P<origin>\d{4}-\d\d-\d\d)")
_TWO_DIGIT_YEAR_DATE = re.compile(r"(?P<first>\d\d)[-/. ]\d\d?[-/. ](?P<last>\d\d?)")
_VALID_YEARS = {*range(1900, 2200), 9999}  # data warehouses use 9999-12-31 for an open end date


class DayMonthEvidence(NamedTuple):
    is_day_first: bool | None  # None if no text is valid in only one order
    ambiguous_texts: list[str]  # those whose date depends on the order


class DayMonthFormats(NamedTuple):
    day_first: str
    month_first: str


@lru_cache(maxsize=65_536)
def parse_date(text: str, date_format: str | None, is_day_first: bool) -> date | None:
    """Return the date in `text`, or None if it is invalid. `is_day_first` applies only if `date_format` is None."""
    if date_format:
        if match := _OFFSET_FORMAT.fullmatch(date_format):
            return _parse_offset(text, match["unit"], match["origin"]) or _try_formats(text, ["%Y-%m-%d"])
        # ISO dates stay valid, because a format that one sample requires also applies to the other samples.
        return _try_formats(text, [date_format] if date_format.startswith("%Y-") else [date_format, "%Y-%m-%d"])

    text = re.sub(r"[-/., ]+", "-", _REDUNDANT_LETTERS.sub("", text)).rstrip("-")
    if match := _QUARTER.fullmatch(text):
        year = int(match["leading_year"] or match["trailing_year"] or 0)
        if year in _VALID_YEARS:
            return date(year, 3 * int(match["quarter"]) - 2, 1)
    if text.isdecimal():
        return _try_formats(text, _FORMATS_BY_DIGIT_COUNT.get(len(text), []))
    return _try_formats(text, (_DAY_FIRST_FORMATS if is_day_first else _MONTH_FIRST_FORMATS) + _UNAMBIGUOUS_FORMATS)


def _try_formats(text: str, date_formats: list[str]) -> date | None:
    for date_format in date_formats:
        with suppress(ValueError, re.error):
            timestamp = datetime.strptime(text, date_format)
            if timestamp.year in _VALID_YEARS:
                return timestamp.date()
    return None


def _parse_offset(text: str, unit: str, origin_text: str) -> date | None:
    """Parse `text` as the number of days, months, quarters or years since the ISO date `origin_text`."""
    try:
        origin = date.fromisoformat(origin_text)
        offset = int(float(text))
        if unit == "day":
            return origin + timedelta(days=offset)
        year_offset, month_index = divmod(origin.month - 1 + offset * MONTHS_PER_PERIOD[unit], 12)
        return date(origin.year + year_offset, month_index + 1, 1)
    except ValueError, OverflowError:
        return None


def extract_date_texts(cells: pa.Array, date_format: str | None, missing_tokens: Collection[str]) -> CategoricalColumn:
    """Return `cells` as levels, without the time of day so that few remain to parse. A missing token becomes ""."""
    format_has_time = re.search("%[HIT]", date_format or "")
    if is_text(cells) and not format_has_time and pc.any(pc.match_substring(cells, ":")).as_py():
        cells = pc.replace_substring_regex(cells, _TIME_SUFFIX_PATTERN, "")
    levels = parse_categories(cells)
    all_missing_tokens = build_missing_tokens(missing_tokens)
    return CategoricalColumn(
        levels.codes, ["" if name.lower() in all_missing_tokens else name for name in levels.names]
    )


def detect_day_month_order(texts: list[str]) -> DayMonthEvidence:
    """Determine the order from the first of `texts` that is valid in only one order."""
    is_day_first = None
    ambiguous_texts = []
    for text in filter(None, texts):
        day_first_date = parse_date(text, None, True)
        month_first_date = parse_date(text, None, False)
        if day_first_date == month_first_date:
            continue
        if day_first_date and month_first_date:
            ambiguous_texts.append(text)
        elif is_day_first is None:
            is_day_first = day_first_date is not None
    return DayMonthEvidence(is_day_first, ambiguous_texts)


def is_likely_year_first(texts: list[str]) -> bool:
    """Return whether, in dates such as 25-01-31, the last field varies like a day and the first like a year."""
    first_fields = set()
    last_fields = set()
    for text in filter(None, texts):
        match = _TWO_DIGIT_YEAR_DATE.fullmatch(text)
        if not match:
            return False
        first_fields.add(int(match["first"]))
        last_fields.add(int(match["last"]))
    return len(last_fields) > max(2 * len(first_fields), 12) and last_fields <= set(range(1, 32))


def parse_dates(
    cells: pa.Array,
    date_format: str | None,
    is_day_first: bool | None,
    missing_tokens: Collection[str],
    timezone: str | None,
) -> DateArray:
    """Parse `cells`. If `date_format` and `is_day_first` are both None, detect the order from `cells` alone."""
    if pa.types.is_date(cells.type):
        if all(year is None or year in _VALID_YEARS for year in pc.unique(pc.year(cells)).to_pylist()):
            return np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[D]")
        date_format = "%Y-%m-%d"  # parse as text, so that a date out of range is a missing token or an error
    texts = extract_date_texts(cells, date_format, missing_tokens)
    if is_day_first is None:
        is_day_first = True if date_format else _require_day_month_order(texts)
    dates: DateArray = texts.map_levels(lambda text: parse_date(text, date_format, is_day_first), None, "datetime64[D]")
    is_invalid = np.isnat(dates) & texts.map_levels(bool, False, bool)
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        cause = f"contains {format_quoted_list([texts.names[texts.codes[row_index]]])}, which is not a date"
        if pa.types.is_date(cells.type):
            remedy = "Correct it or, if it denotes a missing date, add it to `read: {na: [...]}` in the spec."
            raise CellParseError(row_index, f"{cause} from 1900 to 2199", remedy, "invalid_date")
        if date_format:
            cause += f" in the format {date_format}"
        remedy = (
            'Correct it, or set the format in the spec, as in `read: {date_format: "%d/%m/%Y"}`. For an offset, use '
            "`days since 1899-12-30` (Excel), `days since 1960-01-01` (SAS) or `months since 2000-01-01`."
        )
        raise CellParseError(row_index, cause, remedy, "invalid_date")
    return apply_utc_offsets(cells, dates, timezone) if is_text(cells) else dates


def _require_day_month_order(texts: CategoricalColumn) -> bool:
    """Return whether the day is first, or True if the order is irrelevant. Raise CellParseError if it is ambiguous."""
    is_day_first, ambiguous_texts = detect_day_month_order(list(filter(is_order_dependent, texts.names)))
    if is_day_first is not None:
        return is_day_first
    if not ambiguous_texts:
        return True
    text = ambiguous_texts[0]
    row_index = int(np.argmax(texts.codes == texts.names.index(text)))
    cause = f"contains {text!r}, in which the day or the month could be first"
    setting = format_date_setting(build_day_month_formats(text).day_first)
    remedy = f"Use one format in all rows, or add {setting} or its month-first equivalent to the spec."
    raise CellParseError(row_index, cause, remedy, "ambiguous_date_order")


def is_order_dependent(text: str) -> bool:
    """Return whether `text` has a format, such as 01/02/2026, that can be either day-first or month-first."""
    return bool(re.fullmatch(r"\d\d?[-/. ]+\d\d?[-/. ]+\d{2,4}", text))


def build_year_first_format(text: str) -> str:
    """Return the year-first format that has the separator of `text`."""
    return _find_separator(text).join(["%y", "%m", "%d"])


def build_day_month_formats(text: str) -> DayMonthFormats:
    """Return the day-first and month-first formats that have the separator and year width of `text`."""
    separator = _find_separator(text)
    _, _, year_text = text.rpartition(separator)
    year_directive = "%Y" if len(year_text) == 4 else "%y"
    return DayMonthFormats(separator.join(["%d", "%m", year_directive]), separator.join(["%m", "%d", year_directive]))


def format_date_setting(date_format: str) -> str:
    """Return the spec line that sets `date_format`, for an error message."""
    return f'`read: {{date_format: "{date_format}"}}`'


def _find_separator(text: str) -> str:
    return next(character for character in text if not character.isdigit())
