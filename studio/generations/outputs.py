"""Checks what an engine has made, and stores each output with its preview."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import filetype

from studio.errors import Refusal
from studio.generations import files
from studio.generations.job import Job, require_within_output_limit
from studio.generations.media import PREVIEW_FILE, sandbox
from studio.generations.models import Generation, GenerationFile, Role, Status

_MEDIA = "studio.generations.media"
_INSPECTION_SECONDS = 60
# Maps each detected format to the content type and extension with which we serve it.
SERVED_AS = {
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


def _checked_type(job: Job, path: Path) -> tuple[str, str]:
    require_within_output_limit(path.stat().st_size)
    found = job.output_type or filetype.guess_mime(str(path)) or ""
    animation = job.model.output == "video" and found in ("image/gif", "image/webp", "image/apng")
    if found not in SERVED_AS or not (found.startswith(job.model.output) or animation):
        raise Refusal(f"What the engine returned is not {job.model.output} in a format we know.")
    return SERVED_AS[found]


def _inspect(job: Job, path: Path, file: GenerationFile) -> None:
    """Fills in its length and its preview, as far as it can. It refuses only a damaged file."""

    def run(function: str) -> float | None:
        source = {"source": path.name}
        found: float | None = sandbox.run(
            f"{_MEDIA}.{function}", source, job.folder, _INSPECTION_SECONDS
        )
        return found

    preview = job.folder / PREVIEW_FILE
    with suppress(sandbox.Exhausted, files.StorageUnavailable, OSError):
        if file.media == "audio":
            run("audio:require_samples")
        if file.media != "image":
            file.seconds = run("clips:describe")
        elif file.content_type != "image/svg+xml" and not preview.exists():
            run("images:preview")
        if preview.exists() and file.media != "audio":
            file.preview_name = files.store(preview, filetype.guess_extension(str(preview)))
    preview.unlink(missing_ok=True)


def _store(job: Job, path: Path, stored: list[GenerationFile]) -> None:
    content_type, extension = _checked_type(job, path)
    size, number = path.stat().st_size, len(stored) + 1
    file = GenerationFile(role=Role.OUTPUT, number=number, content_type=content_type, size=size)
    _inspect(job, path, file)
    stored.append(file)
    file.name = job.store(path, extension)


def store_all(job: Job) -> list[GenerationFile]:
    """Returns unsaved rows for the outputs that are sound. If none is, it refuses."""
    stored: list[GenerationFile] = []
    refusals = []
    for path in job.outputs or [job.output]:
        try:
            _store(job, path, stored)
        except files.StorageUnavailable:
            discard(stored)
            raise
        except Refusal as refusal:
            refusals.append(refusal)
    if not stored:
        raise refusals[0]
    return stored


def discard(stored: list[GenerationFile]) -> None:
    files.discard(*(name for file in stored for name in (file.name, file.preview_name)))


def find(generation: Generation, number: int = 1) -> GenerationFile:
    """Returns one of its outputs, or says why it has none."""
    if generation.unfinished:
        raise Refusal(f"That generation is {generation.status}, so it has no output yet.")
    if generation.status != Status.COMPLETED:
        raise Refusal(f"That generation has no output: its status is {generation.status}.")
    if not (found := generation.outputs):
        raise Refusal("That output was deleted at the end of its retention.")
    if not 1 <= number <= len(found):
        has = f"{len(found)} output{'s' * (len(found) > 1)}"
        raise Refusal(f"That generation has {has}, so none is number {number}.")
    return found[number - 1]


def number_in(query: Mapping[str, Any]) -> int:
    """Returns which output a link's query names."""
    if not re.fullmatch("[0-9]{1,3}", number := query.get("output", "1")):
        raise Refusal("The output's number in this link is not valid.")
    return int(number)
