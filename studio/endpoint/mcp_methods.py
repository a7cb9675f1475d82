"""The table of MCP methods, each with its check and its handler. Any other method is refused."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

import orjson
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND
from mcp_types.methods import CLIENT_REQUESTS, validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from studio.access.preview import visible_names
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.access.wire_format import SERVER_INFO, UNCACHED, shaped, shaped_call_result
from studio.activity.models import LIST_TOOLS
from studio.builtin.tool_list import INSTRUCTIONS
from studio.calls import pipeline
from studio.endpoint.replies import Rejection, challenge
from studio.errors import Refusal
from studio.reasons import Reason

_ABOUT_US = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}


class Method(NamedTuple):
    # Raises `Rejection` unless the caller may make this request.
    check: Callable[[ToolCall, Json], None]
    # Takes the protocol version and valid parameters, and returns the result.
    handle: Callable[[ToolCall, str, Json], Awaitable[object]]


def _any_credential(call: ToolCall, params: Json) -> None:
    """Allows whoever has been admitted."""


def _allowed_tool(call: ToolCall, params: Json) -> None:
    try:
        pipeline.allow(call, params.get("name"))
    except Refusal as refusal:
        if isinstance(refusal, pipeline.Withheld) and refusal.reason == Reason.SCOPE:
            raise _step_up(call, refusal) from None
        raise Rejection(200, refusal.reason, str(refusal), code=INVALID_PARAMS) from None


def _step_up(call: ToolCall, withheld: pipeline.Withheld) -> Rejection:
    """Returns the rejection on which an OAuth client asks its user for the missing scope."""
    wanted = call.registry.known_scopes([*call.principal.limits.scopes, withheld.tool.scope])
    return Rejection(
        403,
        withheld.reason,
        f"{withheld} Connect again and allow it, or use a key that has it.",
        headers=challenge(
            call.base_url, " ".join(wanted), "insufficient_scope", withheld.denial.message
        ),
    )


async def _initialize(call: ToolCall, version: str, params: Json) -> object:
    asked = params["protocolVersion"]
    agreed = asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else HANDSHAKE_PROTOCOL_VERSIONS[-1]
    result = {"protocolVersion": agreed, "serverInfo": SERVER_INFO, **_ABOUT_US}
    return shaped("initialize", version, result)


async def _discover(call: ToolCall, version: str, params: Json) -> object:
    result = {"supportedVersions": list(MODERN_PROTOCOL_VERSIONS), **_ABOUT_US, **UNCACHED}
    return shaped("server/discover", version, result)


async def _ping(call: ToolCall, version: str, params: Json) -> object:
    return {}


async def _list_tools(call: ToolCall, version: str, params: Json) -> object:
    call.log.uses.add(LIST_TOOLS)
    names = visible_names(call.registry, call.principal, call.narrowing)
    return orjson.Fragment(call.registry.list_result(names, version))


async def _call_tool(call: ToolCall, version: str, params: Json) -> object:
    return shaped_call_result(version, await pipeline.invoke(call, params.get("arguments") or {}))


METHODS = {
    "initialize": Method(_any_credential, _initialize),
    "server/discover": Method(_any_credential, _discover),
    "ping": Method(_any_credential, _ping),
    LIST_TOOLS: Method(_any_credential, _list_tools),
    "tools/call": Method(_allowed_tool, _call_tool),
}


def checked_method(call: ToolCall, version: str, message: Json) -> Method:
    """Returns the message's method, once the caller is allowed and the parameters are valid."""
    name, modern = message["method"], version in MODERN_PROTOCOL_VERSIONS
    method = METHODS.get(name)
    # Any other name is text of the caller's choosing, which the log does not keep.
    call.log.tool = name if method else "other"
    if method is None or (name, version) not in CLIENT_REQUESTS:
        status = 404 if modern else 200
        raise Rejection(
            status, Reason.MALFORMED, "Method not found", code=METHOD_NOT_FOUND, data=name
        )
    method.check(call, message.get("params") or {})
    try:
        validate_client_request(name, version, message.get("params"))
    except ValidationError as failure:
        problem = failure.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        status = 400 if modern and "_meta" in problem["loc"] else 200
        words = f"Invalid request parameters. {where}: {problem['msg']}."
        raise Rejection(status, Reason.MALFORMED, words, code=INVALID_PARAMS) from None
    return method
