"""Inputs and outputs in storage, and the scratch folders in which they are worked on."""

import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import close_old_connections

from studio.core.fair_queue import FairQueue
from studio.errors import Refusal
from studio.generations.media import sandbox
from studio.generations.media.limits import MAX_INPUT_BYTES, TooLarge
from studio.reasons import Reason

log = logging.getLogger(__name__)

CHUNK_BYTES = 2**18
_DECODE_SECONDS = 60
# Take a turn before `store_input`. Decoding the largest image takes most of a gigabyte.
decoding = FairQueue(2, each=1)


class StorageUnavailable(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "The server could not store or read a file. Try again, or tell an admin.",
            reason=Reason.UNAVAILABLE,
        )


@contextmanager
def _storage_errors() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    # Each storage backend has exceptions of its own.
    except Exception as error:
        log.error("Storage failed (%r). `studio doctor` checks it.", error)
        raise StorageUnavailable from error


@contextmanager
def scratch() -> Iterator[Path]:
    with _storage_errors():
        folder = Path(tempfile.mkdtemp(dir=settings.WORK_DIR))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def store(path: Path, extension: str) -> str:
    unique = uuid4().hex
    name = f"{unique[:2]}/{unique}.{extension}"
    try:
        with _storage_errors(), path.open("rb") as file:
            return default_storage.save(name, File(file))
    except StorageUnavailable:
        # The part that was written would keep a full disk full.
        discard(name)
        raise


def chunks(name: str) -> Iterator[bytes]:
    with _storage_errors(), default_storage.open(name) as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def copy_out(name: str, target: Path) -> None:
    with _storage_errors(), target.open("wb") as file:
        file.writelines(chunks(name))


def discard(*names: str) -> None:
    with _storage_errors():
        for name in filter(None, names):
            default_storage.delete(name)


class Image(NamedTuple):
    """The bytes of an input as they arrive, and how many there may be."""

    chunks: Iterable[bytes]
    largest: int = MAX_INPUT_BYTES


class StoredInput(NamedTuple):
    name: str = ""
    format: str = ""
    size: int = 0


def store_input(image: Image) -> StoredInput:
    """Judges an image by its bytes, and keeps it upright and without metadata."""
    # Decoding can take seconds, and needs no pooled connection meanwhile.
    close_old_connections()
    with scratch() as folder:
        with _storage_errors(), (folder / "upload").open("wb") as file:
            for chunk in image.chunks:
                if file.tell() + len(chunk) > image.largest:
                    raise TooLarge
                file.write(chunk)
        original_format, extension = sandbox.run(
            "studio.generations.media.images:normalize",
            {"source": "upload", "target": "input"},
            folder,
            _DECODE_SECONDS,
        )
        clean = folder / "input"
        return StoredInput(store(clean, extension), original_format, clean.stat().st_size)
