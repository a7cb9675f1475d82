"""Hands each job to one worker at a time, which keeps it for as long as it renews its lease."""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from studio.generations.models import Generation, MediaModel, Status

LEASE = timedelta(seconds=20)
# Sent to an engine that gave no id to ask after, so nobody can tell what became of it.
UNKNOWABLE = Q(submitted=True, remote_id="")
_IN_TURN = ("turn", "created_at")


def _resumable() -> QuerySet[Generation]:
    """Returns the jobs that a stopping worker handed back, a dead one left, or an engine ended."""
    return Generation.objects.filter(status=Status.PROCESSING, lease_until=None, parked=False)


def waiting() -> QuerySet[Generation]:
    return Generation.objects.filter(status=Status.QUEUED) | _resumable()


@transaction.atomic
def claim(
    model_id: str, most_threads: Callable[[MediaModel], int]
) -> tuple[Generation, MediaModel] | None:
    """Takes the model's next job, if it has one and a free slot. One to resume goes first."""
    # The lock makes the limit on simultaneous jobs hold across workers.
    model = MediaModel.objects.select_for_update().filter(pk=model_id).first()
    jobs = Generation.objects.filter(model_id=model_id).order_by(*_IN_TURN)
    begun = jobs.filter(status=Status.PROCESSING).aggregate(
        all=Count("pk"), leased=Count("lease_until"), at_engine=Count("pk", filter=Q(parked=True))
    )
    if model is None or begun["leased"] >= min(model.concurrency, most_threads(model)):
        return None
    running = begun["leased"] + begun["at_engine"]
    resumable = jobs & _resumable() if running < begun["all"] else jobs.none()
    queued = jobs.filter(status=Status.QUEUED) if running < model.concurrency else jobs.none()
    while generation := resumable.first() or queued.first():
        unclaimed = waiting().filter(pk=generation.pk)
        until = timezone.now() + LEASE
        if unclaimed.update(status=Status.PROCESSING, attempt=F("attempt") + 1, lease_until=until):
            generation.attempt += 1
            return generation, model
    return None


def write(claimed: Generation, **changes: object) -> bool:
    """Updates a job. Returns False, and changes nothing, if it has ended or changed hands."""
    held = Generation.objects.filter(pk=claimed.pk, attempt=claimed.attempt)
    return bool(held.filter(status=Status.PROCESSING).update(**changes))
