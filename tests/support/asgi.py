"""An HTTP transport that hands requests to an ASGI application in this process, with no socket."""

import asyncio
import logging
import queue
import threading
from contextlib import contextmanager

import httpx2

log = logging.getLogger(__name__)

_CHUNK_BYTES = 2**16
# The application that answers for a port, and its event loop.
mounted = {}


class Transport(httpx2.HTTPTransport):
    """Uses a socket only for a port at which no application is mounted."""

    def handle_request(self, request):
        if request.url.port not in mounted:
            return super().handle_request(request)
        return _Exchange(request, *mounted[request.url.port]).response()


@contextmanager
def mount(application, port):
    """Runs the application, with its lifespan, on an event loop of its own."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    inbox, outbox = asyncio.Queue(), queue.Queue()

    async def send(message):
        outbox.put(message)

    def announce(event):
        loop.call_soon_threadsafe(inbox.put_nowait, {"type": f"lifespan.{event}"})
        answer = outbox.get(timeout=120)
        assert answer["type"] == f"lifespan.{event}.complete", answer

    lifespan = asyncio.run_coroutine_threadsafe(
        application({"type": "lifespan"}, inbox.get, send), loop
    )
    announce("startup")
    mounted[port] = application, loop
    try:
        yield
    finally:
        del mounted[port]
        announce("shutdown")
        lifespan.result(120)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


class _Exchange(httpx2.SyncByteStream):
    """One request and its reply, both streamed. Closing it is hanging up."""

    def __init__(self, request, application, loop):
        self._request, self._application, self._loop = request, application, loop
        self._inbox, self._outbox = asyncio.Queue(), queue.Queue()

    def response(self):
        self._serving = asyncio.run_coroutine_threadsafe(self._serve(), self._loop)
        for part in self._request.stream:
            for at in range(0, len(part), _CHUNK_BYTES):
                self._tell("http.request", body=part[at : at + _CHUNK_BYTES], more_body=True)
        self._tell("http.request", body=b"", more_body=False)
        head = self._hear()
        return httpx2.Response(head["status"], headers=head.get("headers"), stream=self)

    def __iter__(self):
        more = True
        while more:
            message = self._hear()
            more = message.get("more_body")
            if self._request.method != "HEAD":
                yield message.get("body", b"")

    def close(self):
        self._tell("http.disconnect")

    def _tell(self, kind, **message):
        self._loop.call_soon_threadsafe(self._inbox.put_nowait, {"type": kind, **message})

    def _hear(self):
        try:
            message = self._outbox.get(timeout=self._request.extensions["timeout"]["read"])
        except queue.Empty:
            self.close()
            raise httpx2.ReadTimeout("The application sent nothing in time.") from None
        if message is None:
            raise httpx2.RemoteProtocolError("The application ended without a whole reply.")
        return message

    async def _receive(self):
        message = await self._inbox.get()
        if message["type"] == "http.disconnect":
            # Everyone who asks hears of it.
            self._inbox.put_nowait(message)
        return message

    async def _send(self, message):
        self._outbox.put(message)

    async def _serve(self):
        url = self._request.url
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": self._request.method,
            "scheme": url.scheme,
            "path": url.path,
            "raw_path": url.raw_path.partition(b"?")[0],
            "root_path": "",
            "query_string": url.query,
            "headers": [(name.lower(), value) for name, value in self._request.headers.raw],
            "client": ("127.0.0.1", 50000),
            "server": ("127.0.0.1", url.port),
        }
        try:
            await self._application(scope, self._receive, self._send)
        except Exception:
            log.exception("The application raised")
        finally:
            self._outbox.put(None)
