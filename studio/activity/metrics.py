"""Prometheus counters for calls, added up over the web processes of one `serve`."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_own = CollectorRegistry()
_calls = Counter(
    "studio_calls", "Requests to the endpoint.", ["tool", "outcome", "reason"], registry=_own
)
_durations = Histogram(
    "studio_call_seconds",
    "How long requests to the endpoint took.",
    ["tool"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=_own,
)


def observe(tool: str, outcome: str, reason: str, seconds: float) -> None:
    _calls.labels(tool, outcome, reason).inc()
    _durations.labels(tool).observe(seconds)


@contextmanager
def shared_by_children() -> Iterator[None]:
    """Any of the web processes may get the scrape, so they count into files that all can read."""
    folder = os.environ[_FOLDER_VARIABLE] = tempfile.mkdtemp(
        dir=settings.DATA_DIR, prefix="metrics-"
    )
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def registry() -> CollectorRegistry:
    if _FOLDER_VARIABLE not in os.environ:
        return _own
    combined = CollectorRegistry()
    multiprocess.MultiProcessCollector(combined)  # type: ignore[no-untyped-call]
    return combined
