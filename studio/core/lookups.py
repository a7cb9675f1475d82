"""Queries that every request runs, compiled once since that costs more than running them."""

import sqlite3
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Expression, QuerySet

from studio.core.database import EMBEDDED, Batcher

Row = Sequence[Any]
_KEY = "wanted.key"


class Key(Expression):
    """Stands for the value that a `Lookup` is given each time it runs."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "?" if EMBEDDED else _KEY, []


@cache
def _loop_connection() -> sqlite3.Connection:
    return sqlite3.connect(
        settings.DATABASES["default"]["NAME"],
        detect_types=sqlite3.PARSE_DECLTYPES,
        isolation_level=None,
    )


class Lookup:
    """A `values_list` query for at most one row, whose only parameter is a `Key`.

    On SQLite it runs on the event loop: a WAL read waits for no writer, and takes less time than
    a hop to a thread. On PostgreSQL the requests of one moment share a statement.
    """

    def __init__(self, query: QuerySet[Any, Any]) -> None:
        self._compiler = query.query.get_compiler("default")
        self._sql, _ = self._compiler.as_sql()
        self._converters = self._compiler.get_converters([c[0] for c in self._compiler.select])
        self._batches: Batcher[str | int, Row | None] = Batcher(self._rows_for)

    def _converted(self, rows: list[Any]) -> Row | None:
        return next(iter(self._compiler.apply_converters(rows, self._converters)), None)

    def _rows_for(self, keys: list[str | int]) -> list[Row | None]:
        kind = "bigint" if isinstance(keys[0], int) else "text"
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT found.*, {_KEY} FROM unnest(%s::{kind}[]) AS wanted(key),"  # noqa: S608
                f" LATERAL ({self._sql}) AS found",
                [list(set(keys))],
            )
            found = {row[-1]: self._converted([row[:-1]]) for row in cursor.fetchall()}
        return [found.get(key) for key in keys]

    async def row(self, key: str | int) -> Row | None:
        if EMBEDDED:
            return self._converted(_loop_connection().execute(self._sql, (key,)).fetchall())
        return await self._batches.ask(key)
