"""Runs a function at a fixed interval in its own thread."""

import logging
import threading
from collections.abc import Callable

from studio.core.database import UNAVAILABLE, outage, recycled_connection

log = logging.getLogger(__name__)


class Periodic:
    """A repeating background task. A failed run is logged, and the next one still happens."""

    def __init__(
        self, chore: Callable[[], object], seconds: float, *, at_once: bool = True
    ) -> None:
        self._chore = chore
        self._seconds = seconds
        self._at_once = at_once
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._loop, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join(5)

    def _loop(self) -> None:
        pause = 0 if self._at_once else self._seconds
        while not self._stopped.wait(pause):
            pause = self._seconds
            try:
                with recycled_connection():
                    self._chore()
            except UNAVAILABLE as error:
                log.warning("%s will run again. %s", self._chore.__name__, outage(error))
            except Exception:
                log.exception("%s failed and will run again", self._chore.__name__)
