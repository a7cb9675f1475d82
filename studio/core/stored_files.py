"""Responses for stored files: the view names the file, and the ASGI layer streams it."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

FILE_HEADER = "x-studio-file"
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
