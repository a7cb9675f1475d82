"""Prepares the raster images that an SVG embeds."""

import base64
from pathlib import Path

from PIL import Image

from studio.errors import Refusal
from studio.generations.media import images
from studio.generations.media.svg.geometry import Size


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def raster(content: bytes) -> tuple[str, Size]:
    """Returns a data URL of the image, upright and in sRGB as a browser shows it, and its size."""
    source, target = Path("embedded"), Path("embedded-clean")
    source.write_bytes(content)
    try:
        _, extension, _ = images.normalize(source.name, target.name)
    except Refusal as refusal:
        raise Refusal(
            f"An image inside the SVG cannot be drawn. {refusal}", field="prompt"
        ) from None
    with Image.open(target) as image:
        return data_url(extension, target.read_bytes()), image.size
