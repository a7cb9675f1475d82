"""The job worker: thin Celery tasks, and a sign of life."""

import os
import socket
import warnings

from celery.exceptions import SecurityWarning
from django.utils import timezone

from studio.core.database import recycled_connection
from studio.core.periodic import Periodic
from studio.generations import queue, runner
from studio.generations.catalog import TOTAL_SLOTS
from studio.generations.models import Worker

# Beyond the models' slots, for messages that find none free. Threads start only when needed.
_SPARE_THREADS = 16


def run() -> None:
    # Its warning about root is meant for pickle, and our messages are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    queue.app.task(name=queue.RUN_TASK)(recycled_connection()(runner.run_jobs))
    queue.app.task(name=queue.STOP_TASK)(recycled_connection()(runner.stop_remote_job))
    name = f"{os.getpid()}@{socket.gethostname()}"

    def report_alive() -> None:
        Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})

    worker = queue.app.Worker(
        hostname=name,
        pool="threads",
        concurrency=TOTAL_SLOTS + _SPARE_THREADS,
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
