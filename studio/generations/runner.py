"""Runs each job on its engine, and records its result or failure."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import filetype
from django.db import close_old_connections

from studio.core.database import UNAVAILABLE
from studio.core.periodic import Periodic
from studio.errors import Refusal
from studio.generations import claims, files, finish, leases
from studio.generations.catalog import Listing
from studio.generations.engines.failures import EngineFailure, for_admins
from studio.generations.job import (
    HandedBack,
    Job,
    Stopped,
    despite_outages,
    require_within_output_limit,
    stopping,
)
from studio.generations.media import PREVIEW_FILE, sandbox
from studio.generations.models import Generation, MediaModel, Status

log = logging.getLogger(__name__)

# The jobs that this process is running.
running: set[Job] = set()

_HEARTBEAT_SECONDS = 0.5
_PREVIEW_SECONDS = 60
_AUDIO_CHECK_SECONDS = 60
# Maps each detected format to the content type and extension with which we serve it.
_OUTPUT_TYPES = {
    "image/png": ("image/png", "png"),
    "image/apng": ("image/png", "png"),
    "image/jpeg": ("image/jpeg", "jpg"),
    "image/webp": ("image/webp", "webp"),
    "image/gif": ("image/gif", "gif"),
    "image/avif": ("image/avif", "avif"),
    "image/svg+xml": ("image/svg+xml", "svg"),
    "audio/x-wav": ("audio/wav", "wav"),
    "audio/mpeg": ("audio/mpeg", "mp3"),
    "audio/x-flac": ("audio/flac", "flac"),
    "audio/ogg": ("audio/ogg", "ogg"),
    "audio/aac": ("audio/aac", "aac"),
    "audio/mp4": ("audio/mp4", "m4a"),
    "video/mp4": ("video/mp4", "mp4"),
    "video/webm": ("video/webm", "webm"),
    "video/x-matroska": ("video/x-matroska", "mkv"),
    "video/quicktime": ("video/quicktime", "mov"),
}


def run_jobs(model_id: str) -> None:
    """Works through a model's queue for as long as it has a free slot."""
    while not stopping.is_set() and (claimed := claims.claim(model_id)):
        close_old_connections()
        _run(*claimed)


def _fail(generation: Generation, error: str, cause: str = "") -> None:
    facts = {"generation": generation.pk, "model": generation.model_id}
    # `error` is not logged, since it may quote the prompt.
    message = "Generation %s on %s failed. %s"
    log.info(message, generation.pk, generation.model_id, cause, extra={"facts": facts})
    failure = {"error": error[:500], "engine_error": cause}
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
    except HandedBack:
        if despite_outages(lambda: claims.write(generation, lease_until=None)):
            return
    except Stopped:
        pass
    except UNAVAILABLE:
        # A database error in the engine's own query. Leave the job for the sweep to recover.
        raise
    except EngineFailure as failure:
        _fail(generation, str(failure), for_admins(model, generation.prompt, failure.cause))
    except Refusal as refusal:
        _fail(generation, str(refusal))
    except Exception as error:
        log.exception("Generation %s failed", generation.pk)
        sentence = "The server failed while running this. An admin can find the cause in its log."
        _fail(generation, sentence, f"{type(error).__name__} on this server. Its log has more.")
    stop_remote_job(str(generation.pk))


@contextmanager
def _holding(generation: Generation, listing: Listing) -> Iterator[Job]:
    """Yields a `Job` with a scratch folder, and marks it as running until the block ends."""
    with files.scratch() as folder, leases.running_here(generation.pk):
        job = Job(generation, listing.model, folder, stoppable=listing.engine.stoppable)
        running.add(job)
        try:
            with Periodic(job.renew_lease, _HEARTBEAT_SECONDS, at_once=False):
                yield job
        finally:
            running.discard(job)


def _produce(generation: Generation, listing: Listing) -> bool:
    with _holding(generation, listing) as job:
        if job.stored_input:
            files.copy_out(generation.input_file, job.stored_input)
        listing.engine.run(job)
        content_type, extension = _checked_output(job)
        if content_type.startswith("audio"):
            _require_samples(job)
        preview_file = _stored_preview(job, content_type)
        try:
            output_file = job.store(job.output, extension)
        except files.StorageUnavailable:
            files.discard(preview_file)
            raise
        output = {"output_file": output_file, "output_type": content_type}
        size = job.output.stat().st_size
        completed = despite_outages(
            lambda: finish.complete(generation, size, preview_file=preview_file, **output)
        )
    if completed:
        with suppress(Refusal):
            listing.engine.clean_up(listing.model, job.id, job.remote_id)
    else:
        files.discard(output_file, preview_file)
    return completed


def _require_samples(job: Job) -> None:
    """Refuses audio without samples. If the check cannot finish, the audio is accepted."""
    with suppress(sandbox.Exhausted, OSError):
        check = "studio.generations.media.audio:require_samples"
        sandbox.run(check, {"source": job.output.name}, job.folder, _AUDIO_CHECK_SECONDS)


def _stored_preview(job: Job, content_type: str) -> str:
    """Stores the output's preview and returns its name, or "" if none can be made.

    It raises a refusal only for a damaged image.
    """
    preview = job.folder / PREVIEW_FILE
    with suppress(sandbox.Exhausted, files.StorageUnavailable, OSError):
        raster = content_type.startswith("image") and content_type != "image/svg+xml"
        if raster and not preview.exists():
            make = "studio.generations.media.images:preview"
            sandbox.run(make, {"source": job.output.name}, job.folder, _PREVIEW_SECONDS)
        if preview.exists():
            return files.store(preview, filetype.guess_extension(str(preview)))
    return ""


def _checked_output(job: Job) -> tuple[str, str]:
    require_within_output_limit(job.output.stat().st_size)
    found = job.output_type or filetype.guess_mime(str(job.output)) or ""
    animation = job.model.output == "video" and found in ("image/gif", "image/webp", "image/apng")
    if found not in _OUTPUT_TYPES or not (found.startswith(job.model.output) or animation):
        raise Refusal(f"What the engine returned is not {job.model.output} in a format we know.")
    return _OUTPUT_TYPES[found]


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
