"""The Markdown dialect of the notes file."""

from functools import cache

from markdown_it import MarkdownIt


@cache
def get_markdown_parser() -> MarkdownIt:
    """Return a CommonMark parser that treats raw HTML as text.

    Links and images are disabled so that a note cannot fetch a URL, and headings so that it cannot add a section.
    """
    parser = MarkdownIt("commonmark", {"html": False})
    return parser.disable(["image", "link", "autolink", "reference", "heading", "lheading"])
