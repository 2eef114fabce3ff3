"""Schema of a sample: its data source, read options and row filters."""

import codecs
import datetime
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self, runtime_checkable

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
lazy import pandas as pd

from govreport.config.field_types import SCALAR_OR_LIST, ConfigModel, ConfigValueError, Level, Name

Role = Literal["dev", "val", "oot"]
_DELIMITER_ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def _parse_delimiter(value: str) -> str:
    delimiter = _DELIMITER_ALIASES.get(value, value)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ConfigValueError(
            f"{value!r} is not one ASCII character other than a double quote, line break or NUL",
            'For example `delimiter: ";"` or `delimiter: tab`.',
            code="invalid_delimiter",
        )
    return delimiter


def _normalize_encoding_name(name: str) -> str:
    try:
        "a".encode(name)  # unlike `codecs.lookup`, rejects non-text codecs such as base64
    except LookupError:
        raise ConfigValueError(
            f"unknown encoding {name!r}", "For example utf-8, cp1252 or cp1251.", code="unknown_encoding"
        ) from None
    return codecs.lookup(name).name


def _validate_timezone(name: str) -> str:
    if name not in zoneinfo.available_timezones():
        remedy = "Use an IANA name, for example Europe/London, Asia/Tokyo or UTC."
        raise ConfigValueError(f"unknown time zone {name!r}", remedy, code="unknown_timezone")
    return name


class ReadOptions(ConfigModel):
    """Options for the file properties that cannot be detected."""

    delimiter: Annotated[str, AfterValidator(_parse_delimiter)] | None = None
    encoding: Annotated[str, AfterValidator(_normalize_encoding_name)] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Name | None = None
    columns: list[Name] | None = Field(None, description="The column names of a file that has no header.")
    na: Annotated[list[str], SCALAR_OR_LIST] = Field(
        [], description="Additional strings that mean a missing number or date."
    )
    date_format: Name | None = Field(None, description="A strptime format, such as %d/%m/%Y.")
    timezone: Annotated[str, AfterValidator(_validate_timezone)] | None = Field(
        None, description="The IANA zone in which a timestamp with a zone or UTC offset gets its date."
    )

    def merge_over(self, defaults: ReadOptions) -> ReadOptions:
        """Return `defaults`, overridden by each option that is set on this instance."""
        return defaults.replace_fields(**self.model_dump(exclude_defaults=True))


class Condition(ConfigModel):
    """A row filter on one column. A row must satisfy every constraint."""

    is_: Annotated[list[Level] | None, SCALAR_OR_LIST] = Field(None, alias="is")
    not_: Annotated[list[Level] | None, SCALAR_OR_LIST] = Field(None, alias="not")
    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None
    from_: datetime.date | None = Field(None, alias="from")
    to: datetime.date | None = None

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.get_constraints():
            raise ConfigValueError(
                "the filter has no constraint",
                "Give a value, a list, or one of `not`, `min`, `max`, `above`, `below`, `from` and `to`.",
                code="empty_filter",
            )
        return self

    def get_constraints(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


def _expand_condition_shorthand(value: object) -> object:
    return value if isinstance(value, dict | Condition) else {"is": value}


Where = dict[Name, Annotated[Condition, BeforeValidator(_expand_condition_shorthand)]]


class ControlTotals(ConfigModel):
    """The expected totals of a data source, before any filter and without weights."""

    rows: int | None = Field(None, ge=0)
    events: int | None = Field(None, ge=0)
    sums: dict[Name, float] = Field({}, description="By column. Each is compared to its last non-zero decimal place.")

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if self.rows is None and self.events is None and not self.sums:
            raise ConfigValueError("there is no control total", "Give `rows`, `events` or `sums`.", code="empty_totals")
        return self


class SampleSpec(ConfigModel):
    file: str | None = Field(
        None, description="Relative to the spec. A command-line or API argument can supply or replace it."
    )
    role: Role | None = Field(None, description="Required unless the sample is named dev, val or oot.")
    read: ReadOptions = ReadOptions()
    where: Where = {}
    oversampled: bool = Field(False, description="Oversampled like the development sample; see target.population_rate.")
    totals: ControlTotals | None = None


@runtime_checkable
class DaskDataFrame(Protocol):
    """Structural type of `dask.dataframe.DataFrame`, since Dask is an optional dependency."""

    def to_delayed(self) -> Sequence[object]: ...


@runtime_checkable
class ArrowStream(Protocol):
    """An exporter of the Arrow C stream interface, such as a `pyarrow.Table` or a `polars.DataFrame`."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@runtime_checkable
class LazyFrame(Protocol):
    """Structural type of `polars.LazyFrame`, since Polars is not a dependency."""

    def collect_schema(self) -> object: ...

    def collect(self) -> ArrowStream: ...


# The value of a `type` alias is evaluated on demand, so this does not import pandas.
type DataSource = str | Path | pd.DataFrame | DaskDataFrame | ArrowStream | LazyFrame


@dataclass(frozen=True)
class SampleSource:
    name: str
    role: Role
    source: DataSource
    options: SampleSpec = field(default_factory=SampleSpec)
    keeps_origins: bool = False  # whether its batches have `origins`, for the differences file
