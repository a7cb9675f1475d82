"""Finds the credentials that can spend credits."""

from django.db.models import Q

from studio.access.registry import Registry
from studio.credentials.models import Credential, CredentialQuerySet
from studio.scopes import GENERATE


def able_to_spend(registry: Registry) -> CredentialQuerySet:
    """Returns the active ones that may call a tool which spends, and have a model and a budget."""
    may_call = Q(pk__in=[])
    for scope in {tool.scope for tool in registry.spending_tools}:
        names = [tool.name for tool in registry.spending_tools if tool.scope == scope]
        listed = Q(tools=None) | Q(*(Q(tools__contains=name) for name in names), _connector=Q.OR)
        held = Q(scopes__contains=scope, owner__ceiling__contains=scope)
        may_call |= listed & held & (~Q(models=()) if scope == GENERATE else Q())
    return Credential.objects.active().filter(may_call).exclude(budget=0)
