"""Keeps the leases of all of a worker's running jobs, and tells each when it has lost its own."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from uuid import UUID

from django.utils import timezone

from studio.core.periodic import Periodic
from studio.generations import claims
from studio.generations.job import Job
from studio.generations.models import Generation, Status

_BEAT_SECONDS = 0.5
# Well within the time after which a lease that stands still is taken for abandoned.
_RENEW_AFTER = timedelta(seconds=3)

running: set[Job] = set()


def beat() -> None:
    """Reads every job in one query, and writes only progress that has moved and leases that age."""
    jobs = {job.claim: job for job in running.copy()}
    if not jobs:
        return
    processing = Generation.objects.filter(status=Status.PROCESSING)
    rows = processing.filter(pk__in=[pk for pk, _ in jobs])
    until, aging = timezone.now() + claims.LEASE, defaultdict[int, list[UUID]](list)
    for pk, attempt, progress, lease in rows.values_list(
        "pk", "attempt", "progress", "lease_until"
    ):
        job = jobs.pop((pk, attempt), None)
        if job is None or job not in running:
            continue
        own = processing.filter(pk=pk, attempt=attempt)
        if (percent := max(0, min(job.progress, 99))) != progress:
            own.update(progress=percent)
        if lease is None:
            # This worker was taken for dead, but no other has claimed the job yet.
            own.update(lease_until=until)
        elif lease < until - _RENEW_AFTER:
            aging[attempt].append(pk)
    for attempt, ids in aging.items():
        processing.filter(pk__in=ids, attempt=attempt, lease_until__isnull=False).update(
            lease_until=until
        )
    for job in jobs.values():
        job.lose()


@cache
def _start() -> None:
    Periodic(beat, _BEAT_SECONDS, at_once=False).__enter__()


@contextmanager
def keeping(job: Job) -> Iterator[None]:
    _start()
    running.add(job)
    try:
        yield
    finally:
        running.discard(job)
