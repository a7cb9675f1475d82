"""Runs each job on its engine, and records its result or failure."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import close_old_connections

from studio.core.database import UNAVAILABLE
from studio.errors import Refusal
from studio.generations import (
    claims,
    engines,
    files,
    finish,
    heartbeat,
    leases,
    outputs,
    time_limits,
)
from studio.generations.catalog import Listing
from studio.generations.engines.failures import EngineFailure, for_admins
from studio.generations.job import (
    HandedBack,
    Job,
    Parked,
    Stopped,
    despite_outages,
    stopping,
)
from studio.generations.models import Generation, MediaModel, Status

log = logging.getLogger(__name__)


def _most_threads(model: MediaModel) -> int:
    return engines.installed().get(model.engine, engines.Engine).most_threads


def run_jobs(model_id: str) -> None:
    """Works through a model's queue for as long as it has a free slot."""
    while not stopping.is_set() and (claimed := claims.claim(model_id, _most_threads)):
        close_old_connections()
        _run(*claimed)


def _fail(generation: Generation, model: MediaModel, error: str, cause: str = "") -> None:
    facts = {"generation": generation.pk, "model": generation.model_id}
    # `error` is not logged, since it may quote the prompt.
    message = "Generation %s on %s failed. %s"
    log.info(message, generation.pk, generation.model_id, cause, extra={"facts": facts})
    failure = {"error": error[:500], "engine_error": cause}
    # An engine that was asked to stop reports that as a failure.
    if generation.cancel_requested:
        status, why = time_limits.ending_once_stopped(model, generation.sent_at)
        despite_outages(lambda: finish.end_attempt(generation, status, error=why))
    else:
        despite_outages(lambda: finish.end_attempt(generation, Status.FAILED, **failure))


def _run(generation: Generation, model: MediaModel) -> None:
    listing = Listing(model)
    try:
        if listing.problem:
            raise EngineFailure(
                "This model cannot run on the server now. Tell an admin.", listing.problem
            )
        if _produce(generation, listing):
            return
    except HandedBack as handing:
        released = {"lease_until": None, "parked": isinstance(handing, Parked)}
        if despite_outages(lambda: claims.write(generation, **released)):
            return
    except Stopped:
        pass
    except UNAVAILABLE:
        # A database error in the engine's own query. Leave the job for the sweep to recover.
        raise
    except EngineFailure as failure:
        _fail(generation, model, str(failure), for_admins(model, generation.prompt, failure.cause))
    except Refusal as refusal:
        _fail(generation, model, str(refusal))
    except Exception as error:
        log.exception("Generation %s failed", generation.pk)
        sentence = "The server failed while running this. An admin can find the cause in its log."
        _fail(
            generation, model, sentence, f"{type(error).__name__} on this server. Its log has more."
        )
    stop_remote_job(str(generation.pk))


@contextmanager
def _holding(generation: Generation, listing: Listing) -> Iterator[Job]:
    """Yields a `Job` with a scratch folder, and keeps its lease until the block ends."""
    with files.scratch() as folder, leases.running_here(generation.pk):
        job = Job(generation, listing.model, folder, stoppable=listing.engine.stoppable)
        with heartbeat.keeping(job):
            yield job


def _produce(generation: Generation, listing: Listing) -> bool:
    with _holding(generation, listing) as job:
        listing.engine.run(job)
        stored = outputs.store_all(job)
        completed = despite_outages(lambda: finish.complete(generation, stored))
    if completed:
        with suppress(Refusal):
            listing.engine.clean_up(listing.model, job.id, job.remote_id)
    else:
        outputs.discard(stored)
    return completed


def stop_remote_job(generation_id: str) -> None:
    """Stops the remote job of a failed or cancelled generation, and then releases its lease."""
    ended = Generation.objects.filter(
        pk=generation_id, status__in=(Status.FAILED, Status.CANCELLED)
    )
    for remote_id, model_id in ended.values_list("remote_id", "model_id"):
        model = MediaModel.objects.filter(pk=model_id).first()
        close_old_connections()
        # An engine that cannot be reached now has most likely lost the job too.
        with suppress(Refusal):
            if model and not (listing := Listing(model)).problem:
                if remote_id:
                    listing.engine.stop(model, remote_id)
                listing.engine.clean_up(model, generation_id, remote_id)
    ended.update(lease_until=None)
