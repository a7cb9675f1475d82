"""Fixtures for tests in process. Those in `end_to_end` get the same names on a real server.

A test pays only for what it asks for:

- With no fixture, it has Django's settings and may not query.
- `database` is a migrated database.
- `site` adds the application, a worker and the scheduler, on threads. `person`, `outsider`,
  `admin`, `new_person` and `assistant` bring it with them.

Each test process has one database and rolls nothing back, since the site's threads must see what
a test writes. Tests stay apart by making people of their own.
"""

import os
import shutil
import tempfile
import uuid
from pathlib import Path

import django
import pytest
from django.db import connection
from hypothesis import HealthCheck, settings

from tests.support.installation import CLEAN_ENVIRONMENT, Installation, free_port
from tests.support.mailbox import Mailbox
from tests.support.migrated import Templates

settings.register_profile("studio", deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("studio")

_folder = Path(tempfile.mkdtemp(prefix="studio-tests-"))
_own = Installation(
    _folder,
    STUDIO_LISTENING_URL=f"http://127.0.0.1:{free_port()}",
    TEST_ENGINE_SECRET="engine-secret-from-the-environment",
)

for name in os.environ.keys() - CLEAN_ENVIRONMENT.keys():
    del os.environ[name]
os.environ |= _own.settings | {
    "DJANGO_SETTINGS_MODULE": "studio.settings",
    # Playwright keeps an event loop running on the main thread.
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",
}
django.setup()


def pytest_unconfigure():
    shutil.rmtree(_folder, ignore_errors=True)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Runs the end-to-end tests first, so that their server has stopped before `site` starts.

    Slow files lead each tier, so that a parallel run does not end on one of them.
    """

    def place(item):
        file = item.getparent(pytest.Module)
        return not file.nodeid.startswith("tests/end_to_end/"), not file.get_closest_marker("slow")

    items.sort(key=place)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TEST_FORBID_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """Gives a new installation a migrated database, and returns the installation."""
    own = tmp_path_factory.getbasetemp()
    # The processes of a parallel run have their folders side by side.
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    return Templates(run / "templates").copy_into


@pytest.fixture(scope="session")
def database(migrated):
    """Readies this process's installation, and returns it."""
    from studio.cli.startup import prepare

    migrated(_own)
    prepare()
    return _own


@pytest.fixture(autouse=True)
def no_query_without_the_database(request):
    """Such a test would pass only after another had asked for it."""

    def guard(execute, *query):
        assert "database" in request.fixturenames, "this test needs the `database` fixture"
        return execute(*query)

    with connection.execute_wrapper(guard):
        yield


@pytest.fixture(scope="session")
def site(database):
    from tests.support.in_process import Site

    with Site() as running:
        yield running.start()


@pytest.fixture(autouse=True)
def recent_log(request):
    """Returns what the site has logged during this test. A traceback there fails the test."""
    name = next((name for name in ("site", "server") if name in request.fixturenames), None)
    running = name and request.getfixturevalue(name)
    before = len(running.log) if running else 0

    def read():
        return running.log[before:]

    yield read
    assert not running or "\nTraceback" not in read(), read()


def _remove_remote_models():
    from studio.generations.models import MediaModel
    from tests.support.servers import ADDED_BY_THIS_FILE

    ADDED_BY_THIS_FILE.close()
    MediaModel.objects.filter(engine__in=("openai", "comfyui", "fal", "replicate")).delete()


@pytest.fixture
def only_the_built_in_models_remain(database):
    yield
    _remove_remote_models()


@pytest.fixture(scope="module")
def new_person(site):
    """Makes people. Models, fonts and destinations are everyone's, so a file's end with it."""
    from studio.generations.models import Font
    from studio.notifications.models import Destination
    from tests.support.people import Person

    yield lambda **details: Person(site.url, **details)
    _remove_remote_models()
    Font.objects.all().delete()
    Destination.objects.all().delete()


@pytest.fixture
def person(new_person):
    return new_person()


@pytest.fixture
def outsider(new_person):
    return new_person()


@pytest.fixture
def admin(new_person):
    return new_person(admin=True)


@pytest.fixture
def assistant(person):
    return person.key()


@pytest.fixture
def policy(database):
    """Changes the installation's settings for one test."""
    from studio.accounts.models import Policy

    before = Policy.current()
    yield lambda **changes: Policy.objects.update(**changes)
    before.save(update_fields=[field.name for field in Policy._meta.fields[1:] if field.editable])


@pytest.fixture
def servers(site):
    """Adds MCP servers, and removes every one after the test."""
    from tests.support.servers import Servers

    with Servers() as adding:
        yield adding


@pytest.fixture
def new_team(database):
    """Makes teams. Rules are given by name, beside `monthly_cap` and `group`."""
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import teams

    def create(monthly_cap=None, group="", **rules):
        name = f"Design {uuid.uuid4().hex[:8]}"
        return teams.create(COMMAND_LINE, name, rules, monthly_cap=monthly_cap, group=group)

    return create


@pytest.fixture
def mailbox():
    with Mailbox() as running:
        yield running
