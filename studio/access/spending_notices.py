"""Tells people when a budget, an allowance or a team's cap is nearly or wholly spent."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.urls import reverse
from django.utils import timezone

from studio.accounts.models import Team, User
from studio.credentials import notices
from studio.credentials.limits import Limits
from studio.credentials.models import Credential
from studio.credentials.principal import current_principal
from studio.errors import Refusal
from studio.ledger import budgets, team_caps
from studio.ledger.models import Account
from studio.notifications import audiences
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify, untold
from studio.reasons import Reason

_NEARLY_SPENT = 0.8
_PERIOD_FORMATS = {"day": "%Y-%m-%d", "month": "%Y-%m", "total": ""}
_IN_WORDS = {"low": "is nearly spent", "spent": "is spent"}


def _level(left: int, whole: int, price: int) -> str | None:
    """It counts as spent once it would not cover the same price again."""
    if left < price:
        return "spent"
    return "low" if whole - left >= whole * _NEARLY_SPENT else None


def _once(what: str, level: str | None, period: str = "month") -> str:
    """Spent may be told again on a later day, since a refund can have made room in between."""
    span = _PERIOD_FORMATS["day" if level == "spent" else period]
    return f"{what}:{level}:{timezone.now().strftime(span)}"


def _left_of(left: int, whole: int) -> str:
    return f"{left:,} of {whole:,} credits {'is' if left == 1 else 'are'} left."


def _of_budget(spender: str, limits: Limits, price: int) -> Iterator[Message]:
    whole, period = limits.budget or 0, limits.budget_period
    left = limits.budget_left(budgets.spent(spender, period))
    level = _level(left, whole, price)
    once = _once(f"budget:{spender}:{whole}", level, period)
    if level and untold([once]):
        credential = Credential.objects.select_related("owner").get(pk=spender)
        happened = f"has {'nearly ' * (level == 'low')}spent its budget"
        renewal = "" if period == "total" else f" It starts anew with the next UTC {period}."
        body = _left_of(left, whole) + renewal
        yield notices.about(credential, Kind(f"budget.{level}"), happened, body, once)


def _of_allowance(owner: User, account: Account, price: int) -> Iterator[Message]:
    whole = owner.allowance or 0
    if level := _level(account.balance, whole, price):
        yield Message(
            Kind(f"allowance.{level}"),
            f"The allowance of {owner.email} {_IN_WORDS[level]}",
            f"{_left_of(account.balance, whole)} It is topped up on the first of the month.",
            reverse("spending" if owner.is_service else "credits"),
            about=owner,
            once=_once(f"allowance:{owner.pk}:{whole}", level),
        )


def _of_cap(owner: User, team: Team, price: int) -> Iterator[Message]:
    whole = team.monthly_cap or 0
    left = max(0, whole - team_caps.used(team.pk))
    level = _level(left, whole, price)
    once = _once(f"cap:{team.pk}:{whole}", level)
    if level and untold([once]):
        yield Message(
            Kind(f"cap.{level}"),
            f"The monthly cap of the team {team.name} {_IN_WORDS[level]}",
            _left_of(left, whole),
            team.get_absolute_url(),
            about=owner,
            to=[*audiences.leads(team.pk), *audiences.admins()],
            once=once,
        )


def after_hold(account: Account, spender: str, limits: Limits, price: int) -> None:
    """Call it in the transaction that held the price."""
    if not price:
        return
    owner = User.objects.select_related("team").get(pk=account.pk)
    messages = [*_of_budget(spender, limits, price)] if limits.budget else []
    if owner.allowance:
        messages += _of_allowance(owner, account, price)
    if owner.team and owner.team.monthly_cap:
        messages += _of_cap(owner, owner.team, price)
    notify(*messages)


@contextmanager
def of_refusal(owner_id: int, spender: str, price: int) -> Iterator[None]:
    """Tells of a price that the block's transaction could not hold, once that is rolled back."""
    try:
        yield
    except Refusal as refusal:
        if refusal.reason in (Reason.BUDGET, Reason.CREDITS, Reason.TEAM_CAP):
            limits = current_principal(spender).limits if spender else Limits()
            after_hold(Account.objects.get(pk=owner_id), spender, limits, price)
        raise
