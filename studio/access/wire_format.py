"""Gives a result the shape that a protocol version expects."""

from functools import cache

import orjson
from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import serialize_server_result
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from studio import __version__
from studio.access.tool_spec import Json

# Newest first.
PROTOCOL_VERSIONS = (*MODERN_PROTOCOL_VERSIONS, *reversed(HANDSHAKE_PROTOCOL_VERSIONS))
SERVER_INFO = {"name": "scope-studio", "title": "Scope Studio", "version": __version__}
# No lifetime, since a change to a credential holds from its next request.
UNCACHED = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}


def shaped(method: str, version: str, result: Json) -> Json:
    """Returns the result as the SDK has checked it, without what that version lacks."""
    result = serialize_server_result(method, version, result)
    if version in MODERN_PROTOCOL_VERSIONS:
        result["_meta"] = result.get("_meta", {}) | {SERVER_INFO_META_KEY: SERVER_INFO}
    return result


def serialized_tools(definitions: list[Json]) -> dict[str, list[bytes]]:
    """Returns the definitions as JSON, for each protocol version."""
    listed = {"tools": definitions, **UNCACHED}
    return {
        version: list(map(orjson.dumps, shaped("tools/list", version, listed)["tools"]))
        for version in PROTOCOL_VERSIONS
    }


def list_frame(version: str) -> Json:
    """Returns the result of `tools/list` without any tool."""
    return shaped("tools/list", version, {"tools": [], **UNCACHED})


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def call_result(content: list[Json], **more: object) -> Json:
    return {"content": content, "isError": False, "resultType": "complete", **more}


class PlainSuccess(dict[str, object]):
    """A structured result and its text, which are the same in every protocol version."""

    def __init__(self, structured: Json) -> None:
        text = text_block(orjson.dumps(structured).decode())
        super().__init__(content=[text], structuredContent=structured)


@cache
def _success_frame(version: str) -> Json:
    return shaped("tools/call", version, call_result([], structuredContent={}))


def shaped_call_result(version: str, result: Json) -> Json:
    """Shapes a tool's result. The most frequent kind skips the SDK, which would copy all of it."""
    if isinstance(result, PlainSuccess):
        return _success_frame(version) | result
    return shaped("tools/call", version, {"resultType": "complete", **result})
