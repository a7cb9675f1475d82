"""The ASGI application: `/mcp` on the event loop, and everything else through Django."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.handlers.wsgi import WSGIHandler
from django.template.loader import render_to_string
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from studio.accounts.models import Policy
from studio.activity import calllog
from studio.core.database import UNAVAILABLE, in_thread
from studio.core.readers import reader
from studio.endpoint import bodies, edge, files, gate, sdk
from studio.generations.media.limits import MAX_INPUT_BYTES

_LARGEST_PAGE_BODY = MAX_INPUT_BYTES + 2**20
_LARGEST_CHUNKED_BODY = 2**20


@asynccontextmanager
async def _lifespan(_: object) -> AsyncIterator[None]:
    # What was imported lives for good, so the collector need not keep visiting it.
    gc.freeze()
    # A burst of requests passes the default threshold before any of them can be freed.
    gc.set_threshold(20_000)
    async with sdk.running_transport():
        with calllog.writing():
            yield
    await in_thread(calllog.flush)
    await reader.close()


async def _health() -> Response:
    try:
        await in_thread(Policy.current)
    except UNAVAILABLE:
        return JSONResponse({"status": "database unreachable"}, 503)
    return JSONResponse({"status": "ok"})


def _too_large(request: edge.Inbound) -> Response:
    message = f"An upload is at most {MAX_INPUT_BYTES >> 20} MiB."
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(message, 413)
    page = {"title": "That file is too large", "message": message, "offers_retry": True}
    return HTMLResponse(render_to_string("message.html", page), 413)


def _is_from_a_client(request: edge.Inbound) -> bool:
    return request.scope["method"] == "POST" and "json" in request.headers.get("content-type", "")


class Application:
    def __init__(self) -> None:
        # Django's ASGI handler is several times slower, and reads a file response whole.
        handler: Any = WSGIHandler()
        self._django: Any = WSGIMiddleware(handler, workers=32)
        self._lifespan = Router(lifespan=_lifespan).lifespan

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        path = scope["path"].rstrip("/")
        request = edge.read(scope)
        if path == "/healthz":
            # Before the host check, since a load balancer asks by address.
            response = await _health()
        elif not edge.is_for_us(request):
            response = PlainTextResponse("This host name is not the one in STUDIO_URL.", 400)
        elif path == "/mcp":
            return await gate.Exchange(request, receive, send).serve()
        elif int(request.headers.get("content-length", 0)) > _LARGEST_PAGE_BODY:
            response = _too_large(request)
        elif not path and _is_from_a_client(request):
            response = JSONResponse({"error": f"The MCP endpoint is {request.base_url}/mcp"}, 404)
        else:
            seen = edge.as_seen_publicly(request)
            # An upload link reads its own body, and streams it.
            if "transfer-encoding" in request.headers and not path.startswith("/uploads/"):
                return await self._with_known_length(seen, receive, send)
            return await files.serve_with_files(self._django, seen, receive, send)
        return await response(scope, receive, send)

    async def _with_known_length(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Django reads no body without Content-Length, and some clients send theirs in chunks."""
        try:
            body = await bodies.read(receive, _LARGEST_CHUNKED_BODY)
        except ClientDisconnect:
            return None
        if body is None:
            return await PlainTextResponse("Send Content-Length.", 411)(scope, receive, send)
        scope["headers"] = [*scope["headers"], (b"content-length", b"%d" % len(body))]
        return await files.serve_with_files(self._django, scope, bodies.replay(body, receive), send)
