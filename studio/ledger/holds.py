"""Holds credits for work, and then spends or refunds them. Each step is safe to repeat."""

from uuid import UUID

from django.db import transaction

from studio.errors import Refusal
from studio.ledger import balances, budgets, spend_totals, team_caps
from studio.ledger.models import Account, Entry, EntryKind
from studio.reasons import Reason


class TooFewCredits(Refusal):
    """Carries the balance apart from its message, since not every caller may see it."""

    def __init__(self, needed: int, balance: int) -> None:
        super().__init__(
            f"Too few credits: this costs {needed}. Ask an admin to grant more.",
            reason=Reason.CREDITS,
        )
        self.balance = balance


@transaction.atomic(savepoint=False)
def hold(account: Account, amount: int, reference: UUID, spender: str, note: str) -> None:
    """Sets credits aside, unless it has already. `account` must be locked."""
    if Entry.objects.filter(reference=reference).exists():
        return
    if account.balance < amount:
        raise TooFewCredits(amount, account.balance)
    team_id = team_caps.team_with_room(account.pk, amount)
    details = {"reference": reference, "spender": spender, "note": note, "team_id": team_id}
    entry = balances.post(account, EntryKind.HOLD, amount, **details)
    budgets.count(entry, amount)
    team_caps.count(entry, amount)


@transaction.atomic(savepoint=False)
def settle(account: Account, reference: UUID, kind: EntryKind) -> None:
    """Spends or refunds a hold, unless it is settled already. `account` must be locked."""
    entries = list(Entry.objects.filter(reference=reference))
    if len(entries) > 1:
        return
    [held] = entries
    details = {name: getattr(held, name) for name in ("reference", "spender", "note", "team_id")}
    entry = balances.post(account, kind, held.amount, **details)
    if kind == EntryKind.REFUND:
        budgets.count(held, -held.amount)
        team_caps.count(held, -held.amount)
    else:
        what = (held.team_id, account.pk, held.spender, held.note, held.amount)
        spend_totals.add([spend_totals.Spent(entry.at.date(), *what)])
