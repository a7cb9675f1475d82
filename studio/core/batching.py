"""Batches concurrent look-ups into one round trip to the database or to Redis."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Batcher(Generic[_Key, _Value]):
    """Collects the keys that callers ask for, and fetches them in one call.

    A fetch starts only after all its callers have asked, so none gets a stale value.
    """

    def __init__(self, fetch: Callable[[list[_Key]], Awaitable[Sequence[_Value]]]) -> None:
        self._fetch = fetch
        self._keys: list[_Key] = []
        self._answers: list[asyncio.Future[_Value]] = []
        self._trips: asyncio.Task[None] | None = None

    def ask(self, key: _Key) -> asyncio.Future[_Value]:
        answer: asyncio.Future[_Value] = asyncio.Future()
        self._keys.append(key)
        self._answers.append(answer)
        if self._trips is None or self._trips.done():
            self._trips = asyncio.create_task(self._serve_waiting())
        return answer

    async def _serve_waiting(self) -> None:
        while self._keys:
            keys, answers = self._keys, self._answers
            self._keys, self._answers = [], []
            try:
                values = await self._fetch(keys)
            except Exception as error:
                for answer in answers:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for answer, value in zip(answers, values, strict=True):
                    if not answer.done():
                        answer.set_result(value)
