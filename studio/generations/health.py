"""Checks remote engines, and marks a model as down until its engine answers again."""

import logging
import threading
from datetime import datetime, timedelta

import httpx2
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from studio.core import outbound
from studio.core.database import UNAVAILABLE, outage, recycled_connection
from studio.errors import Refusal
from studio.generations import catalog
from studio.generations.engines.failures import InconclusiveProbe, for_admins
from studio.generations.models import EngineHealth, Generation, MediaModel, Status
from studio.notifications import outages
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message

log = logging.getLogger(__name__)

# One failed check can be a blip.
DOWN_AFTER_CHECKS = 2
SECONDS_TO_CONFIRM, SECONDS_WHILE_DOWN = 2, 10
# A failed job counts only this long, since nobody orders from a model that is marked as down.
FAILING_FOR = timedelta(minutes=15)
# The models that this process is checking.
_checking: set[str] = set()


def _last_engine_error(model_id: str) -> datetime | None:
    failed = Generation.objects.filter(model_id=model_id, engine_error__gt="")
    return failed.order_by("finished_at").values_list("finished_at", flat=True).last()


def _jobs_are_failing(model_id: str) -> bool:
    failed_at = _last_engine_error(model_id)
    if failed_at is None or failed_at < timezone.now() - FAILING_FOR:
        return False
    completed = Generation.objects.filter(model_id=model_id, status=Status.COMPLETED)
    return not completed.filter(finished_at__gt=failed_at).exists()


def _jobs_at(url: str) -> QuerySet[Generation]:
    sharing = MediaModel.objects.filter(url=url).values("pk")
    return Generation.objects.filter(status=Status.PROCESSING, model_id__in=sharing)


def _is_due(health: EngineHealth) -> bool:
    seconds = settings.ENGINE_CHECK_SECONDS
    if health.failed_checks:
        seconds = SECONDS_WHILE_DOWN if health.down_since else SECONDS_TO_CONFIRM
    if seconds and health.checked_at + timedelta(seconds=seconds) <= timezone.now():
        return True
    return (_last_engine_error(health.pk) or health.checked_at) > health.checked_at


def _fault_of(listing: catalog.Listing) -> str | None:
    """Returns why the engine seems down, "" if it answers, or None if there is no telling."""
    model = listing.model
    try:
        listing.engine.probe(model)
    except InconclusiveProbe as refusal:
        return str(refusal) if _jobs_are_failing(model.pk) else ""
    except Refusal as refusal:
        return for_admins(model, "", str(refusal))
    except httpx2.ReadTimeout:
        # Many servers answer nothing while they work.
        return None if _jobs_at(model.url).exists() else "It does not answer in time."
    except UNAVAILABLE:
        raise
    except Exception as error:
        # Only its kind: the text of a connection error can hold a password.
        bad_certificate = outbound.is_bad_certificate(error)
        return (
            outbound.BAD_CERTIFICATE
            if bad_certificate
            else f"It cannot be reached ({type(error).__name__})."
        )
    return ""


def _report(model: MediaModel, health: EngineHealth) -> None:
    subject, facts = catalog.outage_subject(model), {"model": model.pk}
    what, page = f"The engine of the model {model.pk} is", reverse("admin-model", args=[model.pk])
    if health.down_since:
        body = "Assistants are told so, until it answers again. Status has the cause."
        message = Message(
            Kind.ENGINE_DOWN, f"{what} down", body, reverse("admin-status"), facts=facts
        )
        outages.report_down(subject, message)
    elif not health.failed_checks:
        outages.report_up(subject, Message(Kind.ENGINE_UP, f"{what} back", "", page, facts=facts))


def check(listing: catalog.Listing) -> None:
    if (fault := _fault_of(listing)) is None:
        return
    with transaction.atomic():
        health = EngineHealth.objects.select_for_update().filter(pk=listing.model.pk).first()
        if health is None or not (fault or health.failed_checks):
            return
        health.failed_checks, health.cause = health.failed_checks + 1 if fault else 0, fault[:300]
        is_down = health.failed_checks >= DOWN_AFTER_CHECKS
        health.down_since = (health.down_since or timezone.now()) if is_down else None
        health.save()
        _report(listing.model, health)


@recycled_connection()
def _check_on_a_thread(listing: catalog.Listing) -> None:
    try:
        check(listing)
    except UNAVAILABLE as error:
        log.warning("%s will be checked again. %s", listing.model.pk, outage(error))
    finally:
        _checking.discard(listing.model.pk)


def check_due() -> None:
    """Starts the checks whose turn it is, each on a thread, so a dead engine delays none."""
    remote = MediaModel.objects.filter(enabled=True, health__isnull=False)
    remote = remote.exclude(engine__in=catalog.BUILT_IN)
    for model in remote.select_related("health").exclude(pk__in=_checking.copy()):
        listing = catalog.Listing(model)
        if listing.problem or not _is_due(health := model.health):
            continue
        # Claimed first, so that two schedulers check it once.
        unclaimed = EngineHealth.objects.filter(pk=model.pk, checked_at=health.checked_at)
        if unclaimed.update(checked_at=timezone.now()):
            _checking.add(model.pk)
            threading.Thread(target=_check_on_a_thread, args=[listing], daemon=True).start()
