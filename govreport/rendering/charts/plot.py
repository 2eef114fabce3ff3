"""Lays out a panel on a matplotlib figure. Lengths are in points.

The margins come from the font's metrics, because a layout engine would draw each figure twice and cannot wrap labels.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import batched

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from govreport.formatting import STATUS_LABELS
from govreport.rendering.charts.axes import compute_limits, convert_values, set_ticks
from govreport.rendering.charts.labels import FONT_SIZE, LINE_HEIGHT, measure_height, measure_width, wrap_label
from govreport.rendering.charts.series import GREY, draw_reference_line, draw_series
from govreport.report.chart_elements import Axis, Chart, Panel
from govreport.report.document import STATUS_COLOURS

_CHART_WIDTH = 492
_POINTS_PER_INCH = 72
_TEXT_COLOUR = "#1c2330"
_MUTED_COLOUR = "#566070"
_RIGHT_MARGIN = 18
_GAP = 5
_MIN_PLOT_HEIGHT = 45
_MAX_CATEGORY_WIDTH_FRACTION = 0.42
_MAX_UPRIGHT_LABEL_HEIGHT = 3 * LINE_HEIGHT
_MAX_ROTATED_LABEL_WIDTH = 110
_LEGEND_HANDLE_WIDTH = 4.2 * FONT_SIZE  # with the spacing before and after its label
_X_TICK_SPACING = 45
_Y_TICK_SPACING = 18

RC_PARAMS: dict[str, object] = {
    "font.size": FONT_SIZE,
    "text.color": _TEXT_COLOUR,
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelcolor": _MUTED_COLOUR,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,  # disables the automatic position, which measures every tick label
    "grid.color": "#e3e6eb",
    "grid.linewidth": 0.5,
    "legend.borderaxespad": 0.1,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 1.4,
    "legend.frameon": False,
    "legend.handlelength": 2.2,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "lines.markeredgewidth": 0.8,
    "lines.markersize": 3.6,
    "path.snap": False,
    "xtick.color": GREY,
    "xtick.labelcolor": _MUTED_COLOUR,
    "xtick.major.pad": 2.0,
    "xtick.major.size": 2.0,
    "xtick.major.width": 0.6,
    "ytick.labelcolor": _MUTED_COLOUR,
    "ytick.left": False,
    "ytick.major.pad": 4.0,
    "ytick.major.size": 0.0,
}


def draw_panel(chart: Chart, panel: Panel, palette: Sequence[str]) -> Figure:
    """Return the figure of `panel`. It is taller than `chart.height` if whole labels need that."""
    width = _CHART_WIDTH / chart.across
    figure = Figure(dpi=_POINTS_PER_INCH, frameon=False)
    axes = figure.add_axes((0, 0, 1, 1), frameon=True, facecolor="none", autoscale_on=False)
    _set_scales(axes, chart, panel)
    handles = _draw_data(axes, panel, palette)

    text_width = width - _RIGHT_MARGIN
    title, y_label = wrap_label(panel.title, text_width), wrap_label(panel.y.label, text_width)
    top = measure_height([title]) + measure_height([y_label]) + 2 * _GAP
    legend_height = _add_legend(figure, handles, text_width)
    left, min_plot_height = _set_y_ticks(axes, panel.y, width, chart.height - top - legend_height - 2 * LINE_HEIGHT)
    if panel.is_horizontal:  # equal limits give one scale only if the plots are equally wide
        left = max(measure_width(_wrap_y_categories(other.y, width)) for other in chart.panels) + _GAP
    plot_width = text_width - left
    x_label = wrap_label(panel.x.label, plot_width)
    bottom = legend_height + measure_height([x_label]) + _set_x_ticks(axes, panel.x, plot_width) + 1.5 * _GAP
    height = max(chart.height, top + min_plot_height + bottom)

    figure.set_size_inches(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
    axes.set_position((left / width, bottom / height, plot_width / width, (height - top - bottom) / height))
    point_transform = Affine2D().scale(1 / _POINTS_PER_INCH) + figure.dpi_scale_trans
    if title:
        figure.suptitle(title, x=0, y=1 - 3 / height, ha="left", size=FONT_SIZE + 0.5, weight=600)
    axes.set_ylabel(y_label, rotation=0, ha="left", va="bottom")
    axes.yaxis.set_label_coords(0, height - top + _GAP, point_transform)
    axes.set_xlabel(x_label, va="bottom")
    axes.xaxis.set_label_coords(left + plot_width / 2, legend_height + 3, point_transform)
    return figure


def _set_scales(axes: Axes, chart: Chart, panel: Panel) -> None:
    if panel.x.is_logarithmic:
        axes.set_xscale("log")
    if panel.y.is_logarithmic:
        axes.set_yscale("log")
    axes.set_xlim(*convert_values(panel.x, compute_limits(panel, "x", chart.panels)))
    axes.set_ylim(*convert_values(panel.y, compute_limits(panel, "y", chart.panels)))
    axes.grid(axis="both" if panel.is_horizontal else "y")


def _draw_data(axes: Axes, panel: Panel, palette: Sequence[str]) -> dict[str, Artist]:
    """Draw the series and the thresholds, and return their legend handles by label."""
    handles: dict[str, Artist] = {}
    for series in panel.series:
        if panel.is_reference_line(series):
            handles[series.label] = draw_reference_line(axes, panel, series)
        elif len(series.x):
            handles[series.label] = draw_series(axes, panel, series, palette)
    for threshold, status in panel.thresholds:
        handles[f"{STATUS_LABELS[status]} limit"] = axes.axhline(
            threshold, color=STATUS_COLOURS[status], linewidth=0.8, linestyle=":" if status == "amber" else "--"
        )
    return handles


def _add_legend(figure: Figure, handles: Mapping[str, Artist], max_width: float) -> float:
    """Add a legend at the bottom of `figure`, and return its height. Explicit labels may start with an underscore."""
    label_width = max_width - _LEGEND_HANDLE_WIDTH
    handles_by_label = {wrap_label(label, label_width): handle for label, handle in handles.items() if label}
    if not handles_by_label:
        return 0
    wrapped_labels = list(handles_by_label)
    for row_count in range(1, len(wrapped_labels) + 1):
        columns = list(batched(wrapped_labels, row_count, strict=False))
        if sum(measure_width(column) + _LEGEND_HANDLE_WIDTH for column in columns) <= max_width + _RIGHT_MARGIN:
            break
    figure.legend(list(handles_by_label.values()), wrapped_labels, loc="lower left", ncols=len(columns))
    return max(measure_height(["\n".join(column)]) for column in columns) + 3


def _set_y_ticks(axes: Axes, axis: Axis, figure_width: float, plot_height: float) -> tuple[float, float]:
    """Return the width of the tick labels, and the minimum height of the plot."""
    if not axis.categories:
        set_ticks(axes.yaxis, axis, min(max(round(plot_height / _Y_TICK_SPACING), 3), 5))
        labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
        return measure_width(labels) + _GAP, _MIN_PLOT_HEIGHT
    labels = _wrap_y_categories(axis, figure_width)
    axes.set_yticks(range(len(labels)), labels)
    return measure_width(labels) + _GAP, len(labels) * measure_height(labels)


def _wrap_y_categories(axis: Axis, figure_width: float) -> list[str]:
    return [wrap_label(label, figure_width * _MAX_CATEGORY_WIDTH_FRACTION) for label in axis.categories]


def _set_x_ticks(axes: Axes, axis: Axis, plot_width: float) -> float:
    """Return the height of the tick labels. Category labels are wrapped, or rotated if that is not enough."""
    if not axis.categories:
        set_ticks(axes.xaxis, axis, min(max(int(plot_width / _X_TICK_SPACING), 3), 6))
        return LINE_HEIGHT
    slot_width = plot_width / len(axis.categories)
    labels = [wrap_label(label, slot_width - 2, break_long_words=False) for label in axis.categories]
    if measure_width(labels) <= slot_width - 2 and measure_height(labels) <= _MAX_UPRIGHT_LABEL_HEIGHT:
        axes.set_xticks(range(len(labels)), labels)
        return measure_height(labels)
    labels = [wrap_label(label, _MAX_ROTATED_LABEL_WIDTH) for label in axis.categories]
    if measure_height(labels) > slot_width:
        labels = [wrap_label(label, math.inf) for label in axis.categories]
    stride = math.ceil(FONT_SIZE / slot_width)  # above 1 only if adjacent labels would overlap even when rotated
    axes.set_xticks(range(0, len(labels), stride), labels[::stride], rotation=90)
    return measure_width(labels)
