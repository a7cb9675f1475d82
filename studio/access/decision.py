"""The one access decision. Previews, consent, `tools/list`, `tools/call` and links all ask it."""

from dataclasses import dataclass
from typing import NamedTuple

from studio.access.tool_spec import ToolSpec
from studio.credentials.principal import Principal
from studio.reasons import Reason


@dataclass(frozen=True)
class Narrowing:
    """The tools that a request's two narrowing values select. None where it sent no value."""

    by_scope: frozenset[str] | None = None
    by_name: frozenset[str] | None = None
    ignored: tuple[str, ...] = ()


NO_NARROWING = Narrowing()


class Denial(NamedTuple):
    reason: Reason
    message: str


def decide(principal: Principal, narrowing: Narrowing, tool: ToolSpec) -> Denial | None:
    """Returns why the tool is withheld, or None if it is allowed.

    A missing scope is checked last, so it is the reason only if granting it would help.
    """
    limits = principal.limits
    if principal.ended:
        return Denial(principal.ended, f"{principal.ended.explanation}.")
    if principal.ceiling is not None and tool.scope not in principal.ceiling:
        return Denial(Reason.CEILING, f"An admin has not allowed the owner the {tool.scope} scope.")
    if limits.tools is not None and tool.name not in limits.tools:
        return Denial(Reason.TOOL_LIST, "Not on this credential's tool list.")
    if narrowing.by_scope is not None and tool.name not in narrowing.by_scope:
        return Denial(Reason.NARROWED, "Hidden by the request's X-MCP-Scope narrowing.")
    if narrowing.by_name is not None and tool.name not in narrowing.by_name:
        return Denial(Reason.NARROWED, "Hidden by the request's X-MCP-Tools narrowing.")
    if tool.scope not in limits.scopes:
        return Denial(Reason.SCOPE, f"Needs the {tool.scope} scope.")
    return None
