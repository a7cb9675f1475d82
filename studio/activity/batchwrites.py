"""Writes many calls and tallies at once, in plain SQL: model instances cost more than calls do."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from django.db import connection

from studio.activity.models import Call, Tally

# For each credential, name and day, the Unix times at which it happened.
Times = dict[tuple[str, str, float], list[float]]

_ROWS_A_STATEMENT = 250


@lru_cache(maxsize=16)
def _second(timestamp: int) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M:%S}"


def moment(timestamp: float) -> str:
    """UTC without a zone: how Django stores it in SQLite, and its PostgreSQL session's zone."""
    whole = int(timestamp)
    # Never zero, which Django would spell without a fraction and then fail to find.
    return f"{_second(whole)}.{int((timestamp - whole) * 1e6) or 1:06d}"


def _insert(statement: str, rows: Iterator[tuple[Any, ...]]) -> None:
    """Rows are made a statement's worth at a time, so the event loop gets its turn in between."""
    with connection.cursor() as cursor:
        while chunk := list(islice(rows, _ROWS_A_STATEMENT)):
            values = ",".join(["(" + ",".join(["%s"] * len(chunk[0])) + ")"] * len(chunk))
            cursor.execute(statement.format(values), list(chain.from_iterable(chunk)))


def insert_calls(rows: Iterable[tuple[Any, ...]]) -> None:
    _insert(
        f"INSERT INTO {Call._meta.db_table}"  # noqa: S608
        " (at, credential_id, owner_id, tool, outcome, reason, duration_ms, address) VALUES {}",
        iter(rows),
    )


def add_to(tally: type[Tally], happened: Times) -> None:
    def row(key: tuple[str, str, float]) -> tuple[Any, ...]:
        times = happened[key]
        first = moment(min(times))
        return (key[0], key[1], first[:10], len(times), first, moment(max(times)))

    _insert(
        f"INSERT INTO {tally._meta.db_table} AS t"  # noqa: S608
        " (credential_id, name, day, count, first_at, last_at)"
        " VALUES {} ON CONFLICT (credential_id, name, day) DO UPDATE SET"
        " count = t.count + excluded.count,"
        " last_at = CASE WHEN excluded.last_at > t.last_at"
        " THEN excluded.last_at ELSE t.last_at END",
        # Sorted, so that two processes lock rows in the same order.
        map(row, sorted(happened)),
    )
