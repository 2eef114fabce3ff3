"""Draws the series of a panel. Styles differ in dash pattern, marker and fill, so that they survive greyscale."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.typing import LineStyleType

from govreport.array_types import FloatArray
from govreport.rendering.charts.axes import convert_values
from govreport.report.chart_elements import DAYS_PER_DATE_UNIT, Axis, Panel, Series
from govreport.report.level_order import is_placeholder_level

GREY = "#7b8491"
_DASH_PATTERNS: list[LineStyleType] = ["-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1, 1.5))]
_MARKERS = "8sD^vP"  # WeasyPrint draws the octagon "8" faster than a circle
_FILL_STRENGTHS = (1, 0.45, 0, 0.75, 0.2)  # from 0, white, to 1, the series' colour
_BAR_GROUP_WIDTH = 0.8
_MAX_JOINED_PERIODS = 1.5  # a longer step between two cohorts skips one


def draw_series(axes: Axes, panel: Panel, series: Series, palette: Sequence[str]) -> Artist:
    """Draw `series` on `axes`, whose limits must already be set, and return its legend handle."""
    colour = GREY if series.style_index < 0 else palette[series.style_index % len(palette)]
    x = np.clip(convert_values(panel.x, series.x), *axes.get_xlim())
    y = np.clip(convert_values(panel.y, series.y), *axes.get_ylim())
    if series.marker_type == "bars":
        return _draw_bars(axes, panel, series, (y, x) if panel.is_horizontal else (x, y), colour)
    if series.intervals:
        _draw_intervals(axes, panel, series, y if panel.is_horizontal else x, colour)

    is_joined = _compute_joined_mask(panel.x, series.x) & _compute_joined_mask(panel.y, series.y)
    has_line = series.marker_type != "dots" and bool(is_joined.any())
    has_markers = series.marker_type != "line" or not is_joined.all() or not has_line
    gap_indices = np.flatnonzero(~is_joined) + 1
    dash_pattern = "--" if series.is_dashed else _DASH_PATTERNS[max(series.style_index, 0) % len(_DASH_PATTERNS)]
    [line] = axes.plot(
        np.insert(x, gap_indices, np.nan),
        np.insert(y, gap_indices, np.nan),
        color=colour,
        linestyle=dash_pattern if has_line else "none",
        linewidth=0.9 if series.style_index < 0 else 1.3,
        marker=("x" if series.style_index < 0 else _MARKERS[series.style_index % len(_MARKERS)]) if has_markers else "",
        markerfacecolor=_compute_fill_colour(series, colour),
        zorder=2 if series.style_index < 0 else 3,
        clip_on=False,
    )
    return line


def _compute_joined_mask(axis: Axis, values: Sequence[float]) -> np.typing.NDArray[np.bool_]:
    """Return, for each pair of consecutive `values`, whether a line may join them along `axis`."""
    steps = np.abs(np.diff(np.asarray(values, float)))
    if axis.date_unit not in (None, "day"):
        return steps < _MAX_JOINED_PERIODS * DAYS_PER_DATE_UNIT[axis.date_unit]
    if not axis.categories:
        return np.ones(len(steps), bool)
    indices = np.clip(np.round(values).astype(int), 0, len(axis.categories) - 1)
    is_ranked = np.array([axis.is_ordered and not is_placeholder_level(axis.categories[i]) for i in indices], bool)
    return is_ranked[:-1] & is_ranked[1:]


def draw_reference_line(axes: Axes, panel: Panel, series: Series) -> Artist:
    """Draw a series for which `panel.is_reference_line` holds across the whole plot, and return its legend handle."""
    draw_line, value = (axes.axvline, series.x[0]) if panel.is_horizontal else (axes.axhline, series.y[0])
    return draw_line(value, color=GREY, linewidth=0.9, linestyle="--" if series.is_dashed else "-", clip_on=False)


def _compute_fill_colour(series: Series, colour: str) -> tuple[float, float, float]:
    strength = _FILL_STRENGTHS[series.style_index % len(_FILL_STRENGTHS)]
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue


def _draw_intervals(axes: Axes, panel: Panel, series: Series, positions: FloatArray, colour: str) -> None:
    """Draw the intervals as one line with NaN separators, which is one SVG path in place of one for each."""
    bounds = np.clip(np.array(series.intervals, float), *(axes.get_xlim() if panel.is_horizontal else axes.get_ylim()))
    values = np.column_stack([bounds, np.full(len(bounds), np.nan)]).ravel()
    x, y = (values, positions.repeat(3)) if panel.is_horizontal else (positions.repeat(3), values)
    axes.plot(x, y, color=colour, linewidth=0.7, clip_on=False)


def _draw_bars(
    axes: Axes, panel: Panel, series: Series, coordinates: tuple[FloatArray, FloatArray], colour: str
) -> Artist:
    """`coordinates` has the positions and the lengths. The bar series of `panel` are placed side by side."""
    positions, lengths = coordinates
    bar_series = [candidate for candidate in panel.series if candidate.marker_type == "bars"]
    series_index = next(index for index, candidate in enumerate(bar_series) if candidate is series)
    slot_width = _BAR_GROUP_WIDTH / len(bar_series)
    offset = (series_index - (len(bar_series) - 1) / 2) * slot_width
    # Horizontal bars are ordered from top to bottom, against the direction of the y axis.
    draw_bars, centres = (axes.barh, positions - offset) if panel.is_horizontal else (axes.bar, positions + offset)
    fill_colour = _compute_fill_colour(series, colour)
    bars = draw_bars(
        centres, np.nan_to_num(lengths), slot_width * 0.85, color=fill_colour, edgecolor=colour, lw=0.6, clip_on=False
    )
    return bars.patches[0]
