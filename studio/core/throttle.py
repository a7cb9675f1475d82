"""Counts requests by the minute, across every process that serves them."""

import math
import os
import sqlite3
import threading
import time
from functools import cache
from typing import Any

from django.conf import settings

from studio.core.database import Batcher

WINDOW_SECONDS = 60
WEB_PROCESSES_VARIABLE = "STUDIO_WEB_PROCESSES"
_COUNT_IN_REDIS = """
local counted = {}
for _, name in ipairs(KEYS) do
  local hits = redis.call('INCR', name)
  if hits == 1 then redis.call('EXPIRE', name, ARGV[1]) end
  table.insert(counted, hits)
  table.insert(counted, redis.call('TTL', name))
end
return counted
"""


class _LocalCounter:
    """For one machine: in memory, or in a file once several processes must agree."""

    def __init__(self) -> None:
        alone = os.environ.get(WEB_PROCESSES_VARIABLE, "1") == "1"
        path = ":memory:" if alone else settings.DATA_DIR / "throttle.sqlite3"
        self._lock = threading.Lock()
        self._next_purge = 0.0
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
            "CREATE TABLE IF NOT EXISTS counts (name PRIMARY KEY, hits, ends) WITHOUT ROWID"
        )

    def count(self, name: str) -> tuple[int, float]:
        now = time.time()
        with self._lock:
            if now > self._next_purge:
                self._db.execute("DELETE FROM counts WHERE ends <= ?", [now])
                self._next_purge = now + WINDOW_SECONDS
            [(hits, ends)] = self._db.execute(
                "INSERT INTO counts VALUES (?1, 1, ?3) ON CONFLICT (name) DO UPDATE SET"
                " hits = iif(ends > ?2, hits + 1, 1), ends = iif(ends > ?2, ends, ?3)"
                " RETURNING hits, ends",
                [name, now, now + WINDOW_SECONDS],
            ).fetchall()
        return hits, ends - now


@cache
def _local() -> _LocalCounter:
    return _LocalCounter()


def _wait(hits: int, seconds_left: float, limit: int) -> int:
    return max(1, math.ceil(seconds_left)) if hits > limit else 0


def local_seconds_to_wait(name: str, limit: int) -> int:
    """Counts one request under `name` on this machine. Zero means that it is within the limit."""
    return _wait(*_local().count(name), limit)


@cache
def _redis_script() -> Any:
    from redis import Redis

    redis = Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)
    return redis.register_script(_COUNT_IN_REDIS)


def _count_in_redis(names: list[str]) -> list[tuple[int, float]]:
    counted = _redis_script()([f"studio:throttle:{name}" for name in names], [WINDOW_SECONDS])
    return list(zip(counted[::2], counted[1::2], strict=True))


_redis_counts = Batcher(_count_in_redis)


def seconds_to_wait(name: str, limit: int) -> int:
    """The same, counted across all machines when there is a Redis."""
    if not settings.REDIS_URL:
        return local_seconds_to_wait(name, limit)
    return _wait(*_count_in_redis([name])[0], limit)


async def count(name: str, limit: int) -> int:
    """`seconds_to_wait`, for the event loop."""
    if not settings.REDIS_URL:
        return local_seconds_to_wait(name, limit)
    return _wait(*await _redis_counts.ask(name), limit)
