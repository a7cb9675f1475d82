"""Reads one JSON-RPC message from a request, and tells which protocol version it speaks."""

from codecs import BOM_UTF8
from typing import Any
from urllib.parse import parse_qs

import orjson
from mcp.shared import inbound
from mcp_types import (
    DEFAULT_NEGOTIATED_VERSION,
    HEADER_MISMATCH,
    PARSE_ERROR,
    PROTOCOL_VERSION_META_KEY,
    JSONRPCNotification,
    JSONRPCRequest,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError

from studio.access import narrowing
from studio.access.decision import Narrowing
from studio.access.registry import Registry
from studio.access.tool_spec import Json, ToolSpec
from studio.access.wire_format import PROTOCOL_VERSIONS
from studio.endpoint import bodies
from studio.endpoint.proxy import Inbound
from studio.endpoint.replies import Rejection
from studio.errors import Refusal
from studio.reasons import Reason

LARGEST_BODY = 16 * 2**20
# Counted by punctuation, so it must leave room for the longest prompt made of nothing else.
MOST_VALUES = 250_000
TOO_LARGE = f"The request is over {LARGEST_BODY >> 20} MiB. Send a large image to its uploadUrl."
_NO_BATCHES = "Send one JSON-RPC object. This server takes no batches, even for 2025-03-26."


def read_narrowing(request: Inbound, registry: Registry) -> Narrowing:
    scope = request.headers.get("x-mcp-scope", "")
    tools = request.headers.get("x-mcp-tools", "")
    if query := request.scope["query_string"]:
        given = parse_qs(query.decode("latin-1"))
        scope = scope or ",".join(given.get("scope", ()))
        tools = tools or ",".join(given.get("tools", ()))
    try:
        return narrowing.parse(registry, scope, tools)
    except Refusal as refusal:
        raise Rejection(413, refusal.reason, str(refusal)) from None


def is_small(request: Inbound) -> bool:
    """Whether its body may be read straight into memory. Refuses one announced as too large."""
    announced = int(request.headers.get("content-length", 0))
    if announced > LARGEST_BODY:
        raise Rejection(413, Reason.TOO_LARGE, TOO_LARGE)
    return announced <= bodies.SMALL and "transfer-encoding" not in request.headers


def decode(body: bytes) -> dict[str, Any]:
    # Parsed, a full body of tiny values would take most of a gigabyte.
    if len(body) > MOST_VALUES and sum(map(body.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise Rejection(413, Reason.TOO_LARGE, f"The request has over {MOST_VALUES:,} JSON values.")
    try:
        message = orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        words = f"The body is not valid JSON: {error}."
        raise Rejection(400, Reason.MALFORMED, words, code=PARSE_ERROR) from None
    if not isinstance(message, dict):
        raise Rejection(400, Reason.MALFORMED, _NO_BATCHES)
    return message


def id_of(message: dict[str, Any]) -> int | str | None:
    request_id = message.get("id")
    return request_id if type(request_id) in (int, str) else None


def _rejected(verdict: inbound.InboundLadderRejection) -> Rejection:
    return Rejection(400, Reason.MALFORMED, verdict.message, code=verdict.code, data=verdict.data)


def protocol_version(message: dict[str, Any], headers: dict[str, str]) -> str | None:
    """Checks a message and returns its version, or None for a notification."""
    try:
        (JSONRPCRequest if "id" in message else JSONRPCNotification).model_validate(message)
    except ValidationError as error:
        problem = error.errors()[0]
        words = f"Not a JSON-RPC 2.0 request. {problem['loc'][0]}: {problem['msg']}."
        raise Rejection(400, Reason.MALFORMED, words) from None
    version = headers.get(inbound.MCP_PROTOCOL_VERSION_HEADER) or DEFAULT_NEGOTIATED_VERSION
    has_handshake = version in HANDSHAKE_PROTOCOL_VERSIONS
    params = message.get("params") or {}
    meta = params.get("_meta")
    enveloped = "id" in message and isinstance(meta, dict) and PROTOCOL_VERSION_META_KEY in meta
    # With an envelope, the SDK's checks have an order of their own, and end with this one.
    if not enveloped and (
        bad := inbound.unsupported_protocol_version_rejection(version, PROTOCOL_VERSIONS)
    ):
        raise _rejected(bad)
    if "id" not in message:
        return None
    if enveloped or not has_handshake:
        verdict = inbound.classify_inbound_request(message, headers=headers)
        if isinstance(verdict, inbound.InboundLadderRejection):
            raise _rejected(verdict)
        return verdict.protocol_version
    # These versions do not ask for the header, but a gateway may have trusted it.
    named = headers.get(inbound.MCP_NAME_HEADER)
    if (
        named is not None
        and "name" in params
        and inbound.decode_header_value(named) != params["name"]
    ):
        words = "The Mcp-Name header does not match the request body."
        raise Rejection(400, Reason.MALFORMED, words, code=HEADER_MISMATCH)
    return version


def require_mirrored_arguments(
    tool: ToolSpec, version: str, params: Json, headers: dict[str, str]
) -> None:
    """Refuses Mcp-Param headers that differ from the arguments which they must repeat."""
    if version not in HANDSHAKE_PROTOCOL_VERSIONS and tool.mirrors_arguments:
        schema, arguments = tool.definition["inputSchema"], params.get("arguments") or {}
        if verdict := inbound.validate_mcp_param_headers(schema, arguments, headers):
            raise _rejected(verdict)
