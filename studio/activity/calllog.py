"""Collects calls in memory and writes them in batches, off the request path."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from studio.activity import batchwrites, metrics, networks
from studio.activity.batchwrites import Times
from studio.activity.models import ANY_REQUEST, Call, RefusalTally, Use
from studio.core.database import EMBEDDED
from studio.core.periodic import Periodic
from studio.reasons import Outcome, Reason

KEPT_FOR = timedelta(days=90)
FLUSH_SECONDS = 1
# Requests that no rate limit bounds get this many rows a minute. The tallies count them all.
UNBOUNDED_ROWS_A_MINUTE = 30
_DAY_SECONDS = 24 * 3600


@dataclass(slots=True)
class CallRecord:
    """One call, filled in while it is served."""

    address: str
    started: float = field(default_factory=time.time)
    seconds: float = 0
    credential_id: str = ""
    owner_id: int | None = None
    tool: str = ""
    reason: Reason | None = None
    uses: set[str] = field(default_factory=set)
    generation_id: str | None = None
    model_id: str | None = None
    credits: int | None = None

    def about(self, generation_id: object, model_id: str) -> None:
        self.generation_id, self.model_id = str(generation_id), model_id

    @property
    def outcome(self) -> Outcome:
        return self.reason.outcome if self.reason else Outcome.OK


# Bounded, so that a long database outage costs old log lines rather than all memory.
_pending: deque[CallRecord] = deque(maxlen=100_000)
_flushing = threading.Lock()
_unbounded_rows: dict[tuple[int, str], int] = {}


def add(entry: CallRecord) -> None:
    entry.seconds = time.time() - entry.started
    _pending.append(entry)


@contextmanager
def writing() -> Iterator[None]:
    """Writes the log every second for as long as the block runs."""
    with Periodic(flush, FLUSH_SECONDS):
        yield


def flush() -> None:
    """Writes the calls that this process has served. Others do so within `FLUSH_SECONDS`."""
    with _flushing:
        _write_pending()


def _write_pending() -> None:
    batch = [_pending.popleft() for _ in range(len(_pending))]
    if not batch:
        return
    uses: Times = defaultdict(list)
    refusals: Times = defaultdict(list)
    try:
        if EMBEDDED:
            # A batch touches an index page for each credential, and they should all fit.
            connection.cursor().execute("PRAGMA cache_size = -24000")
        with transaction.atomic():
            batchwrites.insert_calls(_rows(batch, uses, refusals))
            batchwrites.add_to(Use, uses)
            batchwrites.add_to(RefusalTally, refusals)
            admitted = (e for e in reversed(batch) if not e.reason or e.reason.admitted)
            networks.note({(e.credential_id, e.address): e.started for e in admitted})
    except Exception:
        _pending.extendleft(reversed(batch))
        raise
    if settings.METRICS_TOKEN:
        for entry in batch:
            metrics.observe(entry.tool, entry.outcome, entry.reason or "", entry.seconds)


def _rows(batch: list[CallRecord], uses: Times, refusals: Times) -> Iterator[tuple[object, ...]]:
    """Yields the rows to write, and tallies every call, whether or not it gets a row."""
    for entry in batch:
        at, credential_id, reason = entry.started, entry.credential_id, entry.reason
        outcome, bounded, day = entry.outcome, not reason or reason.admitted, at // _DAY_SECONDS
        if reason and outcome is Outcome.REFUSED:
            refusals[credential_id, reason, day].append(at)
        if credential_id and bounded:
            for name in (ANY_REQUEST, *entry.uses):
                uses[credential_id, name, day].append(at)
        if bounded or _earns_a_row(entry):
            yield (
                batchwrites.moment(at),
                credential_id,
                entry.owner_id,
                entry.tool,
                outcome,
                reason or "",
                int(entry.seconds * 1e5) / 100,
                entry.address,
                entry.generation_id,
                entry.model_id,
                entry.credits,
            )


def _earns_a_row(entry: CallRecord) -> bool:
    minute = int(entry.started // 60)
    if _unbounded_rows and next(iter(_unbounded_rows))[0] < minute:
        _unbounded_rows.clear()
    key = (minute, entry.credential_id)
    _unbounded_rows[key] = _unbounded_rows.get(key, 0) + 1
    return _unbounded_rows[key] <= UNBOUNDED_ROWS_A_MINUTE


def prune() -> None:
    """Deletes old calls, in slices so that no other writer waits long."""
    cutoff = timezone.now() - KEPT_FOR
    old = Call.objects.filter(at__lt=cutoff)
    while Call.objects.filter(pk__in=old.values("pk")[:5000]).delete()[0]:
        pass
    RefusalTally.objects.filter(day__lt=cutoff.date()).delete()


def refresh_statistics() -> None:
    """Updates SQLite's statistics, so its planner prefers a credential's index to a tool's."""
    if EMBEDDED:
        with connection.cursor() as cursor:
            # Sampled, since it holds the write lock.
            cursor.execute("PRAGMA analysis_limit = 20000")
            cursor.execute(f"ANALYZE {Call._meta.db_table}")
