"""Grants credits, and takes them back."""

from uuid import NAMESPACE_OID, UUID, uuid5

from django.db import transaction

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.text import one_line
from studio.errors import Refusal
from studio.ledger import balances
from studio.ledger.models import Entry, EntryKind

LARGEST_GRANT = 1_000_000_000


def _reference(owner_id: int, name: str) -> UUID | None:
    return uuid5(NAMESPACE_OID, f"{owner_id}:{name}") if name else None


def _earlier(reference: UUID | None, kind: EntryKind, amount: int) -> Entry | None:
    earlier = Entry.objects.filter(reference=reference).first() if reference else None
    if earlier and (earlier.kind, earlier.amount) != (kind, amount):
        words = f"That name was used for a {earlier.kind} of {earlier.amount:,}. Use another."
        raise Refusal(words, field="credits")
    return earlier


@transaction.atomic
def grant(actor: Actor, owner_id: int, amount: int, name: str = "") -> Entry:
    """A grant with a `name` is made once for that person. Repeating it returns the first."""
    actor.require(Permission.MANAGE_CREDITS)
    if not 1 <= amount <= LARGEST_GRANT:
        raise Refusal(f"Grant between 1 and {LARGEST_GRANT:,} credits.", field="credits")
    account, reference = balances.lock(owner_id), _reference(owner_id, name)
    if earlier := _earlier(reference, EntryKind.GRANT, amount):
        return earlier
    record(actor, "credits.granted", owner_id, f"Granted {amount:,} credits", owner_id)
    return balances.post(
        account, EntryKind.GRANT, amount, note=f"By {actor.name}", reference=reference
    )


@transaction.atomic
def correct(actor: Actor, owner_id: int, amount: int, reason: str = "", name: str = "") -> Entry:
    """Takes credits back with an entry of its own. Held credits are out of its reach."""
    actor.require(Permission.MANAGE_CREDITS)
    account, reference = balances.lock(owner_id), _reference(owner_id, name)
    if earlier := _earlier(reference, EntryKind.CORRECTION, amount):
        return earlier
    if not 1 <= amount <= account.balance:
        raise Refusal(
            f"Take back at least 1 credit, and at most the balance of {account.balance:,}.",
            field="credits",
        )
    because = f": {reason}" if (reason := one_line(reason)[:300]) else ""
    summary = f"Took back {amount:,} credits{because}"
    record(actor, "credits.corrected", owner_id, summary, owner_id)
    return balances.post(
        account,
        EntryKind.CORRECTION,
        amount,
        note=f"By {actor.name}{because}"[:300],
        reference=reference,
    )
