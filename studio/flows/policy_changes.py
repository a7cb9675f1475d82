"""Changes the settings that hold for everyone."""

from django.db import transaction
from django.forms.models import model_to_dict

from studio.accounts.models import Policy
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.errors import Outdated


@transaction.atomic
def change_policy(actor: Actor, as_read: Policy, **settings: object) -> None:
    actor.require(Permission.MANAGE_SETTINGS)
    before = model_to_dict(Policy.lock())
    if before != model_to_dict(as_read):
        raise Outdated
    if changes := {name: value for name, value in settings.items() if value != before[name]}:
        Policy.objects.update(**changes)
        words = ", ".join(f"{name.replace('_', ' ')} to {value}" for name, value in changes.items())
        record(actor, "settings.changed", "settings", f"Set {words}")
