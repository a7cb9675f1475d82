"""Database access from the event loop and from long-lived threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections, connection

_T = TypeVar("_T")
_Key = TypeVar("_Key")

UNAVAILABLE: tuple[type[Exception], ...] = (DatabaseError, InterfaceError, sqlite3.DatabaseError)
if settings.REDIS_URL:
    from redis import RedisError

    UNAVAILABLE += (RedisError,)
EMBEDDED = connection.vendor == "sqlite"

_threads = ThreadPoolExecutor(8, thread_name_prefix="database")


@contextmanager
def recycled_connection() -> Iterator[None]:
    """Outside a request nobody else returns a thread's connection, or drops a broken one."""
    try:
        yield
    finally:
        close_old_connections()


async def in_thread(work: Callable[[], _T], threads: Executor = _threads) -> _T:
    return await asyncio.get_running_loop().run_in_executor(threads, recycled_connection()(work))


class Batcher(Generic[_Key, _T]):
    """Serves all who are waiting with one trip over the network, off the event loop.

    A trip starts only after those it serves have asked, so nobody gets a stale answer.
    """

    def __init__(self, fetch: Callable[[list[_Key]], Sequence[_T]]) -> None:
        self._fetch = fetch
        self._waiting: list[tuple[_Key, asyncio.Future[_T]]] = []
        self._trips: asyncio.Task[None] | None = None
        # Its own, so that slow writes on the shared threads never hold up every request.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="batch")

    def ask(self, key: _Key) -> asyncio.Future[_T]:
        answer: asyncio.Future[_T] = asyncio.get_running_loop().create_future()
        self._waiting.append((key, answer))
        if self._trips is None or self._trips.done():
            self._trips = asyncio.create_task(self._serve_waiting())
        return answer

    async def _serve_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                values = await in_thread(
                    partial(self._fetch, [key for key, _ in batch]), self._thread
                )
            except Exception as error:
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for (_, answer), value in zip(batch, values, strict=True):
                    if not answer.done():
                        answer.set_result(value)
