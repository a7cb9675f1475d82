"""Bulk-writes calls and tallies in plain SQL. A model instance would cost more than its call."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import orjson
from django.db import connection
from django.db.models import Model

from studio.activity.models import Call, KeyNetwork, Tally
from studio.core.database import EMBEDDED

# For each credential, name and day, the Unix times at which it happened.
Times = dict[tuple[str, str, float], list[float]]

_ROWS_A_STATEMENT = 250
_CALL_FIELDS = (
    "at",
    "credential_id",
    "owner",
    "tool",
    "outcome",
    "reason",
    "duration_ms",
    "address",
    "generation_id",
    "model_id",
    "credits",
)
_TALLY_FIELDS = ("credential_id", "name", "day", "count", "first_at", "last_at")


@lru_cache(maxsize=16)
def _second(timestamp: int) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%Y-%m-%d %H:%M:%S}"


def moment(timestamp: float) -> str:
    """Formats a Unix time as UTC without an offset.

    Django stores times that way in SQLite, and its PostgreSQL sessions are in UTC.
    """
    whole = int(timestamp)
    # The fraction is never zero: Django omits a zero fraction, so its queries would miss the row.
    return f"{_second(whole)}.{int((timestamp - whole) * 1e6) or 1:06d}"


def _insert_from_json(model: type[Model], names: tuple[str, ...]) -> str:
    """Returns an INSERT that reads its rows from one JSON parameter.

    With a parameter for each value, SQLite would cache a statement for each number of rows.
    """
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    cell = "json_extract(value, '$[{}]')" if EMBEDDED else "(value->>{})::{}"
    cells = (cell.format(place, field.db_type(connection)) for place, field in enumerate(fields))
    # Without a WHERE, SQLite takes a following ON CONFLICT for part of a join.
    rows = "json_each(%s) WHERE true" if EMBEDDED else "jsonb_array_elements(%s::jsonb)"
    return (
        f"INSERT INTO {model._meta.db_table} AS t"  # noqa: S608
        f" ({', '.join(field.column for field in fields)}) SELECT {', '.join(cells)} FROM {rows}"
    )


def _write(statement: str, rows: Iterator[tuple[Any, ...]]) -> None:
    """Runs the statement on the rows in chunks.

    Each chunk is built only when needed, so that the event loop can run in between.
    """
    with connection.cursor() as cursor:
        while chunk := list(islice(rows, _ROWS_A_STATEMENT)):
            cursor.execute(statement, [orjson.dumps(chunk).decode()])


def insert_calls(rows: Iterator[tuple[Any, ...]]) -> None:
    _write(_insert_from_json(Call, _CALL_FIELDS), rows)


def insert_networks(rows: Iterator[tuple[Any, ...]]) -> None:
    fields = ("credential_id", "network", "first_at", "announced")
    _write(f"{_insert_from_json(KeyNetwork, fields)} ON CONFLICT DO NOTHING", rows)


def add_to(tally: type[Tally], happened: Times) -> None:
    def row(key: tuple[str, str, float]) -> tuple[Any, ...]:
        times = happened[key]
        first = moment(min(times))
        return (key[0], key[1], first[:10], len(times), first, moment(max(times)))

    _write(
        f"{_insert_from_json(tally, _TALLY_FIELDS)}"
        " ON CONFLICT (credential_id, name, day) DO UPDATE SET"
        " count = t.count + excluded.count,"
        " last_at = CASE WHEN excluded.last_at > t.last_at"
        " THEN excluded.last_at ELSE t.last_at END",
        # Sorted, so that two processes lock rows in the same order.
        map(row, sorted(happened)),
    )
