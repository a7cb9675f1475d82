"""Turns an image upright, by its EXIF or XMP orientation.

Only that one tag is read. Pillow's `exif_transpose` writes all the others back, and fails on any
whose type is not the usual one.
"""

import re
import struct
from contextlib import suppress

from PIL import ExifTags, Image

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# The `struct` code of each whole-number TIFF type. The standard asks for type 3.
_NUMBER_TYPES = {1: "B", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i"}
_TIFF_HEADER = re.compile(rb"II\*\0|MM\0\*")
_ENTRY_BYTES = 12
_IN_XMP = re.compile(rb"""tiff:Orientation(?:=["']|>)([1-8])""")


def upright(image: Image.Image) -> Image.Image:
    """Returns the image turned, or the same one if it needs no turn."""
    orientation = _from_exif(image.info.get("exif") or b"")
    if not orientation and (found := _IN_XMP.search(image.info.get("xmp") or b"")):
        orientation = int(found[1])
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _from_exif(exif: bytes) -> int:
    """Returns the orientation, or 0 if there is none that can be read."""
    if not (header := _TIFF_HEADER.search(exif)):
        return 0
    tiff, order = exif[header.start() :], "<" if header[0].startswith(b"II") else ">"
    with suppress(struct.error):
        [directory] = struct.unpack_from(order + "I", tiff, 4)
        [count] = struct.unpack_from(order + "H", tiff, directory)
        for number in range(count):
            at = directory + 2 + number * _ENTRY_BYTES
            tag, kind, value = struct.unpack_from(order + "HH4x4s", tiff, at)
            if tag == ExifTags.Base.Orientation and kind in _NUMBER_TYPES:
                return int(struct.unpack_from(order + _NUMBER_TYPES[kind], value)[0])
    return 0
