"""Finds the images, fonts and stylesheets that an HTML page refers to but does not embed."""

import re
from html.parser import HTMLParser

_EMBEDDED_URL_PREFIXES = ("data:", "font:", "#")
_URL_ATTRIBUTES = {"src", "srcset", "poster", "background"}
_URL_ATTRIBUTES_BY_TAG = {
    "image": {"href", "xlink:href"},
    "use": {"href", "xlink:href"},
    "link": {"href"},
    "object": {"data"},
}
# Comments and strings are matched without a group, so that a URL inside one is skipped.
_CSS_URL_PATTERN = re.compile(
    r"""/\*.*?\*/ | (?:url\(|@import)\s*(?:"([^"]*)"|'([^']*)') | url\(([^)]*)\) | "[^"\n]*" | '[^'\n]*'""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def list_external_urls(html: str) -> list[str]:
    """Return the distinct URLs of the resources that `html` does not embed. Hyperlinks are not resources."""
    parser = _ResourceUrlParser()
    parser.feed(html)
    parser.close()
    urls = dict.fromkeys(url.strip() for url in parser.urls)
    return [url for url in urls if url and not url.lower().startswith(_EMBEDDED_URL_PREFIXES)]


def _list_css_urls(css: str) -> list[str]:
    return ["".join(groups) for groups in _CSS_URL_PATTERN.findall(css)]


class _ResourceUrlParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.urls: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if name == "style":
                self.urls += _list_css_urls(value or "")
            elif name in _URL_ATTRIBUTES or name in _URL_ATTRIBUTES_BY_TAG.get(tag, ()):
                self.urls.append(value or "")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "style":
            self.urls += _list_css_urls(data)
