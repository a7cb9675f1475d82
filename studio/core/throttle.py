"""Rate limiting: counts requests in one-minute windows, shared by all web processes."""

import asyncio
import math
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from django.conf import settings

from studio.core.batching import Batcher

WINDOW_SECONDS = 60
WEB_PROCESSES_VARIABLE = "STUDIO_WEB_PROCESSES"

# The requests so far in a name's window, and the seconds left of it.
Count = tuple[int, float]

_COUNT_IN_REDIS = """
local counted = {}
for _, name in ipairs(KEYS) do
  local hits = redis.call('INCR', name)
  if hits == 1 or redis.call('TTL', name) > tonumber(ARGV[1]) then
    redis.call('EXPIRE', name, ARGV[1])
  end
  table.insert(counted, hits)
  table.insert(counted, redis.call('TTL', name))
end
return counted
"""

_file_thread = ThreadPoolExecutor(1, thread_name_prefix="throttle")
# Ordered by start time, so the expired windows are at the front.
_windows: dict[str, list[Any]] = {}


def _count_in_memory(name: str) -> Count:
    now = time.monotonic()
    window = _windows.get(name)
    if window is None or window[1] <= now:
        while _windows and _windows[oldest := next(iter(_windows))][1] <= now:
            del _windows[oldest]
        window = _windows[name] = [0, now + WINDOW_SECONDS]
    window[0] += 1
    return window[0], window[1] - now


@cache
def _counts_file() -> sqlite3.Connection:
    counts = sqlite3.connect(settings.DATA_DIR / "throttle.sqlite3")
    counts.executescript(
        "PRAGMA synchronous=OFF;"
        "CREATE TABLE IF NOT EXISTS counts (name PRIMARY KEY, hits, ends) WITHOUT ROWID;"
        "CREATE INDEX IF NOT EXISTS ending ON counts (ends)"
    )
    return counts


def _add_to_file(names: list[str]) -> list[Count]:
    now = time.time()
    add_one = (
        "INSERT INTO counts VALUES (?1, 1, ?2 + ?3) ON CONFLICT (name) DO UPDATE"
        " SET hits = hits + 1 RETURNING hits, ends - ?2"
    )
    with _counts_file() as counts:
        counts.execute("DELETE FROM counts WHERE ends <= ?", [now])
        # Drop windows that end too far ahead, as they do after the clock is set back. The 5 seconds
        # allow for a process that read the clock a little later.
        counts.execute("DELETE FROM counts WHERE ends > ?", [now + WINDOW_SECONDS + 5])
        return [
            counts.execute(add_one, [name, now, WINDOW_SECONDS]).fetchall()[0] for name in names
        ]


async def _count_in_file(names: list[str]) -> list[Count]:
    return await asyncio.wrap_future(_file_thread.submit(_add_to_file, names))


@cache
def _redis_script() -> Any:
    from redis.asyncio import Redis

    redis = Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)
    return redis.register_script(_COUNT_IN_REDIS)


async def _count_in_redis(names: list[str]) -> list[Count]:
    keys = [f"studio:throttle:{name}" for name in names]
    counted = await _redis_script()(keys, [WINDOW_SECONDS])
    return list(zip(counted[::2], counted[1::2], strict=True))


def _shared_counter() -> Batcher[str, Count] | None:
    """Returns the counter that web processes share, or None if this is the only process."""
    if settings.REDIS_URL:
        return Batcher(_count_in_redis)
    return Batcher(_count_in_file) if os.environ.get(WEB_PROCESSES_VARIABLE, "1") != "1" else None


_batches = _shared_counter()


def _wait(count: Count, limit: int) -> int:
    return min(max(1, math.ceil(count[1])), WINDOW_SECONDS) if count[0] > limit else 0


def local_seconds_to_wait(name: str, limit: int) -> int:
    """Counts a request in this process alone.

    Returns the seconds to wait, or 0 if it is allowed.
    """
    return _wait(_count_in_memory(name), limit)


async def seconds_to_wait(name: str, limit: int) -> int:
    """Counts a request across all processes. Returns the seconds to wait, or 0 if it is allowed."""
    return _wait(await _batches.ask(name) if _batches else _count_in_memory(name), limit)
