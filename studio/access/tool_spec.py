"""Tools and scopes as data, in the form in which a provider offers them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from studio.scopes import BUILT_IN_SCOPES

Json = dict[str, Any]
Category = Literal["read", "write", "delete"]
# Safest first.
CATEGORIES: tuple[Category, ...] = ("read", "write", "delete")


class Answerer(StrEnum):
    """Who may approve a call that asks first."""

    OWNER = "owner"
    # A lead of the owner's team or an admin, and never the owner.
    LEAD = "lead"

    def suffices_for(self, needed: "Answerer") -> bool:
        return self is Answerer.LEAD or needed is Answerer.OWNER


class Scope(NamedTuple):
    """No scope implies another."""

    name: str
    # For the person who decides whether to grant it.
    meaning: str
    # Whether consent starts with it ticked, for a client that asks for no scope.
    ticked_by_default: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class ToolSpec:
    scope: str
    group: str
    category: Category
    # The tool as `tools/list` shows it.
    definition: Json
    # For the person who decides. The definition is for the assistant.
    summary: str
    # Takes the `ToolCall` and the arguments as sent, and returns the result of `tools/call`.
    handler: Callable[[Any, Json], Awaitable[Json]]
    spends_credits: bool = False
    # Whether a call can last long enough to report progress, or to outlast its client.
    may_wait: bool = False
    # In credits, where every call costs the same.
    price: int = 0
    # Whether the price depends on the arguments.
    price_varies: bool = False
    # Takes the `ToolCall` and the arguments of a call that may have to ask first, on a thread.
    # It refuses bad ones, and returns the price, or None if the call would do nothing new.
    quote: Callable[[Any, Json], int | None] | None = None
    # Set if an admin requires everyone to ask first.
    approval: Answerer | None = None
    # Whether each person must link an account at the server that `group` names.
    needs_link: bool = False
    # Why nobody can use it for now, if so.
    unavailable: str = ""
    # The versions of the registry in which it was not offered, as (first, first after).
    absences: tuple[tuple[int, int], ...] = ()

    @cached_property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def is_built_in(self) -> bool:
        return self.scope in BUILT_IN_SCOPES

    @cached_property
    def mirrors_arguments(self) -> bool:
        """Whether its schema may ask that some arguments be repeated in headers."""
        return "x-mcp-header" in repr(self.definition.get("inputSchema"))

    def was_absent_at(self, version: int) -> bool:
        return any(first <= version < after for first, after in self.absences)

    @property
    def title(self) -> str:
        return str(self.definition.get("title") or self.name)

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or "")


class Provided(NamedTuple):
    """What one provider offers. Its tools may need only its own scopes."""

    scopes: Sequence[Scope]
    tools: Sequence[ToolSpec]
