"""Serves `/mcp`. Every request is admitted, read, checked, answered and logged, in that order."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from typing import Any

from mcp_types import INTERNAL_ERROR
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from studio.access import registry
from studio.access.tool_call import Progress, ToolCall
from studio.access.tool_spec import Json
from studio.activity import calllog
from studio.core.database import UNAVAILABLE, outage
from studio.core.fair_queue import FairQueue
from studio.credentials.principal import Principal
from studio.endpoint import authentication, bodies, mcp_methods, messages, replies
from studio.endpoint.proxy import Inbound, advise
from studio.endpoint.replies import Rejection, Reply
from studio.reasons import Reason

log = logging.getLogger(__name__)

# Above this many bytes, a request waits its turn to be read into memory.
_LARGEST_UNQUEUED = 2**18
_PROMPT_SECONDS = 0.005
_LISTEN_SECONDS = 0.1
_in_memory = FairQueue(2, each=1)


def _empty(call: ToolCall, message: dict[str, Any]) -> None:
    """Frees what a message holds, though the calls that are answering it still refer to it."""
    params, call.body = message.get("params"), b""
    arguments = params.get("arguments") if isinstance(params, dict) else None
    for part in (arguments, params, message):
        if isinstance(part, dict):
            part.clear()


async def _unless_disconnected(work: Awaitable[object], receive: Receive) -> object:
    """Awaits the work, and cancels it if the client hangs up. That ends a wait, not its job.

    It begins to listen only after a moment, since that costs more than most calls do.
    """
    loop, limit = asyncio.get_running_loop(), asyncio.timeout(None)
    listening: list[asyncio.Task[None]] = []

    async def listen() -> None:
        await receive()
        limit.reschedule(0)

    timer = loop.call_later(_LISTEN_SECONDS, lambda: listening.append(loop.create_task(listen())))
    try:
        async with limit:
            return await work
    except TimeoutError:
        if limit.expired():
            raise ClientDisconnect from None
        raise
    finally:
        timer.cancel()
        for task in listening:
            task.cancel()


class Exchange:
    """One request and its reply."""

    def __init__(self, request: Inbound, receive: Receive, send: Send) -> None:
        self._request, self._receive, self._sender = request, receive, replies.Sender(send)
        self._entry = calllog.CallRecord(request.address)
        self._id: int | str | None = None

    async def serve(self) -> None:
        entry, reply = self._entry, None
        try:
            reply = await self._reply()
        except Rejection as rejection:
            entry.reason = rejection.reason
            reply = rejection.reply(self._id)
        except bodies.BodyRefused as refused:
            entry.reason = refused.reason
            reply = Rejection(refused.status, refused.reason, str(refused)).reply(None)
        except ClientDisconnect:
            entry.reason = Reason.DISCONNECTED
        except UNAVAILABLE as error:
            advise("Answered 503. %s (%s)", outage(error), type(error).__name__)
            reply = self._failure(503, Reason.UNAVAILABLE, f"{outage(error)} Try again.")
        except Exception:
            log.exception("A request to /mcp failed")
            reply = self._failure(
                500, Reason.INTERNAL, "Scope Studio failed. Its log has the cause."
            )
        # Preflights and notifications are not calls.
        if entry.tool or entry.reason:
            calllog.add(entry)
        if reply:
            await self._sender.finish(reply)

    def _failure(self, status: int, reason: Reason, message: str) -> Reply:
        self._entry.reason = reason
        failure = Rejection(
            status, reason, message, code=INTERNAL_ERROR, headers={"retry-after": "5"}
        )
        return failure.reply(self._id)

    async def _reply(self) -> Reply:
        request, entry = self._request, self._entry
        self._sender.headers += authentication.cors_headers(request)
        if request.scope["method"] == "OPTIONS":
            return Reply(204, headers=authentication.preflight_headers(request))
        principal = await authentication.admit(request, entry)
        if request.scope["method"] != "POST":
            message = "This server is stateless, and takes only POST."
            return Rejection(405, None, message, headers={"allow": "POST"}).reply(None)
        if not messages.is_small(request):
            return await self._reply_to_large(principal.owner_id)
        admitted = time.monotonic()
        body = await bodies.read_small(self._receive)
        # Or a request could be held open until after its credential is revoked.
        if time.monotonic() - admitted > _PROMPT_SECONDS:
            principal = await authentication.authenticate(request, entry)
        call = await self._call_by(principal)
        call.body = body
        return await self._answer(call, messages.decode(body))

    async def _reply_to_large(self, owner_id: int) -> Reply:
        """Keeps the body on disk until its sender's turn, and frees it before any wait."""
        limit = (messages.LARGEST_BODY, messages.TOO_LARGE)
        async with AsyncExitStack() as turn:
            spooling = bodies.spooled(self._receive, owner_id, *limit)
            file, size = await turn.enter_async_context(spooling)
            if size > _LARGEST_UNQUEUED:
                await turn.enter_async_context(_in_memory.take(owner_id))
            # Time has passed, in which the credential may have been revoked or narrowed.
            call = await self._call_by(
                await authentication.authenticate(self._request, self._entry)
            )
            call.body = file.read()
            message = messages.decode(call.body)
            turn.callback(_empty, call, message)
            call.free_request = turn.aclose
            return await self._answer(call, message)

    async def _call_by(self, principal: Principal) -> ToolCall:
        tools = await registry.at_without_blocking(principal.registry_version)
        narrowing = messages.read_narrowing(self._request, tools)
        return ToolCall(principal, narrowing, tools, self._request.base_url, self._entry)

    async def _answer(self, call: ToolCall, message: Json) -> Reply:
        self._id = call.request_id = messages.id_of(message)
        version = messages.protocol_version(message, self._request.headers)
        if version is None:
            await mcp_methods.take_notification(call, message)
            return Reply(202)
        call.protocol = version
        method = mcp_methods.checked_method(call, version, message)
        params = message.get("params") or {}
        if call.tool and not call.tool.is_built_in:
            messages.require_mirrored_arguments(call.tool, version, params, self._request.headers)
        answering = method.handle(call, version, params)
        if call.tool and (call.tool.may_wait or call.asking):
            call.report_progress = self._progress_reporter(params)
            answering = _unless_disconnected(answering, self._receive)
        return replies.result(self._id, await answering)

    def _progress_reporter(self, params: Json) -> Progress | None:
        """Returns None unless the client asked for progress, and can read a stream."""
        token = (params.get("_meta") or {}).get("progressToken")
        if token is None or "text/event-stream" not in self._request.headers.get("accept", ""):
            return None

        async def report(figures: Json) -> None:
            await self._sender.notify("notifications/progress", {"progressToken": token, **figures})

        return report
