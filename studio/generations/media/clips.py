"""Measures audio and video, and takes a still from a video."""

from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from studio.generations.media import images

# Only the formats that we serve, and no protocol, so that it cannot open what a file refers to.
_CONFINED = {
    "format_whitelist": "wav,mp3,flac,ogg,aac,mov,matroska,gif,apng",
    "protocol_whitelist": "none",
}
# Many clips fade in from black.
_STILL_AT_SECONDS = 1


def _write_still(container: InputContainer, seconds: float) -> None:
    wanted, chosen = min(_STILL_AT_SECONDS, seconds / 2), None
    for chosen in container.decode(container.streams.video[0]):
        if (chosen.time or 0) >= wanted:
            break
    if chosen is not None:
        images.write_preview(chosen.to_image().rotate(chosen.rotation, expand=True))


def describe(source: str) -> float | None:
    """Returns its length in seconds, if that can be told. For a video it also writes a preview."""
    seconds = None
    with (
        suppress(av.FFmpegError),
        Path(source).open("rb") as file,
        av.open(file, "r", container_options=_CONFINED) as container,
    ):
        seconds = container.duration and round(container.duration / av.time_base, 2)
        if container.streams.video:
            _write_still(container, seconds or 0)
    return seconds
