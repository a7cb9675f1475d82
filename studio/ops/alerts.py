"""Watches for what no single change causes: a new network, a burst of refusals, no worker."""

import time
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Count
from django.urls import reverse
from django.utils import timezone

from studio.activity.models import NOT_OK, Call, KeyNetwork
from studio.credentials import notices
from studio.credentials.models import Credential
from studio.generations.models import Worker
from studio.notifications import audiences, outages
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify, untold
from studio.reasons import Outcome, Reason

NETWORK_NOTICES_A_DAY = 3
BURST, BURST_WITHIN = 25, timedelta(minutes=5)
# A worker that starts with the scheduler needs a moment to report.
WORKER_GRACE_SECONDS = 30
# Spelled out, since `reverse` would load every view into an idle scheduler, 27 MB of them.
STATUS_PAGE = "/admin/"
_NETWORKS_AT_ONCE = 500
# Every well-behaved client meets these.
_ROUTINE = (Reason.NO_CREDENTIAL, Reason.TOKEN_EXPIRED, Reason.ASKS_FIRST)
_worker_missed_at: float | None = None


def _of_network(row: KeyNetwork) -> Message:
    today = timezone.now().date()
    onces = [f"network:{row.credential_id}:{today}:{n}" for n in range(NETWORK_NOTICES_A_DAY)]
    once = min(untold(onces), default=onces[-1])
    body = f"The network is {row.network}. If that is a surprise, revoke the key."
    body += " Any more today are only in its call log." * (once == onces[-1])
    key = Credential.objects.select_related("owner").get(pk=row.credential_id)
    return notices.about(key, Kind.NEW_NETWORK, "was used from a new network", body, once)


def announce_networks() -> None:
    """A key's first network is no news."""
    new = KeyNetwork.objects.filter(announced=False)
    rows = list(new.order_by("pk")[:_NETWORKS_AT_ONCE])
    of_these_keys = KeyNetwork.objects.filter(credential_id__in={r.credential_id for r in rows})
    # The order leaves each key with its earliest row.
    ordered = of_these_keys.order_by("announced", "-first_at", "-pk")
    first = set(dict(ordered.values_list("credential_id", "pk")).values())
    if rows:
        new.filter(pk__in=first).update(announced=True)
    for row in rows:
        if row.pk not in first:
            with transaction.atomic():
                if new.filter(pk=row.pk).update(announced=True):
                    notify(_of_network(row))


def _of_burst(credential_id: str, count: int, once: str) -> Message:
    body = f"{count:,} or more in {BURST_WITHIN.seconds // 60} minutes."
    credential = Credential.objects.select_related("owner").filter(pk=credential_id).first()
    if credential is None:
        page = f"{reverse('admin-activity')}?outcome={Outcome.REFUSED}"
        title = "Many requests without a known credential were refused"
        return Message(Kind.REFUSALS, title, body, page, once=once)
    message = notices.about(credential, Kind.REFUSALS, "had many requests refused", body, once)
    return replace(message, to=[*message.recipients(), *audiences.admins()])


def announce_bursts() -> None:
    """Tells of each credential at most once a day, since a forgotten client never stops."""
    now = timezone.now()
    refused = Call.objects.filter(
        NOT_OK, outcome=Outcome.REFUSED, at__range=(now - BURST_WITHIN, now)
    )
    counts = (
        refused.exclude(reason__in=_ROUTINE).values_list("credential_id").annotate(n=Count("*"))
    )
    for credential_id, count in counts.filter(n__gte=BURST):
        for once in untold([f"refusals:{credential_id}:{now.date()}"]):
            notify(_of_burst(credential_id, count, once))


def watch_workers() -> None:
    global _worker_missed_at
    page = STATUS_PAGE
    if Worker.alive().exists():
        _worker_missed_at = None
        outages.report_up("worker", Message(Kind.WORKER_UP, "A worker is alive again", "", page))
        return
    _worker_missed_at = _worker_missed_at or time.monotonic()
    if time.monotonic() - _worker_missed_at >= WORKER_GRACE_SECONDS:
        body = "Nothing is generated until `studio serve` or `studio worker` runs one."
        outages.report_down("worker", Message(Kind.WORKER_DOWN, "No worker is alive", body, page))


def prune() -> None:
    ended = Credential.objects.exclude(pk__in=Credential.objects.live().values("pk"))
    KeyNetwork.objects.filter(announced=True, credential_id__in=ended.values("pk")).delete()
