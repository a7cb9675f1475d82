"""The checks and locks that the flows which write to credentials share."""

from collections.abc import Sequence

from django.conf import settings

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Forbidden, Permission
from studio.core.text import one_line
from studio.credentials.limits import Limits
from studio.credentials.models import LONGEST_NAME, Credential
from studio.errors import Refusal


def clean_name(name: str) -> str:
    name = one_line(name)
    if not 1 <= len(name) <= LONGEST_NAME:
        raise Refusal(f"A name has between 1 and {LONGEST_NAME} characters.", field="name")
    return name


def lock_owner(owner: User) -> User:
    """Locks a person and returns them as they are now. Refuses one who is deactivated."""
    owner = User.objects.select_for_update(no_key=True).get(pk=owner.pk)
    if not owner.is_active:
        raise Refusal(f"{owner.email} is deactivated.")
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


def require_allowed_rate(actor: Actor, limits: Limits) -> None:
    if limits.requests_a_minute > settings.RATE_LIMIT and not actor.may(
        Permission.RAISE_RATE_LIMIT
    ):
        raise Refusal(
            f"Only an admin can go above {settings.RATE_LIMIT:,} requests a minute.",
            field="rate_limit",
        )


def require_on_each(actor: Actor, permission: Permission, ids: Sequence[str]) -> None:
    """Refuses unless the actor has the permission for everyone's, or owns all of these."""
    if not actor.may(permission):
        actor.require(permission, actor.user_id)
        if Credential.objects.filter(pk__in=ids).exclude(owner=actor.user).exists():
            raise Forbidden(permission)
