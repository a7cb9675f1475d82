"""The official MCP conformance suite."""

import json
import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support import oauth
from tests.support.assistant import HANDSHAKE, MODERN, http
from tests.support.installation import ROOT, free_port
from tests.support.loopback import StandIn
from tests.support.node import CONFORMANCE_SUITE

SCENARIOS = [
    ("server-initialize", HANDSHAKE),
    ("ping", HANDSHAKE),
    *(
        (name, version)
        for name in ("tools-list", "dns-rebinding-protection")
        for version in (HANDSHAKE, MODERN)
    ),
    *((name, MODERN) for name in ("caching", "http-header-validation", "server-stateless")),
]
# The manual names the checks that need the suite's sample tools, or a capability that we lack.
NOT_APPLICABLE = set(re.findall(r"`(sep-[\w-]+)`", (ROOT / "docs/architecture.md").read_text()))


class KeyAddingProxy(StandIn):
    """The suite cannot send a credential. All else passes through as it is, Host included."""

    def __init__(self, assistant):
        super().__init__()
        self._assistant = assistant

    def answer(self, seen, reply):
        with closing(HTTPConnection(self._assistant.base_url.removeprefix("http://"))) as server:
            server.request(
                seen.method, "/mcp", seen.body, {**seen.headers, **self._assistant.headers}
            )
            answer = server.getresponse()
            passed = {
                name: value
                for name, value in answer.getheaders()
                if name not in ("content-length", "date")
            }
            reply.send(answer.read(), answer.status, passed)


@pytest.fixture
def suite(node_modules, tmp_path):
    return [node_modules(CONFORMANCE_SUITE) / "node_modules/.bin/conformance"], [
        "--output-dir",
        tmp_path,
    ]


def verdicts(folder):
    checks = [
        check for file in folder.rglob("checks.json") for check in json.loads(file.read_text())
    ]
    print(
        *(f"{check['status']} {check['id']} {check.get('errorMessage', '')}" for check in checks),
        sep="\n",
    )
    assert any(check["status"] == "SUCCESS" for check in checks)
    return {check["id"] for check in checks if check["status"] not in ("SUCCESS", "INFO")}


@pytest.mark.parametrize(("scenario", "version"), SCENARIOS)
def test_server(suite, assistant, tmp_path, scenario, version):
    program, output = suite
    with KeyAddingProxy(assistant) as proxy:
        options = ["--url", f"{proxy.url}/mcp", "--scenario", scenario, "--spec-version", version]
        subprocess.run([*program, "server", *options, *output], capture_output=True, timeout=300)
    assert verdicts(tmp_path) <= NOT_APPLICABLE


def test_authorization(suite, person, tmp_path):
    program, output = suite
    port = free_port()
    client_id = oauth.register(
        person.url, redirect_uris=[f"http://127.0.0.1:{port}/callback"]
    ).json()["client_id"]
    options = [
        "--url",
        person.url,
        "--client-id",
        client_id,
        "--port",
        str(port),
        "--resource",
        f"{person.url}/mcp",
    ]
    with subprocess.Popen(
        [*program, "authorization", *options, *output],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout:
            if link := re.search(r"http\S+/authorize\?\S+", line):
                http.get(person.web.submit(link[0], follow=False, allow="").location)
    assert verdicts(tmp_path) <= NOT_APPLICABLE
