"""Copies an AVIF with its metadata overwritten by zeros, so that every offset stays valid.

FFmpeg's AVIF writer would lose a grid's tiles and the loop count, and Pillow's re-encodes.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

# The boxes that may stay inside each box. One that is not a key here is kept whole.
_KEPT = {
    b"file": b"ftyp meta moov mdat",
    b"meta": b"hdlr pitm iloc iinf iref iprp idat dinf grpl",
    b"iprp": b"ipco ipma",
    b"ipco": b"ispe pixi av1C colr auxC irot imir clap pasp clli mdcv cclv amve a1op a1lx lsel",
    b"moov": b"mvhd trak",
    b"trak": b"tkhd tref edts mdia meta",
}
_PICTURE_ITEMS = {b"av01", b"grid", b"iovl", b"iden", b"tmap", b"sato"}
_VERSION_AND_FLAGS = 4


class _Fields:
    """Reads big-endian numbers, one after another."""

    def __init__(self, content: memoryview, at: int) -> None:
        self._content, self.at = content, at

    def take(self, length: int) -> int:
        self.at += length
        return int.from_bytes(struct.unpack_from(f"{length}s", self._content, self.at - length)[0])


def avif(content: memoryview, out: BinaryIO) -> None:
    out.write(content)
    for start, replacement in _changes(content, b"file", 0, len(content)):
        out.seek(start)
        out.write(replacement)


def _boxes(content: memoryview, at: int, end: int) -> Iterator[tuple[bytes, int, int, int]]:
    """Yields each box's type, and the offsets of that type, its body and its end."""
    while at < end:
        size, kind = struct.unpack_from(">I4s", content, at)
        body = at + 8
        if size == 1:
            size, body = _Fields(content, body).take(8), body + 8
        stop = at + size if size else end
        if not body <= stop <= end:
            raise ValueError("a box does not fit")
        yield kind, at + 4, body, stop
        at = stop


def _changes(content: memoryview, parent: bytes, at: int, end: int) -> Iterator[tuple[int, bytes]]:
    if parent == b"meta":
        at += _VERSION_AND_FLAGS
        yield from _item_changes(content, at, end)
    for kind, kind_at, body, stop in _boxes(content, at, end):
        if kind not in _KEPT[parent].split():
            yield kind_at, b"free"
            yield body, bytes(stop - body)
        elif kind in _KEPT:
            yield from _changes(content, kind, body, stop)


def _item_changes(content: memoryview, at: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yields the offsets and bytes that blank out the metadata items.

    EXIF and XMP are items, listed in `iinf` like the pictures and located by `iloc`.
    """
    boxes = {kind: (body, stop) for kind, _, body, stop in _boxes(content, at, end)}
    start, stop = boxes[b"iinf"]
    start += _VERSION_AND_FLAGS + (4 if content[start] else 2)
    tags = set()
    for _, _, body, entry_end in _boxes(content, start, stop):
        fields = _Fields(content, body + _VERSION_AND_FLAGS)
        item = fields.take({2: 2, 3: 4}[content[body]])
        kind_at = fields.at + 2
        if bytes(content[kind_at : kind_at + 4]) not in _PICTURE_ITEMS:
            tags.add(item)
            # Readers pass over an item of a type that they do not know.
            yield kind_at, b"free".ljust(entry_end - kind_at, b"\0")
    for item, method, offset, length in _extents(content, boxes[b"iloc"][0]):
        if item in tags:
            offset += boxes[b"idat"][0] if method == 1 else 0
            if method > 1 or not 0 < length <= len(content) - offset:
                raise ValueError("a tag cannot be located")
            yield offset, bytes(length)


def _extents(content: memoryview, at: int) -> Iterator[tuple[int, int, int, int]]:
    """Yields each extent of each item: the item's id, construction method, offset and length."""
    version, take = content[at], _Fields(content, at + _VERSION_AND_FLAGS).take
    offset_size, length_size = divmod(take(1), 16)
    base_size, index_size = divmod(take(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(take(id_size)):
        item, method = take(id_size), take(2 if version else 0) & 15
        _data_reference, base = take(2), take(base_size)
        for _ in range(take(2)):
            take(index_size if version else 0)
            yield item, method, base + take(offset_size), take(length_size)
