"""Streams the stored files that a view named, with ranges and without holding a thread."""

import asyncio
import json
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage, storages
from starlette.datastructures import Headers
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.core.stored_files import FILE_HEADER, ZIP_HEADER, Member
from studio.generations import archive

_DROPPED = (FILE_HEADER, ZIP_HEADER, "content-length")


class _LargeChunks(FileResponse):
    chunk_size = 2**20


def _response(named: Headers, headers: dict[str, str], asked: Headers) -> Response:
    if ZIP_HEADER in named:
        members = map(Member._make, json.loads(named[ZIP_HEADER]))
        return StreamingResponse(archive.zip_of(members), headers=headers)
    name = named[FILE_HEADER]
    storage: Any = storages["default"]
    try:
        if isinstance(storage, FileSystemStorage):
            path = Path(storage.path(name))
            return _LargeChunks(path, headers=headers, stat_result=path.stat())
        part = storage.stream(name, asked.get("range", ""))
    except FileNotFoundError:
        return PlainTextResponse("That file is missing from storage.", 404)
    except OSError:
        return PlainTextResponse("Storage cannot be reached. Try again.", 503)
    return StreamingResponse(part.chunks, part.status, headers | part.headers)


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
        response = await asyncio.to_thread(_response, held, kept, Headers(scope=scope))
        await response(scope, receive, send)
