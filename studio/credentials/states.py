"""Finds the credentials in each state, in an order that suits it and that an index holds."""

from datetime import date
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from studio.activity import usage
from studio.activity.models import ANY_REQUEST, Use
from studio.credentials.models import Credential, CredentialQuerySet

STATES = ("active", "paused", "expiring", "idle", "never used", "no budget", "expired", "revoked")
_NOTED_AT_ONCE = 5000


class Found(NamedTuple):
    credentials: CredentialQuerySet
    order: str


def _uses() -> QuerySet[Use]:
    return Use.objects.filter(credential_id=OuterRef("pk"), name=ANY_REQUEST)


def in_state(state: str) -> Found:
    """Returns those in a state. `used_on` may lag, so it picks candidates and tallies decide."""
    everything, live, recent = Credential.objects, Credential.objects.live(), usage.window_start()
    match state:
        case "expiring":
            return Found(everything.expiring().order_by("expires_at", "pk"), "Soonest first")
        case "paused":
            return Found(everything.paused().order_by("-paused_at", "-pk"), "Last paused first")
        case "idle":
            idle = live.filter(~Exists(_uses().filter(day__gte=recent)), used_on__lt=recent)
            return Found(idle.order_by("used_on", "created_at"), "Longest idle first")
        case "expired":
            return Found(
                everything.expired().order_by("-expires_at", "-pk"), "Last to expire first"
            )
        case "revoked":
            revoked = everything.filter(revoked_at__isnull=False)
            return Found(revoked.order_by("-revoked_at", "-pk"), "Last revoked first")
        case "never used":
            found = live.filter(~Exists(_uses()), used_on=None)
        case "no budget":
            found = live.filter(budget=None)
        case "active":
            found = everything.active()
        case _:
            found = everything.all()
    return Found(found.order_by("-created_at"), "Newest first")


def note_use() -> None:
    """Brings `used_on` up to date where it would make a credential look idle or never used."""
    last_day = Subquery(_uses().order_by("-day").values("day")[:1])
    live = Credential.objects.live().annotate(last_day=last_day)
    for unused in (Q(used_on=None), Q(used_on__lt=usage.window_start())):
        behind = live.filter(unused, last_day__gt=Coalesce(F("used_on"), date.min))
        # One row at a time, which cannot deadlock with a revocation.
        for credential_id, day in behind.values_list("pk", "last_day")[:_NOTED_AT_ONCE]:
            Credential.objects.filter(pk=credential_id).update(used_on=day)
