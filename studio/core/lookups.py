"""Finds rows by a unique column from the event loop, for the queries that every request runs."""

from asyncio import Future
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Func, QuerySet, Value

from studio.core.batching import Batcher
from studio.core.database import EMBEDDED
from studio.core.readers import reader

Row = Sequence[Any]
# A UUID goes as its hex digits.
Key = str | int
# Stands for the keys among the parameters of a statement.
_KEYS = "the keys"


def _keys_like(field: Any) -> Func:
    """Unpacks keys that come as one JSON list, so that one statement serves any number of them."""
    key_type = field.db_type(connection).partition("(")[0]
    in_sqlite = "(SELECT value FROM json_each(%(expressions)s))"
    in_postgresql = f"(SELECT json_array_elements_text(%(expressions)s::json)::{key_type})"
    return Func(Value(_KEYS), template=in_sqlite if EMBEDDED else in_postgresql)


class Lookup:
    """Reads some columns of a row, always from the database. Its SQL is compiled once."""

    def __init__(self, rows: QuerySet[Any], unique: str, columns: Sequence[str]) -> None:
        found = rows.filter(**{f"{unique}__in": _keys_like(rows.model._meta.get_field(unique))})
        compiler: Any = found.values_list(*columns, unique).query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])

        # Caches only the conversion of these exact values, never which row a key has.
        @lru_cache(maxsize=4096)
        def converted(row: tuple[Any, ...]) -> tuple[Any, Row]:
            [(*values, key)] = compiler.apply_converters([row], converters)
            return key.hex if isinstance(key, UUID) else key, tuple(values)

        self._converted = converted
        self._batches = Batcher(self.rows)

    def row(self, key: Key) -> Future[Row | None]:
        return self._batches.ask(key)

    async def rows(self, keys: list[Key]) -> list[Row | None]:
        listed = orjson.dumps(keys).decode()
        parameters = [listed if value == _KEYS else value for value in self._parameters]
        found = dict(map(self._converted, await reader.fetch(self._sql, parameters)))
        return [found.get(key) for key in keys]
