"""Sees each job through its engine to an ending."""

import logging
from contextlib import suppress

import filetype
from django.db import close_old_connections

from studio.core.database import UNAVAILABLE
from studio.core.periodic import Periodic
from studio.errors import Refusal
from studio.generations import claims, endings, files
from studio.generations.catalog import Listing
from studio.generations.job import Job, Stopped, require_within_output_limit
from studio.generations.media import PREVIEW_FILE
from studio.generations.models import Generation, MediaModel, Status

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.5
# What the bytes say, and the type and extension under which we serve them.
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
    while claimed := claims.claim(model_id):
        close_old_connections()
        _run(*claimed)


def _run(generation: Generation, model: MediaModel) -> None:
    listing = Listing(model)
    try:
        if listing.problem:
            raise Refusal("This model cannot run on the server now. Tell an admin.")
        if _produce(generation, listing):
            return
    except Stopped:
        pass
    except UNAVAILABLE:
        # The lease will lapse, and the sweep will decide what is safe to do.
        raise
    except Refusal as refusal:
        facts = {"generation": generation.pk, "model": model.pk}
        # Not the sentence, which may quote the prompt.
        log.info("Generation %s on %s failed", generation.pk, model.pk, extra={"facts": facts})
        endings.end_attempt(generation, Status.FAILED, error=str(refusal)[:500])
    except Exception:
        log.exception("Generation %s failed", generation.pk)
        error = "The model failed unexpectedly. An admin can find the cause in the server's log."
        endings.end_attempt(generation, Status.FAILED, error=error)
    stop_remote_job(str(generation.pk))


def _produce(generation: Generation, listing: Listing) -> bool:
    with files.scratch() as folder:
        job = Job(generation, listing.model, folder, stoppable=listing.engine.stoppable)
        with Periodic(job.renew_lease, _HEARTBEAT_SECONDS, at_once=False):
            if job.input:
                files.copy_out(generation.input_file, job.input)
            listing.engine.run(job)
            content_type, extension = _checked_output(job)
            output = files.store(job.output, extension)
            preview = folder / PREVIEW_FILE
            preview_file = ""
            if preview.exists():
                preview_file = files.store(preview, filetype.guess_extension(str(preview)))
            completed = endings.end_attempt(
                generation,
                Status.COMPLETED,
                progress=100,
                lease_until=None,
                output_file=output,
                output_type=content_type,
                output_bytes=job.output.stat().st_size,
                preview_file=preview_file,
            )
    if not completed:
        files.discard(output, preview_file)
    return completed


def _checked_output(job: Job) -> tuple[str, str]:
    require_within_output_limit(job.output.stat().st_size)
    found = job.output_type or filetype.guess_mime(str(job.output)) or ""
    animation = job.model.output == "video" and found in ("image/gif", "image/webp")
    if found not in _OUTPUT_TYPES or not (found.startswith(job.model.output) or animation):
        raise Refusal(f"What the engine returned is not {job.model.output} in a format we know.")
    if (
        found.startswith("image")
        and found != "image/svg+xml"
        and not (job.folder / PREVIEW_FILE).exists()
    ):
        job.isolated("studio.generations.media.images:preview", source=job.output.name)
    return _OUTPUT_TYPES[found]


def stop_remote_job(generation_id: str) -> None:
    """Frees the engine of a generation that ended without its result, then drops the lease."""
    ended = Generation.objects.filter(
        pk=generation_id, status__in=(Status.FAILED, Status.CANCELLED)
    )
    for remote_id, model_id in ended.exclude(remote_id="").values_list("remote_id", "model_id"):
        model = MediaModel.objects.filter(pk=model_id).first()
        close_old_connections()
        # An engine that cannot be reached now has most likely lost the job too.
        with suppress(Refusal):
            if model and not (listing := Listing(model)).problem:
                listing.engine.stop(model, remote_id)
    ended.update(lease_until=None)
