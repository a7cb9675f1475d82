"""Grants credits, and takes them back."""

from django.db import transaction

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.text import one_line
from studio.errors import Refusal
from studio.ledger import balances
from studio.ledger.models import Entry, EntryKind

LARGEST_GRANT = 1_000_000_000


@transaction.atomic
def grant(actor: Actor, owner_id: int, amount: int) -> Entry:
    actor.require(Permission.MANAGE_CREDITS)
    if not 1 <= amount <= LARGEST_GRANT:
        raise Refusal(f"Grant between 1 and {LARGEST_GRANT:,} credits.", field="credits")
    record(actor, "credits.granted", owner_id, f"Granted {amount:,} credits", owner_id)
    return balances.post(balances.lock(owner_id), EntryKind.GRANT, amount, note=f"By {actor.name}")


@transaction.atomic
def correct(actor: Actor, owner_id: int, amount: int, reason: str = "") -> Entry:
    """Takes credits back with an entry of its own. Held credits are out of its reach."""
    actor.require(Permission.MANAGE_CREDITS)
    account = balances.lock(owner_id)
    if not 1 <= amount <= account.balance:
        raise Refusal(
            f"Take back at least 1 credit, and at most the balance of {account.balance:,}.",
            field="credits",
        )
    because = f": {reason}" if (reason := one_line(reason)[:300]) else ""
    summary = f"Took back {amount:,} credits{because}"
    record(actor, "credits.corrected", owner_id, summary, owner_id)
    return balances.post(
        account, EntryKind.CORRECTION, amount, note=f"By {actor.name}{because}"[:300]
    )
