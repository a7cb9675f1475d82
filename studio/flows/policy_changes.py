"""Changes the settings that hold for everyone."""

import re
from typing import Any

from django.db import transaction

from studio.accounts.models import Policy, User
from studio.accounts.permissions import Actor, Permission
from studio.accounts.rules import DEFAULT_COLUMNS, in_words
from studio.activity.events import record
from studio.errors import Outdated, Refusal
from studio.flows.rules import checked_rule, enforce
from studio.generations import input_urls

# The lowest and highest value of each setting that is a plain number.
RANGES = {
    "keep_outputs_days": (1, 36_500),
    "keep_inputs_days": (1, 36_500),
    "storage_quota_mb": (1, 2**31 - 1),
    "credit_value": (0, 100_000),
}
_RULE_OF = {column: name for name, column in DEFAULT_COLUMNS.items()}


def _checked(name: str, value: Any, before: Any) -> Any:
    if name in _RULE_OF:
        try:
            value = checked_rule(_RULE_OF[name], value, before)
        except Refusal as refusal:
            raise Refusal(str(refusal), field=name) from None
        return tuple(value) if isinstance(value, list) else value
    if name in RANGES and value is not None and not RANGES[name][0] <= value <= RANGES[name][1]:
        raise Refusal(f"{name} is from {RANGES[name][0]} to {RANGES[name][1]:,}.", field=name)
    if name == "input_hosts":
        return input_urls.parse_hosts(value)
    if name == "currency" and not re.fullmatch("[A-Za-z]{3}", value):
        raise Refusal("A currency is three letters, such as USD or EUR.", field=name)
    if name == "credit_value" and value is not None:
        return round(value, 6)
    return value.upper() if name == "currency" else value


def _plainly(value: object) -> str:
    return ", ".join(value) or "none" if isinstance(value, tuple) else str(value)


def settings_of(policy: Policy) -> dict[str, Any]:
    """Returns every setting that an admin can change."""
    names = [f.name for f in Policy._meta.fields if f.editable and not f.primary_key]
    return {name: getattr(policy, name) for name in (*names, "default_ceiling")}


@transaction.atomic
def change_policy(actor: Actor, as_read: Policy, **settings: object) -> bool:
    """Changes the settings that are given. Returns whether any was different."""
    actor.require(Permission.MANAGE_SETTINGS)
    before = settings_of(Policy.lock())
    if any(before[name] != getattr(as_read, name) for name in settings):
        raise Outdated
    checked = {name: _checked(name, value, before[name]) for name, value in settings.items()}
    if changes := {name: value for name, value in checked.items() if value != before[name]}:
        Policy.objects.update(**changes)
        words = "; ".join(
            f"{name.replace('_', ' ')} to "
            + (in_words(_RULE_OF[name], value) if name in _RULE_OF else _plainly(value))
            for name, value in changes.items()
        )
        record(actor, "settings.changed", "settings", f"Set {words}")
    if changes.keys() & _RULE_OF:
        enforce(actor, User.objects.all(), key_life="longest_key_days" in changes)
    return bool(changes)
