"""Gives a result the shape that a protocol version expects."""

from collections.abc import Mapping
from functools import cache
from typing import Any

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


def definition_for(version: str, definition: Json) -> Json:
    """Returns a tool's definition whole, but for an output schema that the version cannot hold."""
    output = definition.get("outputSchema")
    other_type = isinstance(output, dict) and output.get("type") != "object"
    if version in MODERN_PROTOCOL_VERSIONS or not other_type:
        return definition
    return {name: value for name, value in definition.items() if name != "outputSchema"}


def serialized_lists(definitions: list[Json]) -> dict[str, tuple[Json, dict[str, bytes]]]:
    """Returns, for each version, `tools/list` without any tool, and each definition as JSON."""
    whole = {each["name"]: orjson.dumps(each) for each in definitions}
    return {
        version: (
            shaped("tools/list", version, {"tools": [], **UNCACHED}),
            whole
            | {
                each["name"]: orjson.dumps(cut)
                for each in definitions
                if (cut := definition_for(version, each)) is not each
            },
        )
        for version in PROTOCOL_VERSIONS
    }


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def call_result(content: list[Json], **more: object) -> Json:
    return {"content": content, "isError": False, "resultType": "complete", **more}


class PlainSuccess(dict[str, object]):
    """A structured result, its text and any other blocks, which the caller's version knows."""

    def __init__(self, structured: Json, *blocks: Json) -> None:
        text = text_block(orjson.dumps(structured).decode())
        super().__init__(content=[text, *blocks], structuredContent=structured)


class ForwardedResult(dict[str, Any]):
    """Another server's result. Each field stays the JSON that was sent, and is not decoded."""

    def __init__(self, fields: Mapping[str, bytes], meta: Json, is_error: bool) -> None:
        super().__init__({name: orjson.Fragment(value) for name, value in fields.items()})
        self.setdefault("content", [])
        if "isError" in self:
            self["isError"] = is_error
        self._meta = {name: value for name, value in meta.items() if name != SERVER_INFO_META_KEY}
        self._is_object = fields.get("structuredContent", b"{").startswith(b"{")

    def shaped(self, version: str) -> Json:
        if version in MODERN_PROTOCOL_VERSIONS:
            meta = self._meta | {SERVER_INFO_META_KEY: SERVER_INFO}
            return self | {"resultType": "complete", "_meta": meta}
        absent = ("resultType", "_meta", *["structuredContent"] * (not self._is_object))
        result = {name: value for name, value in self.items() if name not in absent}
        return result | {"_meta": self._meta} if self._meta else result


@cache
def _success_frame(version: str) -> Json:
    return shaped("tools/call", version, call_result([], structuredContent={}))


def shaped_call_result(version: str, result: Json) -> Json:
    """Shapes a tool's result. The frequent kinds skip the SDK, which would copy all of it."""
    if isinstance(result, PlainSuccess):
        return _success_frame(version) | result
    if isinstance(result, ForwardedResult):
        return result.shaped(version)
    return shaped("tools/call", version, {"resultType": "complete", **result})
