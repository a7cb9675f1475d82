"""What a credential may do, as a value, and the rule that edits only narrow it."""

from dataclasses import dataclass

from django.conf import settings
from django.db import models

from studio.core.fields import Words
from studio.credentials import addresses
from studio.errors import Refusal

LARGEST_BUDGET = 1_000_000_000
_LONGEST_MONTH = 31


class Period(models.TextChoices):
    """A budget's period, shortest first. The same budget over a longer one is the narrower."""

    DAY = "day", "a day"
    MONTH = "month", "a month"
    TOTAL = "total", "in total"


@dataclass(frozen=True, slots=True)
class Limits:
    """A credential's limits. None is no limit of that kind, and an empty list allows nothing."""

    scopes: Words = ()
    tools: Words | None = None
    models: Words | None = None
    budget: int | None = None
    budget_period: str = Period.MONTH.value
    rate_limit: int | None = None
    addresses: Words | None = None
    # Whether it gets tools that are added after its owner last saw its preview.
    new_tools: bool = False
    # The tools and scopes whose calls wait for its owner's approval.
    ask_first: Words = ()
    # The price above which any call does.
    ask_above: int | None = None

    @property
    def requests_a_minute(self) -> int:
        return self.rate_limit or settings.RATE_LIMIT

    @property
    def budget_text(self) -> str:
        credits = "1 credit" if self.budget == 1 else f"{self.budget:,} credits"
        return f"{credits} {Period(self.budget_period).label}"

    def budget_left(self, spent: int) -> int:
        return max(0, (self.budget or 0) - spent)

    def describe(self) -> str:
        lists = {"tools": self.tools, "models": self.models, "addresses": self.addresses}
        parts = [
            f"{name} {', '.join(entries) or 'none'}"
            for name, entries in {"scopes": self.scopes, **lists}.items()
            if entries is not None
        ]
        if self.budget is not None:
            parts.append(self.budget_text)
        if self.rate_limit:
            parts.append(f"{self.rate_limit:,} requests a minute")
        if self.new_tools:
            parts.append("takes new tools")
        if self.ask_first:
            parts.append(f"asks first for {', '.join(self.ask_first)}")
        if self.ask_above is not None:
            parts.append(f"asks first above a price of {self.ask_above:,}")
        return "; ".join(parts)


def _within(new: Words | None, old: Words | None) -> bool:
    return old is None or (new is not None and set(new) <= set(old))


def widening(field: str, cause: str = "") -> Refusal:
    rule = "An edit can only narrow a credential. To allow more, issue a new one."
    return Refusal(cause + rule, field=field)


def _budget_within(new: Limits, old: Limits) -> bool:
    """Whether the new budget, spent in full every period, stays within the old one."""
    if old.budget is None or new.budget == 0:
        return True
    if new.budget is None:
        return False
    if Period.values.index(new.budget_period) >= Period.values.index(old.budget_period):
        return new.budget <= old.budget
    return old.budget_period == Period.MONTH and new.budget * _LONGEST_MONTH <= old.budget


def loosened(new: Limits, old: Limits) -> list[str]:
    """Returns the names of the limits that allow more in `new` than in `old`."""
    narrower = {
        "scopes": _within(new.scopes, old.scopes),
        "tools": _within(new.tools, old.tools),
        "models": _within(new.models, old.models),
        "new_tools": old.new_tools or not new.new_tools,
        "ask_first": _within(old.ask_first, new.ask_first),
        "ask_above": old.ask_above is None
        or (new.ask_above is not None and new.ask_above <= old.ask_above),
        "budget": _budget_within(new, old),
        "rate_limit": new.requests_a_minute <= old.requests_a_minute,
        "addresses": old.addresses is None
        or (new.addresses is not None and addresses.within(new.addresses, old.addresses)),
    }
    return [name for name, holds in narrower.items() if not holds]


def require_narrower(new: Limits, old: Limits) -> None:
    for name in loosened(new, old):
        if name == "budget" and new.budget is not None and new.budget_period != old.budget_period:
            raise widening("budget_period", f"{new.budget_text} can exceed {old.budget_text}. ")
        raise widening(name, "Asking less often allows more. " * name.startswith("ask_"))
