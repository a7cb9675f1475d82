"""Ends credentials: by hand, in bulk, with their client, or because a secret leaked."""

from collections.abc import Iterable

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import event, record
from studio.activity.models import Event
from studio.approvals import expiry
from studio.core.crypto import digest
from studio.core.text import one_line
from studio.credentials import keyformat, notices, write_guards
from studio.credentials.models import ApiToken, Credential, CredentialQuerySet, KeySecret
from studio.credentials.notices import Stopping
from studio.flows import api_tokens, keys
from studio.generations.finish import cancel_unstarted
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify
from studio.oauth.models import Client
from studio.reasons import Reason

_BATCH = 500
LEAK_REASON = "Its secret was reported as leaked."


def revoke(
    actor: Actor, credential: Credential, reason: str = "", *, quietly: bool = False
) -> bool:
    """Revokes one. Returns False if it was revoked already."""
    actor.require(Permission.REVOKE_CREDENTIALS, credential.owner_id)
    return bool(revoke_ids(actor, [credential.pk], reason, quietly=quietly))


def revoke_all(actor: Actor, credentials: CredentialQuerySet, reason: str = "") -> int:
    """Revokes them, and so their secrets, tokens and pending codes. Returns how many."""
    unrevoked = credentials.filter(revoked_at=None)
    # Listed first, since asking anew for each batch could pass over the same rows every time.
    return revoke_ids(actor, unrevoked.ids(), reason)


def revoke_ids(actor: Actor, ids: list[str], reason: str = "", *, quietly: bool = False) -> int:
    """Revokes exactly these credentials. Returns how many were not revoked already.

    Their owners are told, unless it is their own doing or is done `quietly`.
    """
    write_guards.require_on_each(actor, Permission.REVOKE_CREDENTIALS, ids)
    reason = one_line(reason)[:300]
    stopping = None if quietly else Stopping(actor, Kind.REVOKED, reason, len(ids) > _BATCH)
    return sum(
        _revoke_batch(actor, ids[start : start + _BATCH], reason, stopping)
        for start in range(0, len(ids), _BATCH)
    )


@transaction.atomic
def _revoke_batch(actor: Actor, ids: list[str], reason: str, stopping: Stopping | None) -> int:
    rows = Credential.objects.filter(pk__in=ids, revoked_at=None)
    locked = rows.select_for_update(no_key=True).order_by("pk")
    revoked = list(locked.values_list(*notices.ROW_COLUMNS))
    because = f": {reason}" if reason else ""
    rows.update(revoked_at=timezone.now(), revoked_by=actor.name, revoked_reason=reason)
    Event.objects.bulk_create(
        event(actor, f"{kind}.revoked", pk, f"Revoked {kind} “{name}”{because}", owner_id)
        for pk, kind, name, owner_id in revoked
    )
    expiry.void_for_credentials(ids, f"{Reason.REVOKED.explanation}.")
    cancel_unstarted(ids)
    if stopping:
        stopping.tell(revoked)
    return len(revoked)


def report_leaks(actor: Actor, texts: Iterable[str]) -> None:
    """Ends every live key and API token found anywhere in the texts, and does not say which."""
    actor.require(Permission.REPORT_LEAKS)
    found = {key for text in texts for key in keyformat.PATTERN.findall(text)}
    digests = sorted(digest(key) for key in found if keyformat.is_well_formed(key))
    for start in range(0, len(digests), _BATCH):
        for secret in KeySecret.objects.filter(pk__in=digests[start : start + _BATCH]):
            _end_leaked(actor, secret)
        for token in ApiToken.objects.filter(digest__in=digests[start : start + _BATCH]):
            _end_leaked_token(actor, token)


@transaction.atomic
def _end_leaked_token(actor: Actor, token: ApiToken) -> None:
    if api_tokens.revoke_all(actor, ApiToken.objects.filter(pk=token.pk), LEAK_REASON):
        title = f"The API token “{token.name}” of {token.owner.email} was reported as leaked"
        body = "It is revoked. Check what it has changed."
        notify(Message(Kind.LEAK_REPORTED, title, body, reverse("admin-tokens")))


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
    notices.leaked(credential, ends_the_key=survivor is None)
    # Whoever had the secret may be the one who asked.
    expiry.void_for_credentials([credential.pk], LEAK_REASON)
    if survivor is None:
        revoke(actor, credential, LEAK_REASON, quietly=True)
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
