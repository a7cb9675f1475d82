"""Responses for stored files: the view names the file, and the ASGI layer streams it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from django.http import HttpResponse
from django.utils.http import content_disposition_header

FILE_HEADER, ZIP_HEADER = "x-studio-file", "x-studio-zip"
# The browser's own player needs the origin in order to load the file that it was opened on.
_NO_SCRIPT = "default-src 'none'; media-src 'self'; sandbox allow-same-origin"


def file_response(name: str, content_type: str, filename: str, *, attach: bool) -> HttpResponse:
    # SVG can hold script, so it is always a download. No stored file may run script.
    attach = attach or content_type == "image/svg+xml"
    return HttpResponse(
        content_type=content_type,
        headers={
            FILE_HEADER: name,
            "Content-Disposition": content_disposition_header(attach, filename),
            "Content-Security-Policy": _NO_SCRIPT,
            "Cache-Control": "private, no-store",
        },
    )


class Member(NamedTuple):
    """A stored file, as it appears in a ZIP."""

    stored_name: str
    filename: str
    size: int
    # From the year to the second.
    made: tuple[int, int, int, int, int, int]


def zip_response(members: Sequence[Member], filename: str) -> HttpResponse:
    response = file_response("", "application/zip", filename, attach=True)
    response[ZIP_HEADER] = json.dumps(members)
    return response
