"""Digests of a PDF's pages that do not depend on how the file is serialized."""

import hashlib
import json
import struct
from collections.abc import Sequence
from decimal import Decimal

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream

# Back references, stream encodings, and annotations, which are hashed separately.
_IGNORED_KEYS = {"/Parent", "/P", "/Length", "/Filter", "/DecodeParms", "/Annots"}
# Entries of the document catalog that can change the appearance of every page.
_CATALOG_PATHS = (
    ["/OCProperties"], ["/OpenAction"], ["/AA"], ["/OutputIntents"], ["/Collection"], ["/Names", "/JavaScript"],
    ["/AcroForm", "/XFA"],
)  # fmt: skip

type _DigestCache = dict[tuple[int, int], str]  # by object and generation number


def compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def compute_page_digests(pdf: pikepdf.Pdf) -> list[str]:
    """Return one digest per page, over everything that determines its appearance."""
    cache: _DigestCache = {}
    catalog_digests = [_compute_object_digest(get_nested_entry(pdf.Root, path), cache) for path in _CATALOG_PATHS]
    page_digests = []
    for page in pdf.pages:
        annotations = [item for item in page.obj.get("/Annots", Array()) if not _is_inert_annotation(item)]
        object_digests = [_compute_object_digest(item, cache) for item in (page.obj, *annotations)]
        page_digests.append(compute_sha256(json.dumps(object_digests + catalog_digests).encode()))
    return page_digests


def get_nested_entry(dictionary: pikepdf.Object, keys: Sequence[str]) -> pikepdf.Object | None:
    entry: pikepdf.Object | None = dictionary
    for key in keys:
        entry = None if entry is None else entry.get(key)
    return entry


def _compute_object_digest(item: object, cache: _DigestCache) -> str:
    if isinstance(item, int | Decimal):  # writers format a number in many ways, and keep single precision
        return struct.pack(">f", float(item) + 0.0).hex()  # adding 0.0 turns -0.0 into 0.0
    if not isinstance(item, Array | Dictionary | Stream):
        return item.unparse(resolved=True).hex() if isinstance(item, pikepdf.Object) else str(item)
    if item.objgen in cache:
        return cache[item.objgen]
    if item.is_indirect:
        cache[item.objgen] = "loop"  # stands in for a reference cycle
    child_digests: list[str] | dict[str, str]
    if isinstance(item, Array):
        child_digests = [_compute_object_digest(element, cache) for element in item]
    else:
        child_digests = {
            key: _compute_object_digest(item[key], cache) for key in sorted(set(item.keys()) - _IGNORED_KEYS)
        }
    stream_content = b""
    if isinstance(item, Stream):
        stream_content = item.read_raw_bytes() if item.get("/Filter") == Name.DCTDecode else item.read_bytes()
    digest = compute_sha256(json.dumps(child_digests).encode() + stream_content)
    if item.is_indirect:
        cache[item.objgen] = digest
    return digest


def _is_inert_annotation(annotation: pikepdf.Object) -> bool:
    """Return whether it draws and does nothing: an internal link with no border, or a signature with no area."""
    if "/A" in annotation or "/AA" in annotation:
        return False
    if annotation.get("/Subtype") == Name.Link:
        return "/AP" not in annotation and get_nested_entry(annotation, ["/BS", "/W"]) == 0
    left, bottom, right, top = annotation.Rect
    return bool(annotation.get("/Subtype") == Name.Widget and (left == right or bottom == top))
