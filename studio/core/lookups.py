"""Queries that every request runs, compiled once since that costs more than running them."""

import sqlite3
from asyncio import Future
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import orjson
from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from studio.core.batching import Batcher
from studio.core.database import EMBEDDED

Row = Sequence[Any]


@cache
def _loop_connection() -> sqlite3.Connection:
    """On the event loop: a WAL read waits for no writer, and is quicker than a hop to a thread."""
    database = sqlite3.connect(
        settings.DATABASES["default"]["NAME"],
        detect_types=sqlite3.PARSE_DECLTYPES,
        isolation_level=None,
    )
    database.execute("PRAGMA cache_size = -24000")
    return database


class Lookup:
    """Finds some columns of one row by a unique column, always from the database itself."""

    def __init__(self, rows: QuerySet[Any], unique: str, columns: Sequence[str]) -> None:
        keys = RawSQL("SELECT value FROM json_each(?)" if EMBEDDED else "SELECT unnest(%s)", [])  # noqa: S611
        query = rows.filter(**{f"{unique}__in": keys}).values_list(*columns, unique).query
        compiler = query.get_compiler("default")
        self._sql, _ = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])

        # What was read is never remembered, only what those very values convert to.
        @lru_cache(maxsize=4096)
        def converted(row: tuple[Any, ...]) -> Row:
            return tuple(next(compiler.apply_converters([row], converters))[:-1])

        self._converted = converted
        self._batches: Batcher[Any, Row | None] = Batcher(self._rows_for, blocks=not EMBEDDED)

    def _rows_for(self, keys: list[Any]) -> list[Row | None]:
        if EMBEDDED:
            rows = _loop_connection().execute(self._sql, [orjson.dumps(keys).decode()]).fetchall()
        else:
            kind = "bigint" if isinstance(keys[0], int) else "text"
            with connection.cursor() as cursor:
                cursor.execute(self._sql.replace("%s", f"%s::{kind}[]"), [keys])
                rows = cursor.fetchall()
        found = {row[-1]: self._converted(row) for row in rows}
        return [found.get(key) for key in keys]

    def row(self, key: str | int) -> Future[Row | None]:
        return self._batches.ask(key)
