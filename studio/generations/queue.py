"""The Celery app. A message only says which model has work, and the database has the rest."""

import logging
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction

if TYPE_CHECKING:
    from celery import Celery

log = logging.getLogger(__name__)

RUN_TASK = "studio.run_jobs"
STOP_TASK = "studio.stop_remote_job"

_spool: dict[str, Any] = {
    "broker_url": "filesystem://localhost",
    "broker_transport": "studio.generations.file_broker:Transport",
    "broker_transport_options": {
        "data_folder_in": str(settings.QUEUE_DIR),
        "data_folder_out": str(settings.QUEUE_DIR),
        "control_folder": str(settings.QUEUE_DIR / "control"),
        "polling_interval": 0.025,
    },
}
_redis: dict[str, Any] = {
    "broker_url": settings.REDIS_URL,
    "broker_transport_options": {"socket_connect_timeout": 2, "max_retries": 0},
}
_making = threading.Lock()


def app() -> "Celery":
    """Returns the app. It is made on first use, since most commands send nothing."""
    # Celery replaces its own module as it loads, which fails a thread that imports it meanwhile.
    with _making:
        return _made_app()


@cache
def _made_app() -> "Celery":
    from celery import Celery

    made = Celery("studio", fixups=[])
    made.conf.update(
        **(_redis if settings.REDIS_URL else _spool),
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_default_queue="studio",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        # With a limit, the thread pool stalls for seconds between acknowledgements.
        worker_prefetch_multiplier=0,
    )
    return made


def send(task: str, subject_id: str) -> None:
    """Sends a task to the broker. A failure is harmless, since the sweep sends it again."""
    try:
        app().send_task(task, [subject_id], ignore_result=True)
    except Exception as error:
        log.warning("The broker took no message (%s). The sweep will retry.", type(error).__name__)


def announce_on_commit(model_id: str) -> None:
    transaction.on_commit(lambda: send(RUN_TASK, model_id))
