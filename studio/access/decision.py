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


def is_new_to(principal: Principal, tool: ToolSpec) -> bool:
    """Whether the tool was added after the owner last saw the preview, and needs their consent."""
    as_of = principal.tools_as_of
    return as_of is not None and not principal.limits.new_tools and tool.was_absent_at(as_of)


def _denial_for_good(principal: Principal, tool: ToolSpec) -> Denial | None:
    """Returns a reason that the owner cannot remove."""
    if principal.ended:
        return Denial(principal.ended, f"{principal.ended.explanation}.")
    if principal.ceiling is not None and tool.scope not in principal.ceiling:
        return Denial(
            Reason.CEILING, principal.bounds.forbidding("scopes", f"the {tool.scope} scope")
        )
    return Denial(Reason.TOOL_CHANGED, tool.unavailable) if tool.unavailable else None


def decide(principal: Principal, narrowing: Narrowing, tool: ToolSpec) -> Denial | None:
    """Returns why the tool is withheld, or None if it is allowed.

    What the owner can remedy is checked last, so it is the reason only if the remedy would help.
    """
    limits = principal.limits
    if denial := _denial_for_good(principal, tool):
        return denial
    if limits.tools is not None and tool.name not in limits.tools:
        return Denial(Reason.TOOL_LIST, "Not on this credential's tool list.")
    if narrowing.by_scope is not None and tool.name not in narrowing.by_scope:
        return Denial(Reason.NARROWED, "Hidden by the request's X-MCP-Scope narrowing.")
    if narrowing.by_name is not None and tool.name not in narrowing.by_name:
        return Denial(Reason.NARROWED, "Hidden by the request's X-MCP-Tools narrowing.")
    if tool.scope not in limits.scopes:
        return Denial(Reason.SCOPE, f"Needs the {tool.scope} scope.")
    if tool.absences and is_new_to(principal, tool):
        return Denial(Reason.NEW_TOOL, "Newer than this credential. Its owner can add it.")
    if tool.needs_link and principal.linked is not None and tool.group not in principal.linked:
        return Denial(Reason.NOT_LINKED, f"Its owner has not linked an account at {tool.group}.")
    return None
