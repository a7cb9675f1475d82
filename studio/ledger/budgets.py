"""What each spender has held or spent by the day, and so what is left of a budget."""

from datetime import date
from functools import lru_cache
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from studio.core import compiled
from studio.core.lookups import Lookup
from studio.ledger.models import DailySpend, Entry


@compiled.update
def _add_to_day(spender: str, day: date, amount: int) -> compiled.Change:
    return DailySpend.objects.filter(spender=spender, day=day), {"credits": F("credits") + amount}


def count(held: Entry, amount: int) -> None:
    """Towards the day of the hold. The spender's account must be locked."""
    if held.spender and not _add_to_day(held.spender, held.at.date(), amount):
        DailySpend.objects.create(spender=held.spender, day=held.at.date(), credits=amount)


def carry_over(earlier: str, spender: str) -> None:
    """Starts a new spender's budget where an earlier one's stands, so a spent cap stays spent."""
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


@compiled.select
def _total(spender: str, start: date) -> QuerySet[DailySpend, tuple[int]]:
    return _totals_since(start).filter(spender=spender).values_list("total")


@lru_cache(maxsize=3)
def _total_lookup(start: date) -> Lookup:
    return Lookup(_totals_since(start), "spender", ["total"])


def spent(spender: str, period: str) -> int:
    return sum(total for (total,) in _total(spender, _start_of(period)))


async def look_up_spent(spender: str, period: str) -> int:
    """`spent`, for the event loop."""
    return sum(await _total_lookup(_start_of(period)).row(spender) or ())


def spent_by_day(spender: str, since: date) -> dict[date, int]:
    days = DailySpend.objects.filter(spender=spender, day__gte=since)
    return dict(days.values_list("day", "credits"))
