"""The official MCP conformance suite."""

import json
import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.end_to_end.conformance.sample_server import SCHEMA_TOOL, SampleServer
from tests.support import oauth
from tests.support.assistant import HANDSHAKE, MODERN, http
from tests.support.installation import ROOT, free_port
from tests.support.loopback import StandIn
from tests.support.mcp_server import McpServer
from tests.support.node import CONFORMANCE_SUITE
from tests.support.servers import Added, remove_all

SCENARIOS = [
    ("server-initialize", HANDSHAKE),
    ("ping", HANDSHAKE),
    *(
        (name, version)
        for name in ("tools-list", "dns-rebinding-protection")
        for version in (HANDSHAKE, MODERN)
    ),
    *((name, MODERN) for name in ("caching", "http-header-validation")),
]
_CALLS = [
    "simple-text",
    "image",
    "audio",
    "embedded-resource",
    "mixed-content",
    "error",
    "with-progress",
]
FORWARDING_SCENARIOS = [
    *(
        (name, version)
        for name in ("tools-list", "json-schema-2020-12", *(f"tools-call-{c}" for c in _CALLS))
        for version in (HANDSHAKE, MODERN)
    ),
    *((name, MODERN) for name in ("http-custom-header-server-validation", "server-stateless")),
]
# The manual names the checks that need a capability that we lack.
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
                if name not in ("content-length", "transfer-encoding", "date")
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


def failures_of(suite, assistant, folder, scenario, version):
    program, output = suite
    with KeyAddingProxy(assistant) as proxy:
        options = ["--url", f"{proxy.url}/mcp", "--scenario", scenario, "--spec-version", version]
        subprocess.run([*program, "server", *options, *output], capture_output=True, timeout=300)
    return verdicts(folder)


@pytest.mark.parametrize(("scenario", "version"), SCENARIOS)
def test_server(suite, assistant, tmp_path, scenario, version):
    assert failures_of(suite, assistant, tmp_path, scenario, version) <= NOT_APPLICABLE


@pytest.fixture(scope="module", params=[HANDSHAKE, MODERN], ids="behind:{}".format)
def sample_tools(request, shared, new_person):
    """A key for them. Each server is named by its tools' first word, so they keep their names."""
    with (
        SampleServer(request.param) as samples,
        McpServer(SCHEMA_TOOL, version=request.param) as schemas,
    ):
        person = new_person()
        try:
            for name, remote in (("test", samples), ("json", schemas)):
                shared.json("server", "add", name, "--url", remote.endpoint)
                shared.json("server", "accept", name)
                Added(name).allow(person)
            yield person.key("models read generate test:read json:read")
        finally:
            remove_all()


@pytest.mark.parametrize(("scenario", "version"), FORWARDING_SCENARIOS)
def test_forwarding(suite, sample_tools, tmp_path, scenario, version):
    assert failures_of(suite, sample_tools, tmp_path, scenario, version) <= NOT_APPLICABLE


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
