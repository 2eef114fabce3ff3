"""The Markdown dialect of a chapter: that of the notes, plus headings, tables and images."""

import re
from collections.abc import Iterable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_CELL_SEPARATOR = re.compile(r"(?<!\\)\|")


class _ChapterParser(MarkdownIt):
    """Reports each image's destination verbatim, so that the loader can reject it instead of leaving it as text."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


@cache
def _get_parser() -> MarkdownIt:
    return _ChapterParser("commonmark", {"html": False}).enable("table").disable(["link", "autolink", "reference"])


def parse_chapter(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_get_parser().parse(text))


def find_nodes(root: SyntaxTreeNode, *node_types: str) -> list[SyntaxTreeNode]:
    return [node for node in root.walk() if node.type in node_types]


def get_line_range(node: SyntaxTreeNode) -> range:
    """Return the zero-based indices of the source lines of the block `node`."""
    return range(*node.map) if node.map else range(0)


def get_image_path(image: SyntaxTreeNode) -> str:
    return str(image.attrs["src"])


def find_overlong_table_row(text: str) -> str | None:
    """Return the first table row with text beyond the header's last column, which the parser would discard."""
    lines = text.split("\n")
    tables = [node for node in parse_chapter(text).children if node.type == "table"]
    for row in (row for table in tables for row in find_nodes(table, "tr")):
        line = lines[get_line_range(row).start].strip()
        if any(map(str.strip, _CELL_SEPARATOR.split(line.removeprefix("|"))[len(row.children) :])):
            return line
    return None


def extract_plain_text(node: SyntaxTreeNode) -> str:
    """Return the text of `node` without markup. An image contributes its description."""
    return "".join(_iter_text_parts(node)).strip()


def _iter_text_parts(root: SyntaxTreeNode) -> Iterable[str]:
    for node in root.walk():
        if node.type in ("softbreak", "hardbreak"):
            yield " "
        elif node.type in ("text", "text_special", "code_inline"):
            yield node.content


def has_content(text: str) -> bool:
    """Return whether `text` has anything other than headings and rules."""
    return any(node.type not in ("heading", "hr") or find_nodes(node, "image") for node in parse_chapter(text).children)
