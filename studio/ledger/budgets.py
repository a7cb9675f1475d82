"""What each spender has held or spent by the day, and so what is left of a budget."""

from datetime import date
from functools import lru_cache
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from studio.core import compiled
from studio.core.lookups import Lookup
from studio.ledger.models import DailySpend, Entry, SharedBudget


@compiled.update
def _add_to_day(spender: str, day: date, own: int, carried: int) -> compiled.Change:
    added = {"credits": F("credits") + own, "carried": F("carried") + carried}
    return DailySpend.objects.filter(spender=spender, day=day), added


@compiled.select
def _sharing_with(spender: str) -> QuerySet[SharedBudget, tuple[str]]:
    pool = SharedBudget.objects.filter(pk=spender).values("pool")
    return SharedBudget.objects.filter(pool__in=pool).exclude(pk=spender).values_list("pk")


def count(held: Entry, amount: int) -> None:
    """Towards the day of the hold. The spender's account must be locked."""
    if not held.spender:
        return
    day = held.at.date()
    others = [(other, 0, amount) for (other,) in _sharing_with(held.spender)]
    for spender, own, carried in [(held.spender, amount, 0), *others]:
        if not _add_to_day(spender, day, own, carried):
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
