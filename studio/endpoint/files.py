"""Streams the stored file that a view named, with ranges and without holding a thread."""

from django.core.files.storage import default_storage
from starlette.datastructures import Headers
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.core.stored_files import FILE_HEADER

_DROPPED = (FILE_HEADER, "content-length")


class _LargeChunks(FileResponse):
    chunk_size = 2**20


def _response(name: str, headers: dict[str, str]) -> Response:
    if not default_storage.exists(name):
        return PlainTextResponse("That file is missing from storage.", 404)
    return _LargeChunks(default_storage.path(name), headers=headers)


async def serve_with_files(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    held: Headers | None = None

    async def send_unless_file(event: Message) -> None:
        nonlocal held
        if event["type"] == "http.response.start":
            headers = Headers(raw=event["headers"])
            held = headers if FILE_HEADER in headers else None
        if held is None:
            await send(event)

    await app(scope, receive, send_unless_file)
    if held is not None:
        kept = {name: value for name, value in held.items() if name not in _DROPPED}
        await _response(held[FILE_HEADER], kept)(scope, receive, send)
