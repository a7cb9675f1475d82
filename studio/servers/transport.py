"""Streamable HTTP: sends one JSON-RPC message to a server, and reads the reply within a limit."""

import asyncio
import os
import re
import socket
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
import orjson
from mcp_types import INVALID_REQUEST, UNSUPPORTED_PROTOCOL_VERSION
from yarl import URL

from studio import __version__
from studio.access.tool_call import Progress
from studio.access.tool_spec import Json
from studio.core import outbound
from studio.servers import failures, jsonrpc
from studio.servers.event_stream import EventStream
from studio.servers.failures import ServerFailure
from studio.servers.jsonrpc import Message

SESSION_HEADER = "Mcp-Session-Id"
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",
    "Content-Type": "application/json",
    "User-Agent": f"scope-studio/{__version__}",
}
_CONNECT_SECONDS = 10
# Under the five of Node and uvicorn. A call sent as the server hangs up could not be repeated.
_KEEP_ALIVE_SECONDS = 4
# A reply that passes this size waits for a turn, which bounds the memory that a server can take.
_LARGEST_UNQUEUED = 2**18
_LARGE_REPLIES_AT_ONCE = 4
# How the SDKs' servers turn a request away, with 400, before it has reached any tool.
_LOST_SESSION = re.compile(
    r"(?i)(no (valid|such)|missing|invalid|unknown) (mcp-)?session|session not found"
    r"|session-id header is required|server not initialized|unsupported protocol version"
)
# The codes that those come with. Any other may be a tool's own, whatever its words.
_TRANSPORT_CODES = (INVALID_REQUEST, -32000, -32001)


class Pool:
    """The connections to one server, which belong to the event loop that made them."""

    def __init__(self, url: str, socket_path: str = "") -> None:
        self.url = URL(url)
        proxy = "" if socket_path else outbound.proxy_for(url)
        connector: aiohttp.BaseConnector
        if socket_path:
            connector = aiohttp.UnixConnector(socket_path, limit=0)
        elif proxy.startswith("socks"):
            from aiohttp_socks import ProxyConnector

            # It resolves names at the proxy, and so has no scheme of its own for that.
            connector = ProxyConnector.from_url(proxy.replace("5h:", "5:", 1), **_tcp_options())
        else:
            connector = aiohttp.TCPConnector(**_tcp_options())
        self.http = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy if proxy.startswith("http") else None,
            # A cookie would carry one person's state to the next.
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
        )
        self.large_replies = asyncio.Semaphore(_LARGE_REPLIES_AT_ONCE)


def _tcp_options() -> Json:
    return {"limit": 0, "keepalive_timeout": _KEEP_ALIVE_SECONDS, "ssl": outbound.tls_context()}


@dataclass(slots=True)
class Peer:
    """A server as one account reaches it."""

    pool: Pool
    largest_reply: int
    headers: dict[str, str] = field(repr=False)
    is_program: bool = False
    on_tools_changed: Callable[[], None] | None = None


def _why_unreachable(error: BaseException) -> str:
    if outbound.is_bad_certificate(error):
        return outbound.BAD_CERTIFICATE
    if isinstance(error, aiohttp.ClientSSLError):
        return "The TLS handshake failed. Is it an http address?"
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return "The proxy cannot be reached, or refused the connection."
    if isinstance(error, TimeoutError):
        return f"No connection was made within {_CONNECT_SECONDS} seconds."
    if isinstance(getattr(error, "os_error", None), socket.gaierror):
        return "Its host name is not known."
    number = getattr(error, "errno", None)
    return f"{os.strerror(number)}." if number else f"The connection failed: {error}"


@contextmanager
def _as_failures() -> Iterator[None]:
    try:
        yield
    except (
        aiohttp.ClientConnectorError,
        aiohttp.ConnectionTimeoutError,
        aiohttp.ClientHttpProxyError,
    ) as error:
        raise ServerFailure(
            "cannot be reached", _why_unreachable(error), may_have_run=False
        ) from None
    except aiohttp.ClientResponseError:
        raise failures.not_mcp("It is not HTTP. Is it an https address?") from None
    except (aiohttp.ClientError, OSError) as error:
        raise ServerFailure("broke off its reply", f"{type(error).__name__}.") from None
    except Exception as error:
        if type(error).__module__.startswith(("aiohttp_socks", "python_socks")):
            cause = "The SOCKS proxy cannot be reached, or refused the connection."
            raise ServerFailure("cannot be reached", cause, may_have_run=False) from None
        raise


async def _open(
    peer: Peer, method: str, headers: dict[str, str], body: bytes | None = None
) -> aiohttp.ClientResponse:
    """Sends a request. It follows one redirect within the origin, as for a missing slash."""
    pool, headers = peer.pool, _HEADERS | peer.headers | headers
    response = await pool.http.request(
        method, pool.url, data=body, headers=headers, allow_redirects=False
    )
    if response.status not in (307, 308):
        return response
    response.release()
    with suppress(ValueError):
        target = pool.url.join(URL(response.headers.get("Location", "")))
        if target.origin() == pool.url.origin() and not target.user:
            return await pool.http.request(
                method, target, data=body, headers=headers, allow_redirects=False
            )
    raise ServerFailure(
        "redirects to another origin",
        "Secrets go only to the origin that was given. Add it under its new address.",
        may_have_run=False,
    )


async def _chunks(
    peer: Peer, response: aiohttp.ClientResponse, stream: EventStream | None = None
) -> AsyncGenerator[bytes]:
    """Yields the body. Of a stream, only the event that is being read counts as held in memory."""
    size, has_turn, turns = 0, False, peer.pool.large_replies
    try:
        while chunk := await response.content.readany():
            size += len(chunk)
            if size > peer.largest_reply:
                raise failures.too_large(peer.largest_reply)
            yield chunk
            is_large = (stream.unfinished_bytes if stream else size) > _LARGEST_UNQUEUED
            if is_large and not has_turn:
                has_turn = await turns.acquire()
            elif has_turn and not is_large:
                has_turn = False
                turns.release()
    finally:
        if has_turn:
            turns.release()


async def _whole_body(peer: Peer, response: aiohttp.ClientResponse) -> bytes:
    # Most replies come in one packet, and the smallest limit is above what is read ahead.
    if response.content.is_eof() and response.content.total_bytes <= _LARGEST_UNQUEUED:
        return response.content.read_nowait()
    async with aclosing(_chunks(peer, response)) as chunks:
        return b"".join([chunk async for chunk in chunks])


async def _refusal(response: aiohttp.ClientResponse, in_session: bool) -> ServerFailure:
    status = response.status
    if status in (401, 403):
        return failures.Unauthorized(status, response.headers.get("WWW-Authenticate", ""))
    body = await response.content.read(2**14)
    error = None
    with suppress(ServerFailure):
        error = jsonrpc.read_message(body).error
    said = error.message if error else "" if b"<" in body[:20] else body.decode(errors="replace")
    by_transport = error is None or error.code in _TRANSPORT_CODES
    # The specification says 404, but servers built on the TypeScript SDK's examples say 400.
    if (
        (status == 404 and in_session and by_transport)
        or (status == 400 and by_transport and _LOST_SESSION.search(said))
        or (status == 400 and error and error.code == UNSUPPORTED_PROTOCOL_VERSION)
    ):
        return failures.SessionLost(status, said)
    if error and status < 500:
        return failures.ErrorReply(error.code, said)
    return failures.HttpRefusal(status, said)


async def _read_events(
    peer: Peer,
    response: aiohttp.ClientResponse,
    stream: EventStream,
    headers: dict[str, str],
    request_id: str,
    progress: Progress | None,
) -> Message | None:
    """Returns the reply to the request, or None if the stream ends before it."""
    async with aclosing(_chunks(peer, response, stream)) as chunks:
        async for chunk in chunks:
            # Some servers keep a stream alive with events that are not JSON.
            objects = (data for data in stream.feed(chunk) if data.lstrip().startswith(b"{"))
            for message in map(jsonrpc.read_message, objects):
                if message.answers(request_id):
                    await _await_end(response)
                    return message
                if message.method and message.id is not None:
                    await notify(peer, headers, jsonrpc.answer_to(message))
                elif message.method == jsonrpc.TOOLS_CHANGED and peer.on_tools_changed:
                    peer.on_tools_changed()
                elif progress and (found := jsonrpc.progress_in(message)):
                    await progress(found[1])
    return None


async def _await_end(response: aiohttp.ClientResponse) -> None:
    """Waits a moment for a stream's end, without which its connection cannot be used again."""
    if not response.content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(0.02):
                await response.content.wait_eof()


async def _follow_stream(
    peer: Peer,
    response: aiohttp.ClientResponse,
    headers: dict[str, str],
    request_id: str,
    progress: Progress | None,
) -> Message:
    """Reads a streamed reply, and resumes it if the server hangs up and allows that."""
    stream = EventStream()
    reply = await _read_events(peer, response, stream, headers, request_id, progress)
    while reply is None and stream.last_id and SESSION_HEADER in headers:
        await asyncio.sleep(stream.retry_seconds)
        stream = stream.resumed()
        try:
            resumed = await _open(peer, "GET", headers | {"Last-Event-ID": stream.last_id})
        except aiohttp.ClientError:
            break
        async with resumed:
            if resumed.status != 200:
                break
            reply = await _read_events(peer, resumed, stream, headers, request_id, progress)
    if reply is None:
        raise ServerFailure("broke off its reply", "Its stream ended before the result.")
    return reply


async def exchange(
    peer: Peer, headers: dict[str, str], request: Json, progress: Progress | None = None
) -> Message:
    """Sends a request, once, and returns its reply. A session that opens is added to `headers`."""
    with _as_failures():
        async with await _open(peer, "POST", headers, orjson.dumps(request)) as response:
            if response.status != 200:
                raise await _refusal(response, SESSION_HEADER in headers)
            if session_id := response.headers.get(SESSION_HEADER):
                headers.setdefault(SESSION_HEADER, session_id)
            kind = response.headers.get("Content-Type", "").lower()
            if kind.startswith("text/event-stream"):
                return await _follow_stream(peer, response, headers, request["id"], progress)
            if "json" not in kind:
                raise failures.not_mcp(f"Its content type is {kind[:60]!r}. Is the path right?")
            reply = jsonrpc.read_message(await _whole_body(peer, response))
    if not reply.answers(request["id"]):
        raise failures.not_mcp("It is not the answer to the request.")
    return reply


async def notify(peer: Peer, headers: dict[str, str], message: Json) -> None:
    """Sends a message that has no reply. The next request shows whether the server is well."""
    with suppress(ServerFailure), _as_failures():
        (await _open(peer, "POST", headers, orjson.dumps(message))).release()


async def end_session(peer: Peer, headers: dict[str, str]) -> None:
    with suppress(ServerFailure, TimeoutError):
        async with asyncio.timeout(3):
            with _as_failures():
                (await _open(peer, "DELETE", headers)).release()
