"""Who can call a tool, and what a change would give to live credentials or take from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from studio.access import registry
from studio.access.decision import NO_NARROWING, Denial, decide
from studio.access.preview import visible_names
from studio.access.tool_spec import ToolSpec
from studio.activity import usage
from studio.core.fields import Words
from studio.credentials.models import Credential, CredentialQuerySet
from studio.credentials.principal import principals_of
from studio.generations.models import Generation, MediaModel

_BATCH = 5000


@dataclass(frozen=True)
class Effect:
    """What a change does to one credential."""

    credential_id: str
    gains: Words
    loses: Words
    # The tools that it keeps, at another price.
    repriced: Words
    gains_models: Words
    loses_models: Words
    # When it would now stop working, if that is another time than before.
    ends_at: datetime | None
    lasts_longer: bool
    # What it loses or pays differently for, and has used within the window.
    used_lately: Words = ()

    def in_words(self) -> dict[str, Words]:
        """Returns each part that applies, under its label."""
        never = ("never",) if self.lasts_longer else ()
        parts = {
            "Gains": self.gains,
            "Loses": self.loses,
            "New price": self.repriced,
            "Gains models": self.gains_models,
            "Loses models": self.loses_models,
            "Now ends": (f"{self.ends_at:%Y-%m-%d %H:%M} UTC",) if self.ends_at else never,
            "Used lately": self.used_lately,
        }
        return {label: names for label, names in parts.items() if names}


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


class _Standing(NamedTuple):
    tools: Words
    models: Words
    ends_at: datetime | None


def _standings(
    credentials: CredentialQuerySet, tools: registry.Registry, models: Words
) -> dict[str, _Standing]:
    """A paused credential counts as it will be once resumed."""
    ends = {
        pk: min(filter(None, times), default=None)
        for pk, *times in credentials.values_list("pk", "expires_at", "owner__ends_at")
    }
    standings = {}
    for each in principals_of(credentials):
        if each.ended and each.ended.startswith("paused"):
            each.ended = None
        names = visible_names(tools, each)
        usable = tuple(filter(each.allows_model, models)) if "generate" in names else ()
        standings[each.credential_id] = _Standing(names, usable, ends.get(each.credential_id))
    return standings


@lru_cache(maxsize=256)
def _only_in(names: Words, others: Words) -> Words:
    excluded = set(others)
    return tuple(name for name in names if name not in excluded)


def _effect(pk: str, old: _Standing, new: _Standing, repriced: Words) -> Effect | None:
    generates = "generate" in old.tools and "generate" in new.tools
    moved = bool(new.tools) and new.ends_at != old.ends_at
    longer = moved and (new.ends_at is None or (old.ends_at or new.ends_at) < new.ends_at)
    changes = (
        _only_in(new.tools, old.tools),
        _only_in(old.tools, new.tools),
        tuple(name for name in repriced if name in old.tools and name in new.tools),
        _only_in(new.models, old.models) if generates else (),
        _only_in(old.models, new.models) if generates else (),
    )
    return (
        Effect(pk, *changes, new.ends_at if moved else None, longer)
        if moved or any(changes)
        else None
    )


def _with_use(effects: list[Effect]) -> list[Effect]:
    at_stake = {name for each in effects for name in each.loses + each.repriced}
    used = set(usage.recent_uses_of(at_stake).values_list("credential_id", "name"))
    if models := {model_id for each in effects for model_id in each.loses_models}:
        ordered = Generation.objects.filter(
            model_id__in=models, created_at__date__gte=usage.window_start()
        )
        used |= set(ordered.values_list("credential_id", "model_id").distinct())
    return [
        replace(
            each,
            used_lately=tuple(
                name
                for name in each.loses + each.repriced + each.loses_models
                if (each.credential_id, name) in used
            ),
        )
        for each in effects
    ]


def effects_of(change: Callable[[], object], credentials: CredentialQuerySet) -> list[Effect]:
    """Makes the change, compares the credentials, and rolls it back.

    So the answer comes from the very flow that would run, which must do nothing but write rows.
    """
    old_registry = registry.current()
    before = _standings(credentials, old_registry, _models_on_offer())
    with transaction.atomic():
        change()
        new_registry, models, ids, after = (
            registry.current(),
            _models_on_offer(),
            sorted(before),
            {},
        )
        # By id, since the change may take them out of `credentials`.
        for start in range(0, len(ids), _BATCH):
            some = Credential.objects.filter(pk__in=ids[start : start + _BATCH])
            after |= _standings(some, new_registry, models)
        transaction.set_rollback(True)
    repriced = tuple(
        name
        for name, tool in new_registry.tools.items()
        if old_registry.tools.get(name, tool).price != tool.price
    )
    found = (_effect(pk, before[pk], after[pk], repriced) for pk in ids)
    return _with_use([effect for effect in found if effect])


def _models_on_offer() -> Words:
    return tuple(MediaModel.objects.filter(enabled=True).values_list("pk", flat=True))
