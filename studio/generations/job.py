"""A claimed generation as its engine sees it, and the lease that keeps it this worker's."""

import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from studio.core.database import recycled_connection
from studio.errors import Refusal
from studio.generations import claims
from studio.generations.media import sandbox
from studio.generations.models import Generation, MediaModel
from studio.generations.specs import Order


class Stopped(Exception):
    """The generation was cancelled, or another worker has it now."""


class Job:
    def __init__(
        self, generation: Generation, model: MediaModel, folder: Path, *, stoppable: bool
    ) -> None:
        self.id = str(generation.pk)
        self.model = model
        self.order = Order(generation.prompt, generation.aspect_ratio, generation.options)
        self.folder = folder
        # An upright PNG without metadata, and the format that it came in.
        self.input = folder / "input.png" if generation.input_file else None
        self.input_format = generation.input_format
        self.output = folder / "output"
        # Only for a format that cannot be told from its bytes.
        self.output_type = ""
        # Set when a killed worker's job is resumed: the engine already has it.
        self.remote_id = generation.remote_id
        self.progress = generation.progress
        self._generation = generation
        self._stoppable = stoppable
        self._deadline = time.monotonic() + model.time_limit
        self._lost = threading.Event()

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def check(self) -> None:
        """Call it often. It raises once the job is cancelled or out of time."""
        if self._lost.is_set():
            raise Stopped
        if not self.seconds_left:
            raise Refusal(f"It ran past the model's time limit of {self.model.time_limit} seconds.")

    def sleep(self, seconds: float) -> None:
        self._lost.wait(min(seconds, self.seconds_left))
        self.check()

    def submitting(self, remote_id: str = "") -> None:
        """Call it before a request that starts work, so that it is never sent twice."""
        self._write(submitted=True, unstoppable=not self._stoppable, remote_id=remote_id)
        self.remote_id = remote_id
        self.check()

    def not_submitted(self) -> None:
        """Call it when that request certainly started nothing."""
        self._write(submitted=False, unstoppable=False, remote_id="")
        self.remote_id = ""

    def save(self, chunks: Iterable[bytes]) -> None:
        """Streams the output to disk, within the size limit."""
        with self.output.open("wb") as file:
            for chunk in chunks:
                self.check()
                require_within_output_limit(file.tell() + len(chunk))
                file.write(chunk)

    def isolated(self, function: str, **arguments: Any) -> Any:
        """Runs "module:function" in the job's folder, in a process with memory and time limits."""

        def on_tick(progress: int | None) -> None:
            self.progress = progress or self.progress
            self.check()

        return sandbox.run(function, arguments, self.folder, self.seconds_left + 1, on_tick)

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
