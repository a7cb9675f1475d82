"""Renames and narrows credentials, and holds the checks that every write to one shares."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studio.accounts.actors import Actor
from studio.accounts.models import User
from studio.activity.events import record
from studio.core.fields import folded
from studio.core.text import one_line
from studio.credentials.limits import Limits, require_narrower, widening
from studio.credentials.models import LONGEST_NAME, Credential
from studio.errors import Outdated, Refusal


def clean_name(name: str) -> str:
    name = one_line(name)
    if not 1 <= len(name) <= LONGEST_NAME:
        raise Refusal(f"A name has between 1 and {LONGEST_NAME} characters.", field="name")
    return name


def lock_owner(owner: User, limits: Limits) -> User:
    """Checks that the person may hold a new credential, and keeps that true until commit."""
    owner = User.objects.select_for_update(no_key=True).get(pk=owner.pk)
    if not owner.is_active:
        raise Refusal(f"{owner.email} is deactivated.")
    require_within_ceiling(owner, limits)
    return owner


def require_within_ceiling(owner: User, limits: Limits) -> None:
    if above := [scope for scope in limits.scopes if scope not in owner.ceiling]:
        raise Refusal(
            f"An admin has not allowed {owner.email} the scope {above[0]}.", field="scopes"
        )


def lock_live(credential: Credential) -> Credential:
    locked = Credential.objects.select_related("owner").select_for_update(no_key=True, of=["self"])
    credential = locked.get(pk=credential.pk)
    if ended := credential.ended:
        raise Refusal(f"This {credential.kind} is {ended}.", reason=ended)
    return credential


@transaction.atomic
def rename(actor: Actor, credential: Credential, name: str) -> None:
    name = clean_name(name)
    if name != credential.name:
        as_read = Credential.objects.filter(pk=credential.pk, name=credential.name)
        if not as_read.update(name=name, folded_name=folded(name)):
            raise Outdated
        summary = f"Renamed “{credential.name}” to “{name}”"
        record(actor, f"{credential.kind}.renamed", credential.pk, summary, credential.owner_id)


def check_narrowing(credential: Credential, limits: Limits, days: int | None) -> None:
    """Refuses limits or an expiry that would allow more than the credential does now."""
    require_narrower(limits, credential.limits)
    expires_at = credential.expires_at
    if days and expires_at and timezone.now() + timedelta(days=days) > expires_at:
        raise widening("days")


@transaction.atomic
def narrow(actor: Actor, credential: Credential, limits: Limits, days: int | None = None) -> None:
    """`days` brings the expiry forward to that many days from now."""
    credential = lock_live(credential)
    check_narrowing(credential, limits, days)
    changes = asdict(limits)
    summary = f"Narrowed “{credential.name}” to {limits.describe()}"
    if days is not None:
        expires_at = timezone.now() + timedelta(days=days)
        changes |= {"expires_at": expires_at, "lifetime_days": days}
        summary += f"; expires {expires_at:%Y-%m-%d}"
    elif limits == credential.limits:
        return
    Credential.objects.filter(pk=credential.pk).update(**changes)
    record(actor, f"{credential.kind}.narrowed", credential.pk, summary, credential.owner_id)
