"""Ends credentials: by hand, in bulk, with their client, or because a secret leaked."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import event, record
from studio.activity.models import Event
from studio.core.crypto import digest
from studio.core.text import one_line
from studio.credentials import keyformat, write_guards
from studio.credentials.models import ApiToken, Credential, CredentialQuerySet, KeySecret
from studio.flows import api_tokens, keys
from studio.generations.finish import cancel_unstarted
from studio.oauth.models import Client

_BATCH = 500
LEAK_REASON = "Its secret was reported as leaked."


def revoke(actor: Actor, credential: Credential, reason: str = "") -> bool:
    """Revokes one. Returns False if it was revoked already."""
    actor.require(Permission.REVOKE_CREDENTIALS, credential.owner_id)
    return bool(revoke_all(actor, Credential.objects.filter(pk=credential.pk), reason))


def revoke_all(actor: Actor, credentials: CredentialQuerySet, reason: str = "") -> int:
    """Revokes them, and so their secrets, tokens and pending codes. Returns how many."""
    unrevoked = credentials.filter(revoked_at=None)
    # Listed first, since asking anew for each batch could pass over the same rows every time.
    return revoke_ids(actor, unrevoked.ids(), reason)


def revoke_ids(actor: Actor, ids: list[str], reason: str = "") -> int:
    """Revokes exactly these credentials. Returns how many were not revoked already."""
    write_guards.require_on_each(actor, Permission.REVOKE_CREDENTIALS, ids)
    reason = one_line(reason)[:300]
    return sum(
        _revoke_batch(actor, ids[start : start + _BATCH], reason)
        for start in range(0, len(ids), _BATCH)
    )


@transaction.atomic
def _revoke_batch(actor: Actor, ids: list[str], reason: str) -> int:
    rows = Credential.objects.filter(pk__in=ids, revoked_at=None)
    locked = rows.select_for_update(no_key=True).order_by("pk")
    because = f": {reason}" if reason else ""
    events = [
        event(actor, f"{kind}.revoked", pk, f"Revoked {kind} “{name}”{because}", owner_id)
        for pk, kind, name, owner_id in locked.values_list("pk", "kind", "name", "owner_id")
    ]
    rows.update(revoked_at=timezone.now(), revoked_by=actor.name, revoked_reason=reason)
    Event.objects.bulk_create(events)
    cancel_unstarted(ids)
    return len(events)


def report_leaks(actor: Actor, texts: Iterable[str]) -> None:
    """Ends every live key and API token found anywhere in the texts, and does not say which."""
    actor.require(Permission.REPORT_LEAKS)
    found = {key for text in texts for key in keyformat.PATTERN.findall(text)}
    digests = sorted(digest(key) for key in found if keyformat.is_well_formed(key))
    for start in range(0, len(digests), _BATCH):
        for secret in KeySecret.objects.filter(pk__in=digests[start : start + _BATCH]):
            _end_leaked(actor, secret)
        tokens = ApiToken.objects.filter(digest__in=digests[start : start + _BATCH])
        if tokens.exists():
            api_tokens.revoke_all(actor, tokens, LEAK_REASON)


@transaction.atomic
def _end_leaked(actor: Actor, secret: KeySecret) -> None:
    credential = Credential.objects.select_for_update(no_key=True).get(pk=secret.credential_id)
    live = keys.live_secrets(credential)
    now = timezone.now()
    # Even one that was rotated out, since the links that it obtained may still work.
    unreported = credential.secrets.filter(pk=secret.pk, leaked_at=None)
    if credential.ended or not unreported.update(leaked_at=now):
        return
    live.filter(pk=secret.pk).update(ends_at=now)
    summary = f"The secret {secret.fragment} of “{credential.name}” was reported as leaked"
    record(actor, "key.leaked", credential.pk, summary, credential.owner_id)
    survivor = live.exclude(pk=secret.pk).order_by("created_at").last()
    if survivor is None:
        revoke(actor, credential, LEAK_REASON)
    elif survivor.ends_at:
        # Only earlier secrets are left, so the key ends with them unless it is rotated again.
        credential.expires_at = min(survivor.ends_at, credential.expires_at or survivor.ends_at)
        credential.save(update_fields=["expires_at"])


@transaction.atomic
def set_client_blocked(actor: Actor, client: Client, blocked: bool, reason: str = "") -> None:
    """Blocks a client and revokes its connections, or unblocks it and brings none back."""
    actor.require(Permission.MANAGE_CLIENTS)
    if Client.objects.filter(pk=client.pk, blocked=not blocked).update(blocked=blocked):
        verb = "blocked" if blocked else "unblocked"
        record(actor, f"client.{verb}", client.client_id, f"{verb.capitalize()} “{client.label}”")
    if blocked:
        connections = Credential.objects.filter(connection__client=client)
        revoke_all(actor, connections, reason or "An admin blocked its client.")
