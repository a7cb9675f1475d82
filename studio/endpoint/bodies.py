"""Reads a request's body within a limit, and hands it on to whoever reads it next."""

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive


async def read(receive: Receive, limit: int) -> bytes | None:
    """None as soon as it is over the limit."""
    chunks, size = [], 0
    while True:
        event = await receive()
        if event["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(event["body"])
        size += len(event["body"])
        if size > limit:
            return None
        if not event["more_body"]:
            return b"".join(chunks)


def replay(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
