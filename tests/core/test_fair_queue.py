"""People take turns at what is scarce."""

import asyncio
import threading

from studio.core.database import write_in_thread
from studio.core.fair_queue import FairQueue
from tests.support.assistant import run
from tests.support.installation import until


def test_people_are_served_in_turn():
    turns, served = FairQueue(1, each=1), []

    async def ask(person):
        async with turns.take(person):
            await asyncio.sleep(0)
            served.append(person)

    async def all_ask():
        await asyncio.gather(*map(ask, "aaaabb"))

    run(all_ask())
    assert "".join(served) == "ababaa"


def test_hanging_up_does_not_free_a_turn_whose_thread_still_works():
    finish, started = threading.Event(), []

    async def hang_up_again_and_again():
        calls = []
        for number in range(6):
            calls.append(
                asyncio.create_task(
                    write_in_thread(lambda n=number: started.append(n) or finish.wait(30), 1)
                )
            )
            await asyncio.sleep(0.05)
            await asyncio.to_thread(until, lambda n=number: len(started) >= min(n + 1, 3))
            calls[-1].cancel()
        other = await write_in_thread(lambda: list(started), 2)
        finish.set()
        await asyncio.wait(calls)
        return other

    assert run(hang_up_again_and_again()) == [0, 1, 2]
