"""Moves credits. Every step locks the account first and is safe to repeat."""

from datetime import date
from functools import cache
from uuid import UUID

from django.db import transaction
from django.db.models import F, Sum
from django.utils import timezone

from studio.activity.events import Actor, record
from studio.core.lookups import Lookup
from studio.errors import Refusal
from studio.ledger.models import Account, DailySpend, Entry, Kind

LARGEST_GRANT = 1_000_000_000

# What one credit of each kind of entry adds to (balance, held).
_EFFECT = {Kind.GRANT: (1, 0), Kind.HOLD: (-1, 1), Kind.SPEND: (0, -1), Kind.REFUND: (1, -1)}


class TooFewCredits(Refusal):
    """The figure is kept out of the message, since not every caller may see it."""

    def __init__(self, needed: int, balance: int) -> None:
        super().__init__(
            f"Too few credits: this costs {needed}. Ask an admin to grant more.", reason="credits"
        )
        self.balance = balance


def lock(owner_id: int) -> Account:
    """Puts one person's spending in single file until the transaction ends."""
    return Account.objects.select_for_update().get(pk=owner_id)


def _post(account: Account, kind: Kind, amount: int, **details: object) -> Entry:
    to_balance, to_held = _EFFECT[kind]
    account.balance += to_balance * amount
    account.held += to_held * amount
    account.save(update_fields=["balance", "held"])
    return account.entries.create(
        kind=kind, amount=amount, balance_after=account.balance, **details
    )


@transaction.atomic
def grant(actor: Actor, owner_id: int, amount: int) -> Entry:
    if not 1 <= amount <= LARGEST_GRANT:
        raise Refusal(f"Grant between 1 and {LARGEST_GRANT:,} credits.", field="credits")
    record(actor, "credits.granted", owner_id, f"Granted {amount:,} credits", owner_id)
    return _post(lock(owner_id), Kind.GRANT, amount, note=f"By {actor.name}")


@transaction.atomic(savepoint=False)
def hold(account: Account, amount: int, reference: UUID, spender: str, note: str) -> None:
    """`account` must come from `lock`."""
    if Entry.objects.filter(reference=reference).exists():
        return
    if account.balance < amount:
        raise TooFewCredits(amount, account.balance)
    entry = _post(account, Kind.HOLD, amount, reference=reference, spender=spender, note=note)
    _count_spend(entry, amount)


@transaction.atomic(savepoint=False)
def settle(account: Account, reference: UUID, kind: Kind) -> None:
    """Spends or refunds a hold, unless it is settled already. `account` must come from `lock`."""
    entries = list(Entry.objects.filter(reference=reference))
    if len(entries) > 1:
        return
    [held] = entries
    _post(account, kind, held.amount, reference=reference, spender=held.spender, note=held.note)
    if kind == Kind.REFUND:
        _count_spend(held, -held.amount)


def _count_spend(held: Entry, amount: int) -> None:
    day = {"spender": held.spender, "day": held.at.date()}
    if held.spender and not DailySpend.objects.filter(**day).update(credits=F("credits") + amount):
        DailySpend.objects.create(**day, credits=amount)


def spent_in_period(spender: str, period: str) -> int:
    today = timezone.now().date()
    start = {"day": today, "month": today.replace(day=1), "total": date.min}[period]
    days = DailySpend.objects.filter(spender=spender, day__gte=start)
    return int(days.aggregate(total=Sum("credits", default=0))["total"])


def budget_left(spender: str, budget: int, period: str) -> int:
    return max(0, budget - spent_in_period(spender, period))


def spent_by_day(spender: str, since: date) -> dict[date, int]:
    days = DailySpend.objects.filter(spender=spender, day__gte=since)
    return dict(days.values_list("day", "credits"))


@cache
def _standing() -> Lookup:
    return Lookup(Account.objects.all(), "owner_id", ("balance", "held"))


async def balance_and_held(owner_id: int) -> tuple[int, int]:
    balance, held = await _standing().row(owner_id) or (0, 0)
    return balance, held
