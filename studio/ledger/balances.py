"""Locks and reads accounts, and writes the entries that move their credits."""

from functools import cache

from studio.core.lookups import Lookup
from studio.ledger.models import Account, Entry, EntryKind

# What one credit of each kind of entry adds to (balance, held).
_EFFECT = {
    EntryKind.GRANT: (1, 0),
    EntryKind.CORRECTION: (-1, 0),
    EntryKind.HOLD: (-1, 1),
    EntryKind.SPEND: (0, -1),
    EntryKind.REFUND: (1, -1),
}


def lock(owner_id: int) -> Account:
    """Locks a person's account until the transaction ends, so their spending is serialised."""
    return Account.objects.select_for_update().get(pk=owner_id)


def post(account: Account, kind: EntryKind, amount: int, **details: object) -> Entry:
    """Writes an entry and the account's new figures. `account` must come from `lock`."""
    to_balance, to_held = _EFFECT[kind]
    account.balance += to_balance * amount
    account.held += to_held * amount
    account.save(update_fields=["balance", "held"])
    entry = Entry(
        account_id=account.pk, kind=kind, amount=amount, balance_after=account.balance, **details
    )
    entry.save(force_insert=True)
    return entry


@cache
def _standing() -> Lookup:
    return Lookup(Account.objects.all(), "owner_id", ("balance", "held"))


async def balance_and_held(owner_id: int) -> tuple[int, int]:
    balance, held = await _standing().row(owner_id) or (0, 0)
    return balance, held
