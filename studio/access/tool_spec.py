"""Tools and scopes as data, in the form in which a provider offers them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Category = Literal["read", "write", "delete"]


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

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def title(self) -> str:
        return str(self.definition.get("title", self.name))

    @property
    def description(self) -> str:
        return str(self.definition.get("description", ""))


class Provided(NamedTuple):
    """What one provider offers. Its tools may need only its own scopes."""

    scopes: Sequence[Scope]
    tools: Sequence[ToolSpec]
