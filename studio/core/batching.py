"""Lets the requests of one moment share a single trip to the database or to Redis."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from studio.core.database import in_thread

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Batcher(Generic[_Key, _Value]):
    """A trip starts only after those it serves have asked, so nobody gets a stale answer."""

    def __init__(self, fetch: Callable[[list[_Key]], Sequence[_Value]], *, blocks: bool) -> None:
        """Only a `fetch` that `blocks` is worth a thread, and it gets one of its own."""
        self._fetch = fetch
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="batch") if blocks else None
        self._waiting: list[tuple[_Key, asyncio.Future[_Value]]] = []
        self._trips: asyncio.Task[None] | None = None

    def ask(self, key: _Key) -> asyncio.Future[_Value]:
        answer: asyncio.Future[_Value] = asyncio.Future()
        self._waiting.append((key, answer))
        if self._trips is None or self._trips.done():
            self._trips = asyncio.create_task(self._serve_waiting())
        return answer

    async def _serve_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            trip = partial(self._fetch, [key for key, _ in batch])
            try:
                values = await in_thread(trip, self._thread) if self._thread else trip()
            except Exception as error:
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for (_, answer), value in zip(batch, values, strict=True):
                    if not answer.done():
                        answer.set_result(value)
