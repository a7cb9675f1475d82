"""The MCP client: opens a session in either protocol generation, lists tools, and calls one."""

import asyncio
import secrets
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

import msgspec
import orjson
from mcp.shared import inbound
from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    CLIENT_INFO_META_KEY,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    PROTOCOL_VERSION_META_KEY,
    URL_ELICITATION_REQUIRED,
)
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    LATEST_MODERN_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from studio.access.tool_call import Progress
from studio.access.tool_spec import Json
from studio.access.wire_format import SERVER_INFO, ForwardedResult
from studio.servers import failures, jsonrpc, transport
from studio.servers.background import in_background
from studio.servers.failures import ErrorReply, HttpRefusal, ServerFailure
from studio.servers.transport import SESSION_HEADER, Peer

MOST_TOOLS = 1000
STUCK_AFTER_SECONDS = 3
_ASKS = "needs an answer from the user or the assistant, and such questions are not forwarded"
# Web processes share a session, within which no id may be used twice.
_request_ids = map(f"{secrets.token_hex(4)}-{{}}".format, count(1))


class Session(NamedTuple):
    version: str
    # Empty for a server that keeps no state.
    id: str = ""

    @property
    def is_modern(self) -> bool:
        return self.version in MODERN_PROTOCOL_VERSIONS

    def headers(self) -> dict[str, str]:
        version = {inbound.MCP_PROTOCOL_VERSION_HEADER: self.version}
        return version | {SESSION_HEADER: self.id} if self.id else version


async def _request(
    peer: Peer,
    session: Session,
    headers: dict[str, str],
    method: str,
    params: Json,
    progress: Progress | None = None,
) -> msgspec.Raw:
    """Returns the result as it was sent. If the caller is cancelled, the server is told."""
    request_id, meta = next(_request_ids), params.get("_meta", {})
    if session.is_modern:
        headers[inbound.MCP_METHOD_HEADER] = method
        meta = meta | {
            PROTOCOL_VERSION_META_KEY: session.version,
            CLIENT_INFO_META_KEY: SERVER_INFO,
            CLIENT_CAPABILITIES_META_KEY: {},
        }
    if progress:
        meta = meta | {"progressToken": request_id}
    params = params | {"_meta": meta} if meta else params
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    try:
        reply = await transport.exchange(peer, headers, request, progress)
    except asyncio.CancelledError:
        # Over HTTP in the newer generation, hanging up says so.
        if method == "tools/call" and (peer.is_program or not session.is_modern):
            in_background(_cancel(peer, session, request_id))
        raise
    if reply.error and peer.is_program and reply.error.code == jsonrpc.PROGRAM_FAILED:
        raise ServerFailure(reply.error.message, jsonrpc.parse(reply.error.data, str))
    if reply.error:
        raise ErrorReply(reply.error.code, reply.error.message)
    if not reply.result:
        raise failures.not_mcp("It has neither a result nor an error.")
    return reply.result


async def _cancel(peer: Peer, session: Session, request_id: str) -> None:
    notice = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
    await transport.notify(peer, session.headers(), {"jsonrpc": "2.0", **notice})


class _Greeting(msgspec.Struct, rename="camel"):
    protocol_version: str = ""
    supported_versions: list[str] = []


async def _discover(peer: Peer, opened: dict[str, str]) -> Session:
    session = Session(LATEST_MODERN_VERSION)
    opened |= session.headers()
    result = await _request(peer, session, opened, "server/discover", {})
    if session.version not in jsonrpc.parse(result, _Greeting).supported_versions:
        raise ErrorReply(0, "It shares no protocol version with us.")
    return Session(session.version, opened.get(SESSION_HEADER, ""))


async def _initialize(peer: Peer, opened: dict[str, str]) -> Session:
    asked = Session(LATEST_HANDSHAKE_VERSION)
    params = {"protocolVersion": asked.version, "capabilities": {}, "clientInfo": SERVER_INFO}
    result = await _request(peer, asked, opened, "initialize", params)
    version = jsonrpc.parse(result, _Greeting).protocol_version
    if version not in HANDSHAKE_PROTOCOL_VERSIONS:
        raise ErrorReply(0, f"It speaks the protocol version {version[:20]!r}, and we do not.")
    session = Session(version, opened.get(SESSION_HEADER, ""))
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    await transport.notify(peer, session.headers(), ready)
    return session


async def _try_opening(peer: Peer, modern: bool) -> Session:
    opened: dict[str, str] = {}
    try:
        return await (_discover if modern else _initialize)(peer, opened)
    except BaseException:
        # Or a program that was started for this would run on.
        if session_id := opened.get(SESSION_HEADER):
            in_background(transport.end_session(peer, {SESSION_HEADER: session_id}))
        raise


async def open_session(peer: Peer) -> Session:
    """Tries both generations. For a program the older is first, since some hang on the newer."""
    try:
        return await _try_opening(peer, modern=not peer.is_program)
    except (ErrorReply, HttpRefusal):
        return await _try_opening(peer, modern=peer.is_program)


async def close_session(peer: Peer, session: Session) -> None:
    if session.id:
        await transport.end_session(peer, session.headers())


async def close_if_stuck(peer: Peer, session: Session) -> None:
    """Ends a program that no longer answers at all, so that the next call starts a new one."""
    method = "server/discover" if session.is_modern else "ping"
    try:
        async with asyncio.timeout(STUCK_AFTER_SECONDS):
            await _request(peer, session, session.headers(), method, {})
    except TimeoutError:
        await close_session(peer, session)
    except ServerFailure:
        return


class _Page(msgspec.Struct, rename="camel"):
    tools: list[msgspec.Raw]
    next_cursor: str | None = None


def _definition(raw: msgspec.Raw) -> Json:
    try:
        definition: Json = orjson.loads(bytes(raw))
        # What is nested too deeply to be written could not be listed either.
        orjson.dumps({"result": {"tools": [definition]}})
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise failures.not_mcp(f"A tool's definition cannot be read: {error}.") from None
    name = definition.get("name") if isinstance(definition, dict) else None
    if not (isinstance(name, str) and 0 < len(name) <= 1000 and "\0" not in name):
        raise failures.not_mcp("It lists a tool that has no name.")
    return definition


async def list_tools(peer: Peer, session: Session) -> list[Json]:
    """Returns every page's definitions. Together they may be as large as one reply."""
    tools: list[Json] = []
    cursors: dict[str, None] = {}
    params: Json = {}
    size = 0
    while True:
        result = await _request(peer, session, session.headers(), "tools/list", params)
        page = jsonrpc.parse(result, _Page)
        if (size := size + len(result)) > peer.largest_reply:
            raise failures.too_large(peer.largest_reply)
        if len(tools) + len(page.tools) > MOST_TOOLS:
            raise ServerFailure(f"lists more than {MOST_TOOLS:,} tools")
        tools += map(_definition, page.tools)
        if not page.next_cursor:
            return tools
        if page.next_cursor in cursors or len(cursors) >= MOST_TOOLS:
            raise failures.not_mcp("The pages of its list of tools never end.")
        cursors[page.next_cursor], params = None, {"cursor": page.next_cursor}


class _Block(msgspec.Struct):
    type: str


class _Outline(msgspec.Struct, rename="camel"):
    """The parts of a result that we act on, or that every client needs to be sound."""

    content: list[_Block] | None = None
    is_error: bool | None = None
    result_type: str | None = None
    meta: dict[str, msgspec.Raw] | None = msgspec.field(default=None, name="_meta")


def _forwarded(result: msgspec.Raw) -> ForwardedResult:
    outline = jsonrpc.parse(result, _Outline)
    if outline.result_type not in (None, "complete"):
        raise ServerFailure(_ASKS, may_have_run=False)
    fields = {name: bytes(raw) for name, raw in jsonrpc.parse(result, _FIELDS).items()}
    given = {name: value for name, value in fields.items() if value != b"null"}
    return ForwardedResult(given, jsonrpc.verbatim(outline.meta or {}), bool(outline.is_error))


_FIELDS = dict[str, msgspec.Raw]


async def call_tool(
    peer: Peer,
    session: Session,
    params: Json,
    mirrored: Mapping[str, str],
    progress: Progress | None,
) -> ForwardedResult:
    """`mirrored` are the headers that repeat arguments, as the newer generation may ask."""
    headers = session.headers()
    if session.is_modern:
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(params["name"])
        headers |= mirrored
    try:
        return _forwarded(await _request(peer, session, headers, "tools/call", params, progress))
    except ErrorReply as error:
        if error.code in (MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED):
            raise ServerFailure(_ASKS, error.cause, may_have_run=False) from None
        raise
