"""Registers an OAuth client with which a service account gets tokens by client credentials."""

import secrets
from dataclasses import asdict
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from studio.access import registry
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.crypto import digest
from studio.credentials.limits import Limits
from studio.credentials.models import Credential, CredentialKind, new_id
from studio.credentials.write_guards import clean_name, lock_owner
from studio.errors import Refusal
from studio.flows import keys
from studio.oauth.models import Client, Connection


class Registered(NamedTuple):
    # The one connection that all of the client's tokens belong to.
    credential: Credential
    client_id: str
    secret: str


@transaction.atomic
def register(
    actor: Actor,
    owner: User,
    name: str,
    limits: Limits,
    days: int | None = None,
    tools_as_of: int | None = None,
) -> Registered:
    """It has a key's limits and lifetime, and is narrowed, paused and revoked as a connection."""
    actor.require(Permission.MANAGE_CLIENTS)
    if not owner.is_service:
        raise Refusal("Only a service account can use client credentials.")
    owner = lock_owner(owner)
    limits, name = keys.check_issue(actor, owner, limits, days), clean_name(name)
    days, secret = days or keys.default_lifetime_days(owner), f"sts_{secrets.token_urlsafe(32)}"
    client = Client.objects.create(
        name=name,
        registration_source=Client.RegistrationSource.MANUAL,
        client_type=Client.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Client.GRANT_CLIENT_CREDENTIALS,
        client_secret=digest(secret),
        hash_client_secret=False,
        ever_approved=True,
    )
    credential = Credential.objects.create(
        id=new_id(CredentialKind.CONNECTION),
        kind=CredentialKind.CONNECTION,
        owner=owner,
        name=name,
        lifetime_days=days,
        expires_at=timezone.now() + timedelta(days=days),
        tools_as_of=registry.stored_version() if tools_as_of is None else tools_as_of,
        **asdict(limits),
    )
    Connection.objects.create(credential=credential, client=client)
    summary = f"Registered the client “{name}” for {owner.email} with {limits.describe()}"
    record(actor, "connection.approved", credential.pk, summary, owner.pk)
    return Registered(credential, client.client_id, secret)
