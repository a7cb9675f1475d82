"""Inputs and outputs in storage, and the scratch folders in which they are worked on."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from studio.core.fair_queue import FairQueue
from studio.errors import Refusal
from studio.reasons import Reason

log = logging.getLogger(__name__)

CHUNK_BYTES = 2**18
# Take a turn before `inputs.store`. Decoding the largest image takes most of a gigabyte.
decoding = FairQueue(2, each=1)


class StorageUnavailable(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "The server could not store or read a file. Try again, or tell an admin.",
            reason=Reason.UNAVAILABLE,
        )


@contextmanager
def storage_errors() -> Iterator[None]:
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
    with storage_errors():
        folder = Path(tempfile.mkdtemp(dir=settings.WORK_DIR))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def store(path: Path, extension: str) -> str:
    unique = uuid4().hex
    name = f"{unique[:2]}/{unique}.{extension}"
    try:
        with storage_errors(), path.open("rb") as file:
            return default_storage.save(name, File(file))
    except StorageUnavailable:
        # The part that was written would keep a full disk full.
        discard(name)
        raise


def chunks(name: str) -> Iterator[bytes]:
    with storage_errors(), default_storage.open(name) as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def copy_out(name: str, target: Path) -> None:
    with storage_errors(), target.open("wb") as file:
        file.writelines(chunks(name))


def discard(*names: str) -> None:
    with storage_errors():
        for name in filter(None, names):
            default_storage.delete(name)
