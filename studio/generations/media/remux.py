"""Copies a file's audio and video streams into a new container, and drops everything else."""

from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream
from av.video import VideoStream

# The index goes first, so that the file plays while it downloads.
_STREAMABLE = {"movflags": "+faststart"}
# FFmpeg's reader, its writer, and the writer's options.
_FORMATS: dict[str, tuple[str, str, dict[str, str]]] = {
    "audio/x-wav": ("wav", "wav", {}),
    "audio/mpeg": ("mp3", "mp3", {}),
    "audio/x-flac": ("flac", "flac", {}),
    "audio/ogg": ("ogg", "ogg", {}),
    "audio/aac": ("aac", "adts", {}),
    "audio/mp4": ("mov", "mp4", _STREAMABLE | {"brand": "M4A "}),
    "video/mp4": ("mov", "mp4", _STREAMABLE),
    "video/quicktime": ("mov", "mov", _STREAMABLE),
    "video/webm": ("matroska", "webm", {}),
    "video/x-matroska": ("matroska", "matroska", {}),
}


def without_tags(source: Path, target: Path, content_type: str) -> None:
    """Remuxes `source` to `target` without its tags.

    Raises KeyError for an unknown type, and ValueError for a damaged file.
    """
    reader, writer, options = _FORMATS[content_type]
    try:
        with (
            source.open("rb") as file,
            # With the format given and no protocol allowed, it cannot open what a file refers to.
            av.open(file, "r", reader, container_options={"protocol_whitelist": "none"}) as old,
            av.open(str(target), "w", writer, container_options=options) as new,
        ):
            _copy(old, new)
    except av.FFmpegError as error:
        raise ValueError("FFmpeg cannot rewrite it") from error


def _copy(old: InputContainer, new: OutputContainer) -> None:
    copies = {
        stream.index: _add_like(stream, new)
        for stream in old.streams
        if stream.type in ("audio", "video") and not stream.disposition & Disposition.attached_pic
    }
    vorbis = old.format.name == "ogg" and all(s.name == "vorbis" for s in old.streams.audio)
    copied = False
    for packet in old.demux():
        if packet.size and (copy := copies.get(packet.stream_index)):
            if packet.is_corrupt:
                raise ValueError("cut short")
            if vorbis and packet.duration and packet.has_sidedata("skip_samples"):
                # Ogg's reader reports the end padding as side data, which its writer ignores.
                padding = bytes(packet.get_sidedata("skip_samples"))[4:8]
                packet.duration -= int.from_bytes(padding, "little")
            packet.stream = copy
            new.mux(packet)
            copied = True
    if not copied:
        raise ValueError("no sound and no pictures")


def _add_like(stream: Stream, new: OutputContainer) -> Stream:
    copy = new.add_stream_from_template(stream, opaque=True)
    copy.metadata.clear()
    if isinstance(stream, VideoStream) and isinstance(copy, VideoStream):
        if stream.sample_aspect_ratio:
            copy.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio
        # ProRes has transparency only as ap4h or ap4x, and Safari plays HEVC only as hvc1.
        if "mov" in stream.container.format.name:
            copy.codec_context.codec_tag = stream.codec_context.codec_tag
        # FFmpeg shows WebM's transparency flag as a tag.
        if "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE")):
            copy.metadata["alpha_mode"] = "1"
    return copy
