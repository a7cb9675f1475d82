"""Lets any number of waits in one process share a poll of the database whose size is fixed."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from uuid import UUID

from studio.core.database import UNAVAILABLE
from studio.core.lookups import Lookup
from studio.credentials.principal import credential_lookup, principal_from_row
from studio.generations.models import Generation

# Each round looks at the waits that have gone longest without a look.
_ROUND_SECONDS = 0.25
_WAITS_A_ROUND = 250
# Quick jobs end soon after their wait begins, so the newest few also get a glance in between.
_WAITS_A_GLANCE = 16
_SHORTEST_PAUSE = 0.002

State = tuple[str, int]


@dataclass(eq=False)
class Watch:
    generation_id: UUID
    credential_id: str
    # The status and progress at the last look, or None once the wait must end.
    state: State | None
    began: float = field(default_factory=time.monotonic)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    async def next_change(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    def see(self, state: State | None) -> None:
        if self.state and state != self.state:
            self.state = state
            self._changed.set()


@cache
def _generations() -> Lookup:
    return Lookup(Generation.objects.all(), "id", ("status", "progress"))


async def _look_at_generations(watches: list[Watch]) -> None:
    rows = await _generations().rows([watch.generation_id.hex for watch in watches])
    for watch, row in zip(watches, rows, strict=True):
        watch.see((row[0], row[1]) if row else None)


async def _look_at_credentials(watches: list[Watch]) -> None:
    rows = await credential_lookup().rows([watch.credential_id for watch in watches])
    for watch, row in zip(watches, rows, strict=True):
        if row is None or principal_from_row(row).ended:
            watch.see(None)


class _Watcher:
    def __init__(self) -> None:
        self._by_age: dict[Watch, None] = {}
        self._by_last_look: OrderedDict[Watch, None] = OrderedDict()
        self._arrived = asyncio.Event()
        self._poller: asyncio.Task[None] | None = None
        self._closed = False

    def close(self) -> None:
        """Ends every wait, now and to come, as if its time were up."""
        self._closed = True
        for watch in self._by_age:
            watch.see(None)

    @contextmanager
    def watching(self, generation: Generation, credential_id: str) -> Iterator[Watch]:
        watch = Watch(generation.pk, credential_id, (generation.status, generation.progress))
        if self._closed:
            watch.see(None)
        self._by_age[watch] = self._by_last_look[watch] = None
        self._arrived.set()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            yield watch
        finally:
            del self._by_age[watch], self._by_last_look[watch]

    async def _poll(self) -> None:
        next_round = time.monotonic() + _ROUND_SECONDS
        while self._by_age:
            await self._pause()
            try:
                if time.monotonic() >= next_round:
                    next_round = time.monotonic() + _ROUND_SECONDS
                    await self._round()
                await _look_at_generations(list(islice(reversed(self._by_age), _WAITS_A_GLANCE)))
            except UNAVAILABLE:
                await asyncio.sleep(1)

    async def _pause(self) -> None:
        """Sleeps for a tenth of the newest wait's age, or until there is a newer one."""
        self._arrived.clear()
        age = time.monotonic() - next(reversed(self._by_age)).began
        await asyncio.sleep(_SHORTEST_PAUSE)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(age / 10, _ROUND_SECONDS) - _SHORTEST_PAUSE):
                await self._arrived.wait()

    async def _round(self) -> None:
        watches = list(islice(self._by_last_look, _WAITS_A_ROUND))
        for watch in watches:
            self._by_last_look.move_to_end(watch)
        await _look_at_credentials(watches)
        await _look_at_generations(watches)


_watcher = _Watcher()
watching, end_all_waits = _watcher.watching, _watcher.close
