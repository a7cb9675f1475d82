"""`Job`: an engine's interface to a claimed generation, and the worker's lease on it."""

import errno
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from io import FileIO
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from studio.core.database import UNAVAILABLE, recycled_connection
from studio.errors import Refusal
from studio.generations import claims, files, time_limits
from studio.generations.media import sandbox
from studio.generations.models import Generation, GenerationFile, MediaModel
from studio.generations.specs import Order

_T = TypeVar("_T")

# Set once this worker has been asked to stop.
stopping = threading.Event()
_STORAGE_TRIES = 600
# An engine may make more than was ordered. They are kept, at no charge.
_MOST_KEPT = 16


class Stopped(Exception):
    """Raised when the generation was cancelled, or another worker has claimed it."""


class HandedBack(Exception):
    """Raised when this worker is stopping, and another can resume the job."""


class Parked(HandedBack):
    """Raised by a hosted engine whose job needs no worker until the engine has ended it."""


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
        self.folder = folder
        # Where to leave the result. `deliver_each` moves it on from one output to the next.
        self.output = folder / "output"
        self.outputs: list[Path] = []
        # Set by the engine, only for a format that cannot be detected from its bytes.
        self.output_type = ""
        # Set when a job is resumed: the engine already has it.
        self.remote_id = generation.remote_id
        self.progress = generation.progress
        self.sent_at = generation.sent_at
        # Set by an engine that can be asked to stop a job, and then says whether it did.
        self.may_request_cancel = False
        self._generation = generation
        self._stoppable = stoppable
        self._submitted = generation.submitted
        self._deadline = time.monotonic() + model.time_limit
        self._lost = threading.Event()

    @property
    def claim(self) -> tuple[UUID, int]:
        return self._generation.pk, self._generation.attempt

    @cached_property
    def _input_rows(self) -> list[GenerationFile]:
        return despite_outages(lambda: self._generation.inputs)

    @cached_property
    def order(self) -> Order:
        made, names = self._generation, tuple(row.input_name for row in self._input_rows)
        return Order(made.prompt, made.aspect_ratio, made.options, made.count, names)

    @cached_property
    def inputs(self) -> dict[str, list[Path]]:
        """The files of each input that the order has, by its name, without their metadata.

        An image is upright: a JPEG for a photo, and otherwise a PNG.
        """
        found: dict[str, list[Path]] = {}
        for row in self._input_rows:
            path = self.folder / f"input-{row.number}{Path(row.name).suffix}"
            files.copy_out(row.name, path)
            found.setdefault(row.input_name, []).append(path)
        return found

    @property
    def stored_input(self) -> Path | None:
        """The first input, as it is stored."""
        return next((paths[0] for paths in self.inputs.values()), None)

    @property
    def input_format(self) -> str:
        """The format in which the first input came."""
        return next((row.original_format for row in self._input_rows), "")

    @cached_property
    def input(self) -> Path | None:
        """The first input as a PNG, which for a photo is many times the size of `stored_input`."""
        if self.stored_input is None or self.stored_input.suffix == ".png":
            return self.stored_input
        png = self.stored_input.with_suffix(".png")
        convert = "studio.generations.media.images:as_png"
        self.isolated(convert, source=self.stored_input.name, target=png.name)
        return png

    def mask(self, *, transparent: bool) -> Path | None:
        """Returns the mask as a PNG of the first input's size, white where that should change."""
        if "mask" not in self.inputs or self.stored_input is None:
            return None
        paths = {"source": self.inputs["mask"][0].name, "image": self.stored_input.name}
        fit = "studio.generations.media.images:fit_mask"
        self.isolated(fit, **paths, target="mask.png", transparent=transparent)
        return self.folder / "mask.png"

    def deliver_each(self, results: Iterable[_T], save: Callable[[_T], object]) -> None:
        """Has `save` leave each result at `output`. A refused one is left out, unless all are."""
        refusals = []
        for number, result in enumerate(islice(results, _MOST_KEPT)):
            self.output = self.folder / f"output-{number}"
            try:
                save(result)
            except Refusal as refusal:
                refusals.append(refusal)
            else:
                self.outputs.append(self.output)
        if not self.outputs:
            raise (
                refusals[0] if refusals else Refusal(f"The engine returned no {self.model.output}.")
            )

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
            raise Refusal(time_limits.explanation(self.model))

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
        sent |= {"sent_at": timezone.now(), "may_request_cancel": self.may_request_cancel}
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

    def lose(self) -> None:
        """Notes that it has ended elsewhere, or changed hands."""
        self._lost.set()

    def _write(self, **changes: object) -> None:
        with recycled_connection():
            if not claims.write(self._generation, **changes):
                self._lost.set()


def require_within_output_limit(size: int) -> None:
    if size > settings.MAX_OUTPUT_BYTES:
        raise Refusal(f"The output is over the limit of {settings.MAX_OUTPUT_BYTES >> 20} MiB.")
