"""A house style may contain a copy of any template of release 0.2.0. Never edit the copies in released_templates/."""

import re
import shutil
from pathlib import Path

import pytest
from helpers.fixtures import AS_OF, EXAMPLES
from PIL import Image

import govreport
from govreport.config.style import load_style
from govreport.rendering.html.renderer import render_chart_svgs, to_html
from govreport.report.builder import build_document
from govreport.report.document import Table, TableGroup

RELEASED_DIRECTORY = Path(__file__).with_name("released_templates")
RELEASED_FILE_NAMES = sorted(path.name for path in RELEASED_DIRECTORY.iterdir())
FRAGMENT_PATTERNS = {
    "tables": r"<table.*?</table>",
    "status_banner": r'<div class="verdict .*?</div>',
    "signatures": r'<div class="signatures">.*?</div>',
    "masthead": r"<header>.*?</header>",
    "facts": r'<div class="facts">.*?</div>',
    "markdown": r'<div class="prose.*?</div>',
    "charts": r"<figure.*?</figure>",
}


@pytest.fixture(scope="module")
def document():
    return build_document(govreport.validate(EXAMPLES / "loan_book/model.yaml", as_of=AS_OF).record)


@pytest.fixture(scope="module")
def html_renderer(document, tmp_path_factory):
    logo_path = tmp_path_factory.mktemp("style") / "logo.png"
    Image.new("RGB", (90, 30)).save(logo_path)
    style = load_style({"logo": str(logo_path), "marking": "Restricted"})
    chart_svgs = render_chart_svgs(document, style.colours.samples)

    def render_with_templates(template_directory, *, is_paged):
        return to_html(document, chart_svgs, style.replace_fields(templates=template_directory), is_paged=is_paged)

    return render_with_templates


def extract_fragments(html):
    return {name: re.findall(pattern, html, re.DOTALL) for name, pattern in FRAGMENT_PATTERNS.items()}


@pytest.mark.parametrize("is_paged", [False, True], ids=["screen", "paged"])
def test_released_templates_match_builtin_templates(is_paged, document, html_renderer):
    expected = extract_fragments(html_renderer(None, is_paged=is_paged))
    actual = extract_fragments(html_renderer(RELEASED_DIRECTORY, is_paged=is_paged))
    elements = list(document.iter_elements())
    standalone_table_count = sum(isinstance(element, Table) for element in elements)
    grouped_table_count = sum(len(element.tables) for element in elements if isinstance(element, TableGroup))

    assert [name for name, fragments in actual.items() if not fragments] == []
    assert len(actual["tables"]) == standalone_table_count + grouped_table_count
    assert actual == expected


@pytest.mark.parametrize("is_paged", [False, True], ids=["screen", "paged"])
@pytest.mark.parametrize("file_name", RELEASED_FILE_NAMES)
def test_single_released_template_works_with_builtin_templates(file_name, is_paged, html_renderer, tmp_path):
    shutil.copy(RELEASED_DIRECTORY / file_name, tmp_path)
    actual = extract_fragments(html_renderer(tmp_path, is_paged=is_paged))
    assert actual == extract_fragments(html_renderer(None, is_paged=is_paged))


def test_table_markup_has_the_classes_that_released_css_selects(html_renderer):
    """These classes come from Python, so a rename would change the built-in and the released output alike."""
    table_html = "".join(extract_fragments(html_renderer(None, is_paged=False))["tables"])
    actual = {name for attribute in re.findall(r'class="([^"]*)"', table_html) for name in attribute.split()}
    assert {"n", "after", "aside", "break", "spanners", "over", "light", "heat", "green", "tint-green"} <= actual
