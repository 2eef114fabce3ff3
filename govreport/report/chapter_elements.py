"""Conversion of a chapter's Markdown to document elements."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it.tree import SyntaxTreeNode

from govreport.config.chapter import Chapter
from govreport.config.chapter_images import decode_data_uri
from govreport.config.chapter_markdown import (
    extract_plain_text,
    find_nodes,
    get_image_path,
    get_line_range,
    parse_chapter,
)
from govreport.report.document import Cell, DocumentElement, Figure, Heading, MarkdownElement, PreformattedCell, Table

_CAPTION_PREFIX = "Table:"
_NUMBER_PATTERN = re.compile(r"[<>]?[-−+]?[\d,]*\.?\d+%?")
# Code spans are matched first, so that image syntax inside them stays literal.
_IMAGE_PATTERN = re.compile(r"(`+)[^`].*?\1|(?<!\\)!\[(?P<description>(?:\\.|[^\]])*)\]\((?:[^()]|\([^()]*\))*\)")


def convert_chapter(chapter: Chapter) -> list[DocumentElement]:
    """Return the elements of `chapter`, whose result names have been substituted."""
    return list(_ChapterConverter(chapter).iter_elements())


class _ChapterConverter:
    def __init__(self, chapter: Chapter) -> None:
        self.chapter = chapter
        self.lines = (chapter.text or "").split("\n")
        self.blocks = parse_chapter(chapter.text or "").children
        if self.blocks and self._is_title(self.blocks[0]):
            self.blocks = self.blocks[1:]
        self.heading_tags = sorted({block.tag for block in self.blocks if block.type == "heading"})
        self.caption_blocks = _match_captions(self.blocks)

    def iter_elements(self) -> Iterator[DocumentElement]:
        default_caption = self.chapter.title
        for block in self.blocks:
            if block.type == "heading":
                default_caption = extract_plain_text(block)
                yield Heading(default_caption, self.heading_tags.index(block.tag) + 1)
            elif block.type == "table":
                yield _convert_table(block, self._get_table_caption(block) or default_caption)
            elif block not in self.caption_blocks.values() and not _has_only_images(block):
                yield MarkdownElement("", self._get_source(block))
            for image in find_nodes(block, "image"):
                uri = self.chapter.images.get(get_image_path(image), "")
                content = decode_data_uri(uri, f"the chapter {self.chapter.title!r}")
                yield Figure(extract_plain_text(image) or default_caption, content)

    def _is_title(self, block: SyntaxTreeNode) -> bool:
        return block.type == "heading" and extract_plain_text(block).casefold() == self.chapter.title.casefold()

    def _get_table_caption(self, table: SyntaxTreeNode) -> str:
        block = self.caption_blocks.get(table)
        return extract_plain_text(block).removeprefix(_CAPTION_PREFIX).strip() if block else ""

    def _get_source(self, block: SyntaxTreeNode) -> str:
        """Return the Markdown of `block`, with each image replaced by its description."""
        source = "\n".join(self.lines[index] for index in get_line_range(block))
        if not find_nodes(block, "image"):
            return source
        return _IMAGE_PATTERN.sub(lambda match: match[0] if match[1] else match["description"], source)


def _match_captions(blocks: list[SyntaxTreeNode]) -> dict[SyntaxTreeNode, SyntaxTreeNode]:
    """Return the caption paragraph of each table that has one, directly before or after it."""
    caption_blocks: dict[SyntaxTreeNode, SyntaxTreeNode] = {}
    for first, second in pairwise(blocks):
        table, paragraph = (first, second) if first.type == "table" else (second, first)
        is_caption = paragraph.type == "paragraph" and extract_plain_text(paragraph).startswith(_CAPTION_PREFIX)
        if table.type == "table" and is_caption and paragraph not in caption_blocks.values():
            caption_blocks.setdefault(table, paragraph)
    return caption_blocks


def _has_only_images(block: SyntaxTreeNode) -> bool:
    return block.type == "paragraph" and all(
        node.type == "image" or not extract_plain_text(node) for node in block.children[0].children
    )


def _convert_table(table: SyntaxTreeNode, caption: str) -> Table:
    header_row, *body_rows = find_nodes(table, "tr")
    columns = [
        _convert_column(header_cell, [extract_plain_text(row.children[index]) for row in body_rows] or [""])
        for index, header_cell in enumerate(header_row.children)
    ]
    return Table(caption, list(map(extract_plain_text, header_row.children)), list(zip(*columns, strict=True)))


def _convert_column(header_cell: SyntaxTreeNode, texts: list[str]) -> list[Cell]:
    """Align a column as numbers if it is right-aligned or, without an alignment, holds only numbers."""
    if alignment := header_cell.attrs.get("style"):
        is_numeric = alignment == "text-align:right"
    else:
        is_numeric = any(texts) and all(map(_NUMBER_PATTERN.fullmatch, filter(None, texts)))
    return [PreformattedCell(text) if is_numeric else text for text in texts]
