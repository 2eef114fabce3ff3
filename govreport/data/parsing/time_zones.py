"""The local date of a timestamp that has a time zone or a UTC offset."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import DateArray, IntArray
from govreport.data.parsing.cells import CellParseError

_UTC_NAMES = {"UTC", "ETC/UTC", "GMT", "ETC/GMT", "Z", "+00:00", "+0000"}
_SECONDS_PER_DAY = 86_400
_MAX_DATE = np.datetime64("9999-12-31")  # an open end date must not overflow into the year 10000
_EASTERN_OFFSET_HOURS = [*range(1, 14), 3.5, 4.5, 5.5, 5.75, 6.5, 9.5, 10.5]
# The UTC times, in seconds, of midnight east of Greenwich. They fall on the day before the local date.
_EASTERN_MIDNIGHTS = [_SECONDS_PER_DAY - int(hours * 3600) for hours in _EASTERN_OFFSET_HOURS]
_MAX_MIDNIGHT_COUNT = 4  # standard and daylight saving time, in two zones
_DETECTION_ROW_COUNT = 2_000
_OFFSET_TIME_PATTERN = (
    r"(?i)[T :](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?\s*(?P<meridiem>[AP]M)?\s*"
    r"(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<offset_hour>\d\d?):?(?P<offset_minute>\d\d)?)\s*$"
)


def localize_timestamps(cells: pa.Array, timezone: str | None) -> pa.Array:
    """Return timestamps that have a zone as dates in `timezone`, or else in their own zone. Other cells are unchanged.

    If `timezone` is None, UTC timestamps that evidently are local midnights are an error.
    """
    if pa.types.is_dictionary(cells.type) and pa.types.is_timestamp(cells.type.value_type):
        cells = cells.dictionary_decode()
    if not pa.types.is_timestamp(cells.type) or not cells.type.tz:
        return cells
    if timezone is None and cells.type.tz.upper() in _UTC_NAMES:
        seconds = np.asarray(cells.drop_null()).astype("datetime64[s]").astype(np.int64)
        _reject_local_midnights(seconds % _SECONDS_PER_DAY, np.flatnonzero(cells.is_valid()))
    local_times = pc.local_timestamp(cells.cast(pa.timestamp(cells.type.unit, timezone or cells.type.tz)))
    dates = np.asarray(local_times).astype("datetime64[D]")
    dates[dates == _MAX_DATE + np.timedelta64(1, "D")] = _MAX_DATE
    return pa.array(dates, pa.date32(), from_pandas=True)


def apply_utc_offsets(texts: pa.Array, written_dates: DateArray, timezone: str | None) -> DateArray:
    """Return `written_dates`, with those whose text ends in a time and a UTC offset converted to `timezone`.

    If `timezone` is None, no date changes, and UTC times that evidently are local midnights are an error.
    """
    if not pc.any(pc.match_substring(texts, ":")).as_py():
        return written_dates
    has_offset = np.asarray(pc.match_substring_regex(texts, _OFFSET_TIME_PATTERN).fill_null(False))
    row_indices = np.flatnonzero(has_offset & ~np.isnat(written_dates))
    if not len(row_indices):
        return written_dates
    if timezone is None:  # a systematic sample is enough to detect local midnights
        row_indices = row_indices[:: 1 + len(row_indices) // _DETECTION_ROW_COUNT]
    times, offsets = _parse_times_and_offsets(texts.take(row_indices))
    if timezone is None:
        _reject_local_midnights(times[offsets == 0], row_indices[offsets == 0])
        return written_dates
    instants = written_dates[row_indices].astype("datetime64[s]").astype(np.int64) + times - offsets
    dates = written_dates.copy()
    dates[row_indices] = np.asarray(localize_timestamps(pa.array(instants, pa.timestamp("s", "UTC")), timezone))
    return dates


def _parse_times_and_offsets(texts: pa.Array) -> tuple[IntArray, IntArray]:
    """Return the time of day and the UTC offset, both in seconds, of texts that match `_OFFSET_TIME_PATTERN`."""
    groups = pc.extract_regex(texts, _OFFSET_TIME_PATTERN)
    hour, minute, second, offset_hour, offset_minute = (
        np.asarray(pc.ascii_lpad(groups.field(name), 1, "0").cast(pa.int64()))
        for name in ("hour", "minute", "second", "offset_hour", "offset_minute")
    )
    meridiem = pc.ascii_upper(groups.field("meridiem"))
    hour = np.where(pc.equal(meridiem, ""), hour, hour % 12 + 12 * np.asarray(pc.equal(meridiem, "PM")))
    sign = np.where(pc.equal(groups.field("sign"), "-"), -1, 1)
    return hour * 3600 + minute * 60 + second, sign * (offset_hour * 3600 + offset_minute * 60)


def _reject_local_midnights(utc_times: IntArray, row_indices: IntArray) -> None:
    """Raise CellParseError if most of `utc_times` are a few exact quarter hours, one of them an eastern midnight."""
    times, counts = np.unique(utc_times[utc_times % 900 == 0], return_counts=True)
    most_frequent = np.argsort(-counts, kind="stable")[:_MAX_MIDNIGHT_COUNT]
    midnights = [int(time) for time in times[most_frequent] if time in _EASTERN_MIDNIGHTS]
    if not midnights or 2 * counts[most_frequent].sum() < len(utc_times):
        return
    hour, minute = divmod(midnights[0] // 60, 60)
    raise CellParseError(
        int(row_indices[np.argmax(utc_times == midnights[0])]),
        f"contains timestamps at {hour}:{minute:02} UTC, which is midnight of the next day in another time zone",
        "Add the zone of the dates to the spec, as in `read: {timezone: Europe/Berlin}` or `read: {timezone: UTC}`.",
        "ambiguous_timezone",
    )
