"""The job worker: its Celery tasks and its heartbeat."""

import logging
import os
import socket
import threading
import time
import warnings

from celery import signals
from celery.exceptions import SecurityWarning
from django.utils import timezone

from studio.core.database import recycled_connection
from studio.core.periodic import Periodic
from studio.generations import heartbeat, parking, queue, runner
from studio.generations.job import stopping
from studio.generations.models import Worker

log = logging.getLogger(__name__)

# They start on demand, and each model's own limit bounds how many it takes.
_MOST_THREADS = 4096
_REPORT_SECONDS = 30
_EXIT_SECONDS = 5


def _drain() -> None:
    """Logs the jobs that a stopping worker waits for, and forces an exit once none is left."""
    stopping.wait()
    idle_seconds, next_report = 0, 0.0
    while idle_seconds < _EXIT_SECONDS:
        time.sleep(1)
        jobs = heartbeat.running.copy()
        idle_seconds = 0 if jobs else idle_seconds + 1
        if jobs and time.monotonic() >= next_report:
            next_report = time.monotonic() + _REPORT_SECONDS
            waits = (f"{j.id} on {j.model.pk} (up to {j.seconds_left:.0f} s)" for j in jobs)
            log.info("Waiting for %s. A second signal stops at once.", ", ".join(waits))
    # Celery would otherwise keep waiting for a broker that is down.
    os._exit(0)


def run() -> None:
    # Celery's warning about running as root concerns pickle, and our messages are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    queue.app().task(name=queue.RUN_TASK)(recycled_connection()(runner.run_jobs))
    queue.app().task(name=queue.STOP_TASK)(recycled_connection()(runner.stop_remote_job))
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    threading.Thread(target=_drain, daemon=True).start()
    name = f"{os.getpid()}@{socket.gethostname()}"

    def report_alive() -> None:
        if not stopping.is_set():
            Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})

    parking.start_watching(name)
    worker = queue.app().Worker(
        hostname=name,
        pool="threads",
        concurrency=_MOST_THREADS,
        quiet=True,
        redirect_stdouts=False,
        loglevel="WARNING",
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    try:
        with Periodic(report_alive, 10):
            worker.start()
    finally:
        Worker.objects.filter(name=name).delete()
