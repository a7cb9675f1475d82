"""Who can call a tool, and what a change would give to live credentials or take from them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q

from studio.access import registry
from studio.access.decision import NO_NARROWING, Asking, Denial, decide
from studio.access.preview import asking_tools, visible_names
from studio.access.tool_spec import ToolSpec
from studio.activity import usage
from studio.core.fields import Words
from studio.credentials.models import Credential, CredentialQuerySet
from studio.credentials.principal import Principal, principals_of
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
    # The tools that it keeps, and that would ask first, or ask on other terms, or no longer ask.
    asks_first: Words
    stops_asking: Words
    gains_models: Words
    loses_models: Words
    # When it would now stop working, if that is another time than before.
    ends_at: datetime | None
    lasts_longer: bool
    # What is at stake, and was used within the window.
    used_lately: Words = ()

    @property
    def tools_at_stake(self) -> Words:
        return tuple(dict.fromkeys(self.loses + self.repriced + self.asks_first))

    def in_words(self) -> dict[str, Words]:
        """Returns each part that applies, under its label."""
        never = ("never",) if self.lasts_longer else ()
        parts = {
            "Gains": self.gains,
            "Loses": self.loses,
            "New price": self.repriced,
            "Asks first": self.asks_first,
            "Stops asking": self.stops_asking,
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
    asking: Mapping[str, Asking]
    models: Words
    ends_at: datetime | None


class _Snapshot:
    """What decides credentials' tools and models, read at one moment."""

    def __init__(self, batches: Iterable[CredentialQuerySet]) -> None:
        self.tools = registry.current()
        self._models = tuple(MediaModel.objects.filter(enabled=True).values_list("pk", flat=True))
        self._principals: list[Principal] = []
        self._ends: list[tuple[Any, ...]] = []
        for credentials in batches:
            self._principals += principals_of(credentials)
            self._ends += credentials.values_list("pk", "expires_at", "owner__ends_at")

    def standings(self) -> dict[str, _Standing]:
        """A paused credential counts as it will be once resumed."""
        ends = {pk: min(filter(None, times), default=None) for pk, *times in self._ends}
        standings = {}
        for each in self._principals:
            if each.ended and each.ended.startswith("paused"):
                each.ended = None
            names = visible_names(self.tools, each)
            usable = tuple(filter(each.allows_model, self._models)) if "generate" in names else ()
            asking, ends_at = asking_tools(self.tools, each, names), ends.get(each.credential_id)
            standings[each.credential_id] = _Standing(names, asking, usable, ends_at)
        return standings


@lru_cache(maxsize=256)
def _only_in(names: Words, others: Words) -> Words:
    excluded = set(others)
    return tuple(name for name in names if name not in excluded)


def _asking_changes(old: _Standing, new: _Standing) -> tuple[Words, Words]:
    if not (old.asking or new.asking):
        return (), ()
    had, has = set(old.tools), set(new.tools)
    anew = (name for name, asking in new.asking.items() if not asking.is_like(old.asking.get(name)))
    return (
        tuple(name for name in anew if name in had),
        tuple(name for name in old.asking if name in has and name not in new.asking),
    )


def _effect(pk: str, old: _Standing, new: _Standing, repriced: Words) -> Effect | None:
    generates = "generate" in old.tools and "generate" in new.tools
    moved = bool(new.tools) and new.ends_at != old.ends_at
    longer = moved and (new.ends_at is None or (old.ends_at or new.ends_at) < new.ends_at)
    changes = (
        _only_in(new.tools, old.tools),
        _only_in(old.tools, new.tools),
        tuple(name for name in repriced if name in old.tools and name in new.tools),
        *_asking_changes(old, new),
        _only_in(new.models, old.models) if generates else (),
        _only_in(old.models, new.models) if generates else (),
    )
    return (
        Effect(pk, *changes, new.ends_at if moved else None, longer)
        if moved or any(changes)
        else None
    )


def _with_use(effects: list[Effect]) -> list[Effect]:
    at_stake = {name for each in effects for name in each.tools_at_stake}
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
                for name in each.tools_at_stake + each.loses_models
                if (each.credential_id, name) in used
            ),
        )
        for each in effects
    ]


def effects_of(change: Callable[[], object], credentials: CredentialQuerySet) -> list[Effect]:
    """Makes the change, compares the credentials, and rolls it back.

    So the answer comes from the very flow that would run, which must do nothing but write rows.
    """
    old = _Snapshot([credentials])
    before = old.standings()
    ids = sorted(before)
    with transaction.atomic():
        change()
        # By id, since the change may take them out of `credentials`.
        starts = range(0, len(ids), _BATCH)
        new = _Snapshot(Credential.objects.filter(pk__in=ids[at : at + _BATCH]) for at in starts)
        transaction.set_rollback(True)
    after = new.standings()
    repriced = tuple(
        name
        for name, tool in new.tools.tools.items()
        if old.tools.tools.get(name, tool).price != tool.price
    )
    found = (_effect(pk, before[pk], after[pk], repriced) for pk in ids)
    return _with_use([effect for effect in found if effect])
