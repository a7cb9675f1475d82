"""Database access from the event loop and from long-lived threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from django.conf import settings
from django.db import (
    InterfaceError,
    OperationalError,
    ProgrammingError,
    close_old_connections,
    connection,
)

_T = TypeVar("_T")

# Not a broken constraint, which is a bug. A missing table or right is a ProgrammingError.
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
