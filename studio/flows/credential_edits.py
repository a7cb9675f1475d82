"""Renames and narrows credentials."""

import calendar
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.fields import folded
from studio.credentials.limits import Limits, Period, require_narrower, widening
from studio.credentials.models import Credential
from studio.credentials.write_guards import clean_name, lock_live
from studio.errors import Outdated
from studio.flows.limit_checks import checked
from studio.ledger import budgets


@transaction.atomic
def rename(actor: Actor, credential: Credential, name: str) -> None:
    actor.require(Permission.EDIT_CREDENTIALS, credential.owner_id)
    name = clean_name(name)
    if name != credential.name:
        as_read = Credential.objects.filter(pk=credential.pk, name=credential.name)
        if not as_read.update(name=name, folded_name=folded(name)):
            raise Outdated
        summary = f"Renamed “{credential.name}” to “{name}”"
        record(actor, f"{credential.kind}.renamed", credential.pk, summary, credential.owner_id)


def _require_month_not_reopened(credential: Credential, limits: Limits) -> None:
    """Refuses a daily budget that would allow more this month than is left of the monthly one."""
    old = credential.limits
    shortened = (old.budget_period, limits.budget_period) == (Period.MONTH, Period.DAY)
    if not shortened or old.budget is None or not limits.budget:
        return
    today = timezone.now().date()
    later_days = calendar.monthrange(today.year, today.month)[1] - today.day
    left_today = limits.budget_left(budgets.spent(credential.pk, Period.DAY))
    left = old.budget_left(budgets.spent(credential.pk, Period.MONTH))
    if left_today + later_days * limits.budget > left:
        cause = f"This month's budget has {left:,} left, and {limits.budget_text} can exceed that. "
        raise widening("budget", cause)


def check_narrowing(credential: Credential, limits: Limits, days: int | None) -> Limits:
    """Returns the checked limits, or refuses any that allow more than the credential does now."""
    limits = checked(limits, credential.models)
    require_narrower(limits, credential.limits)
    expires_at = credential.expires_at
    if days and expires_at and timezone.now() + timedelta(days=days) > expires_at:
        raise widening("days")
    _require_month_not_reopened(credential, limits)
    return limits


@transaction.atomic
def narrow(actor: Actor, credential: Credential, limits: Limits, days: int | None = None) -> None:
    """Replaces its limits with narrower ones. `days` brings its expiry forward."""
    actor.require(Permission.EDIT_CREDENTIALS, credential.owner_id)
    credential = lock_live(credential)
    limits = check_narrowing(credential, limits, days)
    changes = asdict(limits)
    summary = f"Narrowed “{credential.name}” to {limits.describe()}"
    if days is not None:
        expires_at = timezone.now() + timedelta(days=days)
        changes |= {"expires_at": expires_at, "lifetime_days": days}
        summary += f"; expires {expires_at:%Y-%m-%d}"
    elif limits == credential.limits:
        return
    Credential.objects.filter(pk=credential.pk).update(**changes)
    record(actor, f"{credential.kind}.narrowed", credential.pk, summary, credential.owner_id)
