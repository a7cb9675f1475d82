"""Lets any number of waits in one process share one poll of the database."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import cache
from uuid import UUID

from studio.core.database import UNAVAILABLE
from studio.core.lookups import Lookup
from studio.credentials.models import Credential, why_ended
from studio.generations.models import Generation

_SHORTEST_PAUSE = 0.01
_IDLE_PAUSE = 0.25
# The more there are, the less often each is looked at, so the load has a ceiling.
_LOOKS_A_SECOND = 1000

State = tuple[str, int]


@dataclass(eq=False)
class _Watch:
    generation_id: UUID
    credential_id: str
    seen: State
    changed: asyncio.Future[State | None] = field(default_factory=asyncio.Future)


@cache
def _generations() -> Lookup:
    return Lookup(Generation.objects.all(), "id", ("status", "progress"))


@cache
def _credentials() -> Lookup:
    return Lookup(Credential.objects.all(), "id", ("revoked_at", "expires_at"))


class _Watcher:
    def __init__(self) -> None:
        self._watches: set[_Watch] = set()
        self._poller: asyncio.Task[None] | None = None
        self._newest_watch_at = 0.0

    async def next_change(
        self, generation_id: UUID, credential_id: str, seen: State
    ) -> State | None:
        """The new status and progress, or None once the credential has ended."""
        watch = _Watch(generation_id, credential_id, seen)
        self._watches.add(watch)
        self._newest_watch_at = time.monotonic()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            return await watch.changed
        finally:
            self._watches.discard(watch)

    async def _poll(self) -> None:
        while self._watches:
            # Quick jobs end soon after a wait begins, so that is when looking often pays.
            patience = min(_IDLE_PAUSE, (time.monotonic() - self._newest_watch_at) / 10)
            await asyncio.sleep(
                max(_SHORTEST_PAUSE, patience, len(self._watches) / _LOOKS_A_SECOND)
            )
            try:
                await self._look(list(self._watches))
            except UNAVAILABLE:
                await asyncio.sleep(1)

    async def _look(self, watches: list[_Watch]) -> None:
        states = await _generations().rows([watch.generation_id.hex for watch in watches])
        credentials = await _credentials().rows([watch.credential_id for watch in watches])
        for watch, row, credential in zip(watches, states, credentials, strict=True):
            lives = credential and not why_ended(credential[0], credential[1], owner_active=True)
            state = (row[0], row[1]) if row and lives else None
            if state != watch.seen and not watch.changed.done():
                watch.changed.set_result(state)


next_change = _Watcher().next_change
