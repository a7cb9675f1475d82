"""Runs short tasks that must not delay a reply, such as telling a server of a cancellation."""

import asyncio
import logging
from collections.abc import Awaitable

from studio.core.database import UNAVAILABLE, outage

log = logging.getLogger(__name__)

_LONGEST_SECONDS = 10
# The event loop itself keeps only a weak reference to a task.
_running: set[asyncio.Task[None]] = set()


async def _bounded(work: Awaitable[object]) -> None:
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            await work
    except TimeoutError:
        log.info("A server did not take a notice in time.")
    except UNAVAILABLE as error:
        log.warning("A note on a call was lost. %s", outage(error))


def in_background(work: Awaitable[object]) -> None:
    task = asyncio.create_task(_bounded(work))
    _running.add(task)
    task.add_done_callback(_running.discard)


async def finish_background_tasks(seconds: float) -> None:
    loop = asyncio.get_running_loop()
    if own := [task for task in list(_running) if task.get_loop() is loop]:
        await asyncio.wait(own, timeout=seconds)
