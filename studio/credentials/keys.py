"""Issues and rotates the secrets of keys."""

from dataclasses import asdict
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from studio.accounts.models import Policy, User
from studio.activity.events import Actor, record
from studio.core.crypto import digest
from studio.credentials import keyformat
from studio.credentials.changes import clean_name, lock_live, lock_owner
from studio.credentials.limits import Limits
from studio.credentials.models import Credential, KeySecret, Kind, new_id
from studio.errors import Refusal

DEFAULT_LIFETIME_DAYS = 90
MOST_LIVE_KEYS = 200
LONGEST_OVERLAP_HOURS = 7 * 24


class Issued(NamedTuple):
    credential: Credential
    key: str


class AlreadyIssued(Exception):
    """The same form came twice. Its secret was shown the first time and is gone."""

    def __init__(self, credential: Credential) -> None:
        self.credential = credential


def default_lifetime_days() -> int:
    return min(DEFAULT_LIFETIME_DAYS, Policy.current().longest_key_days)


def live_secrets(credential: Credential) -> QuerySet[KeySecret]:
    return credential.secrets.filter(Q(ends_at=None) | Q(ends_at__gt=timezone.now()))


def _refuse_repeat(owner_id: int, form_id: UUID | None) -> None:
    earlier = KeySecret.objects.filter(form_id=form_id).first() if form_id else None
    if earlier and earlier.credential.owner_id == owner_id:
        raise AlreadyIssued(earlier.credential)
    if earlier:
        raise Refusal("This form was used before. Open it again.")


def _with_new_secret(credential: Credential, days: int, form_id: UUID | None) -> Issued:
    key = keyformat.new_key()
    credential.fragment = keyformat.fragment(key)
    credential.lifetime_days = days
    credential.expires_at = timezone.now() + timedelta(days=days)
    credential.expiry_mailed = False
    credential.save()
    credential.secrets.create(digest=digest(key), fragment=credential.fragment, form_id=form_id)
    return Issued(credential, key)


@transaction.atomic
def issue(
    actor: Actor, owner: User, name: str, limits: Limits, days: int | None, form_id: UUID | None
) -> Issued:
    owner = lock_owner(owner, limits)
    _refuse_repeat(owner.pk, form_id)
    longest = Policy.current().longest_key_days
    days = default_lifetime_days() if days is None else days
    if not 1 <= days <= longest:
        raise Refusal(f"A key lasts between 1 and {longest} days.", field="days")
    if Credential.objects.live().filter(owner=owner, kind=Kind.KEY).count() >= MOST_LIVE_KEYS:
        raise Refusal(f"A person can have {MOST_LIVE_KEYS} live keys. Revoke one first.")
    credential = Credential(
        id=new_id(Kind.KEY), kind=Kind.KEY, owner=owner, name=clean_name(name), **asdict(limits)
    )
    summary = f"Issued key “{credential.name}” with {limits.describe()}"
    record(actor, "key.issued", credential.pk, summary, owner.pk)
    return _with_new_secret(credential, days, form_id)


@transaction.atomic
def rotate(
    actor: Actor, credential: Credential, overlap_hours: int = 0, form_id: UUID | None = None
) -> Issued:
    credential = lock_live(credential)
    _refuse_repeat(credential.owner_id, form_id)
    if not (credential.kind == Kind.KEY and credential.expires_at and credential.lifetime_days):
        raise Refusal("Only a key can be rotated. A connection renews its own tokens.")
    if not 0 <= overlap_hours <= LONGEST_OVERLAP_HOURS:
        raise Refusal(
            f"The overlap is between 0 and {LONGEST_OVERLAP_HOURS} hours.", field="overlap_hours"
        )
    now = timezone.now()
    # At most two secrets work at once, and the old one never outlives the expiry it had.
    outgoing = live_secrets(credential).order_by("created_at").last()
    live_secrets(credential).update(ends_at=now)
    if outgoing:
        outgoing.ends_at = min(now + timedelta(hours=overlap_hours), credential.expires_at)
        outgoing.save()
    summary = f"Rotated key “{credential.name}” with an overlap of {overlap_hours} hours"
    record(actor, "key.rotated", credential.pk, summary, credential.owner_id)
    days = min(credential.lifetime_days, Policy.current().longest_key_days)
    return _with_new_secret(credential, days, form_id)


@transaction.atomic
def end_overlap(actor: Actor, credential: Credential) -> None:
    credential = lock_live(credential)
    now = timezone.now()
    if not credential.secrets.filter(ends_at=None).exists():
        raise Refusal("That is the only secret that still works. Rotate or revoke the key.")
    if credential.secrets.filter(ends_at__gt=now).update(ends_at=now):
        summary = f"Ended the previous secret of “{credential.name}”"
        record(actor, "key.overlap_ended", credential.pk, summary, credential.owner_id)
