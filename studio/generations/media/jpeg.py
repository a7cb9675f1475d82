"""Opens a JPEG whatever its metadata holds.

Pillow parses EXIF data and other programs' segments as it opens a file, and a fault in one makes
it refuse the file. So it is given only those that decide how the image looks.
"""

import io

from PIL import Image

_APPLICATION_MARKERS = range(0xE0, 0xF0)
_KEPT = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe", b"http://ns.adobe.com/xap/1.0/\0")
_START_OF_SCAN, _FILL = b"\xff\xda", b"\xff\xff"


def open_jpeg(content: bytes) -> Image.Image:
    """Returns the image, not yet decoded, with its profile, EXIF and XMP in `info`."""
    file, exif = io.BytesIO(), b""
    at = file.write(content[:2])
    while (marker := content[at : at + 2]) != _START_OF_SCAN and marker[:-1] == b"\xff":
        if marker == _FILL:
            at += 1
            continue
        segment = content[at : at + 2 + int.from_bytes(content[at + 2 : at + 4])]
        at += len(segment)
        if marker[1] not in _APPLICATION_MARKERS or segment.startswith(_KEPT, 4):
            file.write(segment)
        elif not exif and segment.startswith(b"Exif\0", 4):
            exif = segment[4:]
    file.write(memoryview(content)[at:])
    image = Image.open(file, formats=["JPEG"])
    # If stray bytes between segments ended our scan early, use the EXIF data that Pillow found.
    image.info["exif"] = exif or image.info.get("exif")
    return image
