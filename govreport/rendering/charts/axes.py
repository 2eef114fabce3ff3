"""Sets the limits, tick locators and tick formatters of a matplotlib axis from an `Axis`."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axis import Axis as MatplotlibAxis

from govreport.array_types import FloatArray
from govreport.base_record import Interval
from govreport.config.model_spec import CohortFrequency
from govreport.data.cohorts import MONTHS_PER_PERIOD, format_cohort_name
from govreport.formatting import format_significant
from govreport.report.chart_elements import DAYS_PER_DATE_UNIT, Axis, Panel

type Dimension = Literal["x", "y"]

_MARGIN_FRACTION = 0.05
_MIN_RANGE = 1e-9
_MONTHS_PER_TICK = (1, 3, 6)
_COHORT_TICK_DENSITY = 1.4  # relative to numeric ticks, because a reader looks up single cohorts


def compute_limits(panel: Panel, dimension: Dimension, chart_panels: Sequence[Panel]) -> Interval:
    """Return the limits of an axis of `panel`. They cover each of `chart_panels` that shares its scale."""
    axis = _get_axis(panel, dimension)
    if axis.categories:
        return -0.5, len(axis.categories) - 0.5
    if axis.bounds:
        return axis.bounds
    is_shared = bool(axis.label or axis.date_unit)
    panels = [other for other in chart_panels if _get_axis(other, dimension) == axis] if is_shared else [panel]
    values = np.array([value for other in panels for value in _iter_values(other, dimension)], float)
    values = values[np.isfinite(values)]
    if axis.is_logarithmic:
        low, high = _add_margins(np.log10(values[values > 0]))
        return 10**low, 10**high
    if axis.date_unit:
        return _add_margins(values, min_margin=DAYS_PER_DATE_UNIT[axis.date_unit] / 2)
    if not axis.includes_zero:
        return _add_margins(values)
    low, high = _add_margins(np.append(values, 0))
    return (low if (values < 0).any() else 0), high


def _get_axis(panel: Panel, dimension: Dimension) -> Axis:
    return panel.x if dimension == "x" else panel.y


def _iter_values(panel: Panel, dimension: Dimension) -> Iterator[float]:
    for series in panel.series:
        yield from series.x if dimension == "x" else series.y
        if (dimension == "x") == panel.is_horizontal:
            yield from (bound for interval in series.intervals for bound in interval)
            if series.marker_type == "bars":
                yield 0
    if dimension == "y":
        yield from (threshold for threshold, _ in panel.thresholds)


def _add_margins(values: FloatArray, min_margin: float = 0) -> Interval:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    margin = max(_MARGIN_FRACTION * (high - low if high - low > _MIN_RANGE else 1), min_margin)
    return low - margin, high + margin


def convert_values(axis: Axis, values: Sequence[float] | FloatArray) -> FloatArray:
    """Return `values` in matplotlib's units, in which dates count from its epoch."""
    offset = float(dates.date2num(date.min)) - date.min.toordinal() if axis.date_unit else 0  # type: ignore[no-untyped-call]
    return np.add(values, offset, dtype=np.float64)


def set_ticks(target: MatplotlibAxis, axis: Axis, max_tick_count: int) -> None:
    """Set the locator and the formatter of a numeric or date axis, whose limits must already be set."""
    low, high = target.get_view_interval()
    target.set_minor_locator(ticker.NullLocator())
    if axis.date_unit is None:
        target.set_major_locator(_create_number_locator(axis, low, high, max_tick_count))
        target.set_major_formatter(lambda value, _: _format_number_tick(value, axis))
    elif axis.date_unit == "day":
        target.set_major_locator(dates.AutoDateLocator(minticks=2, maxticks=max(max_tick_count, 4)))  # type: ignore[no-untyped-call]
        target.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))  # type: ignore[no-untyped-call]
    else:
        month_count = (high - low) / DAYS_PER_DATE_UNIT["month"]
        _set_cohort_ticks(target, axis.date_unit, month_count / (max_tick_count * _COHORT_TICK_DENSITY))
    # A locator also returns positions beyond the limits, for which matplotlib would create unused tick artists.
    positions, tolerance = np.asarray(target.get_majorticklocs()), _MIN_RANGE * (high - low)
    is_visible = (low - tolerance <= positions) & (positions <= high + tolerance)
    target.set_major_locator(ticker.FixedLocator(positions[is_visible].tolist()))


def _create_number_locator(axis: Axis, low: float, high: float, max_tick_count: int) -> ticker.Locator:
    decade_count = math.log10(high / low) if axis.is_logarithmic else 0
    if decade_count < 0.8:
        return ticker.MaxNLocator(max_tick_count, steps=[1, 2, 2.5, 5, 10])
    if 3 * decade_count <= max_tick_count + 2:
        return ticker.LogLocator(subs=(1, 2, 5), numticks=max_tick_count + 2)
    return ticker.LogLocator(numticks=max_tick_count + 1)


def _format_number_tick(value: float, axis: Axis) -> str:
    multiplier, unit = (100, "%") if axis.is_percent else (1, "")
    return format_significant(round(value * multiplier, 9) + 0.0, 4).replace("-", "−") + unit


def _set_cohort_ticks(target: MatplotlibAxis, frequency: CohortFrequency, min_months_per_tick: float) -> None:
    """Put ticks at the starts of cohorts, labelled with their names, or with years if they are a year or more apart."""
    min_months_per_tick = max(min_months_per_tick, MONTHS_PER_PERIOD[frequency])
    if step := next((step for step in _MONTHS_PER_TICK if step >= min_months_per_tick), None):
        target.set_major_locator(dates.MonthLocator(range(1, 13, step)))  # type: ignore[no-untyped-call]
    else:
        target.set_major_locator(dates.YearLocator(math.ceil(min_months_per_tick / 12)))  # type: ignore[no-untyped-call]
        frequency = "year"

    def format_tick(value: float, _: float) -> str:
        start = dates.num2date(value)  # type: ignore[no-untyped-call]
        return format_cohort_name(start.year * 12 + start.month - 1, frequency)

    target.set_major_formatter(format_tick)
