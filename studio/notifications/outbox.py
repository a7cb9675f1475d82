"""Writes notices, with their deliveries, inside the transaction of their cause."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studio.accounts.models import User
from studio.core import mail
from studio.core.text import one_line
from studio.notifications import audiences
from studio.notifications.kinds import Kind
from studio.notifications.models import Delivery, Destination, InboxEntry, Notice

KEPT_FOR = timedelta(days=90)
_BATCH = 500


@dataclass(frozen=True)
class Message:
    """Its words are read in chat rooms too, so they name people and never say "you"."""

    kind: Kind
    title: str
    body: str
    path: str
    # Whose account it concerns, and so which team's destinations hear. None for the installation.
    about: User | None = None
    # Who gets it in the dashboard and by mail. By default those who look after what it is about.
    to: Sequence[int] | None = None
    facts: Mapping[str, object] = field(default_factory=dict)
    # Messages with the same value are folded: only the first is told.
    once: str | None = None

    def recipients(self) -> Sequence[int]:
        if self.to is not None:
            return self.to
        return audiences.caretakers(self.about) if self.about else audiences.admins()


def _as_notice(message: Message) -> Notice:
    about = message.about
    whose = {"person": about.email, "team": about.team_name or None} if about else {}
    return Notice(
        kind=message.kind,
        title=one_line(message.title),
        body=one_line(message.body),
        path=message.path,
        facts={**whose, **message.facts},
        once=message.once,
    )


def _hears(destination: Destination, message: Message) -> bool:
    team_id = message.about.team_id if message.about else None
    wanted = destination.events is None or message.kind.topic in destination.events
    return wanted and destination.team_id in (None, team_id)


def _write(messages: Sequence[Message]) -> None:
    notices = [_as_notice(message) for message in messages]
    Notice.objects.bulk_create(notices, ignore_conflicts=True)
    stored = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
    made = set(stored.values_list("pk", flat=True))
    if not made:
        return
    told = [(n, m, m.recipients()) for n, m in zip(notices, messages, strict=True) if n.pk in made]
    people = audiences.reachable().filter(pk__in={pk for _, _, to in told for pk in to})
    muted = dict(people.values_list("pk", "muted_mail"))
    destinations = list(Destination.objects.defer("private"))

    def deliveries(notice: Notice, message: Message, to: Sequence[int]) -> Iterator[Delivery]:
        for pk in muted.keys() & to if mail.enabled() else ():
            if message.kind.topic not in muted[pk]:
                yield Delivery(notice=notice, person_id=pk)
        for destination in destinations:
            if _hears(destination, message):
                yield Delivery(notice=notice, destination=destination)

    InboxEntry.objects.bulk_create(
        InboxEntry(notice=notice, person_id=pk)
        for notice, _, to in told
        for pk in muted.keys() & to
    )
    Delivery.objects.bulk_create(delivery for each in told for delivery in deliveries(*each))


@transaction.atomic(savepoint=False)
def notify(*messages: Message) -> None:
    """Stores the messages. They are sent once the caller's transaction has committed."""
    for start in range(0, len(messages), _BATCH):
        _write(messages[start : start + _BATCH])


def untold(onces: Collection[str]) -> set[str]:
    """Returns those that no notice has yet, for a caller whose messages are costly to build."""
    return set(onces) - set(Notice.objects.filter(once__in=onces).values_list("once", flat=True))


def prune() -> None:
    old = Notice.objects.filter(at__lt=timezone.now() - KEPT_FOR)
    while ids := list(old.values_list("pk", flat=True)[:_BATCH]):
        Notice.objects.filter(pk__in=ids).delete()
