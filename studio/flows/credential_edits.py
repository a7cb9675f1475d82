"""Renames and narrows credentials, and adds the tools that are newer than they are."""

import calendar
from collections.abc import Collection
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from studio.access.decision import is_new_to
from studio.access.preview import tools_to_offer
from studio.access.registry import Registry, stored_version
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.approvals import expiry
from studio.core.fields import folded
from studio.credentials.limits import Limits, Period, require_narrower, widening
from studio.credentials.models import Credential
from studio.credentials.principal import as_edited
from studio.credentials.write_guards import clean_name, lock_live
from studio.errors import Outdated
from studio.flows.limit_checks import checked, still_asked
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
    limits = checked(limits, credential.limits)
    require_narrower(limits, still_asked(credential.limits, limits))
    expires_at = credential.expires_at
    if days and expires_at and timezone.now() + timedelta(days=days) > expires_at:
        raise widening("days")
    _require_month_not_reopened(credential, limits)
    return limits


@transaction.atomic
def narrow(actor: Actor, credential: Credential, limits: Limits, days: int | None = None) -> None:
    """Replaces its limits with narrower ones. `days` brings its expiry forward."""
    actor.require(Permission.NARROW_CREDENTIALS, credential.owner_id)
    credential = lock_live(credential)
    limits = check_narrowing(credential, limits, days)
    changes = asdict(limits)
    if credential.new_tools:
        # It keeps the tools that it has taken so far.
        changes["tools_as_of"] = stored_version()
    summary = f"Narrowed “{credential.name}” to {limits.describe()}"
    if days is not None:
        expires_at = timezone.now() + timedelta(days=days)
        changes |= {"expires_at": expires_at, "lifetime_days": days}
        summary += f"; expires {expires_at:%Y-%m-%d}"
    elif limits == credential.limits:
        return
    Credential.objects.filter(pk=credential.pk).update(**changes)
    expiry.void_for_credentials([credential.pk], "The credential was narrowed.")
    record(actor, f"{credential.kind}.narrowed", credential.pk, summary, credential.owner_id)


@transaction.atomic
def add_new_tools(
    actor: Actor, credential: Credential, shown: Registry, chosen: Collection[str]
) -> None:
    """Adds some of the tools on offer, and declines the rest. It is the one edit that widens."""
    actor.require(Permission.EDIT_CREDENTIALS, credential.owner_id)
    as_read, credential = credential, lock_live(credential)
    principal = as_edited(credential, credential.limits)
    offered = {tool.name for tool in tools_to_offer(shown, principal)}
    if credential.tools_as_of != as_read.tools_as_of or not offered.issuperset(chosen):
        raise Outdated
    tools, scopes = credential.tools, credential.scopes
    if tools is None and offered - set(chosen):
        # Only a list can keep out the ones that were declined.
        within_scopes = (tool for tool in shown.tools.values() if tool.scope in scopes)
        tools = tuple(tool.name for tool in within_scopes if not is_new_to(principal, tool))
    if tools is not None:
        tools = tuple(dict.fromkeys([*tools, *chosen]))
    Credential.objects.filter(pk=credential.pk).update(tools=tools, tools_as_of=shown.version)
    summary = f"Added new tools to “{credential.name}”: {', '.join(chosen) or 'none'}"
    record(actor, f"{credential.kind}.tools_added", credential.pk, summary, credential.owner_id)
