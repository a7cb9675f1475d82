"""Checks that an audio file has something to play."""

from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from studio.errors import Refusal

# Only the formats that we serve, and no protocol, so that it cannot open what a file refers to.
_CONFINED = {"format_whitelist": "wav,mp3,flac,ogg,aac,mov", "protocol_whitelist": "none"}
# FFmpeg takes a WAV's length of zero for "unknown", and would play the tags that follow it.
_WAV_TAGS = (b"LIST", b"id3 ", b"ID3 ")


def require_samples(source: str) -> None:
    """Refuses a file from which not one sample can be decoded."""
    with (
        suppress(av.FFmpegError),
        Path(source).open("rb") as file,
        av.open(file, "r", container_options=_CONFINED) as container,
    ):
        if container.streams.audio and _has_samples(container):
            return
    raise Refusal("The engine returned audio that is empty or cannot be played.")


def _has_samples(container: InputContainer) -> bool:
    for packet in container.demux(container.streams.audio[0]):
        if container.format.name == "wav" and bytes(packet).startswith(_WAV_TAGS):
            return False
        # Players skip a faulty packet too.
        with suppress(av.InvalidDataError):
            if any(frame.samples for frame in packet.decode()):
                return True
    return False
