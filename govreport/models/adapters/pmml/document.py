"""Safe parsing of a PMML file, and checked access to its elements."""

import math
from collections.abc import Collection
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from govreport.errors import format_quoted_list

MAX_FILE_BYTES = 20 * 2**20


class PmmlError(Exception):
    """A malformed PMML file. The translator converts it to an InputError that names the file."""

    code = "invalid_pmml"
    remedy = "Export the model again."


class UnsupportedPmmlError(PmmlError):
    code = "unsupported_pmml"
    remedy = "Score the data with the model's own software, and name that column as `score` in the spec."


def parse_document(path: Path) -> Element:
    """Return the root element, without namespaces and `Extension` elements."""
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UnsupportedPmmlError(f"the file exceeds the limit of {MAX_FILE_BYTES // 2**20} MiB for PMML")
    try:
        root: Element = ElementTree.fromstring(content, forbid_dtd=True)
    except DefusedXmlException:
        raise PmmlError("the file has a DOCTYPE declaration, which is not allowed") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two report an unsupported encoding
        raise PmmlError(f"the file is not well-formed XML ({error})") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if child.tag.rpartition("}")[2] != "Extension"]
    if root.tag != "PMML":
        raise PmmlError(f"the root element is <{root.tag}>, not <PMML>")
    return root


def create_unsupported_error(element: Element, attribute: str | None = None, context: str = "") -> PmmlError:
    setting = f" with {attribute}={format_quoted_list([element.get(attribute)])}" if attribute else ""
    return UnsupportedPmmlError(f"the PMML element <{element.tag}>{setting} is not supported {context}".rstrip())


def require_known_children(element: Element, tags: Collection[str]) -> None:
    for child in element:
        if child.tag not in tags:
            raise create_unsupported_error(child)


def get_attribute(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise PmmlError(f"<{element.tag}> has no attribute {name!r}")
    return value


def get_choice(element: Element, name: str, choices: Collection[str], default: str | None = None) -> str:
    value = element.get(name, default) or get_attribute(element, name)
    if value not in choices:
        element.set(name, value)
        raise create_unsupported_error(element, name)
    return value


def get_number(element: Element, name: str, default: float | None = None) -> float:
    if default is not None and name not in element.attrib:
        return default
    text = get_attribute(element, name)
    if (number := parse_number(text)) is None:
        raise PmmlError(f"the attribute {name!r} of <{element.tag}> is {format_quoted_list([text])}, not a number")
    return number


def get_child(element: Element, index: int = 0) -> Element:
    if len(element) <= index:
        raise PmmlError(f"<{element.tag}> has too few child elements")
    return element[index]


def parse_number(text: str) -> float | None:
    """Return the finite number that `text` denotes, or None."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
