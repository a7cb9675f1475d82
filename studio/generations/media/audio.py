"""Checks that an audio file has something to play, cleans an input, and encodes MP3."""

from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from studio.errors import Refusal
from studio.generations.media import remux

_MP3_BITS_A_SECOND = 64_000
# Only the formats that we serve, and no protocol, so that it cannot open what a file refers to.
_CONFINED = {"format_whitelist": "wav,mp3,flac,ogg,aac,mov", "protocol_whitelist": "none"}
# FFmpeg takes a WAV's length of zero for "unknown", and would play the tags that follow it.
_WAV_TAGS = (b"LIST", b"id3 ", b"ID3 ")


def _can_be_played(source: str) -> bool:
    with (
        suppress(av.FFmpegError),
        Path(source).open("rb") as file,
        av.open(file, "r", container_options=_CONFINED) as container,
    ):
        return bool(container.streams.audio) and _has_samples(container)
    return False


def require_samples(source: str) -> None:
    """Refuses a file from which not one sample can be decoded."""
    if not _can_be_played(source):
        raise Refusal("The engine returned audio that is empty or cannot be played.")


def normalize(source: str, target: str, content_type: str) -> None:
    """Writes an input without its tags, which can say who made it and where."""
    with suppress(ValueError):
        if _can_be_played(source):
            return remux.without_tags(Path(source), Path(target), content_type)
    raise Refusal("That audio is empty or damaged.")


def as_mp3(source: str, target: str) -> None:
    with av.open(source, "r", "wav") as wav, av.open(target, "w", "mp3") as mp3:
        sound = wav.streams.audio[0]
        stream = mp3.add_stream("mp3", sound.rate, layout="mono", bit_rate=_MP3_BITS_A_SECOND)
        if not isinstance(stream, av.AudioStream):
            raise TypeError("The MP3 encoder is not one for audio.")
        for frame in chain(wav.decode(sound), [None]):
            mp3.mux(stream.encode(frame))


def _has_samples(container: InputContainer) -> bool:
    for packet in container.demux(container.streams.audio[0]):
        if container.format.name == "wav" and bytes(packet).startswith(_WAV_TAGS):
            return False
        # Players skip a faulty packet too.
        with suppress(av.InvalidDataError):
            if any(frame.samples for frame in packet.decode()):
                return True
    return False
