"""Waits for an answer without a thread. All the waits of a process share one query."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import cache

from studio.approvals.models import Approval, State
from studio.core.database import UNAVAILABLE
from studio.core.lookups import Lookup

WAIT_SECONDS = 45
_POLL_SECONDS = 0.1
# Each keeps its arguments in memory. Any more are answered at once.
_MOST_WAITS_A_CREDENTIAL = 32

_waits: Counter[str] = Counter()
_closed = False


@cache
def _states() -> Lookup:
    return Lookup(Approval.objects.all(), "id", ["state"])


def end_all() -> None:
    """Ends every wait, now and to come, as if its time were up."""
    global _closed
    _closed = True


async def is_answered(approval: Approval) -> bool:
    """Returns True as soon as it is no longer pending, or False when the wait is over."""
    loop, asker = asyncio.get_running_loop(), approval.credential_id
    deadline = loop.time() + WAIT_SECONDS
    if _waits[asker] >= _MOST_WAITS_A_CREDENTIAL:
        return False
    _waits[asker] += 1
    try:
        while loop.time() < deadline and not _closed:
            # Every wait wakes on the same beat, so their look-ups are batched.
            await asyncio.sleep(_POLL_SECONDS - loop.time() % _POLL_SECONDS)
            with suppress(*UNAVAILABLE):
                if await _states().row(approval.pk) != (State.PENDING,) and not _closed:
                    return True
        return False
    finally:
        _waits[asker] -= 1
        if not _waits[asker]:
            del _waits[asker]
