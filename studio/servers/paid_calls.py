"""Holds a tool's price while it is called, and then spends or refunds it."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from studio.access import spending_notices
from studio.access.tool_spec import ToolSpec
from studio.credentials.principal import Principal, locked_principal
from studio.errors import Refusal
from studio.ledger import balances, budgets, holds
from studio.ledger.models import TOOL_CALL_NOTE, EntryKind
from studio.servers.models import PaidCall

RENEW_SECONDS = 2
ABANDONED_AFTER = timedelta(seconds=10)


def hold(reference: UUID, spender: Principal, tool: ToolSpec) -> None:
    with spending_notices.of_refusal(spender.owner_id, spender.credential_id, tool.price):
        _hold(reference, spender.credential_id, tool)


@transaction.atomic
def _hold(reference: UUID, credential_id: str, tool: ToolSpec) -> None:
    # The credential is locked before the account, as in a revocation, and read afresh.
    principal = locked_principal(credential_id)
    if principal.ended:
        raise Refusal(f"{principal.ended.explanation}.", reason=principal.ended)
    account, limits = balances.lock(principal.owner_id), principal.limits
    budgets.require_room(credential_id, limits.budget, limits.budget_period, tool.price)
    holds.hold(account, tool.price, reference, credential_id, TOOL_CALL_NOTE + tool.name)
    spending_notices.after_hold(account, credential_id, limits, tool.price)
    PaidCall.objects.create(id=reference, owner_id=principal.owner_id)


@transaction.atomic
def settle(reference: UUID, owner_id: int, kind: EntryKind) -> None:
    """Does nothing if the hold was never made, or is settled already."""
    account = balances.lock(owner_id)
    if PaidCall.objects.filter(pk=reference).delete()[0]:
        holds.settle(account, reference, kind)


def renew(references: Collection[UUID]) -> None:
    PaidCall.objects.filter(pk__in=references).update(renewed_at=timezone.now())


def refund_abandoned() -> None:
    """Refunds the calls whose web process has died, since their results reached nobody."""
    abandoned = PaidCall.objects.filter(renewed_at__lt=timezone.now() - ABANDONED_AFTER)
    for reference, owner_id in list(abandoned.values_list("pk", "owner_id")):
        settle(reference, owner_id, EntryKind.REFUND)
