"""Tops accounts up to their owner's monthly allowance."""

from django.db import transaction
from django.db.models import F, Q, QuerySet

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.ledger import balances
from studio.ledger.models import Account, EntryKind
from studio.ledger.team_caps import this_month


def _due(people: QuerySet[User]) -> QuerySet[Account]:
    """Once a month, and again within it only for a higher figure, so lowering one gives nothing."""
    month = this_month()
    return Account.objects.filter(
        Q(allowance_month=None)
        | Q(allowance_month__lt=month)
        | Q(allowance_month=month, allowance_applied__lt=F("owner__allowance")),
        owner__in=people.filter(is_active=True, allowance__isnull=False),
    )


def top_up(actor: Actor, people: QuerySet[User]) -> None:
    """Tops up those who are due. It happens once, however many run this or months were missed."""
    actor.require(Permission.MANAGE_CREDITS)
    for owner_id in list(_due(people).order_by("pk").values_list("pk", flat=True)):
        with transaction.atomic():
            account = balances.lock(owner_id)
            still_due = _due(User.objects.filter(pk=owner_id))
            if (allowance := still_due.values_list("owner__allowance", flat=True).first()) is None:
                continue
            applied = {"allowance_month": this_month(), "allowance_applied": allowance}
            Account.objects.filter(pk=owner_id).update(**applied)
            if (lacking := allowance - account.balance - account.held) > 0:
                balances.post(account, EntryKind.GRANT, lacking, note="Monthly allowance")
                summary = f"Added {lacking:,} credits, up to the allowance of {allowance:,}"
                record(actor, "credits.topped_up", owner_id, summary, owner_id)
