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
def settle(account: Account, reference: UUID, kind: EntryKind, amount: int | None = None) -> None:
    """Spends or refunds a hold, unless it is settled already. `account` must be locked.

    With `amount`, only so much is spent, and the rest is refunded.
    """
    entries = list(Entry.objects.filter(reference=reference))
    if len(entries) > 1:
        return
    [held] = entries
    details = {name: getattr(held, name) for name in ("reference", "spender", "note", "team_id")}
    is_spend, spent = kind == EntryKind.SPEND, 0
    if is_spend:
        spent = held.amount if amount is None else amount
        entry = balances.post(account, kind, spent, **details)
        what = (held.team_id, account.pk, held.spender, held.note, spent)
        spend_totals.add([spend_totals.Spent(entry.at.date(), *what)])
    if (refund := held.amount - spent) or not is_spend:
        balances.post(account, EntryKind.REFUND, refund, is_remainder=is_spend or None, **details)
        budgets.count(held, -refund)
        team_caps.count(held, -refund)


def refunded(reference: UUID) -> int:
    """Returns how much of a hold has come back."""
    refunds = Entry.objects.filter(reference=reference, kind=EntryKind.REFUND)
    return sum(refunds.values_list("amount", flat=True))
