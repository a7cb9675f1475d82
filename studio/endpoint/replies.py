"""The HTTP replies of `/mcp`."""

from dataclasses import dataclass, field
from typing import Any

import orjson
from mcp_types import INVALID_REQUEST
from starlette.types import Send

Headers = list[tuple[bytes, bytes]]
NO_STORE = (b"cache-control", b"no-store")
_JSON = (b"content-type", b"application/json")


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Headers = field(default_factory=list)

    async def send(self, send: Send, shared_headers: Headers) -> None:
        headers = [*shared_headers, *self.headers, (b"content-length", b"%d" % len(self.body))]
        if self.body:
            headers.append(_JSON)
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body})


def result(request_id: Any, value: Any) -> Reply:
    return Reply(200, orjson.dumps({"jsonrpc": "2.0", "id": request_id, "result": value}))


class Rejection(Exception):
    """Ends a request with a JSON-RPC error. `reason` is for the call log."""

    def __init__(
        self,
        status: int,
        reason: str,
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
