"""The one access decision. Previews, consent, `tools/list`, `tools/call` and links all ask it."""

from dataclasses import dataclass
from typing import NamedTuple

from studio.access.registry import ToolSpec

from studio.activity.models import REASONS
from studio.credentials.principal import Principal


@dataclass(frozen=True)
class Narrowing:
    """The tools that a request's two narrowing values select. None where it sent no value."""

    by_scope: frozenset[str] | None = None
    by_name: frozenset[str] | None = None
    ignored: tuple[str, ...] = ()


NO_NARROWING = Narrowing()


class Denial(NamedTuple):
    reason: str
    message: str


def decide(principal: Principal, narrowing: Narrowing, tool: ToolSpec) -> Denial | None:
    """None allows. A missing scope comes last, so it is the reason only if granting it helps."""
    limits = principal.limits
    if principal.ended:
        return Denial(principal.ended, f"{REASONS[principal.ended]}.")
    if tool.scope not in principal.ceiling:
        return Denial("ceiling", f"An admin has not allowed the owner the {tool.scope} scope.")
    if limits.tools is not None and tool.name not in limits.tools:
        return Denial("tool_list", "Not on this credential's tool list.")
    if narrowing.by_scope is not None and tool.name not in narrowing.by_scope:
        return Denial("narrowed", "Hidden by the request's X-MCP-Scope narrowing.")
    if narrowing.by_name is not None and tool.name not in narrowing.by_name:
        return Denial("narrowed", "Hidden by the request's X-MCP-Tools narrowing.")
    if tool.scope not in limits.scopes:
        return Denial("scope", f"Needs the {tool.scope} scope.")
    return None
