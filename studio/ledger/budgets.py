"""What each spender has held or spent by the day, and so what is left of a budget."""

from datetime import date
from functools import lru_cache
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from studio.core.lookups import Lookup
from studio.errors import Refusal
from studio.ledger.models import DailySpend, Entry, SharedBudget
from studio.reasons import Reason


class BudgetSpent(Refusal):
    """Carries what is left apart from its message, since not every caller may see it."""

    def __init__(self, needed: int, remaining: int, period: str) -> None:
        wait = "" if period == "total" else f"Wait for the next UTC {period}, or "
        remedy = f"{wait}ask its owner for a new credential."
        super().__init__(
            f"This credential's budget does not cover the price of {needed}. "
            + remedy[0].upper()
            + remedy[1:],
            reason=Reason.BUDGET,
        )
        self.remaining = remaining


def count(held: Entry, amount: int) -> None:
    """Adds to what was spent on the day of a hold. The spender's account must be locked."""
    if not held.spender:
        return
    day = held.at.date()
    pool = SharedBudget.objects.filter(pk=held.spender).values("pool")
    sharing = SharedBudget.objects.filter(pool__in=pool).exclude(pk=held.spender)
    others = [(other, 0, amount) for other in sharing.values_list("pk", flat=True)]
    for spender, own, carried in [(held.spender, amount, 0), *others]:
        row = DailySpend.objects.filter(spender=spender, day=day)
        if not row.update(credits=F("credits") + own, carried=F("carried") + carried):
            DailySpend.objects.create(spender=spender, day=day, credits=own, carried=carried)


def share(earlier: str, spender: str) -> None:
    """Counts what either has spent, or will, against both budgets. Lock their account first."""
    shared, _ = SharedBudget.objects.get_or_create(spender=earlier, defaults={"pool": earlier})
    SharedBudget.objects.create(spender=spender, pool=shared.pool)
    DailySpend.objects.bulk_create(
        DailySpend(spender=spender, day=row.day, carried=row.credits + row.carried)
        for row in DailySpend.objects.filter(spender=earlier)
    )


def _start_of(period: str) -> date:
    today = timezone.now().date()
    return {"day": today, "month": today.replace(day=1), "total": date.min}[period]


def _totals_since(start: date) -> QuerySet[Any, Any]:
    days = DailySpend.objects.filter(day__gte=start)
    return days.values("spender").annotate(total=Sum(F("credits") + F("carried")))


@lru_cache(maxsize=3)
def _total_lookup(start: date) -> Lookup:
    return Lookup(_totals_since(start), "spender", ["total"])


def spent(spender: str, period: str) -> int:
    totals = _totals_since(_start_of(period)).filter(spender=spender)
    return sum(totals.values_list("total", flat=True))


def require_room(spender: str, budget: int | None, period: str, price: int) -> None:
    """Refuses a price that is above what is left. The spender's account must be locked."""
    if budget is not None and price > (remaining := max(0, budget - spent(spender, period))):
        raise BudgetSpent(price, remaining, period)


async def look_up_spent(spender: str, period: str) -> int:
    """Returns the same as `spent`, without leaving the event loop."""
    return sum(await _total_lookup(_start_of(period)).row(spender) or ())


def spent_by_day(spender: str, since: date) -> dict[date, int]:
    days = DailySpend.objects.filter(spender=spender, day__gte=since)
    return dict(days.values_list("day", "credits"))
