"""Starts Django for a command."""

import atexit
import gc
import os

import django
from django.db import connections

_USUAL_THRESHOLDS = gc.get_threshold()


def collect_less() -> None:
    """Spares the process most garbage collection, which is a quarter of a command's time.

    Nearly all that a start allocates is imported code, which lives until the exit.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def collect_as_usual() -> None:
    """For a process that has started and runs on, since its garbage may hold whole replies."""
    gc.set_threshold(*_USUAL_THRESHOLDS)


def load_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "studio.settings"
    django.setup()
    # An uncollected connection would leave SQLite's log unmerged.
    atexit.register(connections.close_all)


def prepare(*, moving: bool = False) -> None:
    """Also readies the data folder: its secret and its migrations."""
    load_django()
    from studio.ops import installation

    installation.prepare(moving=moving)
