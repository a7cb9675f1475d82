"""A fair semaphore for the event loop, which shares a few slots between people."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class FairQueue:
    """Limits concurrency to `slots` in all, and to `each` for one person.

    A person's further requests wait behind their own, so that they do not hold up other people.
    """

    def __init__(self, slots: int, each: int) -> None:
        self._slots = asyncio.Semaphore(slots)
        self._each = each
        self._own: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, person: Hashable) -> AsyncIterator[None]:
        async with self._own.setdefault(person, asyncio.Semaphore(self._each)), self._slots:
            yield
