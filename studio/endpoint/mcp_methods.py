"""The table of MCP methods, each with its check and its handler. Any other method is refused."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import orjson
from django.urls import reverse
from mcp_types import CLIENT_CAPABILITIES_META_KEY, INVALID_PARAMS, METHOD_NOT_FOUND
from mcp_types.methods import CLIENT_REQUESTS, validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from studio.access.preview import asking_tools, list_result, visible_names
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.access.wire_format import SERVER_INFO, UNCACHED, shaped, shaped_call_result
from studio.activity.models import LIST_TOOLS
from studio.builtin import app_page
from studio.builtin.tool_list import INSTRUCTIONS
from studio.calls import asking, decisions, pipeline
from studio.core.database import write_in_thread
from studio.endpoint.replies import Rejection, challenge
from studio.errors import Refusal
from studio.reasons import Reason
from studio.servers import in_flight

_OTHER_TOOLS = (
    "The tools whose names begin with {} come from other servers, through Scope Studio. "
    "If one fails and may have run, check its effect before you call it again."
)
_ASKING = (
    "Some tools ask first. Such a call runs nothing, and returns a link. Give the user that link, "
    "and then repeat the call with exactly the same arguments."
)


class Method(NamedTuple):
    # Raises `Rejection` unless the caller may make this request.
    check: Callable[[ToolCall, Json], None]
    # Takes the protocol version and valid parameters, and returns the result.
    handle: Callable[[ToolCall, str, Json], Awaitable[object]]


def _any_credential(call: ToolCall, params: Json) -> None:
    """Allows whoever has been admitted."""


def _allowed_tool(call: ToolCall, params: Json) -> None:
    try:
        decisions.allow(call, params.get("name"))
    except Refusal as refusal:
        if isinstance(refusal, decisions.Withheld) and refusal.reason == Reason.SCOPE:
            raise _step_up(call, refusal) from None
        words = str(refusal)
        if isinstance(refusal, decisions.Withheld) and refusal.reason == Reason.NOT_LINKED:
            words += f" They can at {call.base_url}{reverse('link', args=[refusal.tool.group])}"
        raise Rejection(200, refusal.reason, words, code=INVALID_PARAMS) from None


def _listed_resource(call: ToolCall, params: Json) -> None:
    if not any(each["uri"] == params.get("uri") for each in app_page.listed(call)):
        words = "No such resource. Other servers' resources are not forwarded."
        raise Rejection(200, Reason.NOT_FOUND, words, code=INVALID_PARAMS)


def _step_up(call: ToolCall, withheld: decisions.Withheld) -> Rejection:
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


def _capabilities(call: ToolCall, of_client: Json) -> Json:
    """Our one resource is the MCP App, so only a client that can show it hears of resources."""
    capabilities: Json = {"tools": {"listChanged": False}}
    if app_page.EXTENSION in (of_client.get("extensions") or {}) and app_page.listed(call):
        extensions = {app_page.EXTENSION: {"mimeTypes": [app_page.MIME_TYPE]}}
        capabilities |= {"resources": {"listChanged": False}, "extensions": extensions}
    return capabilities


def _about_us(call: ToolCall, of_client: Json) -> Json:
    """Returns our capabilities, and instructions for the kinds of tool that the caller sees."""
    names = visible_names(call.registry, call.principal, call.narrowing)
    seen = [call.registry.tools[name] for name in names]
    servers = dict.fromkeys(f"{tool.group}_" for tool in seen if not tool.is_built_in)
    parts = [INSTRUCTIONS] if not servers or seen[0].is_built_in else []
    parts += [_OTHER_TOOLS.format(", ".join(servers))] if servers else []
    parts += [_ASKING] if asking_tools(call.registry, call.principal, names) else []
    return {"capabilities": _capabilities(call, of_client), "instructions": "\n\n".join(parts)}


async def _initialize(call: ToolCall, version: str, params: Json) -> object:
    asked = params["protocolVersion"]
    agreed = asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else HANDSHAKE_PROTOCOL_VERSIONS[-1]
    about = _about_us(call, params["capabilities"])
    result = {"protocolVersion": agreed, "serverInfo": SERVER_INFO, **about}
    return shaped("initialize", version, result)


async def _discover(call: ToolCall, version: str, params: Json) -> object:
    about = _about_us(call, params["_meta"][CLIENT_CAPABILITIES_META_KEY])
    result = {"supportedVersions": list(MODERN_PROTOCOL_VERSIONS), **about, **UNCACHED}
    return shaped("server/discover", version, result)


async def _ping(call: ToolCall, version: str, params: Json) -> object:
    return {}


async def _list_tools(call: ToolCall, version: str, params: Json) -> object:
    call.log.uses.add(LIST_TOOLS)
    names = visible_names(call.registry, call.principal, call.narrowing)
    return orjson.Fragment(list_result(call.registry, names, version))


async def _list_resources(call: ToolCall, version: str, params: Json) -> object:
    return shaped("resources/list", version, {"resources": app_page.listed(call), **UNCACHED})


async def _list_templates(call: ToolCall, version: str, params: Json) -> object:
    return shaped("resources/templates/list", version, {"resourceTemplates": [], **UNCACHED})


async def _read_resource(call: ToolCall, version: str, params: Json) -> object:
    return shaped("resources/read", version, {"contents": [app_page.contents(call)], **UNCACHED})


def _asked_client(version: str, params: Json) -> asking.Client:
    if version not in MODERN_PROTOCOL_VERSIONS:
        return asking.PLAIN
    modes = params["_meta"][CLIENT_CAPABILITIES_META_KEY].get("elicitation") or {}
    response = (params.get("inputResponses") or {}).get(asking.ELICITATION) or {}
    return asking.Client(
        modes.get("url") is not None, response.get("action") in ("decline", "cancel")
    )


async def _call_tool(call: ToolCall, version: str, params: Json) -> object:
    client = _asked_client(version, params) if call.asking else asking.PLAIN
    result = await pipeline.invoke(call, params.get("arguments") or {}, client)
    return shaped_call_result(version, result)


METHODS = {
    "initialize": Method(_any_credential, _initialize),
    "server/discover": Method(_any_credential, _discover),
    "ping": Method(_any_credential, _ping),
    LIST_TOOLS: Method(_any_credential, _list_tools),
    "tools/call": Method(_allowed_tool, _call_tool),
    "resources/list": Method(_any_credential, _list_resources),
    "resources/templates/list": Method(_any_credential, _list_templates),
    "resources/read": Method(_listed_resource, _read_resource),
}


async def take_notification(call: ToolCall, message: Json) -> None:
    """Acts on a cancellation, by which the older generation ends a forwarded or waiting call."""
    request_id, who = (message.get("params") or {}).get("requestId"), call.principal
    is_cancellation = message["method"] == "notifications/cancelled"
    may_be_open = call.registry.groups or asking_tools(
        call.registry, who, visible_names(call.registry, who)
    )
    if is_cancellation and may_be_open and isinstance(request_id, int | str):
        noting = partial(in_flight.note_cancellation, who.credential_id, request_id)
        await write_in_thread(noting, who.owner_id)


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
