"""Moves credits. Every step locks the account first and is safe to repeat."""

from functools import cache
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from studio.accounts.actors import Actor
from studio.activity.events import record
from studio.core import compiled
from studio.core.lookups import Lookup
from studio.core.text import one_line
from studio.errors import Refusal
from studio.ledger import budgets
from studio.ledger.models import Account, Entry, EntryKind

LARGEST_GRANT = 1_000_000_000

# What one credit of each kind of entry adds to (balance, held).
_EFFECT = {
    EntryKind.GRANT: (1, 0),
    EntryKind.CORRECTION: (-1, 0),
    EntryKind.HOLD: (-1, 1),
    EntryKind.SPEND: (0, -1),
    EntryKind.REFUND: (1, -1),
}


class TooFewCredits(Refusal):
    """The figure is kept out of the message, since not every caller may see it."""

    def __init__(self, needed: int, balance: int) -> None:
        super().__init__(
            f"Too few credits: this costs {needed}. Ask an admin to grant more.", reason="credits"
        )
        self.balance = balance


@compiled.select
def _locked_account(owner_id: int) -> QuerySet[Account]:
    return Account.objects.select_for_update().filter(pk=owner_id)


@compiled.update
def _save_account(owner_id: int, **figures: int) -> compiled.Change:
    return Account.objects.filter(pk=owner_id), figures


@compiled.select
def _entries_for(reference: UUID) -> QuerySet[Entry]:
    return Entry.objects.filter(reference=reference)


def lock(owner_id: int) -> Account:
    """Puts one person's spending in single file until the transaction ends."""
    [account] = _locked_account(owner_id)
    return account


def _post(account: Account, kind: EntryKind, amount: int, **details: object) -> Entry:
    to_balance, to_held = _EFFECT[kind]
    account.balance += to_balance * amount
    account.held += to_held * amount
    _save_account(account.pk, balance=account.balance, held=account.held)
    entry = Entry(
        account_id=account.pk, kind=kind, amount=amount, balance_after=account.balance, **details
    )
    entry.save(force_insert=True)
    return entry


@transaction.atomic
def grant(actor: Actor, owner_id: int, amount: int) -> Entry:
    if not 1 <= amount <= LARGEST_GRANT:
        raise Refusal(f"Grant between 1 and {LARGEST_GRANT:,} credits.", field="credits")
    record(actor, "credits.granted", owner_id, f"Granted {amount:,} credits", owner_id)
    return _post(lock(owner_id), EntryKind.GRANT, amount, note=f"By {actor.name}")


@transaction.atomic
def correct(actor: Actor, owner_id: int, amount: int, reason: str = "") -> Entry:
    """Takes credits back with an entry of its own. Held credits are out of its reach."""
    account = lock(owner_id)
    if not 1 <= amount <= account.balance:
        raise Refusal(
            f"Take back at least 1 credit, and at most the balance of {account.balance:,}.",
            field="credits",
        )
    because = f": {reason}" if (reason := one_line(reason)[:300]) else ""
    summary = f"Took back {amount:,} credits{because}"
    record(actor, "credits.corrected", owner_id, summary, owner_id)
    return _post(account, EntryKind.CORRECTION, amount, note=f"By {actor.name}{because}"[:300])


@transaction.atomic(savepoint=False)
def hold(account: Account, amount: int, reference: UUID, spender: str, note: str) -> None:
    """`account` must come from `lock`."""
    if _entries_for(reference):
        return
    if account.balance < amount:
        raise TooFewCredits(amount, account.balance)
    entry = _post(account, EntryKind.HOLD, amount, reference=reference, spender=spender, note=note)
    budgets.count(entry, amount)


@transaction.atomic(savepoint=False)
def settle(account: Account, reference: UUID, kind: EntryKind) -> None:
    """Spends or refunds a hold, unless it is settled already. `account` must come from `lock`."""
    entries = _entries_for(reference)
    if len(entries) > 1:
        return
    [held] = entries
    _post(account, kind, held.amount, reference=reference, spender=held.spender, note=held.note)
    if kind == EntryKind.REFUND:
        budgets.count(held, -held.amount)


@cache
def _standing() -> Lookup:
    return Lookup(Account.objects.all(), "owner_id", ("balance", "held"))


async def balance_and_held(owner_id: int) -> tuple[int, int]:
    balance, held = await _standing().row(owner_id) or (0, 0)
    return balance, held
