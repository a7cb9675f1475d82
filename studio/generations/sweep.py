"""Periodic recovery from lost messages and killed workers, and clean-up of expired data."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import timezone

from studio.accounts.models import Policy
from studio.generations import claims, leases, queue, quota
from studio.generations.catalog import LONGEST_TIME_LIMIT
from studio.generations.finish import end_all
from studio.generations.models import (
    RESERVATION,
    Generation,
    GenerationFile,
    MediaModel,
    Role,
    Status,
    Worker,
)

LONGEST_QUEUED = timedelta(hours=24)


def recover() -> None:
    """Recovers stalled jobs, ends expired ones, and resends the messages for waiting work.

    Every step is conditional, so two schedulers can safely run it at once.
    """
    now = timezone.now()
    jobs = Generation.objects
    waiting = claims.waiting()
    leases.recover_abandoned()
    end_all(
        jobs.filter(status=Status.RESERVED, created_at__lt=now - RESERVATION),
        Status.FAILED,
        "An input did not arrive within an hour.",
    )
    end_all(
        # But not one whose engine has made it lately.
        waiting.filter(created_at__lt=now - LONGEST_QUEUED).exclude(
            sent_at__gt=now - LONGEST_QUEUED
        ),
        Status.FAILED,
        "No worker was free for it within a day.",
    )
    end_all(
        waiting.exclude(model_id__in=MediaModel.objects.values("pk")),
        Status.FAILED,
        "Its model was removed.",
    )
    # Without a worker, messages would only pile up.
    if Worker.alive().exists():
        for model_id, count in waiting.values_list("model_id").annotate(Count("pk")):
            # Each message fills one free slot.
            for _ in range(min(count, 4)):
                queue.send(queue.RUN_TASK, model_id)
        orphaned = jobs.filter(lease_until__lt=now).exclude(status=Status.PROCESSING)
        for generation_id in orphaned.values_list("pk", flat=True):
            queue.send(queue.STOP_TASK, str(generation_id))


def apply_retention() -> None:
    policy = Policy.current()
    for role, days in (
        (Role.INPUT, policy.keep_inputs_days),
        (Role.OUTPUT, policy.keep_outputs_days),
    ):
        while days and past_retention(days, role).exists():
            quota.remove(past_retention(days, role)[:200])


def past_retention(days: int, role: Role) -> QuerySet[GenerationFile]:
    cutoff = timezone.now() - timedelta(days=days)
    return GenerationFile.objects.filter(role=role, kept_since__lt=cutoff).order_by()


def clear_leftovers() -> None:
    """Deletes the worker rows and work files that killed processes left behind."""
    Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
    for left in settings.WORK_DIR.iterdir():
        with suppress(FileNotFoundError):
            if left.stat().st_mtime < time.time() - LONGEST_TIME_LIMIT - 3600:
                shutil.rmtree(left) if left.is_dir() else left.unlink()
