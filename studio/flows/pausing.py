"""Pauses and resumes credentials. A paused one is refused, and loses nothing."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import event
from studio.activity.models import Event
from studio.core.text import one_line
from studio.credentials import notices, write_guards
from studio.credentials.models import Credential, PausedBy
from studio.errors import Refusal
from studio.notifications.kinds import Kind

_BATCH = 500
# The pauses that each kind replaces. One that an owner could undo gives way to one they cannot.
REPLACES = {
    PausedBy.OWNER: [""],
    PausedBy.LEAD: ["", PausedBy.OWNER],
    PausedBy.ADMIN: ["", PausedBy.OWNER, PausedBy.LEAD],
    PausedBy.RESTORE: [""],
}


def _change(
    actor: Actor, ids: Sequence[str], only: Q, verb: str, reason: str = "", **changes: object
) -> int:
    count, because = 0, f": {reason}" if reason else ""
    stopping = notices.Stopping(actor, Kind.PAUSED, reason, len(ids) > _BATCH)
    for start in range(0, len(ids), _BATCH):
        rows = Credential.objects.live().filter(only, pk__in=ids[start : start + _BATCH])
        with transaction.atomic():
            locked = rows.select_for_update(no_key=True).order_by("pk")
            changed = list(locked.values_list(*notices.ROW_COLUMNS))
            Event.objects.bulk_create(
                event(
                    actor, f"{kind}.{verb.lower()}", pk, f"{verb} {kind} “{name}”{because}", owner
                )
                for pk, kind, name, owner in changed
            )
            count += rows.update(**changes)
            if changes["paused_by"]:
                stopping.tell(changed)
    return count


def kind_of_pause(actor: Actor, credential: Credential) -> PausedBy:
    if credential.owner == actor.user and not actor.by_token:
        return PausedBy.OWNER
    return PausedBy.ADMIN if actor.may(Permission.PAUSE_CREDENTIALS) else PausedBy.LEAD


def pause(actor: Actor, ids: Sequence[str], by: PausedBy, reason: str = "") -> int:
    """Pauses those that are live and not yet paused, and returns how many."""
    write_guards.require_on_each(actor, Permission.PAUSE_CREDENTIALS, ids)
    if by != PausedBy.OWNER and not (by == PausedBy.LEAD and actor.led_team_id):
        actor.require(Permission.PAUSE_CREDENTIALS)
    reason = one_line(reason)[:300]
    return _change(
        actor,
        ids,
        Q(paused_by__in=REPLACES[by]),
        "Paused",
        reason,
        paused_by=by,
        paused_at=timezone.now(),
        paused_reason=reason,
    )


def may_resume(actor: Actor, credential: Credential) -> bool:
    """Whether `resume` would allow it, for a credential that the actor can see."""
    if credential.paused_by == PausedBy.LEAD and actor.led_team_id:
        return True
    own = credential.paused_by == PausedBy.OWNER and credential.owner == actor.user
    return own or actor.may(Permission.PAUSE_CREDENTIALS)


def resume(actor: Actor, ids: Sequence[str]) -> int:
    """Resumes them, and returns how many. An owner or a lead undoes only their own kind."""
    write_guards.require_on_each(actor, Permission.PAUSE_CREDENTIALS, ids)
    paused = Q(paused_at__isnull=False)
    if not actor.may(Permission.PAUSE_CREDENTIALS):
        own_pause = Q(paused_by=PausedBy.OWNER, owner=actor.user)
        own_pause |= Q(paused_by=PausedBy.LEAD) if actor.led_team_id else Q()
        if Credential.objects.filter(paused & ~own_pause, pk__in=ids).exists():
            raise Refusal("Only an admin can resume this, since you did not pause it.")
        paused &= own_pause
    return _change(actor, ids, paused, "Resumed", paused_by="", paused_at=None, paused_reason="")
