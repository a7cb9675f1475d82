"""Decodes an image file, detecting its format from its bytes and tolerating faulty metadata."""

import io
import re
import struct
from contextlib import suppress
from pathlib import Path

import filetype
from PIL import Image, UnidentifiedImageError

from studio.errors import Refusal
from studio.generations.media import avif_tags, icc, jpeg, png
from studio.generations.media.limits import INPUT_FORMATS, require_within_pixel_limit

# An AVIF's box with the H.273 codes of its primaries and its transfer curve.
_NCLX_BOX = re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL)

# `decode` applies our own limit, with a better message.
Image.MAX_IMAGE_PIXELS = None


def decode(path: str, *, limited: bool = True) -> Image.Image:
    """Returns the first frame. Its colour space, however the file gives it, is `icc_profile`."""
    content = Path(path).read_bytes()
    try:
        image = _open(content)
        if limited:
            require_within_pixel_limit(*image.size)
        image.load()
        return png.with_exact_transparency(image, content) if image.format == "PNG" else image
    except UnidentifiedImageError:
        raise Refusal(f"That is not an image we can read. Send {INPUT_FORMATS}.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
        raise Refusal("The image is damaged or cut short.") from None


def _open(content: bytes) -> Image.Image:
    match filetype.guess_mime(content):
        case "image/png" | "image/apng":
            return png.open_png(content)
        case "image/jpeg":
            return jpeg.open_jpeg(content)
        case "image/avif":
            return _open_avif(content)
        case "image/heic":
            return _open_heic(content)
    return Image.open(io.BytesIO(content), formats=["WEBP", "GIF", "AVIF"])


def _open_avif(content: bytes) -> Image.Image:
    # Pillow rewrites the EXIF data as it opens the file, and fails on an odd tag. An AVIF keeps
    # its orientation elsewhere, so nothing that we need is lost.
    file = io.BytesIO()
    with suppress(ValueError, LookupError, struct.error):
        avif_tags.avif(memoryview(content), file)
    image = Image.open(file, formats=["AVIF"])
    if "icc_profile" not in image.info and (codes := _NCLX_BOX.search(content)):
        image.info["icc_profile"] = icc.from_cicp(ord(codes[1]), ord(codes[2]))
    return image


def _open_heic(content: bytes) -> Image.Image:
    try:
        import pillow_heif
    except ImportError:
        raise Refusal(
            f"This server lacks the heic extra, so it cannot read HEIC. Send {INPUT_FORMATS}."
        ) from None
    pillow_heif.register_heif_opener()
    image = Image.open(io.BytesIO(content), formats=["HEIF"])
    # libheif has turned the pixels already.
    image.info |= {"exif": b"", "xmp": b""}
    if not image.info.get("icc_profile") and (codes := image.info.get("nclx_profile")):
        primaries, transfer = codes["color_primaries"], codes["transfer_characteristics"]
        image.info["icc_profile"] = icc.from_cicp(primaries, transfer)
    return image
