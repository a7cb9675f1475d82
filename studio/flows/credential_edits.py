"""Issues and narrows credentials, after checking the names in their limits."""

import calendar
from collections.abc import Collection, Iterable
from dataclasses import replace

from django.conf import settings
from django.utils import timezone

from studio.accounts.actors import Actor
from studio.accounts.models import User
from studio.builtin.provider import TOOLS
from studio.core.fields import Words
from studio.credentials import checks
from studio.credentials.limits import LARGEST_BUDGET, Limits, Period, widening
from studio.credentials.models import Credential
from studio.errors import Refusal, quoted
from studio.flows import credential_edits, keys
from studio.generations.models import MediaModel
from studio.ledger import budgets
from studio.scopes import BUILT_IN_SCOPES

HIGHEST_RATE_LIMIT = 1_000_000


def known_names(given: Iterable[str], known: Collection[str], field: str) -> Words:
    """In their usual order. A typo is refused, since it would silently allow less than meant."""
    wanted = {name.lower() for name in given}
    if unknown := wanted.difference(known):
        raise Refusal(
            f"{quoted(min(unknown))} is not one of the {field}: {', '.join(known)}.", field=field
        )
    return tuple(name for name in known if name in wanted)


def checked(limits: Limits, held_models: Words | None = None) -> Limits:
    """`held_models` may name models that have been removed since."""
    if limits.budget is not None and not 0 <= limits.budget <= LARGEST_BUDGET:
        raise Refusal(f"A budget is between 0 and {LARGEST_BUDGET:,} credits.", field="budget")
    if limits.rate_limit is not None and not 1 <= limits.rate_limit <= HIGHEST_RATE_LIMIT:
        raise Refusal(f"A rate limit is between 1 and {HIGHEST_RATE_LIMIT:,}.", field="rate_limit")
    limits = replace(limits, scopes=known_names(limits.scopes, BUILT_IN_SCOPES, "scopes"))
    if limits.tools is not None:
        limits = replace(limits, tools=known_names(limits.tools, TOOLS, "tools"))
    if limits.models is not None:
        models = sorted({*MediaModel.objects.values_list("pk", flat=True), *(held_models or ())})
        limits = replace(limits, models=known_names(limits.models, models, "models"))
    return limits


def require_allowed_rate(actor: Actor, limits: Limits) -> None:
    if actor.user and not actor.user.is_admin and limits.requests_a_minute > settings.RATE_LIMIT:
        raise Refusal(
            f"Only an admin can go above {settings.RATE_LIMIT:,} requests a minute.",
            field="rate_limit",
        )


def check_key(actor: Actor, owner: User, limits: Limits, days: int | None) -> None:
    """Raises what `issue_key` would for these limits, and changes nothing."""
    require_allowed_rate(actor, limits)
    checks.require_within_ceiling(owner, checked(limits))
    keys.check_issue(owner, days or keys.default_lifetime_days())


def issue_key(
    actor: Actor, owner: User, name: str, limits: Limits, days: int | None = None
) -> keys.Issued:
    require_allowed_rate(actor, limits)
    return keys.issue(actor, owner, name, checked(limits), days)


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


def check_narrowing(credential: Credential, limits: Limits, days: int | None) -> None:
    """Raises what `narrow` would, and changes nothing."""
    checks.check_narrowing(credential, checked(limits, credential.models), days)
    _require_month_not_reopened(credential, limits)


def narrow(actor: Actor, credential: Credential, limits: Limits, days: int | None = None) -> None:
    check_narrowing(credential, limits, days)
    credential_edits.narrow(actor, credential, checked(limits, credential.models), days)
