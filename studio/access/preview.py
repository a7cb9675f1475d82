"""What a principal sees: the `tools/list` result itself, and why the rest is withheld."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import orjson
from mcp_types.version import LATEST_MODERN_VERSION

from studio.access.decision import NO_NARROWING, Denial, Narrowing, decide
from studio.access.registry import Registry
from studio.access.tool_spec import ToolSpec
from studio.core.fields import Words
from studio.credentials.limits import Limits
from studio.credentials.principal import Principal


# Bounded, since callers choose the narrowing.
@lru_cache(maxsize=512)
def _visible_names(
    registry: Registry,
    scopes: Words,
    tools: Words | None,
    ceiling: Words | None,
    narrowing: Narrowing,
) -> Words:
    principal = Principal(Limits(scopes, tools), ceiling)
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
    return _visible_names(registry, limits.scopes, limits.tools, principal.ceiling, narrowing)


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

    @property
    def withheld(self) -> list[tuple[ToolSpec, Denial]]:
        return [(tool, denial) for tool, denial in self.verdicts if denial]

    @property
    def wire(self) -> bytes:
        return self.registry.list_result(self.names, LATEST_MODERN_VERSION)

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
