"""One real server for the whole run, whose database this process shares.

Tests stay apart by making people of their own. Those that need a whole installation to
themselves take the `installation` fixture.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import django
import pytest
from hypothesis import HealthCheck, settings

from tests.support.installation import CLEAN_ENVIRONMENT, Installation, free_port
from tests.support.mailbox import Mailbox

settings.register_profile("studio", deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("studio")

_folder = Path(tempfile.mkdtemp(prefix="studio-tests-"))
_port = free_port()
_blank = Installation(_folder / "blank")
_blank.json("model", "list")
_shared = Installation(
    _folder / "shared",
    _blank,
    STUDIO_LISTENING_URL=f"http://127.0.0.1:{_port}",
    TEST_ENGINE_SECRET="engine-secret-from-the-environment",
)

for name in os.environ.keys() - CLEAN_ENVIRONMENT.keys():
    del os.environ[name]
os.environ |= _shared.settings | {
    "DJANGO_SETTINGS_MODULE": "studio.settings",
    # Playwright keeps an event loop running on the main thread.
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",
}
django.setup()


def pytest_unconfigure():
    shutil.rmtree(_folder, ignore_errors=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TEST_FORBID_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared():
    return _shared


@pytest.fixture(scope="session")
def server():
    with _shared.serving(port=_port) as running:
        yield running


@pytest.fixture(autouse=True)
def no_crash_in_the_server(request):
    running = request.getfixturevalue("server") if "server" in request.fixturenames else None
    before = len(running.log) if running else 0
    yield
    assert not running or "\nTraceback" not in running.log[before:], running.log[before:]


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path, _blank)


@pytest.fixture(scope="session")
def new_person(server):
    from tests.support.people import Person

    return lambda **details: Person(server.url, **details)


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
def policy():
    """Changes the installation's settings for one test."""
    from studio.accounts.models import Policy

    before = Policy.current()
    yield lambda **changes: Policy.objects.update(**changes)
    before.save()


@pytest.fixture
def mailbox():
    with Mailbox() as running:
        yield running


@pytest.fixture(scope="session")
def chromium_path():
    found = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    if not any(found):
        pytest.skip("Chromium is not on PATH")
    return next(filter(None, found))


@pytest.fixture(scope="session")
def chromium(chromium_path):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def new_tab(chromium):
    """Opens a browser of its own, signed in as someone if given. A console error fails the test."""
    contexts, problems = [], []

    def note(message):
        # A 4xx status, which some tests ask for, and a preview that a newer one has replaced.
        expected = "(status of|Error Code) 4|^htmx:(afterRequest|sendAbort)"
        if message.type == "error" and not re.search(expected, message.text):
            problems.append(message.text)

    def open_tab(someone=None, **options):
        context = chromium.new_context(base_url=someone and someone.url, **options)
        contexts.append(context)
        context.set_default_timeout(20_000)
        if someone:
            cookie = {"name": "studio_session", "value": someone.web.session_key}
            context.add_cookies([cookie | {"url": someone.url}])
        tab = context.new_page()
        tab.on("console", note)
        tab.on("pageerror", lambda error: problems.append(str(error)))
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="session")
def node_modules():
    """Installs npm packages outside the tree, and returns the folder that has them."""
    from tests.support.node import install

    if not shutil.which("npm"):
        pytest.skip("Node.js is not on PATH")
    return install
