"""Hands each job to one worker at a time, which keeps it for as long as it renews its lease."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from studio.core import compiled
from studio.generations.models import Generation, MediaModel, Status

LEASE = timedelta(seconds=20)
# Sent to an engine that gave no id to ask after, so nobody can tell what became of it.
UNKNOWABLE = Q(submitted=True, remote_id="")
_IN_TURN = ("turn", "created_at")


def _resumable() -> QuerySet[Generation]:
    """Those that a stopping worker handed back, or that the sweep took from a dead one."""
    return Generation.objects.filter(status=Status.PROCESSING, lease_until=None)


def waiting() -> QuerySet[Generation]:
    return Generation.objects.filter(status=Status.QUEUED) | _resumable()


@compiled.select
def _locked_model(model_id: str) -> QuerySet[MediaModel]:
    return MediaModel.objects.select_for_update().filter(pk=model_id)


@compiled.select
def _leases(model_id: str) -> QuerySet[Generation, tuple[datetime | None]]:
    begun = Generation.objects.filter(model_id=model_id, status=Status.PROCESSING)
    return begun.values_list("lease_until")


@compiled.select
def _next_resumable(model_id: str) -> QuerySet[Generation]:
    return _resumable().filter(model_id=model_id).order_by(*_IN_TURN)[:1]


@compiled.select
def _next_queued(model_id: str) -> QuerySet[Generation]:
    queued = Generation.objects.filter(model_id=model_id, status=Status.QUEUED)
    return queued.order_by(*_IN_TURN)[:1]


@compiled.update
def _take(generation_id: UUID, until: datetime) -> compiled.Change:
    taken = {"status": Status.PROCESSING, "attempt": F("attempt") + 1, "lease_until": until}
    return waiting().filter(pk=generation_id), taken


@transaction.atomic
def claim(model_id: str) -> tuple[Generation, MediaModel] | None:
    """The model's next job, if it has one and a free slot. One to resume goes first."""
    # The lock makes the limit on simultaneous jobs hold across workers.
    models = _locked_model(model_id)
    leases = _leases(model_id)
    running = sum(1 for (until,) in leases if until)
    if not models or running >= models[0].concurrency:
        return None
    resumable = running < len(leases)
    while found := (resumable and _next_resumable(model_id)) or _next_queued(model_id):
        [generation] = found
        if _take(generation.pk, timezone.now() + LEASE):
            generation.attempt += 1
            return generation, models[0]
    return None


@compiled.update
def _write(generation_id: UUID, attempt: int, **changes: object) -> compiled.Change:
    held = Generation.objects.filter(pk=generation_id, attempt=attempt, status=Status.PROCESSING)
    return held, changes


def write(claimed: Generation, **changes: object) -> bool:
    """False, and nothing changes, once it has ended or another worker has it."""
    return bool(_write(claimed.pk, claimed.attempt, **changes))
