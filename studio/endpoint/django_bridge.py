"""Reads a request's whole body on the event loop, and then runs Django on it in a thread."""

import io
from contextlib import nullcontext, suppress
from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.handlers.wsgi import WSGIHandler
from django.template.loader import render_to_string
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import Receive, Scope, Send

from studio.core.database import UNAVAILABLE, in_thread, outage
from studio.endpoint import bodies, files, links, proxy
from studio.generations.files import decoding
from studio.generations.media.limits import MAX_INPUT_BYTES
from studio.reasons import Reason

# With room for a form's own fields around a file.
_LARGEST_BODY = MAX_INPUT_BYTES + 2**20
_TOO_LARGE = f"An upload is at most {MAX_INPUT_BYTES >> 20} MiB."
_FRAMING = (b"content-length", b"transfer-encoding")


def _refusal(request: proxy.Inbound, refused: bodies.BodyRefused) -> Response:
    # Close the connection of a sender that stalled.
    headers = {"Connection": "close"} if refused.status == 408 else {}
    if "text/html" not in request.headers.get("accept", "") and "hx-request" not in request.headers:
        return JSONResponse({"error": str(refused)}, refused.status, headers)
    title = "That file is too large" if refused.status == 413 else "That did not arrive"
    page = {"title": title, "message": str(refused), "offers_retry": True}
    return HTMLResponse(render_to_string("message.html", page), refused.status, headers)


def _with_length(scope: Scope, size: int) -> Scope:
    """Returns the scope with a Content-Length header.

    Django reads no body without one, and some clients send theirs in chunks.
    """
    others = [header for header in scope["headers"] if header[0] not in _FRAMING]
    return {**scope, "headers": [*others, (b"content-length", b"%d" % size)]}


class DjangoBridge:
    def __init__(self) -> None:
        # Django's ASGI handler is several times slower, and reads a file response whole.
        handler: Any = WSGIHandler()
        # Reads and writes have separate threads, so that a wait for a lock delays no page or
        # download.
        self._reads: Any = WSGIMiddleware(handler, workers=24)
        self._writes: Any = WSGIMiddleware(handler, workers=16)

    async def __call__(self, request: proxy.Inbound, receive: Receive, send: Send) -> None:
        scope = proxy.as_seen_publicly(request)
        if scope["method"] in ("GET", "HEAD"):
            return await files.serve_with_files(self._reads, _with_length(scope, 0), receive, send)
        try:
            with suppress(ClientDisconnect):
                await self._write(request, scope, receive, send)
        except bodies.BodyRefused as refused:
            await _refusal(request, refused)(scope, receive, send)

    async def _write(
        self, request: proxy.Inbound, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
            raise bodies.BodyRefused(413, Reason.TOO_LARGE, _TOO_LARGE)
        sender: int | str | None = request.address
        by_link = scope["path"].startswith("/uploads/")
        if by_link and (sender := await _uploader(scope)) is None:
            # The link is no longer valid. The view explains why, and needs no body for that.
            nothing = bodies.replay(io.BytesIO(), receive)
            await self._writes(_with_length(scope, 0), nothing, send)
            return
        has_image = by_link or request.headers.get("content-type", "").startswith("multipart/")
        async with (
            bodies.spooled(receive, sender, _LARGEST_BODY, _TOO_LARGE) as (body, size),
            decoding.take(sender) if has_image else nullcontext(),
        ):
            await self._writes(_with_length(scope, size), bodies.replay(body, receive), send)


async def _uploader(scope: Scope) -> int | None:
    try:
        return await in_thread(lambda: links.uploader(scope["path"], scope["query_string"]))
    except UNAVAILABLE as error:
        raise bodies.BodyRefused(503, Reason.UNAVAILABLE, outage(error)) from None
