"""Queries that every request runs, compiled once since that costs more than running them."""

import sqlite3
from asyncio import Future
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any
from uuid import UUID

import orjson
from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from studio.core.batching import Batcher
from studio.core.database import EMBEDDED, in_thread

Row = Sequence[Any]
# A UUID goes as its hex digits.
Key = str | int


@cache
def _loop_connection() -> sqlite3.Connection:
    """On the event loop: a WAL read waits for no writer, and is quicker than a hop to a thread."""
    database = sqlite3.connect(settings.DATABASES["default"]["NAME"], isolation_level=None)
    database.execute("PRAGMA cache_size = -16000")
    return database


class Lookup:
    """Finds some columns of one row by a unique column, always from the database itself."""

    def __init__(self, rows: QuerySet[Any], unique: str, columns: Sequence[str]) -> None:
        key_type = rows.model._meta.get_field(unique).db_type(connection).partition("(")[0]
        listed = "value FROM json_each(?)" if EMBEDDED else f"unnest(%s::{key_type}[])"
        found = rows.filter(**{f"{unique}__in": RawSQL(f"SELECT {listed}", [])})  # noqa: S611
        compiler = found.values_list(*columns, unique).query.get_compiler("default")
        self._sql, _ = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])

        # What was read is never remembered, only what those very values convert to.
        @lru_cache(maxsize=4096)
        def converted(row: tuple[Any, ...]) -> tuple[Any, Row]:
            *values, key = next(compiler.apply_converters([row], converters))
            return key.hex if isinstance(key, UUID) else key, tuple(values)

        self._converted = converted
        self._batches: Batcher[Key, Row | None] = Batcher(self._fetch, blocks=not EMBEDDED)

    def _fetch(self, keys: list[Key]) -> list[Row | None]:
        if EMBEDDED:
            rows = _loop_connection().execute(self._sql, [orjson.dumps(keys).decode()]).fetchall()
        else:
            with connection.cursor() as cursor:
                cursor.execute(self._sql, [keys])
                rows = cursor.fetchall()
        found = dict(map(self._converted, rows))
        return [found.get(key) for key in keys]

    def row(self, key: Key) -> Future[Row | None]:
        return self._batches.ask(key)

    async def rows(self, keys: list[Key]) -> list[Row | None]:
        return self._fetch(keys) if EMBEDDED else await in_thread(lambda: self._fetch(keys))
