"""Takes the workflow out of ComfyUI's outputs. It is the admin's, and may hold API keys."""

import json
import re
from typing import BinaryIO

import filetype

from studio.generations.engines import Job, Refusal
from studio.generations.engines.workflows import LARGEST_WORKFLOW

# How a graph begins as ComfyUI writes it into a tag.
_START = re.compile(rb'\{"[^"{}]{1,60}": \{"(?:inputs|class_type|_meta)": ')
_CHUNK = 2**20
_OVERLAP = 100


def remove(job: Job) -> None:
    content_type = filetype.guess_mime(str(job.output))
    if content_type in ("image/png", "image/apng"):
        job.isolated("studio.generations.media.images:drop_png_text", path=job.output.name)
        return
    # Other containers are too many to rewrite, but blanks of the same length keep them valid.
    with job.output.open("r+b") as file:
        position = 0
        while chunk := file.read(_CHUNK + _OVERLAP):
            job.check()
            if match := _START.search(chunk):
                if content_type == "audio/ogg":
                    raise Refusal(
                        "The output carries the workflow, which cannot be taken out of an Ogg "
                        "file. An admin should save FLAC or MP3 instead."
                    )
                position = _blank(file, position + match.start())
            else:
                position += _CHUNK
            file.seek(position)


def _blank(file: BinaryIO, start: int) -> int:
    file.seek(start)
    try:
        # Escapes can make the text six times as long as the file that it came from.
        _, length = json.JSONDecoder().raw_decode(file.read(7 * LARGEST_WORKFLOW).decode("latin-1"))
    except ValueError:
        raise Refusal("The output carries the workflow in a form that we cannot remove.") from None
    file.seek(start)
    file.write(b"{}".ljust(length))
    return start + length
