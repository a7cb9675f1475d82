"""Sets the default scope ceiling, and a person's own."""

from collections.abc import Iterable

from django.db import transaction

from studio.access import registry
from studio.accounts.models import Policy, User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.errors import Outdated


@transaction.atomic
def set_default(actor: Actor, as_read: Policy, scopes: Iterable[str]) -> None:
    """It holds, from their next request, for everyone who has no ceiling of their own."""
    actor.require(Permission.MANAGE_SETTINGS)
    if Policy.lock().default_ceiling != as_read.default_ceiling:
        raise Outdated
    ceiling = registry.current().known_scopes(scopes)
    if ceiling != as_read.default_ceiling:
        Policy.objects.update(default_ceiling=ceiling)
        User.objects.filter(has_own_ceiling=False).update(ceiling=ceiling)
        summary = f"Set the default scope ceiling to {', '.join(ceiling) or 'none'}"
        record(actor, "settings.ceiling_changed", "settings", summary)


@transaction.atomic
def set_own(actor: Actor, person: User, scopes: Iterable[str]) -> None:
    """A person who is given exactly the default follows the default from then on."""
    actor.require(Permission.MANAGE_PEOPLE)
    default = Policy.lock().default_ceiling
    if User.objects.select_for_update(no_key=True).get(pk=person.pk).ceiling != person.ceiling:
        raise Outdated
    ceiling = registry.current().known_scopes(scopes)
    own = set(ceiling) != set(default)
    User.objects.filter(pk=person.pk).update(ceiling=ceiling, has_own_ceiling=own)
    summary = f"Set the scope ceiling of {person.email} to {', '.join(ceiling) or 'none'}"
    record(actor, "person.ceiling_changed", person.pk, summary, person.pk)
