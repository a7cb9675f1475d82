"""Reads an engine's WebSocket in the job's own thread, and reconnects when it fails or drops.

The `websockets` client reads in a second thread while the first still writes the handshake.
An OpenSSL connection is not safe for that, so only the library's protocol is used here.
"""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx2
from websockets.client import ClientProtocol
from websockets.exceptions import WebSocketException
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from studio.core import outbound

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
# A connection is pinged after this much silence, and closed after as much again.
_QUIET_SECONDS = 20
_LARGEST_MESSAGE = 8 * 2**20


class _Connection:
    """One WebSocket connection. It follows no redirect, so `headers` go to this origin only."""

    def __init__(self, url: httpx2.URL, headers: dict[str, str]) -> None:
        address = parse_uri(str(url))
        self._protocol = ClientProtocol(address, max_size=_LARGEST_MESSAGE)
        request = self._protocol.connect()
        request.headers.update(headers)
        self._protocol.send_request(request)
        self._socket = socket.create_connection((address.host, address.port), _CONNECT_SECONDS)
        if address.secure:
            tls = outbound.tls_context()
            self._socket = tls.wrap_socket(self._socket, server_hostname=address.host)
        self._heard_at, self._pinged = time.monotonic(), False

    def finish_handshake(self) -> None:
        until = time.monotonic() + _CONNECT_SECONDS
        while self._protocol.state is State.CONNECTING:
            if (left := until - time.monotonic()) <= 0:
                raise TimeoutError("no answer to the handshake")
            self._exchange(left)

    def texts(self, seconds: float) -> list[bytes]:
        """Returns the text messages received, waiting up to `seconds` for data."""
        if not (events := self._protocol.events_received()):
            self._keep_alive()
            self._exchange(seconds)
            events = self._protocol.events_received()
        frames = (event for event in events if isinstance(event, Frame))
        return [bytes(frame.data) for frame in frames if frame.opcode is Opcode.TEXT and frame.fin]

    def _keep_alive(self) -> None:
        quiet = time.monotonic() - self._heard_at
        if self._protocol.state is not State.OPEN or quiet > 2 * _QUIET_SECONDS:
            raise ConnectionError("it was closed, or no longer answers")
        if quiet > _QUIET_SECONDS and not self._pinged:
            self._protocol.send_ping(b"")
            self._pinged = True

    def _exchange(self, seconds: float) -> None:
        self._flush()
        self._socket.settimeout(seconds)
        try:
            data = self._socket.recv(2**16)
        except TimeoutError:
            return
        if not data:
            raise ConnectionError("it was cut")
        self._heard_at, self._pinged = time.monotonic(), False
        self._protocol.receive_data(data)
        if self._protocol.handshake_exc:
            raise self._protocol.handshake_exc

    def _flush(self) -> None:
        self._socket.settimeout(_CONNECT_SECONDS)
        if data := b"".join(self._protocol.data_to_send()):
            self._socket.sendall(data)

    def close(self) -> None:
        with self._socket, suppress(OSError, WebSocketException):
            self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
            self._flush()


class Feed:
    """A best-effort stream of a WebSocket's text messages. It raises no network error."""

    def __init__(self, url: httpx2.URL, headers: dict[str, str]) -> None:
        """Takes the WebSocket's address in its http or https form."""
        self._url = url.copy_with(scheme=url.scheme.replace("http", "ws"))
        self._headers = headers
        # Not used when a proxy is set, since our own socket would bypass it.
        self._usable = not outbound.proxy_for(str(url))
        self._connection: _Connection | None = None
        self._retry_at, self._pause = 0.0, _FIRST_PAUSE

    def connect(self) -> None:
        """Connects, unless it is connected or failed a moment ago."""
        if self._connection or not self._usable or time.monotonic() < self._retry_at:
            return
        try:
            self._connection = _Connection(self._url, self._headers)
            self._connection.finish_handshake()
        except (OSError, WebSocketException) as error:
            self._retry_later(error)

    def messages(self, until: float) -> Iterator[bytes]:
        """Yields messages until that monotonic time. It ends early if there is no connection."""
        self.connect()
        try:
            while self._connection and (left := until - time.monotonic()) > 0:
                for text in self._connection.texts(left):
                    self._pause = _FIRST_PAUSE
                    yield text
        except (OSError, WebSocketException) as error:
            self._retry_later(error)

    def _retry_later(self, error: Exception) -> None:
        if self._pause == _FIRST_PAUSE:
            log.info("No progress from %s for now: %s", self._url.host, type(error).__name__)
        self.close()
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
