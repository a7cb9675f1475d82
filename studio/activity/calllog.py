"""Collects calls in memory and writes them in batches, off the request path."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from studio.activity import metrics
from studio.activity.models import ANY_REQUEST, Call, Outcome, RefusalTally, Use
from studio.core.database import EMBEDDED
from studio.core.periodic import Periodic

KEPT_FOR = timedelta(days=90)
FLUSH_SECONDS = 1
# Requests that no rate limit bounds get this many rows a minute. The tallies count them all.
UNBOUNDED_ROWS_A_MINUTE = 30
_UNBOUNDED = frozenset(
    {
        *("no_credential", "unknown_credential", "origin", "address", "rate_limit"),
        *("expired", "revoked", "inactive", "secret_ended", "token_expired", "audience"),
        "link_expired",
    }
)
# The reasons that are errors rather than refusals: nothing was denied.
_MISHAPS = (
    "invalid",
    "malformed",
    "not_found",
    "too_large",
    "disconnected",
    "unavailable",
    "internal",
)
_DAY_SECONDS = 24 * 3600


@dataclass(slots=True)
class Entry:
    """One call, filled in while it is served."""

    address: str
    started: float = field(default_factory=time.time)
    seconds: float = 0
    credential_id: str = ""
    owner_id: int | None = None
    tool: str = ""
    outcome: str = Outcome.OK.value
    reason: str = ""
    uses: set[str] = field(default_factory=set)

    def end(self, reason: str) -> None:
        """For a call that did not succeed."""
        self.outcome = (Outcome.ERROR if reason in _MISHAPS else Outcome.REFUSED).value
        self.reason = reason


# Bounded, so that a long database outage costs old log lines rather than all memory.
_pending: deque[Entry] = deque(maxlen=100_000)
_unbounded_rows: dict[tuple[int, str], int] = {}


def add(entry: Entry) -> None:
    entry.seconds = time.time() - entry.started
    _pending.append(entry)


@contextmanager
def writing() -> Iterator[None]:
    """Keeps the log flowing for as long as the block runs."""
    with Periodic(flush, FLUSH_SECONDS):
        yield


def catch_up() -> None:
    """Waits until every process has written the calls that ended before now."""
    time.sleep(1.5 * FLUSH_SECONDS)


def flush() -> None:
    batch = [_pending.popleft() for _ in range(len(_pending))]
    if not batch:
        return
    try:
        if EMBEDDED:
            # A batch touches an index page for each credential, and they should all fit.
            connection.cursor().execute("PRAGMA cache_size = -24000")
        with transaction.atomic():
            _insert_calls([entry for entry in batch if _earns_a_row(entry)])
            _add_tallies(batch)
    except Exception:
        _pending.extendleft(reversed(batch))
        raise
    if settings.METRICS_TOKEN:
        for entry in batch:
            metrics.observe(entry.tool, entry.outcome, entry.reason, entry.seconds)


def _earns_a_row(entry: Entry) -> bool:
    if entry.reason not in _UNBOUNDED:
        return True
    minute = int(entry.started // 60)
    if _unbounded_rows and next(iter(_unbounded_rows))[0] < minute:
        _unbounded_rows.clear()
    key = (minute, entry.credential_id)
    _unbounded_rows[key] = _unbounded_rows.get(key, 0) + 1
    return _unbounded_rows[key] <= UNBOUNDED_ROWS_A_MINUTE


def _moment(timestamp: float) -> str:
    """UTC without a zone: how Django stores it in SQLite, and its PostgreSQL session's zone."""
    return str(datetime.fromtimestamp(timestamp, UTC))[:-6]


def _insert(statement: str, rows: list[tuple[Any, ...]]) -> None:
    """Many rows a statement, in plain SQL: model instances would cost more than the calls did."""
    with connection.cursor() as cursor:
        for start in range(0, len(rows), 500):
            chunk = rows[start : start + 500]
            values = ",".join(["(" + ",".join(["%s"] * len(chunk[0])) + ")"] * len(chunk))
            cursor.execute(statement.format(values), [value for row in chunk for value in row])


def _insert_calls(entries: list[Entry]) -> None:
    _insert(
        f"INSERT INTO {Call._meta.db_table}"  # noqa: S608
        " (at, credential_id, owner_id, tool, outcome, reason, duration_ms, address) VALUES {}",
        [
            (
                _moment(entry.started),
                entry.credential_id,
                entry.owner_id,
                entry.tool,
                entry.outcome,
                entry.reason,
                round(entry.seconds * 1000, 2),
                entry.address,
            )
            for entry in entries
        ],
    )


_Times = dict[tuple[str, str, float], list[float]]


def _add_tallies(batch: list[Entry]) -> None:
    uses: _Times = {}
    refusals: _Times = {}
    for entry in batch:
        day = entry.started // _DAY_SECONDS
        if entry.outcome == Outcome.REFUSED:
            refusals.setdefault((entry.credential_id, entry.reason, day), []).append(entry.started)
        if entry.credential_id and entry.reason not in _UNBOUNDED:
            for name in (ANY_REQUEST, *entry.uses):
                uses.setdefault((entry.credential_id, name, day), []).append(entry.started)
    _upsert(Use._meta.db_table, uses)
    _upsert(RefusalTally._meta.db_table, refusals)


def _upsert(table: str, tallies: _Times) -> None:
    rows: list[tuple[Any, ...]] = []
    # Sorted, so that two processes lock rows in the same order.
    for (credential_id, name, _), times in sorted(tallies.items()):
        first = _moment(min(times))
        rows.append((credential_id, name, first[:10], len(times), first, _moment(max(times))))
    _insert(
        f"INSERT INTO {table} AS t (credential_id, name, day, count, first_at, last_at)"  # noqa: S608
        " VALUES {} ON CONFLICT (credential_id, name, day) DO UPDATE SET"
        " count = t.count + excluded.count,"
        " last_at = CASE WHEN excluded.last_at > t.last_at"
        " THEN excluded.last_at ELSE t.last_at END",
        rows,
    )


def prune() -> None:
    """In slices, so that no other writer waits long."""
    cutoff = timezone.now() - KEPT_FOR
    old = Call.objects.filter(at__lt=cutoff)
    while Call.objects.filter(pk__in=old.values("pk")[:5000]).delete()[0]:
        pass
    RefusalTally.objects.filter(day__lt=cutoff.date()).delete()
