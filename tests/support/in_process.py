"""The whole product on threads of this process: the ASGI application, a worker and the scheduler."""

import io
import logging.config
import threading
from contextlib import ExitStack, contextmanager
from unittest import mock
from urllib.parse import urlsplit

from celery.worker import state
from django.conf import settings
from django.test import override_settings

from studio.activity import calllog
from studio.asgi import application
from studio.generations import worker
from studio.generations.models import Worker
from studio.ops import scheduler
from tests.support import asgi
from tests.support.installation import until


class Site(ExitStack):
    """Has the `url` and `log` of a server. Only `Visitor`, `Assistant` and `http` can reach it."""

    def __init__(self):
        super().__init__()
        self.url = settings.PUBLIC_URL
        self._log = io.StringIO()

    @property
    def log(self):
        return self._log.getvalue()

    def start(self):
        # The real hasher is slow on purpose. The end-to-end tests use it.
        quick = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]
        self.enter_context(override_settings(PASSWORD_HASHERS=quick))
        # Otherwise a command that a test runs would set logging up again, without our handler.
        self.enter_context(override_settings(LOGGING_CONFIG=None))
        self.enter_context(_logging_to(self._log))
        # Tests that read the call log then need not wait a second for each batch.
        with mock.patch.object(calllog, "FLUSH_SECONDS", 0.1):
            self.enter_context(asgi.mount(application, urlsplit(self.url).port))
        self.enter_context(_working())
        self.enter_context(scheduler.running())
        return self


@contextmanager
def _logging_to(stream):
    root, handler = logging.getLogger(), logging.StreamHandler(stream)
    line = dict(settings.LOGGING["formatters"]["line"])
    handler.setFormatter(logging.config.DictConfigurator({}).configure_formatter(line))
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


@contextmanager
def _working():
    thread = threading.Thread(target=worker.run, daemon=True)
    thread.start()
    until(Worker.objects.exists)
    try:
        yield
    finally:
        # What Celery's own handler of SIGTERM does.
        state.should_stop = 0
        thread.join(30)
