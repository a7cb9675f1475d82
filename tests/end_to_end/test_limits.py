"""Each stated limit, just under and just over, on a server whose memory is capped."""

import json
import resource
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from tests.support.assistant import Assistant, http
from tests.support.pictures import SVG, encoded, opened, picture

WEB_MEMORY = 600 * 2**20


@pytest.fixture(scope="module")
def capped(shared, server):
    if sys.platform != "linux":
        pytest.skip("only Linux can cap another process")
    with shared.serving("--no-worker", STUDIO_URL=server.url) as running:
        [web] = running.children("web")
        # The soft limit alone, which the sandbox's children replace with their own.
        web.rlimit(resource.RLIMIT_DATA, (WEB_MEMORY, resource.RLIM_INFINITY))
        yield SimpleNamespace(
            url=running.url, link=lambda link: link.replace(server.url, running.url)
        )
        assert "Traceback" not in running.log


@pytest.fixture
def assistant(capped, person):
    return Assistant(capped.url, person.key().secret)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("over", "status"), [(0, 200), (1, 413)])
def test_the_request_body(assistant, over, status, chunked):
    body = (
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
        .encode()
        .ljust(16 * 2**20 + over)
    )
    assert (
        http.post(
            assistant.url, content=iter([body]) if chunked else body, headers=assistant.headers
        ).status_code
        == status
    )


def test_a_full_body_of_tiny_values(assistant):
    body = (
        b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"x": ['
        + b"{}," * 5_500_000
        + b"{}]}}"
    )
    reply = http.post(assistant.url, content=body, headers=assistant.headers)
    assert reply.status_code == 413 and "values" in reply.text


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("over", "status"), [(0, 200), (1, 413)])
def test_an_images_bytes(capped, assistant, over, status, chunked):
    image = picture().ljust(25 * 2**20 + over, b"\0")
    link = capped.link(assistant.reserve()["uploadUrl"])
    assert http.put(link, content=iter([image]) if chunked else image).status_code == status


def test_an_images_pixels(capped, assistant):
    reserved = assistant.reserve(width=100)
    link = capped.link(reserved["uploadUrl"])
    assert "64 megapixels" in http.put(link, content=encoded(Image.new("1", (8001, 8000)))).text
    assert http.put(
        link, content=encoded(Image.new("RGBA", (8000, 8000)), compress_level=1)
    ).is_success
    assert opened(assistant.output(reserved["generationId"])).size == (100, 100)


def test_a_prompt(assistant):
    assert assistant.output(assistant.start("svg-render", SVG.ljust(200_000)))
    assert "200,000" in assistant.error("generate", modelId="svg-render", prompt=SVG.ljust(200_001))


@pytest.mark.parametrize("header", ["X-MCP-Scope", "X-MCP-Tools"])
def test_a_narrowing_value(assistant, header):
    assert "generate" in assistant.using({header: "generate".ljust(4096, ",")}).tool_names()
    reply = assistant.using({header: "generate".ljust(4097, ",")}).post("tools/list")
    assert reply.status_code == 413 and "4096" in reply.text


def test_unfinished_generations(assistant):
    for _ in range(100):
        last = assistant.reserve()
    assert "100 unfinished" in assistant.error("generate", modelId="image-vectorize")
    assistant.call("cancel_generation", generationId=last["generationId"])
    assert assistant.reserve()["status"] == "reserved"
