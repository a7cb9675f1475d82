"""Lets any number of waits in one process share one poll of the database."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from studio.core.database import UNAVAILABLE, in_thread
from studio.credentials.models import Credential
from studio.generations.models import Generation

_SHORTEST_PAUSE = 0.02
_LONGEST_PAUSE = 0.25
# The poll rests this many times as long as it took, so its load is capped however many wait.
_REST_FACTOR = 40

State = tuple[str, int]


@dataclass(eq=False)
class _Watch:
    generation_id: UUID
    credential_id: str
    seen: State
    changed: "asyncio.Future[State | None]" = field(default_factory=asyncio.Future)


_watches: set[_Watch] = set()
_poller: "asyncio.Task[None] | None" = None
_newest_watch_at = 0.0


async def next_change(generation_id: UUID, credential_id: str, seen: State) -> State | None:
    """The new status and progress, or None once the credential has ended."""
    global _poller, _newest_watch_at
    watch = _Watch(generation_id, credential_id, seen)
    _watches.add(watch)
    _newest_watch_at = time.monotonic()
    if _poller is None or _poller.done():
        _poller = asyncio.create_task(_poll())
    try:
        return await watch.changed
    finally:
        _watches.discard(watch)


def _look(watches: list[_Watch]) -> tuple[dict[UUID, State], set[str], float]:
    began = time.thread_time()
    rows = Generation.objects.filter(pk__in={watch.generation_id for watch in watches})
    states = {pk: (s, progress) for pk, s, progress in rows.values_list("pk", "status", "progress")}
    ended = Credential.objects.filter(
        Q(revoked_at__isnull=False) | Q(expires_at__lte=timezone.now()),
        pk__in={watch.credential_id for watch in watches},
    )
    return states, set(ended.values_list("pk", flat=True)), time.thread_time() - began


async def _poll() -> None:
    cost = 0.0
    while _watches:
        # Quick jobs end soon after a wait begins, so that is when looking often pays.
        patience = min(_LONGEST_PAUSE, (time.monotonic() - _newest_watch_at) / 10)
        await asyncio.sleep(max(_SHORTEST_PAUSE, patience, cost * _REST_FACTOR))
        watches = list(_watches)
        try:
            states, ended, cost = await in_thread(partial(_look, watches))
        except UNAVAILABLE:
            await asyncio.sleep(1)
            continue
        for watch in watches:
            state = None if watch.credential_id in ended else states[watch.generation_id]
            if state != watch.seen and not watch.changed.done():
                watch.changed.set_result(state)
