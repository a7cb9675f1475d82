"""Finds rows by a unique column from the event loop, for the queries that every request runs."""

from asyncio import Future
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson
from django.db import connection
from django.db.models import Func, QuerySet

from studio.core.batching import Batcher
from studio.core.compiled import Blank, Select
from studio.core.database import EMBEDDED
from studio.core.readers import reader

Row = Sequence[Any]
# A UUID goes as its hex digits.
Key = str | int


def _keys_like(field: Any) -> Func:
    """Unpacks keys that come as one JSON list, so that one statement serves any number of them."""
    key_type = field.db_type(connection).partition("(")[0]
    in_sqlite = "(SELECT value FROM json_each(%(expressions)s))"
    in_postgresql = f"(SELECT json_array_elements_text(%(expressions)s::json)::{key_type})"
    return Func(Blank(0), template=in_sqlite if EMBEDDED else in_postgresql)


class Lookup:
    """Some columns of one row, always from the database itself."""

    def __init__(self, rows: QuerySet[Any], unique: str, columns: Sequence[str]) -> None:
        found = rows.filter(**{f"{unique}__in": _keys_like(rows.model._meta.get_field(unique))})
        select = Select(found.values_list(*columns, unique))

        # What was read is never remembered, only what those very values convert to.
        @lru_cache(maxsize=4096)
        def converted(row: tuple[Any, ...]) -> tuple[Any, Row]:
            [(*values, key)] = select.converted([row])
            return key.hex if isinstance(key, UUID) else key, tuple(values)

        self._select, self._converted = select, converted
        self._batches = Batcher(self.rows)

    def row(self, key: Key) -> Future[Row | None]:
        return self._batches.ask(key)

    async def rows(self, keys: list[Key]) -> list[Row | None]:
        parameters = self._select.parameters([orjson.dumps(keys).decode()])
        found = dict(map(self._converted, await reader.fetch(self._select.sql, parameters)))
        return [found.get(key) for key in keys]
