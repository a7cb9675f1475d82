"""A person's notices in the dashboard, and which topics also reach them by mail."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.fields import Words
from studio.notifications.kinds import OF_THE_INSTALLATION, TOPICS, known_topics
from studio.notifications.models import InboxEntry

# The count in the sidebar stops here.
COUNTED_UP_TO = 99
# Or whoever has stolen a session could keep the owner from hearing of what they do next.
_ALWAYS_MAILED = ("leak",)


def entries_of(person: User) -> QuerySet[InboxEntry]:
    return InboxEntry.objects.filter(person=person).select_related("notice").order_by("-pk")


def unread_count(person: User) -> int:
    return InboxEntry.objects.filter(person=person, read=False)[:COUNTED_UP_TO].count()


def mark_read(entries: Iterable[InboxEntry]) -> None:
    if unread := [entry.pk for entry in entries if not entry.read]:
        InboxEntry.objects.filter(pk__in=unread).update(read=True)


def optional_topics(person: User) -> Words:
    """Returns the topics that can concern them, and whose mail they may turn off."""
    foreign = () if person.is_admin else OF_THE_INSTALLATION
    return tuple(topic for topic in TOPICS if topic not in (*foreign, *_ALWAYS_MAILED))


@transaction.atomic
def choose_mail(actor: Actor, person: User, wanted: Iterable[str]) -> None:
    """Turns off the mail for every other optional topic."""
    actor.require(Permission.CHOOSE_MAIL, person.pk)
    kept = known_topics(wanted)
    muted = tuple(topic for topic in optional_topics(person) if topic not in kept)
    if User.objects.filter(pk=person.pk).exclude(muted_mail=muted).update(muted_mail=muted):
        summary = f"Turned off mail about: {', '.join(muted) or 'nothing'}"
        record(actor, "person.mail_chosen", person.pk, summary, person.pk)
