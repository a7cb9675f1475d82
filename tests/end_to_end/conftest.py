"""Tests of real processes and a real browser.

Each test process has one `server`, whose database it shares. Tests stay apart by making people of
their own. Those that need a whole installation to themselves take `installation`.
"""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from tests.support import asgi
from tests.support.browser import launch
from tests.support.installation import Installation


@pytest.fixture(scope="package")
def server(shared):
    assert not asgi.mounted, "the end-to-end tests must run before those in process"
    with shared.serving(port=urlsplit(settings.PUBLIC_URL).port) as running:
        yield running


@pytest.fixture(scope="package")
def site(server):
    """Here `person`, `admin` and `assistant` talk to the real server."""
    return server


@pytest.fixture(scope="session")
def shared(database):
    """The installation of `server`, for running commands in."""
    return database


@pytest.fixture(scope="session")
def blank(tmp_path_factory, migrated):
    prepared = migrated(Installation(tmp_path_factory.mktemp("blank")))
    prepared.json("model", "list")
    return prepared


@pytest.fixture
def installation(tmp_path, blank):
    return Installation(tmp_path, blank)


@pytest.fixture(scope="session")
def chromium_path():
    found = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    if not any(found):
        pytest.skip("Chromium is not on PATH")
    return next(filter(None, found))


@pytest.fixture(scope="package")
def chromium(chromium_path):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield launch(playwright.chromium, chromium_path)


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
        context.set_default_timeout(60_000)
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
