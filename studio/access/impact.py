"""Who can call a tool, and which live credentials would gain or lose tools by a change."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from django.db import transaction
from django.db.models import Q

from studio.access import registry
from studio.access.decision import NO_NARROWING, Denial, decide
from studio.access.preview import visible_names
from studio.access.tool_spec import ToolSpec
from studio.activity import usage
from studio.core.fields import Words
from studio.credentials.models import Credential, CredentialQuerySet
from studio.credentials.principal import Principal, principals_of

_BATCH = 5000


@dataclass(frozen=True)
class Effect:
    """What a change does to one credential."""

    credential_id: str
    gains: Words
    loses: Words
    # The tools that it keeps, at another price.
    repriced: Words
    # Those that it loses or pays differently for, and has used within the window.
    used_lately: Words = ()


def holding(scopes: Iterable[str]) -> CredentialQuerySet:
    """Returns the live credentials that have any of these scopes."""
    conditions = [Q(scopes__contains=scope) for scope in scopes]
    return Credential.objects.live().filter(Q(Q(pk__in=[]), *conditions, _connector=Q.OR))


def verdicts_on(tool: ToolSpec) -> dict[str, Denial | None]:
    """Returns the decision for each live credential that has the tool's scope, by its id."""
    return {
        principal.credential_id: decide(principal, NO_NARROWING, tool)
        for principal in principals_of(holding([tool.scope]))
    }


def _tools_by_id(tools: registry.Registry, principals: list[Principal]) -> dict[str, Words]:
    for principal in principals:
        # All are live, and a paused one counts as it will be once resumed.
        principal.ended = None
    return {each.credential_id: visible_names(tools, each) for each in principals}


def effects_of(change: Callable[[], object], credentials: CredentialQuerySet) -> list[Effect]:
    """Makes the change, compares the credentials' tools, and rolls it back.

    So the answer comes from the very flow that would run, which must do nothing but write rows.
    """
    old_registry, old = registry.current(), principals_of(credentials)
    with transaction.atomic():
        change()
        # By id, since the change may take them out of `credentials`.
        ids, new_registry, new = [each.credential_id for each in old], registry.current(), []
        for start in range(0, len(ids), _BATCH):
            new += principals_of(Credential.objects.filter(pk__in=ids[start : start + _BATCH]))
        transaction.set_rollback(True)
    after = _tools_by_id(new_registry, new)

    @cache
    def difference(had: Words, has: Words) -> tuple[Words, Words, Words]:
        kept = set(had) & set(has)
        return (
            tuple(name for name in has if name not in kept),
            tuple(name for name in had if name not in kept),
            tuple(n for n in has if n in kept and old_registry.tools[n].price != price(n)),
        )

    def price(name: str) -> int:
        return new_registry.tools[name].price

    changed = {
        credential_id: found
        for credential_id, had in sorted(_tools_by_id(old_registry, old).items())
        if any(found := difference(had, after[credential_id]))
    }
    at_stake = {name for _, loses, repriced in set(changed.values()) for name in loses + repriced}
    used = set(usage.recent_uses_of(at_stake).values_list("credential_id", "name"))
    return [
        Effect(pk, gains, loses, repriced, tuple(n for n in loses + repriced if (pk, n) in used))
        for pk, (gains, loses, repriced) in changed.items()
    ]
