"""What pyreadstat omits for SAS files: most date formats, missing-value tags, and the structure of a transport file."""

import os
import re
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import IntArray
from govreport.config.predictor import SAS_TAGS
from govreport.data.data_path import DataPath
from govreport.data.parsing.sas_tags import encode_sas_tag
from govreport.errors import InputError

_DATETIME_FORMAT = re.compile(
    r"(DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601D[NTXZ]|NLDATM[A-Z]*|EURDFDT)[\d.]*"
)
_DATE_FORMAT = re.compile(
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|MONYY|YYMON|YEAR|JULIAN|(WEEK|WORD)DAT[EX]"
    r"|(B|E|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX))[\d.]*"
)
_SAS_EPOCH = np.datetime64("1960-01-01")
_DAY_RANGE = (-715_509, 2_936_549)  # the years 1 to 9999
_SECONDS_PER_DAY = 86_400
_RECORD_BYTES = 80
_SCAN_BYTES = _RECORD_BYTES * 2**16  # a multiple, so that no header record spans two chunks
_MEMBER_HEADER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD!{7}")


def get_units_per_day(sas_format: str) -> int | None:
    """Return 1 for a date format, the seconds in a day for a datetime format, and None for any other."""
    if _DATETIME_FORMAT.fullmatch(sas_format.upper()):
        return _SECONDS_PER_DAY
    return 1 if _DATE_FORMAT.fullmatch(sas_format.upper()) else None


def convert_dates(cells: pa.Array, units_per_day: int) -> pa.Array:
    """Return counts since 1960 as dates or, if any is beyond the calendar and so no date, unchanged."""
    days = np.floor(cells.to_numpy(zero_copy_only=False) / units_per_day)
    min_day, max_day = _DAY_RANGE
    if ((days < min_day) | (days > max_day)).any():
        return cells
    return pa.array(_SAS_EPOCH + np.nan_to_num(days).astype("timedelta64[D]"), mask=np.isnan(days))


def attach_missing_tags(cells: pa.Array, code_points: IntArray) -> pa.Array:
    """Return float64 `cells` with a tagged NaN wherever `code_points` has the uppercase letter of a tag, not 0."""
    tagged_nans = np.full(256, np.nan)
    for tag in SAS_TAGS:
        tagged_nans[ord(tag.removeprefix("."))] = encode_sas_tag(tag)
    return pc.if_else(code_points != 0, tagged_nans[code_points], cells)


@dataclass(frozen=True)
class TransportLayout:
    """The positions of the fixed-width rows of a transport file."""

    data_path: DataPath
    data_offset: int
    row_bytes: int
    column_offsets: dict[str, int]

    @classmethod
    def from_widths(cls, data_path: DataPath, column_widths: dict[str, int]) -> Self:
        data_offset = data_path.read_prefix(_SCAN_BYTES).find(b"HEADER RECORD*******OBS") + _RECORD_BYTES
        *offsets, row_bytes = accumulate(column_widths.values(), initial=0)
        return cls(data_path, data_offset, max(row_bytes, 1), dict(zip(column_widths, offsets, strict=True)))

    def require_one_data_set(self) -> None:
        with self.data_path.open_binary() as file:
            chunks = iter(partial(file.read, _SCAN_BYTES), b"")
            data_set_count = sum(len(_MEMBER_HEADER.findall(chunk)) for chunk in chunks)
        if data_set_count > 1:
            cause = f"the SAS transport file contains {data_set_count} data sets"
            remedy = "Export the one data set to a file of its own."
            raise InputError(self.data_path.display_path, cause, remedy, code="several_data_sets")

    def is_truncated(self) -> bool:
        """A transport file stores no row count, but only spaces may follow its last row, up to a record boundary."""
        with self.data_path.open_binary() as file:
            file_bytes = file.seek(0, os.SEEK_END)
            file.seek(file_bytes - (file_bytes - self.data_offset) % self.row_bytes)
            return bool(file_bytes % _RECORD_BYTES or file.read().strip(b" "))

    def read_first_bytes(self, names: list[str], row_offset: int, row_count: int) -> dict[str, IntArray]:
        """Return the first byte of each value of the columns `names`. That of a missing number is its tag."""
        offsets = [self.column_offsets[name] for name in names]
        first_bytes = np.zeros((row_count, len(names)), np.uint8)
        step = max(_SCAN_BYTES // self.row_bytes, 1)
        with self.data_path.open_binary() as file:
            file.seek(self.data_offset + row_offset * self.row_bytes)
            for start in range(0, row_count, step):
                content = file.read(min(step, row_count - start) * self.row_bytes)
                rows = np.frombuffer(content, np.uint8).reshape(-1, self.row_bytes)
                first_bytes[start : start + step] = rows[:, offsets]
        return {name: first_bytes[:, index].astype(np.intp) for index, name in enumerate(names)}
