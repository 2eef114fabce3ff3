"""Validating a chapter's images, removing their metadata, and encoding them as data URIs."""

import base64
import hashlib
import io
import warnings
from contextlib import suppress

lazy from PIL import Image, ImageOps, JpegImagePlugin

from govreport.errors import InputError

IMAGE_FILE_PREFIX = "image-"
MAX_IMAGE_BYTES = 5 * 2**20
MAX_IMAGE_PIXELS = 25_000_000
_JPEG_QUALITY = 92
_JPEG_END_MARKER = b"\xff\xd9"
_JFIF_HEADER_LENGTH = 14  # a longer header has a thumbnail
_PNG_SIGNATURE = b"\x89PNG"
_DATA_URI_PREFIXES = {"png": "data:image/png;base64,", "jpg": "data:image/jpeg;base64,"}


def sanitize_image(content: bytes, source_name: str) -> bytes:
    """Return the PNG or JPEG `content` upright and without metadata. Applying it to its own result changes nothing."""
    _require_size_within_limit(content, source_name)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG"))
        if image.width * image.height > MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
        sanitized_content = content if _is_jpeg_without_metadata(image, content) else _encode_pixels(image)
    except Image.DecompressionBombError:
        cause = f"the image has more than {MAX_IMAGE_PIXELS:,} pixels"
        raise InputError(source_name, cause, "Reduce its resolution.", code="image_too_large") from None
    except OSError, SyntaxError, ValueError:
        cause = "it is not a PNG or JPEG image, or it is damaged"
        raise InputError(source_name, cause, "Export the image as PNG or JPEG.", code="invalid_image") from None
    _require_size_within_limit(sanitized_content, source_name)
    return sanitized_content


def _require_size_within_limit(content: bytes, source_name: str) -> None:
    if len(content) > MAX_IMAGE_BYTES:
        cause = f"the image takes more than the limit of {MAX_IMAGE_BYTES // 2**20} MiB"
        raise InputError(source_name, cause, "Reduce its resolution.", code="image_too_large")


def _is_jpeg_without_metadata(image: Image.Image, content: bytes) -> bool:
    """Such a file is kept as it is, because each encoding of a JPEG changes its pixels."""
    return (
        isinstance(image, JpegImagePlugin.JpegImageFile)
        and all(name == "APP0" and len(segment) == _JFIF_HEADER_LENGTH for name, segment in image.applist)
        and content.find(_JPEG_END_MARKER) == len(content) - len(_JPEG_END_MARKER)
    )


def _encode_pixels(image: Image.Image) -> bytes:
    upright_image, stream = ImageOps.exif_transpose(image), io.BytesIO()
    upright_image.info = {key: value for key, value in image.info.items() if key == "transparency"}
    if image.format == "PNG":
        upright_image.save(stream, "PNG")
    else:
        upright_image.convert("RGB").save(stream, "JPEG", quality=_JPEG_QUALITY)
    return stream.getvalue()


def _get_extension(content: bytes) -> str:
    return "png" if content.startswith(_PNG_SIGNATURE) else "jpg"


def encode_data_uri(content: bytes) -> str:
    return _DATA_URI_PREFIXES[_get_extension(content)] + base64.b64encode(content).decode()


def is_data_uri(source: str) -> bool:
    return source.startswith(tuple(_DATA_URI_PREFIXES.values()))


def decode_data_uri(uri: str, source_name: str) -> bytes:
    if is_data_uri(uri):
        with suppress(ValueError):
            return base64.b64decode(uri.partition(",")[2], validate=True)
    cause = "an embedded image is missing or damaged"
    raise InputError(source_name, cause, "Give the chapter and its image files again.", code="invalid_image")


def build_image_file_name(content: bytes) -> str:
    """Return a name that depends on `content` only, so that two different images never share one."""
    return f"{IMAGE_FILE_PREFIX}{hashlib.sha256(content).hexdigest()[:12]}.{_get_extension(content)}"
