"""The one access decision. Previews, consent, `tools/list`, `tools/call` and links all ask it.

A tool is withheld, asks first, or is allowed. `decide` gives the first, and `asking_for` tells
the other two apart.
"""

from dataclasses import dataclass
from typing import NamedTuple

from studio.access.tool_spec import Answerer, ToolSpec
from studio.core.fields import Words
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


class Condition(NamedTuple):
    """One reason to ask first."""

    answerer: Answerer
    # Only a call at a higher price asks. None if every call does.
    above: int | None
    sentence: str


@dataclass(frozen=True)
class Asking:
    """When the calls of an allowed tool wait for an approval, and for whose."""

    conditions: tuple[Condition, ...]

    def answerer_at(self, price: int) -> Answerer | None:
        """Returns who must approve a call at this price, or None if nobody need."""
        found = {c.answerer for c in self.conditions if c.above is None or price > c.above}
        return Answerer.LEAD if Answerer.LEAD in found else next(iter(found), None)

    def is_like(self, other: "Asking | None") -> bool:
        """Whether both would have the same person answer the same calls, for whatever reason."""
        if other is None:
            return False
        prices = {
            0,
            *(c.above + 1 for c in self.conditions + other.conditions if c.above is not None),
        }
        return all(self.answerer_at(price) == other.answerer_at(price) for price in prices)

    @property
    def label(self) -> str:
        prices = [each.above for each in self.conditions if each.above is not None]
        always = len(prices) < len(self.conditions)
        return "Asks first" if always else f"Asks above {_credits(min(prices))}"

    @property
    def explanation(self) -> str:
        return " ".join(condition.sentence for condition in self.conditions)


def _credits(count: int) -> str:
    return f"{count:,} credit{'s' * (count != 1)}"


_APPROVAL_BY = {
    Answerer.OWNER: "the owner's approval",
    Answerer.LEAD: "the approval of a lead or an admin",
}


def _condition(who: str, answerer: Answerer, tool: ToolSpec, above: int | None = None) -> Condition:
    when = "" if above is None else f" above {_credits(above)}"
    sentence = f"{who} requires {_APPROVAL_BY[answerer]}{when}."
    return Condition(answerer, above if tool.price_varies else None, sentence)


def asking_for(principal: Principal, tool: ToolSpec) -> Asking | None:
    """Returns when a tool that `decide` allows asks first, or None if it never does."""
    limits, bounds = principal.limits, principal.bounds
    by_name = tool.approval or limits.ask_first or bounds.ask_first
    if not by_name and limits.ask_above is None and bounds.ask_above is None:
        return None

    def names_it(names: Words) -> bool:
        return tool.name in names or tool.scope in names

    def may_exceed(price: int | None) -> bool:
        return price is not None and (tool.price_varies or tool.price > price)

    ruled, found = Answerer.LEAD if bounds.lead_answers else Answerer.OWNER, []
    if tool.approval:
        found.append(_condition("An admin", ruled if bounds.lead_answers else tool.approval, tool))
    if names_it(bounds.ask_first):
        found.append(_condition(bounds.setter_of("ask_first"), ruled, tool))
    if may_exceed(bounds.ask_above):
        found.append(_condition(bounds.setter_of("ask_above"), ruled, tool, bounds.ask_above))
    if names_it(limits.ask_first):
        found.append(_condition("This credential", Answerer.OWNER, tool))
    if may_exceed(limits.ask_above):
        found.append(_condition("This credential", Answerer.OWNER, tool, limits.ask_above))
    by_lead = Asking(tuple(each for each in found if each.answerer == Answerer.LEAD))
    # A lead's yes is then the only one that is asked for.
    kept = (
        each
        for each in found
        if each.answerer == Answerer.LEAD
        or not by_lead.answerer_at(0 if each.above is None else each.above + 1)
    )
    return Asking(tuple(dict.fromkeys(kept))) if found else None
