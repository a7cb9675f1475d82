"""Takes every tag out of an image, audio or video file, without re-encoding it."""

import mmap
import struct
from pathlib import Path

import filetype

from studio.errors import Refusal
from studio.generations.media import avif_tags, image_tags

_IMAGES = {
    "image/png": image_tags.png,
    "image/apng": image_tags.png,
    "image/jpeg": image_tags.jpeg,
    "image/webp": image_tags.webp,
    "image/gif": image_tags.gif,
    "image/avif": avif_tags.avif,
}
_CHUNK = 2**20


def remove(path: str, telltale: str) -> None:
    """Removes a file's tags in place.

    Raises `Refusal` if it cannot, or if the text `telltale` is still in the file afterwards.
    """
    source = Path(path)
    clean = source.with_name("untagged")
    try:
        _rewrite(source, clean)
    except (ValueError, LookupError, struct.error):
        raise Refusal(
            "The output is damaged, or in a format whose tags we cannot remove. "
            "An admin should check the model."
        ) from None
    if _holds(clean, telltale.encode()):
        raise Refusal(
            "The output carries private data outside its tags, where we cannot remove it. "
            "An admin should check the model."
        )
    clean.replace(source)


def _rewrite(source: Path, target: Path) -> None:
    content_type = filetype.guess_mime(str(source))
    if content_type not in _IMAGES:
        # Imported here, so that an image does not wait for FFmpeg to load.
        from studio.generations.media import remux

        remux.without_tags(source, target, content_type)
        return
    with source.open("rb") as file, target.open("wb") as out:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        _IMAGES[content_type](content, out)


def _holds(path: Path, text: bytes) -> bool:
    with path.open("rb") as file:
        window = b""
        while chunk := file.read(_CHUNK):
            window = window[-len(text) :] + chunk
            if text in window:
                return True
    return False
