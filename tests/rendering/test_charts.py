import math
from datetime import date
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from govreport.rendering.charts.export import render_png, render_svg
from govreport.rendering.charts.plot import draw_panel
from govreport.report.chart_elements import Axis, Chart, Panel, Series

PALETTE = ["#17365d"]  # one colour, so that styles can differ only in other ways
LONG_LABEL = "Debt consolidation of revolving balances held with other lenders, including store cards"


def draw_axes(*panels):
    chart = Chart("Caption", panels)
    return [draw_panel(chart, panel, PALETTE).axes[0] for panel in panels]


def list_svg_texts(panel):
    root = ElementTree.fromstring(render_svg(Chart("Caption", [panel]), panel, PALETTE))
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def count_joined_pairs(line):
    is_finite = np.isfinite(line.get_ydata())
    return 0 if line.get_linestyle() == "None" else int((is_finite[:-1] & is_finite[1:]).sum())


def test_date_axis_is_to_scale_and_line_breaks_at_missing_year():
    ordinals = [date(year, 1, 1).toordinal() for year in (2021, 2022, 2024, 2025)]
    panel = Panel("", Axis(date_unit="year"), Axis(), [Series(ordinals, [1, 2, 3, 4], "both")])
    [line] = draw_axes(panel)[0].lines
    x = line.get_xdata()
    assert np.diff(x[np.isfinite(x)]).tolist() == [365, 730, 366]
    assert count_joined_pairs(line) == 2
    assert "2023" in list_svg_texts(panel)


@pytest.mark.parametrize(("is_ordered", "expected_count"), [(False, 0), (True, 2)])
def test_line_joins_only_ordered_categories(is_ordered, expected_count):
    x_axis = Axis(categories=["(0, 1]", "(1, 2]", "> 2", "(missing)"], is_ordered=is_ordered)
    [line] = draw_axes(Panel("", x_axis, Axis(), [Series(range(4), [1, 2, 3, 4])]))[0].lines
    assert count_joined_pairs(line) == expected_count
    assert line.get_marker()


def test_panels_share_the_scale_of_one_quantity():
    flat, steep, unrelated = draw_axes(
        Panel("", Axis(), Axis("Rate"), [Series([0, 1], [1, 1.1])]),
        Panel("", Axis(), Axis("Rate"), [Series([0, 1], [0, 9])]),
        Panel("", Axis(), Axis("Count"), [Series([0, 1], [100, 200])]),
    )
    assert flat.get_ylim() == steep.get_ylim() != unrelated.get_ylim()


def test_horizontal_panels_have_equal_plot_widths():
    series = [Series([1], [0], "dots")]
    first, second = draw_axes(
        *(Panel("", Axis("Rate"), Axis(categories=[label]), series) for label in ("a", LONG_LABEL))
    )
    assert first.get_position().width == second.get_position().width


@pytest.mark.parametrize("position", ["title", "legend", "x", "y"])
def test_long_label_is_whole(position):
    labels = {position: LONG_LABEL}
    x_axis, y_axis = (Axis(categories=[labels[key], "b"]) if key in labels else Axis() for key in "xy")
    panel = Panel(
        labels.get("title", ""), x_axis, y_axis, [Series([0, 1], [0, 1], "dots", 0, labels.get("legend", ""))]
    )
    assert LONG_LABEL in " ".join(list_svg_texts(panel))


def test_user_text_is_literal():
    labels = ["$5k (10%) to $9k", "_late", "<g>&"]
    series = [Series([0, 1], [0, index], style_index=index, label=label) for index, label in enumerate(labels)]
    assert set(labels) <= set(list_svg_texts(Panel("", Axis(), Axis(), series)))


def test_styles_differ_without_colour():
    x_axis = Axis(categories=["a"])
    bar_axes, line_axes = draw_axes(
        Panel("", x_axis, Axis(), [Series([0], [1], "bars", index) for index in range(4)]),
        Panel("", Axis(), Axis(), [Series([0, 1], [0, 1], "both", index) for index in range(4)]),
    )
    assert len({bar.get_facecolor() for bar in bar_axes.patches}) == 4
    assert len({line.get_marker() for line in line_axes.lines}) == 4


@pytest.mark.parametrize("values", [[], [math.nan], [0, 0], [0, math.inf], [1e-6, 1e6]])
def test_logarithmic_axis_accepts_degenerate_values(values):
    panel = Panel("Title", Axis(), Axis(is_logarithmic=True), [Series(range(len(values)), values, "both")])
    assert "Title" in list_svg_texts(panel)


def test_output_is_reproducible_and_independent_of_host_rc_params():
    ordinals = [date(2025, month, 28).toordinal() for month in (3, 6)]
    panel = Panel("Title", Axis(date_unit="day"), Axis(), [Series(ordinals, [1, 2], "both", label="a")])
    chart = Chart("Caption", [panel])
    expected = render_svg(chart, panel, PALETTE), render_png(chart, panel, PALETTE)
    with matplotlib.rc_context({"text.usetex": True, "axes.grid": True, "font.size": 30, "timezone": "Asia/Tokyo"}):
        host_params = dict.copy(matplotlib.rcParams)
        assert (render_svg(chart, panel, PALETTE), render_png(chart, panel, PALETTE)) == expected
        assert dict.copy(matplotlib.rcParams) == host_params
