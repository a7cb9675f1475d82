"""Streams outputs as a ZIP, holding no more than one piece of one file at a time."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from django.utils import timezone

from studio.core.stored_files import Member
from studio.generations import files
from studio.generations.models import Generation


class _Pipe(io.RawIOBase):
    """Keeps what is written until it is taken. It cannot seek, so `zipfile` never goes back."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, piece: Any) -> int:
        self._written.append(bytes(piece))
        return len(self._written[-1])

    def take(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def members_of(generations: Iterable[Generation]) -> Iterator[Member]:
    """Yields one for each output. Files with the same name are numbered."""
    seen = Counter[str]()
    for generation in generations:
        for output in generation.outputs:
            stem, _, extension = output.filename.rpartition(".")
            seen[output.filename] += 1
            again = f" ({seen[output.filename]})" * (seen[output.filename] > 1)
            made = timezone.localtime(generation.created_at).timetuple()[:6]
            yield Member(output.name, f"{stem}{again}.{extension}", output.size, made)


def zip_of(members: Iterable[Member]) -> Iterator[bytes]:
    """Nothing is compressed, since media is already."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for member in members:
            entry = zipfile.ZipInfo(member.filename, member.made)
            entry.file_size, entry.external_attr = member.size, 0o644 << 16
            with archive.open(entry, "w") as file:
                for chunk in files.chunks(member.stored_name):
                    file.write(chunk)
                    yield pipe.take()
    yield pipe.take()
