"""What a principal sees: the `tools/list` result itself, and why the rest is withheld."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from studio.access.decision import (
    NO_NARROWING,
    Asking,
    Denial,
    Narrowing,
    asking_for,
    decide,
    is_new_to,
)
from studio.access.registry import Registry, memoized
from studio.access.tool_spec import ToolSpec
from studio.accounts.rules import Bounds
from studio.core.fields import Words
from studio.credentials.limits import Limits
from studio.credentials.principal import Principal
from studio.reasons import Reason

# Four real lists of tools came to between 4.5 and 4.8 with the cl100k tokenizer.
_BYTES_A_TOKEN = 4.6


# Bounded, since callers choose the narrowing.
@memoized(512)
def _visible_names(
    registry: Registry,
    narrowing: Narrowing,
    scopes: Words,
    tools: Words | None,
    ceiling: Words | None,
    linked: Words | None,
    as_of: int | None,
) -> Words:
    principal = Principal(Limits(scopes, tools), ceiling, linked=linked, tools_as_of=as_of)
    return tuple(
        name for name, tool in registry.tools.items() if not decide(principal, narrowing, tool)
    )


def visible_names(
    registry: Registry, principal: Principal, narrowing: Narrowing = NO_NARROWING
) -> Words:
    """Returns the names of the tools that `decide` allows."""
    if principal.ended:
        return ()
    limits = principal.limits
    as_of = None if limits.new_tools else principal.tools_as_of
    return _visible_names(
        registry, narrowing, limits.scopes, limits.tools, principal.ceiling, principal.linked, as_of
    )


@memoized(256)
def _asking_tools(
    registry: Registry, names: Words, ask_first: Words, ask_above: int | None, bounds: Bounds
) -> Mapping[str, Asking]:
    principal = Principal(Limits(ask_first=ask_first, ask_above=ask_above), bounds=bounds)
    found = ((name, asking_for(principal, registry.tools[name])) for name in names)
    return {name: asking for name, asking in found if asking}


def asking_tools(registry: Registry, principal: Principal, names: Words) -> Mapping[str, Asking]:
    """Returns those among its visible tools that ask first, each with when it does."""
    limits = principal.limits
    return _asking_tools(registry, names, limits.ask_first, limits.ask_above, principal.bounds)


# Few, since a list can take a megabyte, and most credentials have one of a few.
@memoized(16)
def list_result(registry: Registry, names: Words, protocol: str) -> bytes:
    return registry.list_result(names, protocol)


def tools_to_offer(registry: Registry, principal: Principal) -> list[ToolSpec]:
    """Returns the new tools within its scopes, which its owner may add."""
    # The ceiling is left out, or raising it again would give tools that were never offered.
    unlisted = Principal(Limits(principal.limits.scopes))
    within_scopes = (registry.tools[name] for name in visible_names(registry, unlisted))
    return [tool for tool in within_scopes if is_new_to(principal, tool)]


@dataclass(frozen=True)
class Preview:
    registry: Registry
    principal: Principal
    narrowing: Narrowing = NO_NARROWING

    @cached_property
    def verdicts(self) -> list[tuple[ToolSpec, Denial | None]]:
        tools = self.registry.tools.values()
        return [(tool, decide(self.principal, self.narrowing, tool)) for tool in tools]

    @property
    def names(self) -> Words:
        return visible_names(self.registry, self.principal, self.narrowing)

    @property
    def tools(self) -> list[ToolSpec]:
        return [self.registry.tools[name] for name in self.names]

    @cached_property
    def asking(self) -> Mapping[str, Asking]:
        return asking_tools(self.registry, self.principal, self.names)

    @property
    def asking_by_reason(self) -> dict[str, list[str]]:
        """The tools that ask first, under each sentence that says why."""
        found: dict[str, list[str]] = {}
        for name, asking in self.asking.items():
            for condition in asking.conditions:
                found.setdefault(condition.sentence, []).append(name)
        return found

    @property
    def withheld(self) -> list[tuple[ToolSpec, Denial]]:
        return [(tool, denial) for tool, denial in self.verdicts if denial]

    @property
    def servers_to_link(self) -> list[str]:
        """The servers at which a linked account would add tools."""
        unlinked = (tool for tool, denial in self.withheld if denial.reason == Reason.NOT_LINKED)
        return list(dict.fromkeys(tool.group for tool in unlinked))

    @cached_property
    def wire(self) -> bytes:
        # Imported late, since the scheduler loads this module and has no use for the SDK.
        from mcp_types.version import LATEST_MODERN_VERSION

        return list_result(self.registry, self.names, LATEST_MODERN_VERSION)

    @property
    def tokens(self) -> int:
        """Roughly how much of an assistant's context the list takes, to two figures."""
        return int(float(f"{len(self.wire) / _BYTES_A_TOKEN:.2g}"))

    @property
    def result(self) -> Any:
        return orjson.loads(self.wire)

    @property
    def can_spend(self) -> bool:
        return any(tool.spends_credits for tool in self.tools)

    @property
    def starts_but_cannot_follow(self) -> bool:
        names = self.names
        return "generate" in names and not {"wait_generation", "get_generation"} & set(names)
