"""Notes a failed call on its server's page, and has the server's tools read again."""

import logging
import time
from datetime import timedelta

from django.db.models import F, Value
from django.db.models.functions import Greatest, Least
from django.utils import timezone

from studio.core.database import in_thread
from studio.servers.background import in_background
from studio.servers.models import Server

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTES = 30
_BETWEEN_READINGS = timedelta(seconds=5)
_noted_at: dict[int, float] = {}
_asked_at: dict[int, float] = {}


def note_failed_call(server: Server, cause: str) -> None:
    if time.monotonic() - _noted_at.get(server.pk, float("-inf")) < _SECONDS_BETWEEN_NOTES:
        return
    _noted_at[server.pk], now = time.monotonic(), timezone.now()
    log.warning("A call to the server %s failed. %s", server.name, cause)
    row = Server.objects.filter(pk=server.pk)
    noted = {"call_failed_at": now, "call_failure": cause, "sync_due_at": now}
    in_background(in_thread(lambda: row.update(**noted)))


def read_again_soon(server: Server) -> None:
    """For a server that says that its tools have changed. Some say so all the time."""
    if time.monotonic() - _asked_at.get(server.pk, float("-inf")) < 1:
        return
    _asked_at[server.pk] = time.monotonic()
    soon = Greatest(Value(timezone.now()), F("checked_at") + _BETWEEN_READINGS)
    row = Server.objects.filter(pk=server.pk)
    in_background(in_thread(lambda: row.update(sync_due_at=Least("sync_due_at", soon))))
