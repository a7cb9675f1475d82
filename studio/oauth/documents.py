"""Clients whose id is the URL of a metadata document: fetched, kept for a while, or pinned."""

import re
import threading
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from oauth2_provider.cimd import CIMDError, SafeMetadataFetcher
from oauth2_provider.settings import oauth2_settings

from studio.accounts.models import Policy
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.errors import Refusal
from studio.oauth import metadata
from studio.oauth.models import Client
from studio.settings.origins import origin_of

_DOCUMENT_URL = re.compile(r"https://[^/]+/[!\"$-~]*")
_LONGEST_URL = 255
# A publisher's outage should not lock people out at once, nor a withdrawn document live on.
_STALE_FOR = timedelta(days=7)
_fetches = threading.BoundedSemaphore(4)


def is_document_url(client_id: str) -> bool:
    plausible = len(client_id) <= _LONGEST_URL and _DOCUMENT_URL.fullmatch(client_id)
    return bool(plausible and origin_of(client_id))


class Fetcher(SafeMetadataFetcher):
    """The toolkit's fetcher, which connects only to public addresses and follows no redirect."""

    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        if not _fetches.acquire(blocking=False):
            raise CIMDError("too many documents are being fetched at once")
        try:
            document, max_age = SafeMetadataFetcher.fetch(self, client_id)
        except (OSError, ValueError, RecursionError) as error:
            raise CIMDError("its address or its reply could not be read") from error
        finally:
            _fetches.release()
        return document, max_age


def _read(client_id: str, document: Any) -> metadata.Metadata:
    found = metadata.read(document, published=True)
    if document.get("client_id") != client_id:
        raise metadata.BadMetadata("The document's client_id is not the URL that it came from.")
    if found.auth_method != "none" or document.get("client_secret"):
        raise metadata.BadMetadata("The document must offer the authentication method none.")
    return found


@transaction.atomic
def _store(actor: Actor, client_id: str, found: metadata.Metadata, max_age: int | None) -> Client:
    """Saves a client from its document, which is pinned if there is no `max_age`."""
    described = {"name": found.name, "redirect_uris": " ".join(found.redirect_uris)}
    unchanged = Client.objects.filter(
        client_id=client_id, pinned=max_age is None, **described
    ).exists()
    client, _ = Client.objects.update_or_create(
        client_id=client_id,
        defaults={
            **described,
            "pinned": max_age is None,
            "cimd_expires_at": timezone.now() + timedelta(seconds=max_age or 0),
            "registration_source": Client.RegistrationSource.CIMD,
            "client_type": Client.CLIENT_PUBLIC,
            "authorization_grant_type": Client.GRANT_AUTHORIZATION_CODE,
            "client_secret": "",
            "hash_client_secret": False,
        },
    )
    if not unchanged:
        verb = "pinned" if client.pinned else "fetched"
        summary = f"{verb.capitalize()} the metadata document of “{client.label}”"
        record(actor, f"client.{verb}", client_id, summary)
    return client


def resolve(actor: Actor, client_id: str, known: Client | None) -> Client:
    """Returns the client from a fresh copy of its document. Call it outside any transaction."""
    actor.require(Permission.EDIT_CREDENTIALS, actor.user_id)
    if known and known.pinned:
        return known
    if not Policy.current().fetch_documents:
        raise Refusal(
            "This server does not fetch client metadata documents. An admin can pin this "
            "client's document on the Clients page."
        )
    overdue = (
        timezone.now() - known.cimd_expires_at if known and known.cimd_expires_at else _STALE_FOR
    )
    if known and overdue < timedelta(0):
        return known
    try:
        document, max_age = oauth2_settings.CIMD_METADATA_FETCHER().fetch(client_id)
    except CIMDError as error:
        if known and overdue < _STALE_FOR:
            return known
        # What follows a colon or a bracket may name an address on our own network.
        cause = re.split(r"[:(]", str(error))[0].strip()
        raise Refusal(
            f"This client's metadata document could not be fetched ({cause}). The server may have "
            "no outbound access, or the publisher may turn servers away. An admin can pin the "
            "document, or turn fetching off so that clients register themselves."
        ) from error
    return _store(actor, client_id, _read(client_id, document), max_age)


def pin(actor: Actor, document: Any) -> Client:
    actor.require(Permission.MANAGE_CLIENTS)
    client_id = document.get("client_id") if isinstance(document, dict) else None
    if not (isinstance(client_id, str) and is_document_url(client_id)):
        raise Refusal("The document needs a client_id that is an https URL with a path.")
    return _store(actor, client_id, _read(client_id, document), None)


@transaction.atomic
def unpin(actor: Actor, client: Client) -> None:
    actor.require(Permission.MANAGE_CLIENTS)
    if Client.objects.filter(pk=client.pk, pinned=True).update(pinned=False, cimd_expires_at=None):
        record(actor, "client.unpinned", client.client_id, f"Unpinned “{client.label}”")
