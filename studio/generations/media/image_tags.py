"""Copies only the parts of a PNG, JPEG, WebP or GIF that decide how it looks.

Pillow and FFmpeg can write these formats only from decoded pixels, which costs quality, depth and
memory. A file that is cut short raises ValueError, IndexError or struct.error.
"""

import re
import struct
import zlib
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

_PNG_PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT", b"pHYs"}
_PNG_COLOUR = {b"cHRM", b"gAMA", b"iCCP", b"sBIT", b"sRGB", b"cICP", b"mDCV", b"cLLI", b"bKGD"}

# Inside a scan, FF is followed by 00 or by a restart marker.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_JPEG_PICTURE = range(0xC0, 0xE0)
_JPEG_COLOUR = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_JPEG_SCAN, _JPEG_END, _JPEG_EXIF = 0xDA, 0xD9, 0xE1
_EXIF_PREFIX = b"Exif\0\0"

_WEBP_PICTURE = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
_WEBP_FLAGS_AT, _WEBP_HAS_EXIF, _WEBP_HAS_XMP = 20, 0x08, 0x04

# A frame, its timing, the loop count in two spellings, and a colour profile.
_GIF_PICTURE = re.compile(rb",|!\xf9|!\xff\x0b(NETSCAPE2\.0|ANIMEXTS1\.0|ICCRGBG1012)")


def _exactly(content: memoryview, start: int, length: int) -> memoryview:
    if start + length > len(content):
        raise ValueError("cut short")
    return content[start : start + length]


def _orientation_only(exif: memoryview) -> bytes:
    """Returns new EXIF data with only the orientation, or nothing if the image is not rotated."""
    old, new = Image.Exif(), Image.Exif()
    # A viewer would ignore EXIF data that cannot be read.
    with suppress(SyntaxError, ValueError, OSError, struct.error):
        old.load(bytes(exif))
        if (orientation := old.get(ExifTags.Base.Orientation)) in range(2, 9):
            new[ExifTags.Base.Orientation] = orientation
            return new.tobytes().removeprefix(_EXIF_PREFIX)
    return b""


def png(content: memoryview, out: BinaryIO) -> None:
    at, kind = out.write(content[:8]), b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, at)
        chunk = _exactly(content, at, length + 12)
        at += len(chunk)
        if kind in _PNG_PICTURE or kind in _PNG_COLOUR:
            out.write(chunk)
        elif kind == b"eXIf" and (exif := _orientation_only(chunk[8:-4])):
            body = kind + exif
            out.write(len(exif).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))


def jpeg(content: memoryview, out: BinaryIO) -> None:
    at, kind = out.write(content[:2]), 0
    while marker := _JPEG_MARKER.search(content, at):
        start = marker.start()
        if kind == _JPEG_SCAN:
            out.write(content[at:start])
        kind = content[start + 1]
        if kind == _JPEG_END:
            out.write(marker[0])
            return
        segment = _exactly(content, start, 2 + struct.unpack_from(">H", content, start + 2)[0])
        at, body = start + len(segment), bytes(segment[4:])
        if kind in _JPEG_PICTURE or (kind in _JPEG_COLOUR and body.startswith(_JPEG_COLOUR[kind])):
            out.write(segment)
        elif kind == _JPEG_EXIF and (exif := _orientation_only(segment[4:])):
            body = _EXIF_PREFIX + exif
            out.write(bytes(segment[:2]) + (len(body) + 2).to_bytes(2) + body)
    raise ValueError("cut short")


def webp(content: memoryview, out: BinaryIO) -> None:
    content = _exactly(content, 0, 8 + struct.unpack_from("<I", content, 4)[0])
    at, exif = out.write(content[:12]), b""
    while at < len(content):
        kind, length = struct.unpack_from("<4sI", content, at)
        chunk = _exactly(content, at, 8 + length + length % 2)
        at += len(chunk)
        if kind in _WEBP_PICTURE:
            out.write(chunk)
        elif kind == b"EXIF":
            exif = _orientation_only(chunk[8:])
    if exif:
        out.write(struct.pack("<4sI", b"EXIF", len(exif)) + exif)
    size = out.tell()
    out.seek(4)
    out.write(struct.pack("<I", size - 8))
    if bytes(content[12:16]) == b"VP8X":
        flags = content[_WEBP_FLAGS_AT] & ~_WEBP_HAS_XMP & ~_WEBP_HAS_EXIF
        out.seek(_WEBP_FLAGS_AT)
        out.write(bytes([flags | (_WEBP_HAS_EXIF if exif else 0)]))


def _gif_palette_length(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def gif(content: memoryview, out: BinaryIO) -> None:
    at = out.write(content[: 13 + _gif_palette_length(content[10])])
    while (kind := chr(content[at])) != ";":
        if kind not in ",!":
            raise ValueError("neither a frame nor an extension")
        start = at
        at += 2 if kind == "!" else 11 + _gif_palette_length(content[at + 9])
        while length := content[at]:
            at += 1 + length
        at += 1
        if _GIF_PICTURE.match(content, start):
            out.write(content[start:at])
    out.write(b";")
