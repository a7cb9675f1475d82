"""Gives a result the shape that a protocol version expects."""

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
