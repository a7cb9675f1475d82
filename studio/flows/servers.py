"""Adds, changes and removes servers, and reads their tools again."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from studio.access import registry
from studio.accounts.models import Policy, Team, User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.approvals import expiry
from studio.core import public_url
from studio.core.database import UNAVAILABLE, outage, recycled_connection
from studio.core.fields import Words
from studio.core.text import one_line
from studio.credentials.models import Credential
from studio.errors import Outdated, Refusal, quoted
from studio.flows import impact
from studio.flows.rules import enforce
from studio.servers import catalog, config_files, links, locations, models, names, notices
from studio.servers.failures import ServerFailure, Unauthorized
from studio.servers.locations import Location
from studio.servers.models import Auth, Server

if TYPE_CHECKING:
    from studio.servers.reading import Listing

log = logging.getLogger(__name__)

SYNC_EVERY = timedelta(minutes=5)
SYNC_FAILING_EVERY = timedelta(minutes=1)
_READ_AT_ONCE = 4
_SOON = timedelta(seconds=10)
_reading = threading.Semaphore(8)
# Each limit that an admin can set, with its highest value.
LIMITS = {
    "timeout_seconds": models.LONGEST_TIMEOUT_SECONDS,
    "most_calls": models.MOST_CALLS,
    "largest_reply_mb": models.LARGEST_REPLY_MB,
}


class NeedsSignIn(Refusal):
    def __init__(self, challenge: str) -> None:
        self.offers_oauth = challenge.lower().startswith("bearer")
        super().__init__(
            "The server asks for a sign-in. Give a secret for everyone, or have each person use "
            "their own token or OAuth.",
            field="auth",
        )


def find(name: str) -> Server:
    server = Server.objects.filter(name=one_line(name).lower()).first()
    if server is None:
        raise Refusal(f"No server is named {quoted(name)}. See `studio server list`.")
    return server


def _require_sound(server: Server) -> None:
    location = server.location
    for name, highest in LIMITS.items():
        if not 1 <= getattr(server, name) <= highest:
            raise Refusal(
                f"{name.replace('_', ' ').capitalize()} is from 1 to {highest:,}.", field=name
            )
    if server.needs_link and location.command:
        raise Refusal("A stdio program has one account, which its environment gives.", field="auth")
    if server.needs_link and server.shared_session:
        message = "People with accounts of their own cannot share a session."
        raise Refusal(message, field="shared_session")
    if location.client_id and server.auth != Auth.OAUTH:
        raise Refusal("A client id is only for OAuth.", field="client_id")
    if server.auth == Auth.OAUTH and location.secret and not location.client_id:
        raise Refusal("With OAuth the secret is a client's, and needs its id.", field="client_id")
    if server.auth == Auth.OAUTH and location.is_unencrypted:
        raise Refusal("OAuth needs an https address, except on this machine.", field="url")


def _read(server: Server) -> "Listing | None":
    """Returns None if nobody has linked an account yet, without which it lists nothing."""
    # Imported late, so that an installation without servers never loads the HTTP client.
    from studio.servers import reading

    try:
        return reading.read(server)
    except Unauthorized:
        has_own_token = server.auth == Auth.PERSONAL and server.location.secret
        if server.needs_link and not (has_own_token or server.reading_links()):
            return None
        raise


def _described(failure: ServerFailure) -> str:
    return f"{failure} {failure.cause}".strip()


def _first_reading(server: Server, base_url: str) -> "Listing | None":
    try:
        listing = _read(server)
    except ServerFailure as failure:
        if isinstance(failure, Unauthorized) and not server.location.secret:
            raise NeedsSignIn(failure.challenge) from None
        raise Refusal(_described(failure), field="url") from None
    if server.auth == Auth.OAUTH:
        from studio.servers import oauth_client

        issuer = asyncio.run(oauth_client.issuer_of(server, base_url))
        # Fixed now, so that the server cannot later have the client's secret sent elsewhere.
        if server.location.client_id:
            server.stored_location = server.stored_location | {"issuer": issuer}
    return listing


def add(actor: Actor, name: str, location: Location, base_url: str = "", **settings: Any) -> Server:
    """Reads a server's tools and then adds it, so one that cannot be read is refused."""
    actor.require(Permission.ADD_PROGRAMS if location.command else Permission.MANAGE_SERVERS)
    began = timezone.now()
    server = Server(
        name=name.strip(),
        sync_due_at=began + SYNC_EVERY,
        stored_location=asdict(location),
        **settings,
    )
    names.require_free(server.name, registry.current())
    _require_sound(server)
    listing = _first_reading(server, base_url or public_url.base_url())
    with transaction.atomic():
        Policy.lock()
        names.require_free(server.name, registry.current())
        server.save()
        _note_reading(server, began, listing)
        registry.mark_changed()
        record(actor, "server.added", server.name, f"Added the server {server.name}")
    return Server.objects.get(pk=server.pk)


class Imported(NamedTuple):
    label: str
    server: Server | None
    skipped_because: str = ""


def import_file(actor: Actor, content: bytes, shell: config_files.Shell | None) -> list[Imported]:
    """Adds each entry that can be. One that asks for a sign-in uses OAuth, as in an assistant."""
    actor.require(Permission.MANAGE_SERVERS)

    @recycled_connection()
    def add_entry(labelled: tuple[str, Any]) -> Imported:
        label, name = one_line(labelled[0])[:60], config_files.name_for(labelled[0])
        try:
            location = config_files.location_of(labelled[1], shell)
            try:
                return Imported(label, add(actor, name, location))
            except NeedsSignIn as refusal:
                if location.headers or not refusal.offers_oauth:
                    raise
                return Imported(label, add(actor, name, location, auth=Auth.OAUTH))
        except Refusal as refusal:
            advice = " Rename the entry to import it." * (refusal.field == "name")
            return Imported(label, None, f"{refusal}{advice}")

    entries = config_files.entries_in(content)
    with ThreadPoolExecutor(_READ_AT_ONCE) as threads:
        return list(threads.map(add_entry, entries))


def _note_reading(
    server: Server, began: datetime, listing: "Listing | None", problem: str = ""
) -> list[models.ServerTool]:
    row = Server.objects.filter(pk=server.pk)
    # A reading that began later may have ended first.
    if not row.exclude(checked_at__gt=began).update(checked_at=began, problem=problem):
        return []
    notices.report_health(server, is_up=not problem)
    # Unless a call has asked for another reading meanwhile.
    next_time = timezone.now() + (SYNC_FAILING_EVERY if problem else SYNC_EVERY)
    row.exclude(sync_due_at__range=(began, timezone.now() + _SOON)).update(sync_due_at=next_time)
    if listing is None:
        return []
    row.update(synced_at=began, protocol=listing.protocol)
    return catalog.store_listing(server, listing.tools)


def sync(actor: Actor, server: Server) -> None:
    """Reads its tools again. If that fails, its tools stay as they are and `problem` says why."""
    actor.require(Permission.SYNC_SERVERS)
    began, listing, problem = timezone.now(), None, ""
    try:
        listing = _read(server)
    except ServerFailure as failure:
        problem = server.location.without_secrets(_described(failure))
    with transaction.atomic():
        Policy.lock()
        if news := _note_reading(server, began, listing, problem):
            listed = ", ".join(f"{tool.name} ({tool.state})" for tool in news[:20])
            more = f", and {len(news) - 20} more" if len(news) > 20 else ""
            summary = f"Found changes at {server.name}: {listed}{more}"
            record(actor, "server.tools_changed", server.name, summary)
            expiry.void_for_tools([tool.name for tool in news])
            notices.ask_for_review(server, news)


def sync_due(actor: Actor) -> None:
    """Starts reading the servers whose turn it is, each on a thread, so a dead one delays none."""
    actor.require(Permission.SYNC_SERVERS)
    due = Server.objects.filter(sync_due_at__lte=timezone.now())

    @recycled_connection()
    def claim_and_sync(server: Server) -> None:
        try:
            # Claimed first, so that two schedulers read it once.
            if due.filter(pk=server.pk).update(sync_due_at=timezone.now() + SYNC_EVERY):
                sync(actor, server)
        except UNAVAILABLE as error:
            log.warning("%s will be read again. %s", server.name, outage(error))
        finally:
            _reading.release()

    for server in list(due):
        if _reading.acquire(blocking=False):
            threading.Thread(target=claim_and_sync, args=[server], daemon=True).start()


@transaction.atomic
def change(actor: Actor, as_read: Server, secret: str = "", **settings: Any) -> None:
    """Changes its limits or its sharing, or replaces its secret. Its address never changes."""
    actor.require(Permission.MANAGE_SERVERS)
    Policy.lock()
    server = Server.objects.filter(pk=as_read.pk).first()
    if server is None or any(getattr(server, n) != getattr(as_read, n) for n in settings):
        raise Outdated
    changes = {name: value for name, value in settings.items() if value != getattr(server, name)}
    words = [f"{name.replace('_', ' ')} to {value}" for name, value in changes.items()]
    if secret:
        if server.location.command:
            raise Refusal("A stdio program has no secret. Add it again to change its variables.")
        replaced = replace(server.location, secret=locations.clean_token(secret))
        changes["stored_location"], words = asdict(replaced), [*words, "a new secret"]
    if not changes:
        return
    row = Server.objects.filter(pk=server.pk)
    _require_sound(Server(**row.values().get() | changes))
    ends_sessions = bool(changes.keys() - {"timeout_seconds", "most_calls"})
    row.update(**changes, revision=F("revision") + int(ends_sessions), sync_due_at=timezone.now())
    registry.mark_changed()
    record(actor, "server.changed", server.name, f"Set for {server.name}: {', '.join(words)}")


def _without(words: Words, gone: set[str]) -> Words:
    return tuple(word for word in words if word not in gone)


@transaction.atomic
def remove(actor: Actor, server: Server) -> None:
    """Deletes it with its secrets and links, and its scopes, which a namesake would inherit."""
    actor.require(Permission.MANAGE_SERVERS)
    policy, scopes = Policy.lock(), set(server.scopes)
    tools = set(server.tools.values_list("name", flat=True))
    # Everyone is locked, so that nobody links it or is issued its scopes meanwhile.
    list(User.objects.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    linked = list(server.links.values_list("owner_id", flat=True))
    if not Server.objects.filter(pk=server.pk).delete()[0]:
        raise Outdated
    for owner_id in linked:
        links.note_linked_servers(owner_id)
    Policy.objects.update(default_ceiling=_without(policy.default_ceiling, scopes))
    for model, column in ((User, "own_rules"), (Team, "rules")):
        for pk, rules in list(model.objects.values_list("pk", column)):
            if scopes.intersection(rules.get("scopes", ())):
                kept = rules | {"scopes": _without(rules["scopes"], scopes)}
                model.objects.filter(pk=pk).update(**{column: kept})
    for held in impact.holding(scopes).select_for_update(no_key=True).order_by("pk"):
        Credential.objects.filter(pk=held.pk).update(
            scopes=_without(held.scopes, scopes), tools=held.tools and _without(held.tools, tools)
        )
    enforce(actor, User.objects.all())
    registry.mark_changed()
    notices.forget_health(server)
    record(actor, "server.removed", server.name, f"Removed the server {server.name}")
