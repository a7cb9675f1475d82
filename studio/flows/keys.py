"""Issues and rotates the secrets of keys."""

from dataclasses import asdict
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from studio.access import registry
from studio.accounts import rules
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.accounts.rules import Bounds
from studio.activity.events import record
from studio.core.crypto import digest
from studio.credentials import keyformat, write_guards
from studio.credentials.limits import Limits
from studio.credentials.models import Credential, CredentialKind, KeySecret, new_id
from studio.credentials.write_guards import clean_name, lock_live, lock_owner
from studio.errors import Outdated, Refusal
from studio.flows import limit_checks
from studio.reasons import Reason

DEFAULT_LIFETIME_DAYS = 90
MOST_LIVE_KEYS = 200
LONGEST_OVERLAP_HOURS = 7 * 24


class Issued(NamedTuple):
    credential: Credential
    key: str


def _longest_days(owner: User) -> int:
    days: int = rules.in_force(owner)["longest_key_days"].value
    return days


def default_lifetime_days(owner: User) -> int:
    return min(DEFAULT_LIFETIME_DAYS, _longest_days(owner))


def why_no_own_keys(person: User) -> str:
    """Returns "" if they may issue and rotate their own keys."""
    if rules.in_force(person)["own_keys"].value:
        return ""
    words = Bounds.of(person).forbidding("own_keys", "keys of your own", "you")
    return f"{words} Connect your assistant by OAuth instead."


def _require_may_mint(actor: Actor, owner: User) -> None:
    if actor.user == owner and (words := why_no_own_keys(owner)):
        raise Refusal(words, reason=Reason.FORBIDDEN)


def live_secrets(credential: Credential) -> QuerySet[KeySecret]:
    return credential.secrets.filter(Q(ends_at=None) | Q(ends_at__gt=timezone.now()))


def previous_secrets(credential: Credential) -> QuerySet[KeySecret]:
    """Returns the secrets that were rotated out and still work, oldest first."""
    return credential.secrets.filter(ends_at__gt=timezone.now()).order_by("created_at")


def _with_new_secret(credential: Credential, days: int) -> Issued:
    key = keyformat.new_key()
    credential.fragment = keyformat.fragment(key)
    credential.lifetime_days = days
    credential.expires_at = timezone.now() + timedelta(days=days)
    credential.expiry_mailed = False
    credential.save()
    credential.secrets.create(digest=digest(key), fragment=credential.fragment)
    return Issued(credential, key)


def check_issue(actor: Actor, owner: User, limits: Limits, days: int | None) -> Limits:
    """Returns the checked limits, or raises what `issue` would. It changes nothing."""
    actor.require(Permission.EDIT_CREDENTIALS, owner.pk)
    _require_may_mint(actor, owner)
    write_guards.require_allowed_rate(actor, limits)
    limits = limit_checks.checked(limits)
    write_guards.require_within_ceiling(owner, limits)
    longest = _longest_days(owner)
    if days is not None and not 1 <= days <= longest:
        whose = f" in the team {owner.team_name}" * ("longest_key_days" in owner.rules_from_team)
        raise Refusal(f"A key lasts between 1 and {longest} days{whose}.", field="days")
    if (
        Credential.objects.live().filter(owner=owner, kind=CredentialKind.KEY).count()
        >= MOST_LIVE_KEYS
    ):
        raise Refusal(f"A person can have {MOST_LIVE_KEYS} live keys. Revoke one first.")
    return limits


@transaction.atomic
def issue(
    actor: Actor,
    owner: User,
    name: str,
    limits: Limits,
    days: int | None = None,
    tools_as_of: int | None = None,
) -> Issued:
    """`tools_as_of` is the version of the registry whose preview was shown, if one was."""
    actor.require(Permission.EDIT_CREDENTIALS, owner.pk)
    owner = lock_owner(owner)
    limits = check_issue(actor, owner, limits, days)
    credential = Credential(
        id=new_id(CredentialKind.KEY),
        kind=CredentialKind.KEY,
        owner=owner,
        name=clean_name(name),
        tools_as_of=registry.stored_version() if tools_as_of is None else tools_as_of,
        **asdict(limits),
    )
    summary = f"Issued key “{credential.name}” with {limits.describe()}"
    record(actor, "key.issued", credential.pk, summary, owner.pk)
    return _with_new_secret(credential, days or default_lifetime_days(owner))


def renewed_lifetime_days(credential: Credential) -> int:
    """Returns how long the key would last if it were rotated now."""
    return min(credential.lifetime_days or 0, _longest_days(credential.owner))


def _lock_as_read(credential: Credential) -> Credential:
    """Locks a live key, and refuses if it has been rotated since the caller read it."""
    locked = lock_live(credential)
    if locked.fragment != credential.fragment:
        raise Outdated
    return locked


@transaction.atomic
def rotate(actor: Actor, credential: Credential, overlap_hours: int = 0) -> Issued:
    """Gives a key a new secret. The earlier ones end after the overlap, or when they were due."""
    actor.require(Permission.EDIT_CREDENTIALS, credential.owner_id)
    # The owner is locked first, so that a change to their rules comes before or after this.
    _require_may_mint(actor, lock_owner(credential.owner))
    credential = _lock_as_read(credential)
    if not (
        credential.kind == CredentialKind.KEY and credential.expires_at and credential.lifetime_days
    ):
        raise Refusal("Only a key can be rotated. A connection renews its own tokens.")
    if not 0 <= overlap_hours <= LONGEST_OVERLAP_HOURS:
        raise Refusal(
            f"The overlap is between 0 and {LONGEST_OVERLAP_HOURS} hours.", field="overlap_hours"
        )
    ends_at = min(timezone.now() + timedelta(hours=overlap_hours), credential.expires_at)
    credential.secrets.filter(Q(ends_at=None) | Q(ends_at__gt=ends_at)).update(ends_at=ends_at)
    summary = f"Rotated key “{credential.name}” with an overlap of {overlap_hours} hours"
    record(actor, "key.rotated", credential.pk, summary, credential.owner_id)
    return _with_new_secret(credential, renewed_lifetime_days(credential))


@transaction.atomic
def end_overlap(actor: Actor, credential: Credential) -> None:
    actor.require(Permission.EDIT_CREDENTIALS, credential.owner_id)
    credential = _lock_as_read(credential)
    if not credential.secrets.filter(ends_at=None).exists():
        raise Refusal("That is the only secret that still works. Rotate or revoke the key.")
    if previous_secrets(credential).update(ends_at=timezone.now()):
        summary = f"Ended the previous secret of “{credential.name}”"
        record(actor, "key.overlap_ended", credential.pk, summary, credential.owner_id)
