"""Finds the credentials that can spend credits."""

from django.db.models import Q

from studio.access.registry import Registry
from studio.credentials.models import Credential, CredentialQuerySet


def able_to_spend(registry: Registry) -> CredentialQuerySet:
    """Returns the active ones that may call a tool which spends, and have a model and a budget."""
    may_call = Q(pk__in=[])
    for tool in registry.spending_tools:
        listed = Q(tools=None) | Q(tools__contains=tool.name)
        may_call |= listed & Q(scopes__contains=tool.scope, owner__ceiling__contains=tool.scope)
    return Credential.objects.active().filter(may_call).exclude(budget=0).exclude(models=())
