from contextlib import suppress

import httpx2
import pytest

from tests.support.assistant import http
from tests.support.installation import until
from tests.support.workstation import DeadEnd, Workstation


@pytest.fixture
def workstation(tmp_path, policy):
    """Neither side may reach another host, though some clients' ids are public URLs."""
    policy(fetch_documents=False)
    with DeadEnd() as proxy:
        yield Workstation(tmp_path, proxy.url)
    assert proxy.wanted == []


def _visit(url):
    with suppress(httpx2.ConnectError):
        return http.get(url)


@pytest.fixture
def approve(person, workstation):
    """Approves the request that a client opens in the browser, with these scopes."""

    def consent(scopes):
        link = workstation.opened_link()
        assert link.startswith(f"{person.url}/authorize?")
        back = person.web.submit(link, follow=False, allow="", scopes=scopes.split()).location
        assert back.startswith(("http://127.0.0.1:", "http://localhost:"))
        # FastMCP opens the browser before it listens for the way back.
        until(lambda: _visit(back), what="the client to listen")

    return consent
