"""Serves `/mcp`: admits the request, decides access, and only then lets the SDK answer."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any

from mcp_types import INTERNAL_ERROR, INVALID_PARAMS
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from studio.access.decision import decide
from studio.access.registry import ToolSpec
from studio.access.tool_call import ToolCall
from studio.activity import calllog
from studio.activity.models import LIST_TOOLS
from studio.builtin.provider import TOOLS
from studio.core.database import UNAVAILABLE, outage
from studio.core.fair_queue import FairQueue
from studio.endpoint import authentication, bodies, mcp_methods, messages, replies
from studio.endpoint.proxy import Inbound, advise
from studio.endpoint.replies import Rejection, Reply
from studio.errors import quoted
from studio.scopes import known_scopes

log = logging.getLogger(__name__)

# Any other method is text of the caller's choosing, which the log does not keep.
_LOGGED_METHODS = frozenset({LIST_TOOLS, "tools/call", "initialize", "server/discover", "ping"})
# Above this many bytes a request waits its turn, and is answered without progress.
_LARGEST_STREAMED = 2**18
_PROMPT_SECONDS = 0.005
_in_memory = FairQueue(2, each=1)


def _empty(message: dict[str, Any]) -> None:
    """Frees what a message holds, though the calls that are answering it still refer to it."""
    params = message.get("params")
    arguments = params.get("arguments") if isinstance(params, dict) else None
    for part in (arguments, params, message):
        if isinstance(part, dict):
            part.clear()


def _allowed_tool(call: ToolCall, name: object) -> ToolSpec:
    tool = TOOLS.get(name) if isinstance(name, str) else None
    if tool is None:
        message = f"There is no tool {quoted(name)}. tools/list shows what you can call."
        raise Rejection(200, "unknown_tool", message, code=INVALID_PARAMS)
    call.log.tool = tool.name
    denial = decide(call.principal, call.narrowing, tool)
    if denial is None:
        return tool
    message = f"{tool.name} is not available. {denial.message}"
    if denial.reason != "scope":
        raise Rejection(200, denial.reason, message, code=INVALID_PARAMS)
    wanted = " ".join(known_scopes([*call.principal.limits.scopes, tool.scope]))
    raise Rejection(
        403,
        denial.reason,
        f"{message} Connect again and allow it, or use a key that has it.",
        headers=replies.challenge(call.base_url, wanted, "insufficient_scope", denial.message),
    )


def _wants_progress(request: Inbound, params: dict[str, Any]) -> bool:
    meta = params.get("_meta")
    asked = isinstance(meta, dict) and "progressToken" in meta
    return asked and "text/event-stream" in request.headers.get("accept", "")


async def _unless_disconnected(work: Coroutine[Any, Any, Any], receive: Receive) -> Any:
    """A disconnect ends the wait. The job is not ours to end."""
    working, gone = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, gone), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


class Exchange:
    """One request and its reply."""

    def __init__(self, request: Inbound, receive: Receive, send: Send) -> None:
        self._request, self._receive, self._send = request, receive, send
        self._entry = calllog.CallRecord(request.address)
        self._headers = [replies.NO_STORE]
        self._id: int | str | None = None

    async def serve(self) -> None:
        entry, reply = self._entry, None
        try:
            reply = await self._reply()
        except Rejection as rejection:
            entry.end(rejection.reason)
            reply = rejection.reply(self._id)
        except bodies.BodyRefused as refused:
            entry.end(refused.reason)
            reply = Rejection(refused.status, refused.reason, str(refused)).reply(None)
        except ClientDisconnect:
            entry.end("disconnected")
        except UNAVAILABLE as error:
            advise("Answered 503. %s (%s)", outage(error), type(error).__name__)
            reply = self._failure(503, "unavailable", f"{outage(error)} Try again.")
        except Exception:
            log.exception("A request to /mcp failed")
            reply = self._failure(500, "internal", "The server failed. Its log has the cause.")
        # Preflights and notifications are not calls.
        if entry.tool or entry.reason:
            calllog.add(entry)
        if reply:
            await reply.send(self._send, self._headers)

    def _failure(self, status: int, reason: str, message: str) -> Reply:
        self._entry.end(reason)
        failure = Rejection(
            status, reason, message, code=INTERNAL_ERROR, headers={"retry-after": "5"}
        )
        return failure.reply(self._id)

    async def _reply(self) -> Reply | None:
        request, entry = self._request, self._entry
        self._headers += authentication.cors_headers(request)
        if request.scope["method"] == "OPTIONS":
            return Reply(204, headers=authentication.preflight_headers(request))
        principal = await authentication.admit(request, entry)
        if request.scope["method"] != "POST":
            message = "This server is stateless, and takes only POST."
            return Rejection(405, "", message, headers={"allow": "POST"}).reply(None)
        call = ToolCall(principal, messages.read_narrowing(request), TOOLS, request.base_url, entry)
        if not messages.is_small(request):
            return await self._reply_to_large(call)
        admitted = time.monotonic()
        body = await bodies.read_small(self._receive)
        # Or a request could be held open until after its credential is revoked.
        if time.monotonic() - admitted > _PROMPT_SECONDS:
            call.principal = await authentication.authenticate(request, entry)
        return await self._dispatch(call, messages.decode(body), body)

    async def _reply_to_large(self, call: ToolCall) -> Reply | None:
        """Keeps the body on disk until its sender's turn, and frees it before any wait."""
        owner_id, limit = call.principal.owner_id, (messages.LARGEST_BODY, messages.TOO_LARGE)
        async with AsyncExitStack() as turn:
            spooling = bodies.spooled(self._receive, owner_id, *limit)
            file, size = await turn.enter_async_context(spooling)
            if size > _LARGEST_STREAMED:
                await turn.enter_async_context(_in_memory.take(owner_id))
            # Time has passed, in which the credential may have been revoked or narrowed.
            call.principal = await authentication.authenticate(self._request, self._entry)
            if size <= _LARGEST_STREAMED:
                body = file.read()
                await turn.aclose()
                return await self._dispatch(call, messages.decode(body), body)
            message = messages.decode(file.read())
            turn.callback(_empty, message)
            call.free_request = turn.aclose
            return await self._dispatch(call, message, None)

    async def _dispatch(
        self, call: ToolCall, message: dict[str, Any], body: bytes | None
    ) -> Reply | None:
        """Without its `body`, which the SDK's transport would keep, a reply is never streamed."""
        request = self._request
        self._id = messages.id_of(message)
        route = messages.route(message, request.headers)
        if route is None:
            return Reply(202)
        method, params = message["method"], message.get("params") or {}
        call.log.tool = method if method in _LOGGED_METHODS else "other"
        if method == LIST_TOOLS:
            call.log.uses.add(LIST_TOOLS)
        if method != "tools/call" or not _allowed_tool(call, params.get("name")).may_wait:
            return replies.result(self._id, await mcp_methods.answer(call, message, route))
        if body and _wants_progress(request, params):
            await mcp_methods.stream(
                call, body, request.scope, self._receive, self._send, self._headers
            )
            return None
        result = await _unless_disconnected(mcp_methods.answer(call, message, route), self._receive)
        return replies.result(self._id, result)
