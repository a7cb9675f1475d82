"""Sets a person's scope ceiling as their page does, which shows no level but the one in force."""

from collections.abc import Iterable

from django.db import transaction

from studio.access import registry
from studio.accounts import rules
from studio.accounts.models import Policy, User
from studio.accounts.permissions import Actor, Permission
from studio.errors import Outdated
from studio.flows import membership


@transaction.atomic
def set_own(actor: Actor, person: User, scopes: Iterable[str]) -> None:
    """A person who is given exactly their team's, or the default, follows that from then on."""
    actor.require(Permission.MANAGE_PEOPLE)
    policy, now = Policy.lock(), User.objects.get(pk=person.pk)
    if now.ceiling != person.ceiling:
        raise Outdated
    ceiling = registry.current().known_scopes(scopes)
    inherits = set(ceiling) == set(rules.inherited(now.team, policy)["scopes"].value)
    membership.change(actor, now, {"scopes": rules.INHERIT if inherits else ceiling})
