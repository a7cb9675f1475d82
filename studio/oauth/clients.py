"""Registers and finds OAuth clients."""

import secrets
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.activity.models import Event
from studio.core.crypto import digest
from studio.errors import Outdated, Refusal
from studio.oauth import documents
from studio.oauth.discovery import GRANT_TYPES
from studio.oauth.metadata import Metadata
from studio.oauth.models import Client
from studio.scopes import BUILT_IN_SCOPES

UNAPPROVED_KEPT_FOR = timedelta(days=30)
MOST_UNAPPROVED = 10_000


class Registered(NamedTuple):
    client: Client
    secret: str


@transaction.atomic
def register(actor: Actor, metadata: Metadata) -> Registered:
    """Registers a client, for an admin or at its own request."""
    actor.require(Permission.REGISTER_CLIENTS)
    secret = "" if metadata.auth_method == "none" else f"sts_{secrets.token_urlsafe(32)}"
    sources = Client.RegistrationSource
    client = Client.objects.create(
        name=metadata.name,
        redirect_uris=" ".join(metadata.redirect_uris),
        registration_source=sources.MANUAL if actor.may(Permission.MANAGE_CLIENTS) else sources.DCR,
        client_type=Client.CLIENT_CONFIDENTIAL if secret else Client.CLIENT_PUBLIC,
        authorization_grant_type=Client.GRANT_AUTHORIZATION_CODE,
        # The secret is random, so a password hash would add nothing but 300 ms.
        client_secret=secret and digest(secret),
        hash_client_secret=False,
    )
    record(actor, "client.registered", client.client_id, f"Registered client “{client.label}”")
    return Registered(client, secret)


@transaction.atomic
def change(actor: Actor, client: Client, metadata: Metadata) -> None:
    """Gives a client another name or other redirect URIs. Its connections keep working."""
    actor.require(Permission.MANAGE_CLIENTS)
    if client.publisher:
        raise Refusal("This client's details come from its metadata document. Pin a new one.")
    if client.is_for_a_service:
        raise Refusal("A service account's client has no redirect URI. Rename its connection.")
    before = {"name": client.name, "redirect_uris": client.redirect_uris}
    after = {"name": metadata.name, "redirect_uris": " ".join(metadata.redirect_uris)}
    if after == before:
        return
    if not Client.objects.filter(pk=client.pk, **before).update(**after):
        raise Outdated
    summary = f"Changed client “{client.label}” to “{metadata.name}”, at {after['redirect_uris']}"
    record(actor, "client.changed", client.client_id, summary)


def registration_response(registered: Registered, metadata: Metadata) -> dict[str, Any]:
    client, secret = registered
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        **({"client_name": client.name} if client.name else {}),
        "redirect_uris": metadata.redirect_uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": metadata.auth_method,
        # Whatever it asked for: the person chooses, on the consent page.
        "scope": " ".join(BUILT_IN_SCOPES),
    }


def find(actor: Actor, client_id: str) -> Client:
    actor.require(Permission.EDIT_CREDENTIALS, actor.user_id)
    client = Client.objects.filter(client_id=client_id).first()
    if client and client.blocked:
        raise Refusal("An admin has blocked this client.")
    if client and client.is_for_a_service:
        raise Refusal("That client is a service account's, and no person can approve it.")
    if documents.is_document_url(client_id):
        return documents.resolve(actor, client_id, client)
    if client is None:
        raise Refusal(
            "This server does not know that client. Remove the server from your assistant and "
            "add it again, so that it registers anew."
        )
    return client


def prune() -> None:
    """Deletes old clients that nobody ever approved, since anyone can register one."""
    unapproved = Client.objects.filter(
        registration_source=Client.RegistrationSource.DCR, ever_approved=False, blocked=False
    )
    old = unapproved.filter(created__lt=timezone.now() - UNAPPROVED_KEPT_FOR)
    for surplus in (old, unapproved.order_by("-pk")[MOST_UNAPPROVED:]):
        while ids := list(surplus.values_list("client_id", flat=True)[:500]):
            with transaction.atomic():
                unapproved.filter(client_id__in=ids).delete()
                Event.objects.filter(subject__in=ids, action="client.registered").delete()
