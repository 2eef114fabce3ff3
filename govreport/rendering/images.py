"""Converts the image of a `Figure` to a form that every renderer can embed."""

import io
from typing import NamedTuple

from PIL import Image, ImageOps

_TEXT_WIDTH = 492  # points
_MAX_HEIGHT = 400  # points
_POINTS_PER_PIXEL = 0.75
_JPEG_QUALITY = 92


class PreparedImage(NamedTuple):
    content: bytes
    media_type: str
    width_fraction: float  # of the text width


def prepare_image(content: bytes) -> PreparedImage:
    """Re-encode a PNG or JPEG upright, as RGB on white and without metadata.

    PDF/A forbids CMYK with an sRGB output intent, Word ignores the EXIF orientation, and metadata can hold local paths.
    """
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as source:
        image_format = "PNG" if source.format == "PNG" else "JPEG"
        upright = ImageOps.exif_transpose(source)
    if upright.mode == "I;16":  # `convert` would clip the values at 255
        upright = upright.point(lambda value: value / 256)
    foreground = upright.convert("RGBA")
    image = Image.new("RGB", foreground.size, "white")
    image.paste(foreground, mask=foreground)
    stream = io.BytesIO()
    image.save(stream, image_format, quality=_JPEG_QUALITY)
    width = min(image.width * _POINTS_PER_PIXEL, _TEXT_WIDTH, _MAX_HEIGHT * image.width / image.height)
    return PreparedImage(stream.getvalue(), Image.MIME[image_format], width / _TEXT_WIDTH)
