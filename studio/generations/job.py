"""`Job`: an engine's interface to a claimed generation, and the worker's lease on it."""

import errno
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import Any, TypeVar

from django.conf import settings
from django.utils import timezone

from studio.core.database import UNAVAILABLE, recycled_connection
from studio.errors import Refusal
from studio.generations import claims, files
from studio.generations.media import sandbox
from studio.generations.models import Generation, MediaModel
from studio.generations.specs import Order

_T = TypeVar("_T")

# Set once this worker has been asked to stop.
stopping = threading.Event()
_STORAGE_TRIES = 600


class Stopped(Exception):
    """Raised when the generation was cancelled, or another worker has claimed it."""


class HandedBack(Exception):
    """Raised when this worker is stopping, and another can resume the job."""


def despite_outages(write: Callable[[], _T]) -> _T:
    """Retries a write until the database accepts it, and returns its result."""
    while True:
        try:
            with recycled_connection():
                return write()
        except UNAVAILABLE:
            time.sleep(0.5)


class Job:
    def __init__(
        self, generation: Generation, model: MediaModel, folder: Path, *, stoppable: bool
    ) -> None:
        self.id = str(generation.pk)
        self.model = model
        self.order = Order(generation.prompt, generation.aspect_ratio, generation.options)
        self.folder = folder
        # The stored input is upright and has no metadata: a JPEG for a photo, and otherwise a PNG.
        name = generation.input_file
        self.stored_input = folder / f"input{Path(name).suffix}" if name else None
        # The input's original format.
        self.input_format = generation.input_format
        self.output = folder / "output"
        # Set by the engine, only for a format that cannot be detected from its bytes.
        self.output_type = ""
        # Set when a job is resumed: the engine already has it.
        self.remote_id = generation.remote_id
        self.progress = generation.progress
        self._generation = generation
        self._stoppable = stoppable
        self._submitted = generation.submitted
        self._deadline = time.monotonic() + model.time_limit
        self._lost = threading.Event()

    @cached_property
    def input(self) -> Path | None:
        """The input as a PNG, which for a photo is many times the size of `stored_input`."""
        if self.stored_input is None or self.stored_input.suffix == ".png":
            return self.stored_input
        png = self.stored_input.with_suffix(".png")
        convert = "studio.generations.media.images:as_png"
        self.isolated(convert, source=self.stored_input.name, target=png.name)
        return png

    @property
    def _only_copy(self) -> bool:
        """Whether the job was submitted with no remote id, so only this attempt gets its result."""
        return self._submitted and not self.remote_id

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def check(self) -> None:
        """Raises if the job is cancelled or out of time. Call it often."""
        # Work that can be neither stopped nor resumed runs to its end, even after the lease is
        # lost.
        if self._lost.is_set() and (self._stoppable or not self._only_copy):
            raise Stopped
        if not self.seconds_left:
            raise Refusal(f"It ran past the model's time limit of {self.model.time_limit} seconds.")

    def sleep(self, seconds: float) -> None:
        """Sleeps. Raises `HandedBack` if the worker is stopping and the job can be resumed."""
        until = time.monotonic() + seconds
        while True:
            time.sleep(max(0, min(until - time.monotonic(), 0.1)))
            self.check()
            self._hand_back_if_stopping()
            if time.monotonic() >= until:
                return

    def _hand_back_if_stopping(self) -> None:
        if stopping.is_set() and not self._only_copy:
            raise HandedBack

    def submitting(self, remote_id: str = "") -> None:
        """Records that work is about to be sent to the engine, so that it is never sent twice.

        Call it before the request that starts the work.
        """
        if not self._submitted:
            self._hand_back_if_stopping()
        sent = {"submitted": True, "unstoppable": not self._stoppable, "remote_id": remote_id}
        despite_outages(lambda: self._write(**sent))
        self.remote_id = remote_id
        self.check()
        self._submitted = True

    def not_submitted(self) -> None:
        """Undoes `submitting`. Call it only if the request certainly started nothing."""
        despite_outages(lambda: self._write(submitted=False, unstoppable=False, remote_id=""))
        self._submitted, self.remote_id = False, ""

    def save(self, chunks: Iterable[bytes]) -> None:
        """Streams the output to disk, within the size limit."""
        with self.output.open("wb", buffering=0) as file:
            for chunk in chunks:
                self.check()
                require_within_output_limit(file.tell() + len(chunk))
                while chunk:
                    chunk = chunk[self._write_or_wait(file, chunk) :]

    def _write_or_wait(self, file: FileIO, chunk: bytes) -> int:
        """Writes a chunk, and returns the number of bytes written.

        On a full disk, a result that an engine was paid for waits for room, up to the time limit.
        """
        try:
            return file.write(chunk)
        except OSError as error:
            if not (self._submitted and error.errno == errno.ENOSPC and self.seconds_left):
                raise
        time.sleep(1)
        return 0

    def isolated(self, function: str, **arguments: Any) -> Any:
        """Runs "module:function" in the job's folder, in a process with memory and time limits."""

        def on_tick(progress: int | None) -> None:
            self.progress = progress or self.progress
            self.check()

        return sandbox.run(function, arguments, self.folder, self.seconds_left + 1, on_tick)

    def store(self, path: Path, extension: str) -> str:
        """Stores a result, and returns its name.

        If storage is down, a result that an engine was paid for is retried for ten minutes.
        """
        for _ in range(_STORAGE_TRIES if self._submitted else 0):
            with suppress(files.StorageUnavailable):
                return files.store(path, extension)
            time.sleep(1)
        return files.store(path, extension)

    def renew_lease(self) -> None:
        self._write(
            lease_until=timezone.now() + claims.LEASE, progress=max(0, min(self.progress, 99))
        )

    def _write(self, **changes: object) -> None:
        with recycled_connection():
            if not claims.write(self._generation, **changes):
                self._lost.set()


def require_within_output_limit(size: int) -> None:
    if size > settings.MAX_OUTPUT_BYTES:
        raise Refusal(f"The output is over the limit of {settings.MAX_OUTPUT_BYTES >> 20} MiB.")
