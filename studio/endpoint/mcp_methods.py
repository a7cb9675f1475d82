"""The official SDK's server, and the two ways in which a request is handed to it."""

import io
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import anyio
import orjson
from mcp.server import Server
from mcp.server.caching import CacheHint
from mcp.server.connection import Connection
from mcp.server.context import ServerRequestContext
from mcp.server.runner import ServerRunner
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError, NoBackChannelError
from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS
from mcp.shared.transport_context import TransportContext
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CallToolRequestParams
from mcp_types.methods import validate_client_request
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.types import Message, Receive, Scope, Send

from studio.access import preview
from studio.access.tool_call import ToolCall
from studio.access.wire_format import SERVER_INFO, shaped_call_result
from studio.builtin.provider import INSTRUCTIONS, TOOLS
from studio.calls import pipeline
from studio.core.database import UNAVAILABLE
from studio.endpoint import bodies
from studio.endpoint.messages import LARGEST_BODY, Route
from studio.endpoint.replies import Headers, Rejection

_CALL = "studio.call"
Context = ServerRequestContext[Any, Any]


async def _list_tools(context: Context, params: object) -> NoReturn:
    """Only tells the SDK that we have tools. `_dispatched` answers every list."""
    raise MCPError(code=METHOD_NOT_FOUND, message="A list is never streamed.")


async def _call_tool(context: Context, params: CallToolRequestParams) -> Any:
    call: ToolCall = context.request.scope[_CALL]  # type: ignore[union-attr]
    call.report_progress = context.session.report_progress
    # Until it returns. A dropped call is cancelled, or is logged while it still runs.
    call.log.end("disconnected")
    try:
        result = await pipeline.run(call, TOOLS[params.name], params.arguments or {})
    except Exception as error:
        # The transport answers for a streamed call, so the gate never sees this.
        call.log.end("unavailable" if isinstance(error, UNAVAILABLE) else "internal")
        raise
    if not result["isError"]:
        call.log.succeed()
    return result


server: Server[Any] = Server(
    SERVER_INFO["name"],
    title=SERVER_INFO["title"],
    version=SERVER_INFO["version"],
    instructions=INSTRUCTIONS,
    cache_hints={"server/discover": CacheHint(ttl_ms=0, scope="private")},
    get_tool_input_schema=lambda name: None,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)
# Drops the default OpenTelemetry middleware: the call log does that job.
server.middleware.clear()

_streaming = StreamableHTTPSessionManager(
    server, stateless=True, max_request_body_size=LARGEST_BODY
)
_TRANSPORT = TransportContext(kind="streamable-http", can_send_request=False)


def running_transport() -> AbstractAsyncContextManager[None]:
    return _streaming.run()


@dataclass
class _Exchange:
    """The SDK's `DispatchContext` for a request that gets one JSON reply and nothing else."""

    request_id: Any
    message_metadata = None
    transport = _TRANSPORT
    can_send_request = False

    @cached_property
    def cancel_requested(self) -> anyio.Event:
        return anyio.Event()

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> dict[str, Any]:
        raise NoBackChannelError(method)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> None:
        """A JSON reply has no room for notifications."""

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Nor for progress."""


async def _dispatched(call: ToolCall, message: dict[str, Any], route: Route) -> Any:
    """The two frequent methods skip the SDK's runner, which costs more than all the rest of them.

    Validation and version shaping are still the SDK's own functions.
    """
    method, params = message["method"], message.get("params")
    if method not in ("tools/list", "tools/call"):
        runner = ServerRunner(server, Connection.from_envelope(*route), None)
        return await runner.on_request(_Exchange(message["id"]), method, params)
    validate_client_request(method, route.version, params)
    if method == "tools/list":
        names = preview.visible_names(call.principal, call.narrowing)
        return orjson.Fragment(preview.list_result(names, route.version))
    sent = message["params"]
    result = await pipeline.run(call, TOOLS[sent["name"]], sent.get("arguments") or {})
    return shaped_call_result(route.version, result)


async def answer(call: ToolCall, message: dict[str, Any], route: Route) -> Any:
    modern = route.version in MODERN_PROTOCOL_VERSIONS
    try:
        return await _dispatched(call, message, route)
    except MCPError as failure:
        error = failure.error
        status = ERROR_CODE_HTTP_STATUS.get(error.code, 200) if modern else 200
        raise Rejection(
            status, "malformed", error.message, code=error.code, data=error.data
        ) from None
    except ValidationError as failure:
        problem = failure.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        status = 400 if modern and "_meta" in problem["loc"] else 200
        words = f"Invalid request parameters. {where}: {problem['msg']}."
        raise Rejection(status, "malformed", words, code=INVALID_PARAMS) from None


async def stream(
    call: ToolCall, body: bytes, scope: Scope, receive: Receive, send: Send, headers: Headers
) -> None:
    """Leaves a reply with progress to the SDK's own transport, replaying the body we have read."""
    expected = {
        b"accept": b"application/json, text/event-stream",
        b"content-type": b"application/json",
    }
    passed = [h for h in scope["headers"] if h[0] not in (*expected, b"mcp-session-id")]

    async def send_with_headers(event: Message) -> None:
        if event["type"] == "http.response.start":
            kept = [header for header in event["headers"] if header[0] != b"cache-control"]
            event = {**event, "headers": kept + headers}
        await send(event)

    scope = {**scope, "headers": [*passed, *expected.items()], _CALL: call}
    # Unless the transport gets as far as the tool.
    call.log.end("malformed")
    again = bodies.replay(io.BytesIO(body.removeprefix(BOM_UTF8)), receive)
    await _streaming.handle_request(scope, again, send_with_headers)
