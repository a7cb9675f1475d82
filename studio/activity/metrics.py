"""Prometheus counters for calls, added up over the web processes of one `serve`."""

import os
import shutil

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


def share_between_children(port: int) -> None:
    """Makes the web processes keep their counters in shared files, since any may get the scrape."""
    if settings.METRICS_TOKEN:
        folder = settings.DATA_DIR / "metrics" / str(port)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        os.environ[_FOLDER_VARIABLE] = str(folder)


def registry() -> CollectorRegistry:
    if _FOLDER_VARIABLE not in os.environ:
        return _own
    combined = CollectorRegistry()
    multiprocess.MultiProcessCollector(combined)  # type: ignore[no-untyped-call]
    return combined
