"""Adds, changes, tests and removes destinations."""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from studio.accounts.models import Policy, Team
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.fields import Words
from studio.errors import Outdated, Refusal, quoted
from studio.notifications import apprise_services, delivery
from studio.notifications.kinds import OF_THE_INSTALLATION, Kind, known_topics
from studio.notifications.models import Delivery, Destination, Notice
from studio.settings.origins import origin_of

MOST_DESTINATIONS = 100
LONGEST_URL = 2000
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,59}")


class Address(NamedTuple):
    url: str
    is_webhook: bool
    label: str


def read_address(url: str) -> Address:
    """Checks a URL without sending to it. Its refusal never repeats it, as it may be a secret."""
    url = url.strip("\"'<> \t\r\n")
    scheme, separator, _ = url.partition("://")
    if not separator or len(url) > LONGEST_URL or not url.isprintable():
        raise Refusal(
            f"Give one URL of at most {LONGEST_URL:,} characters: https:// for a webhook, or one "
            "of Apprise's, such as slack:// or ntfys://.",
            field="url",
        )
    if scheme.lower() not in ("http", "https"):
        return Address(url, False, apprise_services.service_name(url))
    if not origin_of(url) or " " in url:
        raise Refusal("That http or https URL has no valid host, or has a space.", field="url")
    return Address(url, True, origin_of(url))


def find(name: str) -> Destination:
    found = Destination.objects.select_related("team").filter(name=name.strip().lower()).first()
    if found is None:
        # Cut short, since its URL is an easy thing to paste here by mistake.
        raise Refusal(f"No destination is named {quoted(name, 16)}. See `studio notify list`.")
    return found


def _free_name(address: Address) -> str:
    what = f"webhook-{urlsplit(address.label).hostname}" if address.is_webhook else address.label
    stem = slugify(re.sub(r"[._:]", "-", what))[:50] or "destination"
    taken = set(Destination.objects.values_list("name", flat=True))
    names = (f"{stem}-{number}".removesuffix("-1") for number in count(1))
    return next(name for name in names if name not in taken)


def _checked_events(events: Iterable[str] | None, team: Team | None) -> Words | None:
    if team and not Team.objects.live().filter(pk=team.pk).exists():
        raise Outdated
    if events is None:
        return None
    if not (topics := known_topics(events)):
        raise Refusal("Choose at least one event.", field="events")
    if team and (foreign := [topic for topic in topics if topic in OF_THE_INSTALLATION]):
        words = (
            f"{foreign[0]} concerns the installation, so a team's destination never hears of it."
        )
        raise Refusal(words, field="events")
    return topics


def _described(destination: Destination) -> str:
    whose = f"the team {destination.team.name}" if destination.team else "the installation"
    return f"for {whose}, with {', '.join(destination.events or ['every event'])}"


@transaction.atomic
def add(
    actor: Actor,
    address: Address,
    name: str = "",
    team: Team | None = None,
    events: Iterable[str] | None = None,
) -> Destination:
    """A webhook gets a signing secret, in `private`, which its caller shows once."""
    actor.require(Permission.MANAGE_SETTINGS)
    # Imported late, since only a webhook needs its HTTP client.
    from studio.notifications.webhooks import new_secret

    Policy.lock()
    name = name.strip().lower() or _free_name(address)
    if not _NAME.fullmatch(name):
        raise Refusal("A name has up to 60 letters, digits and hyphens.", field="name")
    if Destination.objects.filter(name=name).exists():
        raise Refusal(f"There is a destination named {name} already.", field="name")
    if Destination.objects.count() >= MOST_DESTINATIONS:
        raise Refusal(f"There can be {MOST_DESTINATIONS} destinations. Remove one first.")
    destination = Destination.objects.create(
        name=name,
        private={"url": address.url} | ({"secret": new_secret()} if address.is_webhook else {}),
        is_webhook=address.is_webhook,
        label=address.label[:300],
        team=team,
        events=_checked_events(events, team),
    )
    summary = f"Added the destination {name} ({destination.label}) {_described(destination)}"
    record(actor, "destination.added", name, summary)
    return destination


@transaction.atomic
def change(
    actor: Actor, as_read: Destination, team: Team | None, events: Iterable[str] | None
) -> bool:
    """Changes what it hears of, and returns whether that differs. Its URL never changes."""
    actor.require(Permission.MANAGE_SETTINGS)
    Policy.lock()
    stored = Destination.objects.filter(pk=as_read.pk).first()
    before = (as_read.team, as_read.events)
    if stored is None or (stored.team, stored.events) != before:
        raise Outdated
    stored.team, stored.events = team, _checked_events(events, team)
    if (stored.team, stored.events) == before:
        return False
    stored.save(update_fields=["team", "events"])
    summary = f"Set the destination {stored.name} {_described(stored)}"
    record(actor, "destination.changed", stored.name, summary)
    return True


@transaction.atomic
def remove(actor: Actor, destination: Destination) -> None:
    """Deletes it with its URL, its secret and what it had yet to be sent."""
    actor.require(Permission.MANAGE_SETTINGS)
    if Destination.objects.filter(pk=destination.pk).delete()[0]:
        summary = f"Removed the destination {destination.name}"
        record(actor, "destination.removed", destination.name, summary)


def send_test(actor: Actor, destination: Destination, *, wait: bool = False) -> Delivery:
    """Queues a test notice, which is tried once. With `wait`, it is sent here and now."""
    actor.require(Permission.MANAGE_SETTINGS)
    with transaction.atomic():
        notice = Notice.objects.create(
            kind=Kind.TEST,
            title="A test from Scope Studio",
            body=f"The destination {destination.name} works.",
            path=destination.get_absolute_url(),
        )
        due_at = timezone.now() + delivery.LEASE * wait
        queued = Delivery.objects.create(notice=notice, destination=destination, due_at=due_at)
        summary = f"Sent a test to the destination {destination.name}"
        record(actor, "destination.tested", destination.name, summary)
    if wait:
        delivery.attempt(destination, [queued])
        queued.refresh_from_db()
    return queued
