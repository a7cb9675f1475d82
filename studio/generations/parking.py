"""Watches the jobs that wait at a hosted engine, all on one thread, and writes only on a change."""

import asyncio
import logging
import math
import threading
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from studio.core.database import UNAVAILABLE, in_thread
from studio.errors import Refusal
from studio.generations import catalog, finish, queue, time_limits
from studio.generations.engines.hosted import HostedEngine, Poll
from studio.generations.job import stopping
from studio.generations.models import Generation, MediaModel, Status, Worker

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.5
# A job is asked after less often as it ages.
_PAUSE_AS_SHARE_OF_AGE, _LONGEST_PAUSE_SECONDS = 0.1, 10
_PAUSE_WHILE_STOPPING = 1
_MOST_LOOKS_A_SECOND, _REQUESTS_A_MODEL = 50, 16


class Parked(NamedTuple):
    id: UUID
    model_id: str
    remote_id: str
    sent_at: datetime
    cancel_requested: bool
    progress: int


def _parked() -> QuerySet[Generation]:
    return Generation.objects.filter(status=Status.PROCESSING, parked=True)


def _own_share(worker: str) -> tuple[list[Parked], dict[str, MediaModel]]:
    """Returns this worker's part of the parked jobs, and their models."""
    jobs = [Parked(*row) for row in _parked().values_list(*Parked._fields)]
    if not jobs:
        return [], {}
    workers = sorted({worker, *Worker.alive().values_list("name", flat=True)})
    own = [job for job in jobs if workers[job.id.int % len(workers)] == worker]
    return own, MediaModel.objects.in_bulk({job.model_id for job in own})


def _act_on(job: Parked, model: MediaModel, poll: Poll | None, *, stopped: bool) -> None:
    """`poll` is None if the engine did not answer."""
    row = _parked().filter(pk=job.id)
    if stopped:
        finish.end_all(row, *time_limits.ending_once_stopped(model, job.sent_at))
    elif poll and poll.ended:
        if row.update(parked=False):
            queue.send(queue.RUN_TASK, model.pk)
    elif not job.cancel_requested and time_limits.is_overdue(model, job.sent_at):
        row.update(cancel_requested=True)
    elif time_limits.is_given_up(model, job.sent_at):
        finish.end_all(row, Status.FAILED, time_limits.explanation(model))
    elif poll and poll.progress > job.progress:
        row.update(progress=min(poll.progress, 99))


class _Watcher:
    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._due: dict[UUID, float] = {}
        self._looks: dict[UUID, asyncio.Task[None]] = {}
        # When to pass on each cancel, which is never once its engine has taken it.
        self._stop_due: dict[UUID, float] = {}
        self._clients: dict[tuple[str, ...], httpx2.AsyncClient] = {}
        self._turns = defaultdict[str, asyncio.Semaphore](
            partial(asyncio.Semaphore, _REQUESTS_A_MODEL)
        )

    async def run(self) -> None:
        while not stopping.is_set():
            try:
                jobs, models = await in_thread(partial(_own_share, self._worker))
                self._start_due(jobs, models)
            except UNAVAILABLE:
                jobs = []
            # Longer with many jobs, so that reading them takes a small share of the worker.
            await asyncio.sleep(_ROUND_SECONDS * (1 + len(jobs) // 500))

    def _start_due(self, jobs: list[Parked], models: dict[str, MediaModel]) -> None:
        now = time.monotonic()
        self._due = {job.id: self._due.get(job.id, 0) for job in jobs}
        self._looks = {pk: task for pk, task in self._looks.items() if not task.done()}
        self._stop_due = {
            job.id: self._stop_due.get(job.id, 0) for job in jobs if job.cancel_requested
        }
        for job in jobs:
            is_due = self._due[job.id] <= now or self._must_ask_to_stop(job)
            if is_due and job.id not in self._looks and job.model_id in models:
                self._looks[job.id] = asyncio.create_task(self._look(job, models[job.model_id]))

    def _must_ask_to_stop(self, job: Parked) -> bool:
        return self._stop_due.get(job.id, math.inf) <= time.monotonic()

    async def _ask(self, job: Parked, model: MediaModel) -> tuple[Poll | None, bool]:
        """Returns how the job stands, and whether it has certainly stopped."""
        listing = catalog.Listing(model)
        if listing.problem or not isinstance(engine := listing.engine, HostedEngine):
            return None, False
        account = (model.engine, model.url, model.encrypted_secret, model.secret_env)
        try:
            http = self._clients.get(account) or self._clients.setdefault(
                account, engine.async_client(model)
            )
            async with self._turns[model.pk]:
                if self._must_ask_to_stop(job):
                    self._stop_due[job.id] = time.monotonic() + _LONGEST_PAUSE_SECONDS
                    # Even if the engine refuses this, the job may have a result.
                    with suppress(Refusal):
                        if await engine.request_stop(http, job.remote_id):
                            return None, True
                        self._stop_due[job.id] = math.inf
                return await engine.poll(http, job.remote_id), False
        except Refusal:
            return None, False

    async def _look(self, job: Parked, model: MediaModel) -> None:
        try:
            poll, stopped = await self._ask(job, model)
            await in_thread(partial(_act_on, job, model, poll, stopped=stopped))
        except UNAVAILABLE:
            pass
        except Exception:
            log.exception("Generation %s could not be asked after, and will be again", job.id)
        age = (timezone.now() - job.sent_at).total_seconds()
        by_age = _PAUSE_WHILE_STOPPING if job.cancel_requested else age * _PAUSE_AS_SHARE_OF_AGE
        pause = max(min(by_age, _LONGEST_PAUSE_SECONDS), len(self._due) / _MOST_LOOKS_A_SECOND)
        self._due[job.id] = time.monotonic() + pause


def start_watching(worker: str) -> None:
    """Runs until the worker stops. Its jobs need no handing back, since they hold nothing."""
    threading.Thread(target=lambda: asyncio.run(_Watcher(worker).run()), daemon=True).start()
