"""Notes a failed call on its server's page, and has the server's tools read again."""

import logging
import time

from django.utils import timezone

from studio.core.database import in_thread
from studio.servers.background import in_background
from studio.servers.models import Server

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTES = 30
_noted_at: dict[int, float] = {}


def note_failed_call(server: Server, cause: str) -> None:
    if time.monotonic() - _noted_at.get(server.pk, float("-inf")) < _SECONDS_BETWEEN_NOTES:
        return
    _noted_at[server.pk], now = time.monotonic(), timezone.now()
    log.warning("A call to the server %s failed. %s", server.name, cause)
    row = Server.objects.filter(pk=server.pk)
    noted = {"call_failed_at": now, "call_failure": cause, "sync_due_at": now}
    in_background(in_thread(lambda: row.update(**noted)))
