"""Every operation of the API, as each kind of caller."""

import re

import pytest
from bs4 import BeautifulSoup
from django.urls import get_resolver

from studio.activity.models import Event
from studio.api.application import document
from tests.api.support import Api
from tests.support.assistant import http
from tests.support.oauth import connect
from tests.support.routes import routes

pytestmark = pytest.mark.slow

OPERATIONS = [(m.upper(), path) for path, methods in document()["paths"].items() for m in methods]


def walk(url, headers):
    for method, path in OPERATIONS:
        # Nothing has this name, and no body is sent, so even a full token changes nothing.
        reply = http.request(method, url + re.sub(r"{\w+}", "999999999", path), headers=headers)
        assert reply.headers["content-type"].startswith("application/json"), (method, path)
        yield method, path, reply


def test_every_route_is_described():
    every = routes(get_resolver("studio.api.urls").url_patterns, "/api/")
    served = {re.sub(r"<(\w+)>", r"{\1}", route) for _, route in every}
    assert served - set(document()["paths"]) == {"/api/", "/api/v1/docs", "/api/v1/openapi.json"}


@pytest.mark.parametrize("caller", ["anonymous", "cookie", "key", "oauth"])
def test_nothing_but_a_token_gets_in(admin, caller):
    headers = {
        "anonymous": lambda: {},
        "cookie": lambda: {"Cookie": f"studio_session={admin.web.session_key}"},
        "key": lambda: admin.key().headers,
        "oauth": lambda: connect(admin).assistant.headers,
    }[caller]()
    for method, path, reply in walk(admin.url, headers):
        assert reply.status_code == 401, (method, path)
        assert reply.headers["www-authenticate"] == "Bearer"
        assert not any(value[-20:] in reply.text for value in headers.values())


@pytest.mark.parametrize("read_only", [True, False])
def test_a_token_reads_and_only_a_full_one_writes(admin, read_only):
    api = Api.of(admin, read_only=read_only)
    for method, path, reply in walk(admin.url, api.headers):
        expected = (403,) if read_only and method != "GET" else (200, 404, 422)
        if method == "GET" and "{" not in path and not path.endswith("preview"):
            expected = (200,)
        assert reply.status_code in expected, (method, path, reply.text)
    assert not Event.objects.filter(actor=api.token.label).exists()


def test_the_description_needs_no_token_and_loads_nothing_from_elsewhere(site):
    assert http.get(f"{site.url}/api/v1/openapi.json").json() == document()
    reply = http.get(f"{site.url}/api/v1/docs")
    page = BeautifulSoup(reply.text, "html.parser")
    assert "default-src 'self'" in reply.headers["content-security-policy"]
    assert len(page.select("details")) == len(OPERATIONS) and "rules.own_keys" in page.text
    links = [tag.get("src") or tag["href"] for tag in page.select("[src], [href]")]
    assert all(re.match(r"#|/(?!/)", link) for link in links)
    assert not page.select("[style], style, script:not([src])")
    assert "secret_env" not in str(document())
