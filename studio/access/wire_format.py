"""Gives a result the shape that a protocol version expects."""

from functools import cache
from typing import Any

from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import serialize_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from studio import __version__

SERVER_INFO = {"name": "scope-studio", "title": "Scope Studio", "version": __version__}
_STAMP = {SERVER_INFO_META_KEY: SERVER_INFO}


def shaped(method: str, version: str, result: dict[str, Any]) -> dict[str, Any]:
    """The SDK checks it, and drops whatever that version does not have."""
    result = serialize_server_result(method, version, result)
    if version in MODERN_PROTOCOL_VERSIONS:
        result["_meta"] = _STAMP
    return result


@cache
def _frame(version: str) -> dict[str, Any]:
    return shaped("tools/call", version, call_result([], structuredContent={}))


def call_result(content: list[dict[str, Any]], **more: object) -> dict[str, Any]:
    return {"content": content, "isError": False, "resultType": "complete", **more}


def shaped_call_result(version: str, result: dict[str, Any]) -> dict[str, Any]:
    """A structured result and its text are the same in every version, so the frame is reused."""
    if "structuredContent" not in result:
        return shaped("tools/call", version, result)
    return _frame(version) | {
        "content": result["content"],
        "structuredContent": result["structuredContent"],
    }
