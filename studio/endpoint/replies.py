"""The HTTP replies of `/mcp`."""

from dataclasses import dataclass, field
from typing import Any

import orjson
from mcp_types import INVALID_REQUEST
from starlette.types import Send

from studio.reasons import Reason

Headers = list[tuple[bytes, bytes]]
_NO_STORE = (b"cache-control", b"no-store")
_JSON = (b"content-type", b"application/json")
# The second keeps nginx from holding events back.
_EVENT_STREAM = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Headers = field(default_factory=list)


class Sender:
    """Sends one reply: as JSON or, once a notification has gone before it, as a stream's end."""

    def __init__(self, send: Send) -> None:
        self._send, self._streaming = send, False
        self.headers = [_NO_STORE]

    async def _start(self, status: int, headers: Headers) -> None:
        headers = [*self.headers, *headers]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _event(self, data: bytes, *, more: bool) -> None:
        body = b"event: message\r\ndata: %b\r\n\r\n" % data
        await self._send({"type": "http.response.body", "body": body, "more_body": more})

    async def notify(self, method: str, params: dict[str, Any]) -> None:
        if not self._streaming:
            self._streaming = True
            await self._start(200, _EVENT_STREAM)
        notification = {"jsonrpc": "2.0", "method": method, "params": params}
        await self._event(orjson.dumps(notification), more=True)

    async def finish(self, reply: Reply) -> None:
        if self._streaming:
            return await self._event(reply.body, more=False)
        headers = [*reply.headers, (b"content-length", b"%d" % len(reply.body))]
        await self._start(reply.status, [*headers, _JSON] if reply.body else headers)
        return await self._send({"type": "http.response.body", "body": reply.body})


def result(request_id: Any, value: Any) -> Reply:
    return Reply(200, orjson.dumps({"jsonrpc": "2.0", "id": request_id, "result": value}))


class Rejection(Exception):
    """Ends a request with a JSON-RPC error. `reason` is for the call log."""

    def __init__(
        self,
        status: int,
        reason: Reason | None,
        message: str,
        *,
        code: int = INVALID_REQUEST,
        data: Any = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason
        self._error = {"code": code, "message": message} | ({"data": data} if data else {})
        self._headers = [(k.encode(), v.encode()) for k, v in (headers or {}).items()]

    def reply(self, request_id: Any) -> Reply:
        # MCP's schemas have no null id, though JSON-RPC itself does.
        known_id = {} if request_id is None else {"id": request_id}
        body = orjson.dumps({"jsonrpc": "2.0", **known_id, "error": self._error})
        return Reply(self.status, body, self._headers)


def challenge(base_url: str, scope: str, error: str = "", description: str = "") -> dict[str, str]:
    parameters = {
        "error": error,
        "error_description": description,
        "resource_metadata": f"{base_url}/.well-known/oauth-protected-resource/mcp",
        "scope": scope,
    }
    listed = ", ".join(f'{name}="{value}"' for name, value in parameters.items() if value)
    return {"www-authenticate": f"Bearer {listed}"}
