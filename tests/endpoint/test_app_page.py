"""The MCP App's page is under the same decision as generate."""

import pytest

from studio.builtin.app_page import EXTENSION, MIME_TYPE, URI
from tests.support.assistant import HANDSHAKE, MODERN


def read(assistant, uri=URI):
    return assistant.post("resources/read", {"uri": uri}, {"Mcp-Name": uri}).json()


def capabilities(assistant, of_client):
    meta = {"_meta": {"io.modelcontextprotocol/clientCapabilities": of_client}}
    hello = {
        "protocolVersion": HANDSHAKE,
        "capabilities": of_client,
        "clientInfo": {"name": "a", "version": "1"},
    }
    asked = ("server/discover", meta) if assistant.version == MODERN else ("initialize", hello)
    return set(assistant.post(*asked).json()["result"]["capabilities"])


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
def test_it_comes_and_goes_with_generate(person, assistant, version):
    shows_apps = {"extensions": {EXTENSION: {"mimeTypes": [MIME_TYPE]}}}
    allowed, reader = assistant.using(version=version), person.key("read")
    [generate] = [tool for tool in allowed.tools() if "_meta" in tool]
    [listed] = allowed.post("resources/list").json()["result"]["resources"]
    [page] = read(allowed)["result"]["contents"]
    assert generate["_meta"]["ui"]["resourceUri"] == listed["uri"] == page["uri"]
    assert "resources" in capabilities(allowed, shows_apps) and capabilities(allowed, {}) == {
        "tools"
    }
    assert "No such resource" in read(allowed, "file:///a")["error"]["message"]
    narrowed = assistant.using(query="?scope=*:read", version=version)
    for without in (reader.using(version=version), narrowed):
        assert without.post("resources/list").json()["result"]["resources"] == []
        assert "error" in read(without) and capabilities(without, shows_apps) == {"tools"}
    previews = [
        person.web.get(f"/preview/?credential={key.credential.pk}") for key in (assistant, reader)
    ]
    assert [len(each.html.select("#app-page")) for each in previews] == [1, 0]


def test_it_is_told_only_of_tools_that_would_just_run(person):
    limited = person.key(
        tools=("generate", "wait_generation", "download_output"), ask_first=("download_output",)
    )
    assert 'data-tools="wait_generation"' in read(limited)["result"]["contents"][0]["text"]
