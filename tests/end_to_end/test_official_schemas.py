"""Every kind of reply is valid under the official schema of its protocol version."""

import json
import subprocess
from base64 import b64encode

import jsonschema
import pytest

from tests.support import contract
from tests.support.assistant import MODERN, Assistant, envelope, http
from tests.support.installation import ROOT
from tests.support.node import CONFORMANCE_SUITE
from tests.support.pictures import picture

VERSIONS = ["2025-03-26", "2025-06-18", "2025-11-25", MODERN]
# Their errors must have an id, so they have no valid answer to a request that cannot be read.
NEED_AN_ID = VERSIONS[:2]


@pytest.fixture(scope="module")
def schemas(node_modules):
    script = ROOT / "tests/support/official_schemas.mjs"
    printed = subprocess.check_output(["node", script, node_modules(CONFORMANCE_SUITE, "acorn@8")])
    return dict(zip(VERSIONS, json.loads(printed), strict=True))


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def validate(schemas, version):
    def check(value, name, under=version):
        schema = schemas[under]
        folder = "$defs" if "$defs" in schema else "definitions"
        validator = jsonschema.validators.validator_for(schema)
        validator(schema | {"$ref": f"#/{folder}/{name}"}).validate(value)

    return check


def test_the_schemas_refuse_a_null_id_and_a_result_without_content(validate):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "No"}}
    for value, name in ((error, "JSONRPCMessage"), ({"isError": False}, "CallToolResult")):
        with pytest.raises(jsonschema.ValidationError):
            validate(value, name)


def test_results(assistant, version, validate):
    client, called = assistant.using(version=version), set()

    def result(name, method, params=None):
        reply = client.post(method, params).json()
        validate(reply, "JSONRPCMessage")
        validate(reply["result"], name)
        return reply["result"]

    def call(tool, **arguments):
        called.add(tool)
        answer = result("CallToolResult", "tools/call", {"name": tool, "arguments": arguments})
        if not answer["isError"] and "outputSchema" in listed[tool]:
            jsonschema.validate(answer["structuredContent"], listed[tool]["outputSchema"])
        return not answer["isError"] and answer.get("structuredContent", answer["content"])

    if version == MODERN:
        result("DiscoverResult", "server/discover")
    else:
        about = {"capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
        result("InitializeResult", "initialize", {"protocolVersion": version, **about})
        result("EmptyResult", "ping")
    listed = {tool["name"]: tool for tool in result("ListToolsResult", "tools/list")["tools"]}
    ids = [
        {
            "generationId": call("generate", modelId="image-resize", options={"width": 8})[
                "generationId"
            ]
        }
        for _ in range(2)
    ]
    assert call("upload_input", **ids[0], imageBase64=b64encode(picture()).decode(), wait=True)
    assert call("cancel_generation", **ids[1]) and not call("generate", modelId="none")
    for tool in ("get_generation", "wait_generation", "download_output"):
        assert call(tool, **ids[0])
    assert call("list_models") and call("list_generations") and call("get_credits")
    assert called == set(contract.ALL)


def test_a_stream(assistant, version, validate):
    arguments = {"generationId": assistant.reserve()["generationId"], "timeoutSeconds": 1}
    call = {"name": "wait_generation", "arguments": arguments, "_meta": {"progressToken": 1}}
    accept = {"Accept": "application/json, text/event-stream"}
    lines = assistant.using(version=version).post("tools/call", call, accept).text.splitlines()
    *progress, last = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
    assert progress
    for notification in progress:
        validate(notification, "ProgressNotification")
    validate(last, "JSONRPCMessage")
    validate(last["result"], "CallToolResult")


def test_errors(server, person, version, validate):
    client, limited = (person.key("read", rate_limit=n).using(version=version) for n in (999, 1))
    _, headers = envelope("tools/list", version=version)
    headers |= client.headers | {"Content-Type": "application/json"}
    limited.status()
    with_id = [
        client.post("no/such"),
        client.post("tools/call", {"name": "none"}),
        client.post("tools/call", {"name": "get_credits", "arguments": 1}),
        client.attempt("generate"),
        client.post("tools/list", headers={"MCP-Protocol-Version": "2099-01-01"}),
    ]
    unread = [
        Assistant(server.url, "stk_wrong", version).post("tools/list"),
        limited.post("tools/list"),
        client.post("tools/list", headers={"Origin": "https://elsewhere.example"}),
        http.get(client.url, headers=headers),
        *(http.post(client.url, content=body, headers=headers) for body in (b"{", b"[]", b"{}")),
    ]
    assert [reply.status_code for reply in unread] == [401, 429, 403, 405, 400, 400, 400]
    for reply in with_id:
        assert "error" in reply.json()
        validate(reply.json(), "JSONRPCMessage")
    for reply in unread:
        assert "error" in reply.json()
        validate(reply.json(), "JSONRPCMessage", MODERN if version in NEED_AN_ID else version)


def test_an_unknown_version_gets_the_list_of_ours(assistant):
    reply = assistant.using(version="2099-01-01").post("tools/list")
    assert reply.status_code == 400
    assert set(reply.json()["error"]["data"]["supported"]) >= set(VERSIONS)


def test_a_batch_is_refused_whole_and_says_why(assistant):
    body, headers = envelope(
        "tools/call",
        {"name": "generate", "arguments": {"modelId": "qr-code", "prompt": "x"}},
        VERSIONS[0],
    )
    reply = http.post(assistant.url, json=[body], headers=headers | assistant.headers)
    assert reply.status_code == 400 and "no batches, even for 2025-03-26" in reply.text
    assert assistant.credits() == (100, 0)
