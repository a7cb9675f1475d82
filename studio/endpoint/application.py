"""The ASGI application: `/mcp` on the event loop, and everything else through Django."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from studio.activity import calllog
from studio.core.database import in_thread
from studio.core.readers import reader
from studio.endpoint import mcp_pipeline, proxy
from studio.endpoint.django_bridge import DjangoBridge
from studio.endpoint.health import health
from studio.servers import gateway


@asynccontextmanager
async def _lifespan(_: object) -> AsyncIterator[None]:
    # What was imported lives for good, so the collector need not keep visiting it.
    gc.freeze()
    # A burst of requests passes the default threshold before any of them can be freed.
    gc.set_threshold(20_000)
    with calllog.writing():
        async with gateway.running():
            yield
    await in_thread(calllog.flush)
    await reader.close()


def _is_from_a_client(request: proxy.Inbound) -> bool:
    return request.scope["method"] == "POST" and "json" in request.headers.get("content-type", "")


class Application:
    def __init__(self) -> None:
        self._django = DjangoBridge()
        self._lifespan = Router(lifespan=_lifespan).lifespan

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._lifespan(scope, receive, send)
        path = scope["path"].rstrip("/")
        request = proxy.read(scope)
        if path == "/healthz":
            # Before the host check, since a load balancer asks by address.
            response = await health()
        elif not proxy.is_for_us(request):
            response = PlainTextResponse("This host name is not the one in STUDIO_URL.", 400)
        elif path == "/mcp":
            return await mcp_pipeline.Exchange(request, receive, send).serve()
        elif not path and _is_from_a_client(request):
            response = JSONResponse({"error": f"The MCP endpoint is {request.base_url}/mcp"}, 404)
        else:
            return await self._django(request, receive, send)
        return await response(scope, receive, send)
