"""Exports a chart panel as SVG or PNG, reproducibly and regardless of the caller's matplotlib settings."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Literal, cast, override

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from govreport.rendering.charts.plot import RC_PARAMS, draw_panel
from govreport.rendering.control_characters import label_control_characters
from govreport.rendering.fonts import FONT_FAMILY, FONT_PATHS_BY_WEIGHT
from govreport.report.chart_elements import Chart, Panel

# matplotlib reads these once per process, so overriding them would outlast the rendering.
_HOST_KEYS = ("backend", "date.epoch")
# Group ids would be duplicated on a page with several SVGs, and the <style> element would apply to the whole page.
# Each removed group or zero rotation also saves time in PDF rendering.
_REDUNDANT_SVG_PATTERN = re.compile(
    r'\s*</?g(?: id="[\w.]+")?>|<defs>\s*<style.*?</defs>| transform="rotate\(-0 [^"]*"', re.DOTALL
)


class _SvgRenderer(RendererSVG):
    """Shares text metrics between panels. matplotlib caches them for each renderer, and each panel has its own."""

    @override
    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: bool | Literal["TeX"]
    ) -> tuple[float, float, float]:
        return _measure_text(s, prop.copy())  # copied, because a cache key must not be mutated


@lru_cache(maxsize=4096)
def _measure_text(text: str, font: FontProperties) -> tuple[float, float, float]:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)


def render_svg(chart: Chart, panel: Panel, palette: Sequence[str]) -> str:
    """Return `panel` as an <svg> element that can be inlined in HTML."""
    stream = io.StringIO()
    empty_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with _open_figure(chart, panel, palette) as figure:
        # `savefig` would draw the figure twice. The figure has 72 dpi, so its size in pixels is in points.
        renderer = _SvgRenderer(*figure.bbox.size, stream, metadata=empty_metadata)  # type: ignore[no-untyped-call]
        figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
    svg_file = stream.getvalue()
    svg_element = label_control_characters(svg_file[svg_file.index("<svg") :])
    return _REDUNDANT_SVG_PATTERN.sub("", svg_element).replace("<svg ", '<svg stroke-linejoin="round" ')


def render_png(chart: Chart, panel: Panel, palette: Sequence[str]) -> bytes:
    stream = io.BytesIO()
    with _open_figure(chart, panel, palette) as figure:
        figure.savefig(stream, format="png", dpi=220, metadata={"Software": None})
    return stream.getvalue()


@contextmanager
def _open_figure(chart: Chart, panel: Panel, palette: Sequence[str]) -> Iterator[Figure]:
    """Yield the figure of `panel`. The report's rcParams apply until the context exits."""
    hash_salt = f"{chart.number}.{chart.panels.index(panel)}"  # makes SVG ids reproducible, and unique in a page
    with matplotlib.rc_context(), warnings.catch_warnings():
        # `dict.update` skips the validation in RcParams, which is slow. These values are known to be valid.
        dict.update(cast(dict[str, object], matplotlib.rcParams), _load_rc_params() | {"svg.hashsalt": hash_salt})
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG text is drawn with the viewer's fonts
        yield draw_panel(chart, panel, palette)


@cache
def _load_rc_params() -> dict[str, object]:
    """Register the report's fonts with matplotlib, and return its default rcParams with the report's overrides."""
    for font_path in FONT_PATHS_BY_WEIGHT.values():
        font_manager.fontManager.addfont(font_path)
    defaults: dict[str, object] = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if key not in _HOST_KEYS
    }
    overrides = {"svg.fonttype": "none", "font.family": FONT_FAMILY, "text.parse_math": False, "text.hinting": "none"}
    return defaults | overrides | RC_PARAMS
