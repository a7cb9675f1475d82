"""The event loop's own database connection, for reads that cost less than a switch of threads."""

import asyncio
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import connection

from studio.core.database import EMBEDDED

Rows = list[tuple[Any, ...]]


class _SQLiteReader:
    """Reads SQLite on the event loop.

    It blocks, but in WAL mode a read never waits for a writer.
    """

    @cached_property
    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect(settings.DATABASES["default"]["NAME"], isolation_level=None)
        database.execute("PRAGMA cache_size = -16000")
        return database

    async def fetch(self, sql: str, parameters: Sequence[Any]) -> Rows:
        return self._database.execute(sql % (("?",) * len(parameters)), parameters).fetchall()

    async def close(self) -> None:
        self._database.close()


class _PostgreSQLReader:
    def __init__(self) -> None:
        self._database: Any = None
        self._connecting = asyncio.Lock()

    async def fetch(self, sql: str, parameters: Sequence[Any]) -> Rows:
        from psycopg import OperationalError

        database = await self._connected()
        try:
            return await self._fetch(database, sql, parameters)
        except OperationalError:
            # The server may have restarted while the connection was idle, so reconnect.
            await database.close()
            return await self._fetch(await self._connected(), sql, parameters)

    async def _fetch(self, database: Any, sql: str, parameters: Sequence[Any]) -> Rows:
        cursor = await database.execute(sql, parameters)
        rows: Rows = await cursor.fetchall()
        return rows

    async def _connected(self) -> Any:
        from psycopg import AsyncConnection, AsyncCursor

        async with self._connecting:
            if self._database is None or self._database.closed:
                # Statements are prepared, since planning a join takes longer than running it.
                options: Any = connection.get_connection_params()
                options |= {"cursor_factory": AsyncCursor, "prepare_threshold": 0}
                self._database = await AsyncConnection.connect(**options, autocommit=True)
        return self._database

    async def close(self) -> None:
        if self._database:
            await self._database.close()


reader = _SQLiteReader() if EMBEDDED else _PostgreSQLReader()
