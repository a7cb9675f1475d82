"""What a principal sees: the `tools/list` result itself, and why the rest is withheld."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import orjson
from mcp_types.version import LATEST_MODERN_VERSION
from studio.access.registry import ToolSpec

from studio.access.decision import NO_NARROWING, Denial, Narrowing, decide
from studio.access.wire_format import shaped
from studio.builtin.provider import TOOLS
from studio.credentials.principal import Principal


def visible_names(principal: Principal, narrowing: Narrowing = NO_NARROWING) -> tuple[str, ...]:
    return tuple(name for name, tool in TOOLS.items() if not decide(principal, narrowing, tool))


@cache
def list_result(names: tuple[str, ...], version: str) -> bytes:
    """The bytes that the endpoint sends, shaped for the protocol version by the SDK."""
    result = {"tools": [TOOLS[name].definition for name in names], "resultType": "complete"}
    # No lifetime, since a change to a credential holds from its next request.
    return orjson.dumps(
        shaped("tools/list", version, result | {"cacheScope": "private", "ttlMs": 0})
    )


@dataclass(frozen=True)
class Preview:
    principal: Principal
    narrowing: Narrowing = NO_NARROWING

    @property
    def verdicts(self) -> list[tuple[ToolSpec, Denial | None]]:
        return [(tool, decide(self.principal, self.narrowing, tool)) for tool in TOOLS.values()]

    @property
    def names(self) -> tuple[str, ...]:
        return visible_names(self.principal, self.narrowing)

    @property
    def tools(self) -> list[ToolSpec]:
        return [TOOLS[name] for name in self.names]

    @property
    def withheld(self) -> list[tuple[ToolSpec, Denial]]:
        return [(tool, denial) for tool, denial in self.verdicts if denial]

    @property
    def wire(self) -> bytes:
        return list_result(self.names, LATEST_MODERN_VERSION)

    @property
    def result(self) -> Any:
        return orjson.loads(self.wire)

    @property
    def starts_but_cannot_follow(self) -> bool:
        names = self.names
        return "generate" in names and not {"wait_generation", "get_generation"} & set(names)
