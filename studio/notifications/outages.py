"""Tells admins once when something goes down, and once when it comes back."""

from django.db import transaction

from studio.notifications.models import Outage
from studio.notifications.outbox import Message, notify


def report_down(subject: str, message: Message) -> None:
    # Both read first, since mostly nothing has changed and a write would take a lock.
    if not Outage.objects.filter(subject=subject).exists():
        with transaction.atomic():
            if Outage.objects.get_or_create(subject=subject)[1]:
                notify(message)


def report_up(subject: str, message: Message) -> None:
    outage = Outage.objects.filter(subject=subject)
    if outage.exists():
        with transaction.atomic():
            if outage.delete()[0]:
                notify(message)


def forget(subject: str) -> None:
    """For something that was removed, so that a namesake starts afresh."""
    Outage.objects.filter(subject=subject).delete()
