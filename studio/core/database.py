"""Database access from the event loop and from long-lived threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections, connection
from django.db.models import Expression, QuerySet

_T = TypeVar("_T")

UNAVAILABLE = (DatabaseError, InterfaceError, sqlite3.DatabaseError)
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


class Key(Expression):
    """Stands for the value that a `Lookup` is given each time it runs."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@cache
def _loop_connection() -> sqlite3.Connection:
    return sqlite3.connect(
        settings.DATABASES["default"]["NAME"],
        detect_types=sqlite3.PARSE_DECLTYPES,
        isolation_level=None,
    )


class Lookup:
    """A `values_list` query for at most one row, compiled once because every request runs it.

    Compiling costs several times as much as running. On SQLite it runs on the event loop: a WAL
    read waits for no writer and takes less time than a hop to a thread.
    """

    def __init__(self, query: QuerySet[Any, Any]) -> None:
        self._compiler = query.query.get_compiler("default")
        self._sql, params = self._compiler.as_sql()
        self._params = list(params)
        self._key_at = next(at for at, param in enumerate(params) if isinstance(param, Key))
        self._converters = self._compiler.get_converters([c[0] for c in self._compiler.select])

    @cached_property
    def _sqlite_sql(self) -> str:
        return str(self._sql).replace("%s", "?")

    def _bound(self, key: str | int) -> list[Any]:
        params = self._params.copy()
        params[self._key_at] = key
        return params

    def _converted(self, rows: list[Any]) -> Sequence[Any] | None:
        return next(iter(self._compiler.apply_converters(rows, self._converters)), None)

    def _fetch(self, key: str | int) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(self._sql, self._bound(key))
            return list(cursor.fetchall())

    async def row(self, key: str | int) -> Sequence[Any] | None:
        if EMBEDDED:
            rows = _loop_connection().execute(self._sqlite_sql, self._bound(key)).fetchall()
        else:
            rows = await in_thread(lambda: self._fetch(key))
        return self._converted(rows)
