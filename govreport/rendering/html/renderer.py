"""Renders a document as one self-contained HTML page. The PDF is rendered from the same templates.

A house style may hold a copy of any released template, so the names of the template variables and filters are public.
"""

import base64
import mimetypes
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, override

from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from govreport.config.style import MAX_ASSET_BYTES, Style
from govreport.errors import InputError, format_quoted_list
from govreport.filesystem import read_limited_bytes
from govreport.formatting import STATUS_LABELS
from govreport.rendering.charts.export import render_svg
from govreport.rendering.control_characters import label_control_characters
from govreport.rendering.fonts import FONT_FAMILY, FONT_PATHS_BY_WEIGHT, REGULAR_WEIGHT
from govreport.rendering.html.external_resources import list_external_urls
from govreport.rendering.html.tables import compute_table_layout, render_head_and_body
from govreport.rendering.images import prepare_image
from govreport.rendering.markdown import get_markdown_parser
from govreport.report.chart_elements import Chart
from govreport.report.document import (
    STATUS_COLOURS,
    STATUS_TINTS,
    DecisionBanner,
    Document,
    FactList,
    Figure,
    FindingCard,
    Heading,
    MarkdownElement,
    Paragraph,
    SignatureLines,
    StatusBanner,
    Table,
    TableGroup,
)

type ChartSvgs = dict[int, list[str]]  # the SVG of each panel, by chart number

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
# templates/ is inside the package in a wheel, and beside it in a source checkout.
_TEMPLATE_DIRECTORY = (
    _PACKAGE_DIRECTORY / "templates"
    if (_PACKAGE_DIRECTORY / "templates").is_dir()
    else _PACKAGE_DIRECTORY.parent / "templates"
)
# Templates compare `block | kind` with these strings, so they must not change.
_TEMPLATE_TYPE_NAMES = {
    Table: "Table",
    TableGroup: "Panes",
    Chart: "Chart",
    Paragraph: "Text",
    MarkdownElement: "Prose",
    FactList: "Facts",
    StatusBanner: "Verdict",
    SignatureLines: "Signatures",
    DecisionBanner: "Decision",
    Heading: "Heading",
    FindingCard: "Finding",
    Figure: "Figure",
}
_BLOCK_MACRO_WRAPPER = """
{% import "elements.html.j2" as _elements with context %}
{% set _draw_basic = block %}
{% macro block(element) %}{{ _elements.block(element, _draw_basic) }}{% endmacro %}
"""


class _TemplateLoader(FileSystemLoader):
    """Links elements.html.j2 to blocks.html.j2, and elements.css to report.css.

    A house style's copy of a released template has no such link, and would omit each element that it does not handle.
    """

    @override
    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        source, file_name, is_up_to_date = super().get_source(environment, template)
        if template == "blocks.html.j2":
            source += _BLOCK_MACRO_WRAPPER
        elif template == "report.css":
            source = '{% include "elements.css" %}' + source
        return source, file_name, is_up_to_date


class FontFace(NamedTuple):
    """Templates unpack the items of `faces` in this order."""

    family: str
    weight: int
    path: Path


def list_font_faces(style: Style) -> list[FontFace]:
    """Return the built-in faces, then `style.fonts`. Paged HTML refers to each by the URL `font:INDEX`."""
    builtin_faces = [FontFace(FONT_FAMILY, weight, path) for weight, path in FONT_PATHS_BY_WEIGHT.items()]
    return builtin_faces + [FontFace(f"Extra {index}", REGULAR_WEIGHT, path) for index, path in enumerate(style.fonts)]


def render_chart_svgs(document: Document, palette: Sequence[str]) -> ChartSvgs:
    """Render every chart of `document` as SVG, so that the HTML and the PDF can share the result."""
    charts = (element for element in document.iter_elements() if isinstance(element, Chart))
    return {chart.number: [render_svg(chart, panel, palette) for panel in chart.panels] for chart in charts}


def to_html(
    document: Document, chart_svgs: ChartSvgs, style: Style, *, is_paged: bool = False, notice: str = ""
) -> str:
    """Return the HTML for a browser, or for WeasyPrint if `is_paged`. `notice` is shown after the first section."""
    font_faces = list_font_faces(style)
    template_variables = {
        "document": document,
        "drawings": chart_svgs,
        "style": style,
        "paged": is_paged,
        "notice": notice,
        "faces": font_faces,
        "families": list(dict.fromkeys(face.family for face in font_faces)),
        "colours": STATUS_COLOURS,
        "tints": STATUS_TINTS,
        "words": STATUS_LABELS,
        "anchors": {section.key for section in document.sections},
    }
    try:
        html = _get_environment(style.templates).get_template("report.html.j2").render(template_variables)
    except (TemplateError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        if style.templates is None:
            raise
        raise InputError(
            str(style.templates),
            f"a template in the style's `templates` directory cannot be rendered: {error}",
            "Correct the template, or remove it to use the built-in one.",
            code="invalid_template",
        ) from None
    if style.templates and (external_urls := list_external_urls(html)):
        raise InputError(
            str(style.templates),
            f"a template refers to {format_quoted_list(external_urls)}, but a report loads no external file or URL",
            "Set the style's `logo` or `fonts`, or embed the file in the template as a data: URL.",
            code="unrenderable_resource",
        )
    return label_control_characters(html)


@cache
def _get_environment(override_directory: Path | None) -> SandboxedEnvironment:
    search_path = [override_directory, _TEMPLATE_DIRECTORY] if override_directory else [_TEMPLATE_DIRECTORY]
    environment = SandboxedEnvironment(
        loader=_TemplateLoader(search_path),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda element: _TEMPLATE_TYPE_NAMES[type(element)],
        "markdown": lambda text: Markup(get_markdown_parser().render(text)),
        "as_image": lambda svg: _to_data_uri(svg.encode(), "image/svg+xml"),
        "prepared_image": prepare_image,
        "image_uri": lambda image: _to_data_uri(image.content, image.media_type),
        "embedded": _read_as_data_uri,
        "head_and_body": render_head_and_body,
        "fitted": compute_table_layout,
    }
    return environment


def _to_data_uri(content: bytes, media_type: str) -> Markup:
    return Markup(f"data:{media_type};base64,{base64.b64encode(content).decode()}")


def _read_as_data_uri(path: Path) -> Markup:
    media_type = mimetypes.types_map.get(path.suffix.lower(), "font/ttf")
    return _to_data_uri(read_limited_bytes(path, MAX_ASSET_BYTES), media_type)
