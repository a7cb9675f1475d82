"""Sends the deliveries that are due, and tries again after a failure.

Mail and each destination have a thread of their own, so one that hangs delays nothing else.
"""

import logging
import threading
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from studio.core import mail
from studio.core.database import UNAVAILABLE, outage, recycled_connection
from studio.notifications import apprise_services, audiences, wording
from studio.notifications.failures import NotDelivered
from studio.notifications.kinds import Kind
from studio.notifications.models import Delivery, DeliveryState, Destination

log = logging.getLogger(__name__)

# After each failure in turn. They add up to about a day.
RETRY_SECONDS = (5, 30, 120, 600, 1800, 2 * 3600, 6 * 3600, 15 * 3600)
# Longer than any attempt. After it, one whose process died is made again.
LEASE = timedelta(seconds=60)
_MOST_AT_ONCE = 500
_URGENT = (
    Kind.APPROVAL_REQUESTED,
    Kind.LEAK_REPORTED,
    Kind.NEW_NETWORK,
    Kind.WORKER_DOWN,
    Kind.WORKER_UP,
    Kind.SERVER_DOWN,
    Kind.SERVER_UP,
    Kind.ENGINE_DOWN,
    Kind.ENGINE_UP,
)
# The destinations that this process is sending to. None stands for mail.
_busy: set[int | None] = set()


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__isnull=False, due_at__lte=timezone.now())


def _claim(destination: Destination | None) -> list[Delivery]:
    """Leases the deliveries of the next message: one for a webhook, or all to one recipient."""
    due, most = _due().filter(destination=destination).order_by("pk"), _MOST_AT_ONCE
    if destination and destination.is_webhook:
        most = 1
    elif (urgent := due.filter(notice__kind__in=_URGENT)).exists():
        # Few enough that a digest names each, where a flood of others could hide it.
        due, most = urgent, wording.MOST_IN_A_DIGEST
    if (first := due.first()) is None:
        return []
    with transaction.atomic():
        together = due.filter(person_id=first.person_id).select_related("notice")
        claimed = list(together.select_for_update(skip_locked=True, of=["self"])[:most])
        rows = Delivery.objects.filter(pk__in=[each.pk for each in claimed])
        rows.update(due_at=timezone.now() + LEASE)
    return claimed


def _send_mail(person_id: int | None, subject: str, text: str) -> None:
    person = audiences.reachable().filter(pk=person_id or 0).first()
    if person is None or not mail.enabled():
        raise NotDelivered("The account is closed, or mail is off.", final=True)
    try:
        mail.send(person.email, subject, f"{text}\n")
    except mail.NotSent as failure:
        raise NotDelivered(str(failure)) from None


def _send(destination: Destination | None, deliveries: Sequence[Delivery]) -> None:
    notices = [each.notice for each in deliveries]
    if destination is None:
        _send_mail(deliveries[0].person_id, *wording.digest(notices, for_chat=False))
    elif destination.is_webhook:
        # Imported late, so that an installation without webhooks never loads the HTTP client.
        from studio.notifications import webhooks

        webhooks.send(destination, notices[0])
    else:
        apprise_services.send(destination.private["url"], *wording.digest(notices, for_chat=True))


def _note_attempt(delivery: Delivery, failure: NotDelivered | None) -> None:
    now, state, due_at = timezone.now(), DeliveryState.DELIVERED, None
    if failure:
        last = delivery.attempts >= len(RETRY_SECONDS) or delivery.notice.kind == Kind.TEST
        state = DeliveryState.FAILED if last or failure.final else DeliveryState.WAITING
    if state == DeliveryState.WAITING:
        due_at = now + timedelta(seconds=RETRY_SECONDS[delivery.attempts])
    Delivery.objects.filter(pk=delivery.pk).update(
        state=state,
        due_at=due_at,
        attempts=F("attempts") + 1,
        tried_at=now,
        problem=str(failure or ""),
    )


def attempt(destination: Destination | None, deliveries: Sequence[Delivery]) -> None:
    """Sends leased deliveries as one message, and notes how that went."""
    failure = None
    try:
        _send(destination, deliveries)
    except NotDelivered as error:
        failure = error
    except UNAVAILABLE:
        raise
    except Exception as error:
        # Only its kind: the text of an error can hold the URL.
        log.error("A notice could not be sent (%s).", type(error).__name__)
        failure = NotDelivered(f"Sending failed here ({type(error).__name__}).")
    with transaction.atomic():
        for delivery in deliveries:
            _note_attempt(delivery, failure)


@recycled_connection()
def _drain(destination_id: int | None) -> None:
    try:
        while True:
            # Read anew each time, since an admin may change or remove it meanwhile.
            destination = Destination.objects.filter(pk=destination_id or 0).first()
            if destination_id and destination is None:
                Delivery.objects.filter(destination_id=destination_id).delete()
                return
            if not (claimed := _claim(destination)):
                return
            attempt(destination, claimed)
    except UNAVAILABLE as error:
        log.warning("Notices will be sent later. %s", outage(error))
    finally:
        _busy.discard(destination_id)


def send_due() -> None:
    for destination_id in set(_due().values_list("destination_id", flat=True).distinct()) - _busy:
        _busy.add(destination_id)
        threading.Thread(target=_drain, args=[destination_id], daemon=True).start()
