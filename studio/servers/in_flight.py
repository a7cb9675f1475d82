"""Watches the forwarded calls of one process, and ends those that may no longer go on."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, partial
from uuid import UUID

from django.utils import timezone

from studio.access import registry
from studio.access.decision import NO_NARROWING, decide
from studio.access.tool_call import ToolCall
from studio.core.crypto import digest
from studio.core.database import UNAVAILABLE, in_thread
from studio.core.lookups import Lookup
from studio.credentials.principal import as_it_is_now
from studio.errors import Refusal
from studio.reasons import Reason
from studio.servers import paid_calls
from studio.servers.background import in_background
from studio.servers.models import Cancellation, Server

log = logging.getLogger(__name__)

ROUND_SECONDS = 0.25
# Of a web process that is stopping, within the time that it has to answer.
_LAST_CALLS_SECONDS = 4
_MOST_BYTES_TO_A_SERVER = 64 * 2**20
_MAY_HAVE_RUN = "It may have run in part."


@dataclass(slots=True, eq=False)
class Flight:
    call: ToolCall
    server: Server
    # Running out of time is also how a call is ended early, with `ended` as the cause.
    limit: asyncio.Timeout
    # The reference of its hold, if it has a price.
    hold: UUID | None = None
    # Of its arguments, which are kept until it ends.
    size: int = 0
    ended: Refusal | None = None
    # The time of the last cancellation notice that it has been checked against.
    passed_notice: float = 0

    def end(self, message: str, reason: Reason, after_seconds: float = 0) -> None:
        when = asyncio.get_running_loop().time() + after_seconds
        if self in _flights and not self.limit.expired() and when < (self.limit.when() or 0):
            self.ended = Refusal(f"{message} {_MAY_HAVE_RUN}", reason=reason)
            self.limit.reschedule(when)


_flights: dict[Flight, None] = {}
_calls_to: Counter[int] = Counter()
_bytes_to: Counter[int] = Counter()
_poller: asyncio.Task[None] | None = None


def begin(flight: Flight) -> None:
    global _poller
    server = flight.server
    too_many = _calls_to[server.pk] >= server.most_calls
    if too_many or _bytes_to[server.pk] + flight.size > _MOST_BYTES_TO_A_SERVER:
        limit = f"{server.most_calls:,} calls" if too_many else "large calls"
        raise Refusal(
            f"The server {server.name} is at its limit of {limit} at once. "
            "The call did not run. Try again shortly.",
            reason=Reason.SERVER_BUSY,
        )
    _flights[flight] = None
    _calls_to[server.pk] += 1
    _bytes_to[server.pk] += flight.size
    if _poller is None or _poller.done():
        _poller = asyncio.create_task(_poll())


def finish(flight: Flight) -> None:
    del _flights[flight]
    _calls_to[flight.server.pk] -= 1
    _bytes_to[flight.server.pk] -= flight.size


def end_all_soon() -> None:
    """Makes every call answer before the process stops, so that none is merely cut off."""
    for flight in _flights:
        flight.end("Scope Studio is stopping.", Reason.UNAVAILABLE, _LAST_CALLS_SECONDS)


def _cancellation_id(credential_id: str, request_id: object) -> str:
    return digest(f"{credential_id}:{request_id!r}")


def note_cancellation(credential_id: str, request_id: int | str) -> None:
    row = Cancellation(_cancellation_id(credential_id, request_id), timezone.now())
    Cancellation.objects.bulk_create(
        [row], update_conflicts=True, update_fields=["at"], unique_fields=["id"]
    )


@cache
def _cancellations() -> Lookup:
    return Lookup(Cancellation.objects.all(), "id", ["at"])


async def was_cancelled(call: ToolCall) -> bool:
    """Returns whether its client has sent a notice that cancels it."""
    row = await _cancellations().row(
        _cancellation_id(call.principal.credential_id, call.request_id)
    )
    return row is not None and row[0].timestamp() > call.log.started


async def _end_cancelled(flights: list[Flight]) -> None:
    by_id = defaultdict(list)
    for flight in flights:
        call = flight.call
        by_id[_cancellation_id(call.principal.credential_id, call.request_id)].append(flight)
    for same, row in zip(by_id.values(), await _cancellations().rows([*by_id]), strict=True):
        at = row[0].timestamp() if row else 0
        meant = [each for each in same if max(each.call.log.started, each.passed_notice) < at]
        # Two clients with one key may use the same id. Then neither call is ended.
        if len(meant) == 1:
            meant[0].end("The client cancelled the call.", Reason.CANCELLED)
        for each in meant:
            each.passed_notice = at


async def _end_if_denied(flights: list[Flight]) -> None:
    """Decides again for calls that were all made with the same secret."""
    principal = await as_it_is_now(flights[0].call.principal)
    tools = await registry.at_without_blocking(principal.registry_version)
    for flight in flights:
        tool = tools.tools.get(flight.call.log.tool)
        if tool is None:
            flight.end("The call was ended, since an admin removed its tool.", Reason.UNKNOWN_TOOL)
        elif denial := decide(principal, NO_NARROWING, tool):
            flight.end(f"The call was ended. {denial.message}", denial.reason)


async def _round() -> None:
    # A younger one was decided a moment ago, and most end before the next round.
    began_by = time.time() - ROUND_SECONDS / 2
    flights = [flight for flight in _flights if flight.call.log.started < began_by]
    by_secret = defaultdict(list)
    for flight in flights:
        who = flight.call.principal
        by_secret[who.credential_id, who.key_digest, who.limits.scopes].append(flight)
    if flights:
        await asyncio.gather(_end_cancelled(flights), *map(_end_if_denied, by_secret.values()))


async def _poll() -> None:
    renewed = time.monotonic()
    while _flights:
        # Longer with many calls, so that watching them takes a small share of the process.
        await asyncio.sleep(ROUND_SECONDS * (1 + len(_flights) // 500))
        if time.monotonic() - renewed > paid_calls.RENEW_SECONDS:
            renewed = time.monotonic()
            if holds := [flight.hold for flight in _flights if flight.hold]:
                in_background(in_thread(partial(paid_calls.renew, holds)))
        try:
            await _round()
        except UNAVAILABLE:
            continue
        except Exception:
            log.exception("Calls in flight could not be checked, and will be again")
