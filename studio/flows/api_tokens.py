"""Issues and revokes the tokens of the management API."""

from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Forbidden, Permission
from studio.activity.events import record
from studio.core.crypto import digest
from studio.credentials import keyformat
from studio.credentials.models import ApiToken, ApiTokenQuerySet, new_id
from studio.credentials.write_guards import clean_name, lock_owner
from studio.errors import Refusal

DEFAULT_DAYS, LONGEST_DAYS = 90, 366


class Issued(NamedTuple):
    token: ApiToken
    secret: str


@transaction.atomic
def issue(
    actor: Actor, owner: User, name: str, read_only: bool = False, days: int = DEFAULT_DAYS
) -> Issued:
    """An admin issues only their own. The command line may name any admin."""
    actor.require(Permission.ISSUE_API_TOKENS)
    if actor.user and actor.user != owner:
        raise Forbidden(Permission.ISSUE_API_TOKENS)
    if not lock_owner(owner).is_admin:
        raise Refusal(f"{owner.email} is not an admin, and only an admin has an API token.")
    if not 1 <= days <= LONGEST_DAYS:
        raise Refusal(f"A token lasts between 1 and {LONGEST_DAYS} days.", field="days")
    secret = keyformat.new_key(keyformat.API_TOKEN_PREFIX)
    token = ApiToken.objects.create(
        id=new_id("token"),
        owner=owner,
        name=clean_name(name),
        digest=digest(secret),
        fragment=keyformat.fragment(secret),
        read_only=read_only,
        expires_at=timezone.now() + timedelta(days=days),
    )
    summary = f"Issued the {'read-only ' * read_only}API token “{token.name}”"
    record(actor, "token.issued", token.pk, summary, owner.pk)
    return Issued(token, secret)


@transaction.atomic
def revoke_all(actor: Actor, tokens: ApiTokenQuerySet, reason: str = "") -> int:
    """Returns how many were not revoked already."""
    actor.require(Permission.REVOKE_API_TOKENS)
    found = list(tokens.filter(revoked_at=None).select_for_update().order_by("pk"))
    for token in found:
        ApiToken.objects.filter(pk=token.pk).update(revoked_at=timezone.now())
        summary = f"Revoked the API token “{token.name}”" + (f": {reason}" if reason else "")
        record(actor, "token.revoked", token.pk, summary, token.owner_id)
    return len(found)
