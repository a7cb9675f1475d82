"""Takes a generation's input files: judges each by its bytes, cleans it, and stores it."""

import math
import mimetypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import filetype
from django.db import close_old_connections

from studio.errors import Refusal
from studio.generations import files, outputs
from studio.generations.media import sandbox
from studio.generations.media.limits import AUDIO_FORMATS, MAX_INPUT_BYTES, TooLarge
from studio.generations.models import GenerationFile
from studio.generations.specs import MASK

UPLOAD: Literal["upload"] = "upload"
_DECODE_SECONDS = 60
_SAME_SHAPE_WITHIN = 0.02


class Content(NamedTuple):
    """The bytes of an input as they arrive, and how many there may be."""

    chunks: Iterable[bytes]
    largest: int = MAX_INPUT_BYTES
    # Known only for a file of our own.
    content_type: str = ""


# None leaves an optional input out.
Source = Content | Literal["upload"] | None


def of_stored(file: GenerationFile) -> Content:
    # The limit on uploads is not for a file that we made ourselves.
    return Content(files.chunks(file.name), file.size, file.content_type)


def _require_media(content: Content, media: str) -> None:
    found = content.content_type
    if found and (not found.startswith(media) or found == "image/svg+xml"):
        wanted = "a raster image" if media == "image" else media
        raise Refusal(f"That output is {found}, and this input must be {wanted}.")


def _clean_image(folder: Path, file: GenerationFile) -> str:
    """Each of these two says in `file` what it found, and returns the extension to store it by."""
    normalize = "studio.generations.media.images:normalize"
    paths = {"source": "upload", "target": "input"}
    file.original_format, extension, size = sandbox.run(normalize, paths, folder, _DECODE_SECONDS)
    file.content_type, (file.width, file.height) = mimetypes.types_map[f".{extension}"], size
    return str(extension)


def _clean_audio(folder: Path, file: GenerationFile) -> str:
    found = filetype.guess_mime(str(folder / "upload")) or ""
    # A phone's recording is often audio alone in a container for video.
    found = "audio/mp4" if found == "video/mp4" else found
    if not found.startswith("audio") or found not in outputs.SERVED_AS:
        raise Refusal(f"That is not audio in a format that we take: {AUDIO_FORMATS}.")
    normalize = "studio.generations.media.audio:normalize"
    paths = {"source": "upload", "target": "input", "content_type": found}
    sandbox.run(normalize, paths, folder, _DECODE_SECONDS)
    file.content_type, file.original_format = outputs.SERVED_AS[found]
    return file.original_format


def store(content: Content, file: GenerationFile) -> None:
    """Stores the content without its metadata, and fills in `file`, which says what it must be."""
    _require_media(content, file.media)
    # Decoding can take seconds, and needs no pooled connection meanwhile.
    close_old_connections()
    with files.scratch() as folder:
        with files.storage_errors(), (folder / "upload").open("wb") as upload:
            for chunk in content.chunks:
                if upload.tell() + len(chunk) > content.largest:
                    raise TooLarge
                upload.write(chunk)
        clean = _clean_audio if file.media == "audio" else _clean_image
        extension = clean(folder, file)
        file.size = (folder / "input").stat().st_size
        file.name = files.store(folder / "input", extension)


def require_mask_fits(inputs: Sequence[GenerationFile]) -> None:
    """Refuses a mask of another shape than the first input, once both have arrived."""
    for mask in (each for each in inputs if each.input_name == MASK.name):
        image = inputs[0]
        across, down = mask.width * image.height, mask.height * image.width
        if not math.isclose(across, down, rel_tol=_SAME_SHAPE_WITHIN):
            raise Refusal(
                f"The mask is {mask.width}x{mask.height} and the image is "
                f"{image.width}x{image.height}. They must have the same shape.",
                field=MASK.name,
            )


@contextmanager
def naming(file: GenerationFile, *, several: bool) -> Iterator[None]:
    """Says which input a refusal in the block is about, if there are several."""
    try:
        yield
    except Refusal as refusal:
        which = f"Input {file.number} ({file.input_name}): " * several
        raise Refusal(f"{which}{refusal}", field=file.input_name, reason=refusal.reason) from None
