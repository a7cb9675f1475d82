"""Reads a server's JSON-RPC messages, leaving each payload as the bytes that were sent."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec
import orjson
from mcp_types import METHOD_NOT_FOUND

from studio.access.tool_spec import Json
from studio.servers.failures import not_mcp

_T = TypeVar("_T")
# What we can write back.
_Integer = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

TOOLS_CHANGED = "notifications/tools/list_changed"

# Our own, by which the host of the stdio programs tells of one that failed.
PROGRAM_FAILED = -32099
# Half of a surrogate pair is in the group. JavaScript sends one when it cuts text inside an emoji.
_ESCAPE = re.compile(r"(?i)\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|.)")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Error(msgspec.Struct):
    code: int
    message: str = ""
    data: msgspec.Raw = msgspec.Raw()


class Message(msgspec.Struct):
    id: _Integer | str | None = None
    method: str | None = None
    params: msgspec.Raw = msgspec.Raw()
    result: msgspec.Raw = msgspec.Raw()
    error: Error | None = None

    def answers(self, request_id: str) -> bool:
        """An error has no id if the server could not read the request."""
        return self.method is None and (
            self.id == request_id or (self.id is None and bool(self.error))
        )


def parse(data: bytes | str | msgspec.Raw, shape: type[_T]) -> _T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise not_mcp(f"{error}.") from None


def on_one_line(data: bytes) -> bytes:
    """Returns JSON as an event or a line of stdio can carry it. No string holds a raw newline."""
    return data.replace(b"\n", b" ").replace(b"\r", b" ")


def read_message(data: bytes) -> Message:
    text = on_one_line(data).decode("utf-8-sig", "replace")
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(lambda found: r"\ufffd" if found[1] else found[0], text)
    return parse(text, Message)


class _Progress(msgspec.Struct, rename="camel", omit_defaults=True):
    progress_token: int | str
    progress: _Integer | float
    total: _Integer | float | None = None
    message: str | None = None


def progress_in(message: Message) -> tuple[int | str, Json] | None:
    """Returns the token and the figures of a progress notification, or None for anything else."""
    if message.method != "notifications/progress":
        return None
    try:
        figures = msgspec.to_builtins(msgspec.json.decode(message.params, type=_Progress))
    except msgspec.DecodeError:
        return None
    return figures.pop("progressToken"), figures


def answer_to(request: Message) -> dict[str, Any]:
    """Answers a server's own request. We declare no capability, so only a ping succeeds."""
    if request.method == "ping":
        return {"jsonrpc": "2.0", "id": request.id, "result": {}}
    words = "Scope Studio forwards only tool calls: no sampling, elicitation or roots."
    return {
        "jsonrpc": "2.0",
        "id": request.id,
        "error": {"code": METHOD_NOT_FOUND, "message": words},
    }


def verbatim(fields: Mapping[str, msgspec.Raw]) -> Json:
    """Returns the fields in a form that orjson writes out exactly as they were sent."""
    return {name: orjson.Fragment(on_one_line(bytes(raw))) for name, raw in fields.items()}
