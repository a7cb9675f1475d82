"""Reads request bodies on the event loop, so that a slow sender holds no thread and no memory."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from django.conf import settings
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from studio.core.fair_queue import FairQueue
from studio.errors import Refusal
from studio.reasons import Reason

# Up to this size a body stays in memory.
SMALL = 2**16
SILENT_SECONDS = 20
LONGEST_SECONDS = 600
# On disk at once, from one sender.
MOST_WAITING_BYTES = 2 * 2**30
_CHUNK = 2**18

_writing = FairQueue(2, each=1)
_waiting_bytes: Counter[Hashable] = Counter()


class BodyRefused(Refusal):
    def __init__(self, status: int, reason: Reason, message: str) -> None:
        super().__init__(message, reason=reason)
        self.status = status


async def _chunks(receive: Receive) -> AsyncIterator[bytes]:
    deadline, more = asyncio.get_running_loop().time() + LONGEST_SECONDS, True
    while more:
        chunk, more = await _next_chunk(receive, deadline)
        yield chunk


async def _next_chunk(receive: Receive, deadline: float) -> tuple[bytes, bool]:
    now = asyncio.get_running_loop().time()
    try:
        async with asyncio.timeout_at(min(deadline, now + SILENT_SECONDS)):
            event = await receive()
    except TimeoutError:
        message = (
            f"The upload was too slow. It may pause for {SILENT_SECONDS} seconds, and take "
            f"{LONGEST_SECONDS // 60} minutes in all."
        )
        raise BodyRefused(408, Reason.TOO_SLOW, message) from None
    if event["type"] == "http.disconnect":
        raise ClientDisconnect
    return event["body"], event["more_body"]


async def read_small(receive: Receive) -> bytes:
    """For a body of at most `SMALL`. Most requests come this way, so it avoids a generator."""
    body, deadline, more = b"", asyncio.get_running_loop().time() + LONGEST_SECONDS, True
    while more:
        chunk, more = await _next_chunk(receive, deadline)
        body += chunk
    return body


@asynccontextmanager
async def spooled(
    receive: Receive, sender: Hashable, limit: int, too_large: str
) -> AsyncIterator[tuple[IO[bytes], int]]:
    """Gives the whole body as a file, and its size. `too_large` words the refusal over `limit`."""
    size = 0
    try:
        with SpooledTemporaryFile(SMALL, dir=str(settings.WORK_DIR)) as file:
            async for chunk in _chunks(receive):
                size += len(chunk)
                _waiting_bytes[sender] += len(chunk)
                if size > limit:
                    raise BodyRefused(413, Reason.TOO_LARGE, too_large)
                if size <= SMALL:
                    file.write(chunk)
                    continue
                if _waiting_bytes[sender] > MOST_WAITING_BYTES:
                    raise BodyRefused(
                        429, Reason.RATE_LIMIT, "Too many uploads at once. Send fewer."
                    )
                await _write_in_turn(file, chunk, sender)
            file.seek(0)
            yield file, size
    finally:
        _waiting_bytes[sender] -= size
        if not _waiting_bytes[sender]:
            del _waiting_bytes[sender]


async def _write_in_turn(file: IO[bytes], chunk: bytes, sender: Hashable) -> None:
    """A chunk at a time for each sender, however many connections they open."""
    try:
        async with _writing.take(sender):
            await asyncio.to_thread(file.write, chunk)
    except OSError:
        raise BodyRefused(
            503, Reason.UNAVAILABLE, "The server's disk is full or failing."
        ) from None


def replay(body: IO[bytes], receive: Receive) -> Receive:
    """Returns a `receive` that gives a body that has been read, and then whatever follows it."""
    more = True

    async def receive_again() -> Message:
        nonlocal more
        if not more:
            return await receive()
        chunk = body.read(_CHUNK)
        more = len(chunk) == _CHUNK
        return {"type": "http.request", "body": chunk, "more_body": more}

    return receive_again
