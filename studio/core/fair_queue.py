"""A fair queue on the event loop: a few slots, which the people waiting get in turn."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class FairQueue:
    """One person holds at most `each` slots, and queues for the rest behind their own requests."""

    def __init__(self, slots: int, each: int) -> None:
        self._slots = asyncio.Semaphore(slots)
        self._each = each
        self._own: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, person: Hashable) -> AsyncIterator[None]:
        async with self._own.setdefault(person, asyncio.Semaphore(self._each)), self._slots:
            yield
