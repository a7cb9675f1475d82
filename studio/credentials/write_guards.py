"""The checks and locks that the flows which write to credentials share."""

from collections.abc import Sequence

from django.conf import settings

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Forbidden, Permission
from studio.accounts.rules import Bounds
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
    if not owner.is_active or owner.has_ended:
        raise Refusal(f"{owner.email} is deactivated.")
    return owner


def require_within_ceiling(owner: User, limits: Limits) -> None:
    bounds = Bounds.of(owner)
    if above := [scope for scope in limits.scopes if scope not in owner.ceiling]:
        words = bounds.forbidding("scopes", f"the scope {above[0]}", owner.email)
        raise Refusal(words, field="scopes")
    allowed = owner.allowed_models
    if barred := [m for m in limits.models or () if allowed is not None and m not in allowed]:
        words = bounds.forbidding("models", f"the model {barred[0]}", owner.email)
        raise Refusal(words, field="models")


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
    """Refuses unless the actor has the permission for the owner of every one of these."""
    if not actor.may(permission):
        actor.require(permission, actor.user_id)
        beyond = Credential.objects.exclude(owner__in=actor.people_for(permission))
        if beyond.filter(pk__in=ids).exists():
            raise Forbidden(permission)
