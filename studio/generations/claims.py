"""Hands each job to one worker at a time, which keeps it for as long as it renews its lease."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from studio.generations.models import Generation, MediaModel, Status

LEASE = timedelta(seconds=20)
# Sent to an engine that gave no id to ask after, so nobody can tell what became of it.
UNKNOWABLE = Q(submitted=True, remote_id="")
_IN_TURN = ("turn", "created_at")


def _resumable() -> QuerySet[Generation]:
    """Returns the jobs that a stopping worker handed back, or that a dead one left."""
    return Generation.objects.filter(status=Status.PROCESSING, lease_until=None)


def waiting() -> QuerySet[Generation]:
    return Generation.objects.filter(status=Status.QUEUED) | _resumable()


@transaction.atomic
def claim(model_id: str) -> tuple[Generation, MediaModel] | None:
    """Takes the model's next job, if it has one and a free slot. One to resume goes first."""
    # The lock makes the limit on simultaneous jobs hold across workers.
    model = MediaModel.objects.select_for_update().filter(pk=model_id).first()
    jobs = Generation.objects.filter(model_id=model_id).order_by(*_IN_TURN)
    leases = list(jobs.filter(status=Status.PROCESSING).values_list("lease_until", flat=True))
    running = sum(1 for until in leases if until)
    if model is None or running >= model.concurrency:
        return None
    resumable = jobs & _resumable() if running < len(leases) else jobs.none()
    while generation := resumable.first() or jobs.filter(status=Status.QUEUED).first():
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
