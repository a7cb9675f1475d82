"""What a credential may do, as a value, and the rule that edits only narrow it."""

from dataclasses import dataclass

from django.conf import settings
from django.db import models

from studio.core.fields import Words
from studio.credentials import addresses
from studio.errors import Refusal

LARGEST_BUDGET = 1_000_000_000


class Period(models.TextChoices):
    """Shortest first: the same budget over a later one is the narrower."""

    DAY = "day", "a day"
    MONTH = "month", "a month"
    TOTAL = "total", "in total"


@dataclass(frozen=True, slots=True)
class Limits:
    """None means that there is no limit of that kind. An empty list allows nothing."""

    scopes: Words = ()
    tools: Words | None = None
    models: Words | None = None
    budget: int | None = None
    budget_period: str = Period.MONTH.value
    rate_limit: int | None = None
    addresses: Words | None = None

    @property
    def requests_a_minute(self) -> int:
        return self.rate_limit or settings.RATE_LIMIT

    @property
    def budget_text(self) -> str:
        credits = "1 credit" if self.budget == 1 else f"{self.budget:,} credits"
        return f"{credits} {Period(self.budget_period).label}"

    def budget_left(self, spent: int) -> int:
        return max(0, (self.budget or 0) - spent)

    def allows_model(self, model_id: str) -> bool:
        return self.models is None or model_id in self.models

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
        return "; ".join(parts)


def _within(new: Words | None, old: Words | None) -> bool:
    return old is None or (new is not None and set(new) <= set(old))


def widening(field: str) -> Refusal:
    return Refusal(
        "An edit can only narrow a credential. To allow more, issue a new one.", field=field
    )


def require_narrower(new: Limits, old: Limits) -> None:
    periods = Period.values
    narrower = {
        "scopes": _within(new.scopes, old.scopes),
        "tools": _within(new.tools, old.tools),
        "models": _within(new.models, old.models),
        "budget": old.budget is None or (new.budget is not None and new.budget <= old.budget),
        "budget_period": old.budget is None
        or periods.index(new.budget_period) >= periods.index(old.budget_period),
        "rate_limit": new.requests_a_minute <= old.requests_a_minute,
        "addresses": old.addresses is None
        or (new.addresses is not None and addresses.within(new.addresses, old.addresses)),
    }
    for field, holds in narrower.items():
        if not holds:
            raise widening(field)
