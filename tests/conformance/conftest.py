import pytest

from tests.support.assistant import http
from tests.support.workstation import DeadEnd, Workstation


@pytest.fixture
def workstation(tmp_path, policy):
    """Neither side may reach another host, though some clients' ids are public URLs."""
    policy(fetch_documents=False)
    with DeadEnd() as proxy:
        yield Workstation(tmp_path, proxy.url)
    assert proxy.wanted == []


@pytest.fixture
def approve(person, workstation):
    """Approves the request that a client opens in the browser, with these scopes."""

    def consent(scopes):
        link = workstation.opened_link()
        assert link.startswith(f"{person.url}/authorize?")
        back = person.web.submit(link, follow=False, allow="", scopes=scopes.split()).location
        assert back.startswith(("http://127.0.0.1:", "http://localhost:"))
        http.get(back)

    return consent
