"""Recovers the jobs of dead workers, sparing live workers that could not renew their leases."""

import fcntl
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from studio.generations import claims
from studio.generations.catalog import LONGEST_TIME_LIMIT
from studio.generations.finish import RESULT_LOST, end_all
from studio.generations.models import Generation, Status

MOST_CRASHES = 3
# Count rounds and not seconds, since an outage or a pause stops both rounds and renewals.
_SILENT_ROUNDS = 6

_rounds_seen: Counter[tuple[UUID, datetime]] = Counter()


def _lock_file(generation_id: UUID) -> Path:
    return Path(settings.WORK_DIR, f"{generation_id}.lock")


@contextmanager
def running_here(generation_id: UUID) -> Iterator[None]:
    """Holds a file lock that marks the job as running on this machine.

    The system keeps the lock for a stalled process, and releases it for a dead one.
    """
    path = _lock_file(generation_id)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _is_running_here(generation_id: UUID) -> bool:
    try:
        with _lock_file(generation_id).open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def _silent_leases() -> list[tuple[UUID, datetime]]:
    """Returns the leases left unrenewed for several rounds while the database took writes."""
    earlier = _rounds_seen.copy()
    # If this round fails, the counting starts again.
    _rounds_seen.clear()
    held = Generation.objects.filter(status=Status.PROCESSING)
    leases = [(pk, until) for pk, until in held.values_list("pk", "lease_until") if until]
    if unrenewed := [lease for lease in leases if lease in earlier]:
        # Try the same write as a renewal, to prove that the worker could have made it.
        held.filter(pk=unrenewed[0][0]).update(lease_until=F("lease_until"))
    _rounds_seen.update({lease: earlier[lease] + 1 for lease in leases})
    return [lease for lease in leases if earlier[lease] >= _SILENT_ROUNDS]


def recover_abandoned() -> None:
    """Releases or fails the jobs whose worker has died. Each call is one round."""
    hung_before = timezone.now() - timedelta(seconds=LONGEST_TIME_LIMIT)
    for generation_id, until in _silent_leases():
        if until > hung_before and _is_running_here(generation_id):
            continue
        job = Generation.objects.filter(
            pk=generation_id, status=Status.PROCESSING, lease_until=until
        )
        end_all(job.filter(claims.UNKNOWABLE), Status.FAILED, RESULT_LOST)
        end_all(
            job.filter(crashes__gte=MOST_CRASHES - 1),
            Status.FAILED,
            f"The server stopped {MOST_CRASHES} times while running this job.",
        )
        job.update(lease_until=None, crashes=F("crashes") + 1)
