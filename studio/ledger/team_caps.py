"""Holds a team to its monthly cap, exactly, however many members order at once."""

from datetime import date

from django.db.models import F, Sum
from django.utils import timezone

from studio.accounts.models import Team, User
from studio.errors import Refusal
from studio.ledger.models import Entry, MemberSpend
from studio.reasons import Reason


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def used(team_id: int) -> int:
    """Returns what the team's members have held or spent this month."""
    rows = MemberSpend.objects.filter(team_id=team_id, month=this_month())
    total: int = rows.aggregate(total=Sum("credits", default=0))["total"]
    return total


def team_with_room(owner_id: int, price: int) -> int:
    """Returns the person's team, or 0, and refuses a price that its cap does not cover.

    A capped team stays locked until the transaction ends. A refund needs no such lock.
    """
    team_id, cap = User.objects.values_list("team_id", "team__monthly_cap").get(pk=owner_id)
    if team_id and cap is not None and price:
        team = Team.objects.select_for_update(no_key=True).get(pk=team_id)
        if team.monthly_cap is not None and used(team_id) + price > team.monthly_cap:
            raise Refusal(
                f"The monthly cap of your team, {team.name}, does not cover the price of {price}. "
                "Wait for the next UTC month, or ask an admin to raise it.",
                reason=Reason.TEAM_CAP,
            )
    return team_id or 0


def count(held: Entry, amount: int) -> None:
    """Adds to what was used in the month of a hold. The member's account must be locked."""
    if held.team_id and amount:
        month = held.at.date().replace(day=1)
        which = {"team_id": held.team_id, "month": month, "owner_id": held.account_id}
        if not MemberSpend.objects.filter(**which).update(credits=F("credits") + amount):
            MemberSpend.objects.create(credits=amount, **which)
