"""Opens a PNG whatever its metadata holds.

Pillow refuses a whole file over one large or faulty text chunk, lets a text's keyword overwrite
what it knows of the image, and passes over cICP. So it is given only the pixels.
"""

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from PIL import Image, ImageChops, ImageFile

from studio.generations.media import icc

_SIGNATURE_BYTES = 8
_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
_TEXT = {b"tEXt", b"zTXt", b"iTXt"}
_XMP, _HEX_EXIF = b"XML:com.adobe.xmp", b"Raw profile type exif"
_LONGEST_KEYWORD = 80
# The most bytes to inflate from a profile or a text chunk. The rest is not read.
_MOST_INFLATED = 32 * 2**20
_DEPTH_AT = 24


def open_png(content: bytes) -> ImageFile.ImageFile:
    """Returns the image, not yet decoded, with its profile, EXIF and XMP in `info`."""
    pixels = io.BytesIO()
    pixels.write(content[:_SIGNATURE_BYTES])
    metadata: dict[bytes, memoryview] = {}
    for kind, chunk in _chunks(memoryview(content)):
        if kind in _PIXELS:
            pixels.write(chunk)
        elif kind not in _TEXT:
            metadata.setdefault(kind, chunk)
        elif (keyword := _keyword(chunk)) in (_XMP, _HEX_EXIF):
            metadata.setdefault(keyword, chunk)
    image = Image.open(pixels, formats=["PNG"])
    image.info.update(_info(metadata).items())
    return image


def _chunks(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    at, kind = _SIGNATURE_BYTES, b""
    while kind != b"IEND" and at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        yield kind, content[at : at + length + 12]
        at += length + 12


def _keyword(chunk: memoryview) -> bytes:
    return bytes(chunk[8 : 8 + _LONGEST_KEYWORD]).partition(b"\0")[0]


def _value(chunk: memoryview) -> bytes:
    """Returns what a chunk holds, after any keyword and inflated. Empty if it is faulty."""
    kind, body = bytes(chunk[4:8]), bytes(chunk[8:-4])
    if kind not in _TEXT and kind != b"iCCP":
        return body
    body = body.partition(b"\0")[2]
    if kind == b"iTXt":
        compressed, body = body[:1] != b"\0", body[2:].split(b"\0", 2)[-1]
    else:
        compressed = kind != b"tEXt"
        body = body[1:] if compressed else body
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(body, _MOST_INFLATED) if compressed else body
    return b""


def _info(metadata: dict[bytes, memoryview]) -> dict[str, Any]:
    def value(name: bytes) -> bytes:
        return _value(metadata[name]) if name in metadata else b""

    exif = value(b"eXIf")
    with suppress(ValueError):
        # ImageMagick's form: a blank line, a name and a length, and then hexadecimal.
        exif = exif or bytes.fromhex(value(_HEX_EXIF).split(b"\n", 3)[-1].decode())
    return {"exif": exif, "xmp": value(_XMP), "icc_profile": _profile(value)}


def _profile(value: Callable[[bytes], bytes]) -> bytes:
    """Returns the ICC profile for the first colour chunk, in the specification's order."""
    cicp = value(b"cICP")
    if len(cicp) == 4 and (profile := icc.from_cicp(cicp[0], cicp[1])) is not None:
        return profile
    if (profile := value(b"iCCP")) or value(b"sRGB"):
        return profile
    return icc.from_gamma(_fractions(value(b"gAMA"), 1), _fractions(value(b"cHRM"), 8))


def _fractions(body: bytes, count: int) -> tuple[float, ...]:
    numbers = struct.unpack(f">{count}I", body) if len(body) == 4 * count else ()
    return tuple(number / 100_000 for number in numbers)


def with_exact_transparency(image: Image.Image, content: bytes) -> Image.Image:
    """Gives 16-bit RGB with a transparent colour an alpha band. Returns any other image as it is.

    Pillow keeps the high byte of each sample, and would compare it with the colour's low byte.
    """
    if not (image.mode == "RGB" and "transparency" in image.info and content[_DEPTH_AT] == 16):
        return image
    colour = image.info.pop("transparency")
    low = open_png(content)
    # Read as little-endian, each sample gives its other byte.
    [tile] = low.tile
    mode = "RGB;16L"
    low.tile = [tile._replace(args=(mode, *tile.args[1:]) if type(tile.args) is tuple else mode)]
    alpha = Image.new("L", image.size)
    for half, shift in ((image, 8), (low, 0)):
        for band, sample in zip(half.split(), colour, strict=True):
            differs = [255 * (level != (sample >> shift) & 255) for level in range(256)]
            alpha = ImageChops.lighter(alpha, band.point(differs))
    image.putalpha(alpha)
    return image
