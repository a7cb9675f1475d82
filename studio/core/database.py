"""Database access from the event loop and from long-lived threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import anyio
from django.conf import settings
from django.db import (
    InterfaceError,
    OperationalError,
    ProgrammingError,
    close_old_connections,
    connection,
)

from studio.core.fair_queue import FairQueue

_T = TypeVar("_T")

# The errors that mean an outage. A violated constraint is a bug, so it is not among them.
# ProgrammingError covers a missing table or privilege.
UNAVAILABLE: tuple[type[Exception], ...] = (
    OperationalError,
    InterfaceError,
    ProgrammingError,
    sqlite3.DatabaseError,
)
if settings.REDIS_URL:
    from redis import RedisError

    UNAVAILABLE += (RedisError,)
EMBEDDED = connection.vendor == "sqlite"
if not EMBEDDED:
    import psycopg

    # The event loop's own connection raises the driver's errors, not Django's.
    UNAVAILABLE += (psycopg.OperationalError, psycopg.InterfaceError, psycopg.ProgrammingError)

# The threads for reads. Writes have their own, since a write can wait long for a lock.
_threads = ThreadPoolExecutor(8, thread_name_prefix="database")
_write_threads = ThreadPoolExecutor(6, thread_name_prefix="writer")
_write_turns = FairQueue(6, each=3)


def outage(error: BaseException) -> str:
    """Returns a sentence that says which part failed, for one of the `UNAVAILABLE` errors."""
    if type(error).__module__.startswith("redis"):
        return "Redis cannot be reached."
    words = str(error).lower()
    if "disk is full" in words or "no space left" in words:
        return "The server's disk is full."
    if "disk i/o error" in words:
        return "The server's disk is full or failing."
    if "is locked" in words:
        return "The database is locked by another writer."
    return "The database cannot be reached."


@contextmanager
def recycled_connection() -> Iterator[None]:
    """Releases the thread's database connection after the block, or drops it if it is broken.

    Django does this by itself only around a request.
    """
    try:
        yield
    finally:
        close_old_connections()


async def in_thread(work: Callable[[], _T], threads: Executor = _threads) -> _T:
    return await asyncio.get_running_loop().run_in_executor(threads, recycled_connection()(work))


async def write_in_thread(work: Callable[[], _T], owner_id: int) -> _T:
    async with _write_turns.take(owner_id):
        writing = asyncio.ensure_future(in_thread(work, _write_threads))
        try:
            return await asyncio.shield(writing)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, so a cancelled caller keeps its slot until the write
            # ends.
            with anyio.CancelScope(shield=True):
                await asyncio.gather(writing, return_exceptions=True)
            raise
