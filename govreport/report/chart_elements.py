"""The chart elements of the document model. House templates read their attributes, so the names are public."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from govreport.base_record import Interval, Status

type DateUnit = Literal["day", "month", "quarter", "year"]

GREY_STYLE_INDEX = -1
DAYS_PER_DATE_UNIT: dict[DateUnit, float] = {"day": 1, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float]
    marker_type: Literal["line", "dots", "both", "bars"] = "line"
    style_index: int = 0  # selects the colour, dash pattern and marker; see GREY_STYLE_INDEX
    label: str = ""
    intervals: Sequence[Interval] = ()
    is_dashed: bool = False


@dataclass(frozen=True)
class Axis:
    """Panels of one chart share the scale of equal axes that have a `label` or a `date_unit`."""

    label: str = ""
    is_percent: bool = False
    is_logarithmic: bool = False
    categories: Sequence[str] = ()  # labels of the positions 0, 1, 2 ...
    bounds: Interval | None = None
    includes_zero: bool = False
    is_ordered: bool = False  # whether a line may join the categories; it never joins one such as "(missing)"
    date_unit: DateUnit | None = None  # if set, values are `date.toordinal()`, and a line breaks at a skipped period


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    thresholds: Sequence[tuple[float, Status]] = ()

    @property
    def is_horizontal(self) -> bool:
        """Whether bars and intervals extend along the x axis."""
        return bool(self.y.categories)

    def is_reference_line(self, series: Series) -> bool:
        """Return whether `series` is a grey line between two points of equal value. It is drawn across the plot."""
        values = series.x if self.is_horizontal else series.y
        is_grey_line = series.style_index == GREY_STYLE_INDEX and series.marker_type == "line"
        return is_grey_line and len(values) == 2 and values[0] == values[1]


@dataclass
class Chart:
    caption: str
    panels: Sequence[Panel]
    note: str = ""
    across: int = 2  # panels per row
    height: float = 175  # of a panel, in points; it grows if whole labels need that
    number: int = 0
