"""What real clients send to `/mcp`, and each refusal."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.credentials import keyformat
from studio.credentials.models import Credential
from studio.flows import ceilings, people
from tests.support import contract
from tests.support.assistant import HANDSHAKE, MODERN, envelope, http

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def raw(assistant, content, **headers):
    return http.post(assistant.url, content=content, headers=assistant.headers | headers)


@pytest.mark.parametrize("method", ["HEAD", "GET", "DELETE", "POST"])
def test_the_challenge_comes_before_any_other_check(site, method):
    reply = http.request(method, f"{site.url}/mcp", content="{", headers={"Accept": "text/css"})
    assert reply.status_code == 401
    assert reply.headers["www-authenticate"] == (
        f'Bearer resource_metadata="{site.url}/.well-known/oauth-protected-resource/mcp", '
        'scope="models read generate"'
    )
    assert reply.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("header", "hint"),
    [
        ("{key}", "the word Bearer"),
        ("Bearer ${{STUDIO_KEY}}", "not expanded"),
        ("Bearer", "no key after"),
        ("Bearer Bearer {key}", "extra characters"),
        ('Bearer "{key}"', "extra characters"),
        ("Bearer {key:.40}", "cut short"),
        (f"Bearer {keyformat.new_key()}", "not known"),
    ],
    ids=range(7),
)
def test_a_bad_key_gets_its_likely_mistake_and_no_echo(assistant, header, hint):
    reply = assistant.post(
        "tools/list", headers={"Authorization": header.format(key=assistant.secret)}
    )
    assert reply.status_code == 401
    assert 'error="invalid_token"' in reply.headers["www-authenticate"]
    assert hint in reply.json()["error"]["message"]
    assert assistant.secret[:20] not in reply.text + str(reply.headers)


def test_a_key_in_the_url_or_a_session_cookie_counts_for_nothing(person, assistant):
    assert (
        person.web.http.post(f"/mcp?access_token={assistant.secret}", json=LIST).status_code == 401
    )


def test_a_key_opens_no_page(assistant):
    assert http.get(f"{assistant.base_url}/keys/", headers=assistant.headers).status_code == 302


def test_an_expired_key_and_a_deactivated_owner(person):
    expired, other = person.key(), person.key()
    Credential.objects.filter(pk=expired.credential.pk).update(
        expires_at=timezone.now() - timedelta(seconds=1)
    )
    assert (expired.status(), other.status()) == (401, 200)
    people.deactivate(COMMAND_LINE, person.user)
    assert other.status() == 401


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_other_methods_get_405(assistant, method):
    reply = http.request(
        method, assistant.url, headers=assistant.headers | {"Mcp-Session-Id": "old"}
    )
    assert (reply.status_code, reply.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "accept", ["", "*/*", "application/json", "application/json, text/event-stream"]
)
@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_a_bare_list_as_curl_sends_it(assistant, accept, path):
    headers = {
        "Accept": accept,
        "Content-Type": "application/x-www-form-urlencoded",
        "Mcp-Session-Id": "x",
    }
    reply = http.post(
        assistant.base_url + path, content=json.dumps(LIST), headers=assistant.headers | headers
    )
    assert reply.headers["content-type"] == "application/json"
    assert "mcp-session-id" not in reply.headers
    assert [tool["name"] for tool in reply.json()["result"]["tools"]] == contract.ALL


@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18", HANDSHAKE])
def test_the_handshake(assistant, version):
    hello = {
        "protocolVersion": version,
        "capabilities": {},
        "clientInfo": {"name": "x", "version": "1"},
    }
    result = assistant.using(version=None).post("initialize", hello).json()["result"]
    assert result["protocolVersion"] == version
    assert {name for name, value in result["capabilities"].items() if value} == {"tools"}
    assert "wait_generation" in result["instructions"]
    assert (
        raw(assistant, '{"jsonrpc":"2.0","method":"notifications/initialized"}').status_code == 202
    )
    assert assistant.using(version=version).post("ping").json()["result"] == {}
    assert assistant.using(version=version).credits() == (100, 0)


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
def test_results_are_private(assistant, method):
    reply = assistant.post(method)
    assert (reply.json()["result"]["cacheScope"], reply.json()["result"]["ttlMs"]) == ("private", 0)
    assert reply.headers["cache-control"] == "no-store"


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE, None])
def test_a_missing_scope_is_a_challenge_before_arguments_are_read(person, version):
    reply = person.key("models").using(version=version).attempt("generate", modelId=["junk"])
    assert reply.status_code == 403
    challenge = reply.headers["www-authenticate"]
    assert 'error="insufficient_scope"' in challenge and 'scope="models generate"' in challenge
    assert "resource_metadata=" in challenge
    assert "Needs the generate scope" in reply.json()["error"]["message"]


def test_where_signing_in_would_not_help_there_is_no_challenge(person):
    narrowed = person.key("models").using({"X-MCP-Scope": "model"})
    listed = person.key("read", tools=("get_credits",))
    capped = person.key()
    attempts = {
        "no tool": capped.attempt("make_coffee"),
        "X-MCP-Scope": narrowed.attempt("generate"),
        "tool list": listed.attempt("generate"),
    }
    ceilings.set_own(COMMAND_LINE, person.user, ("read",))
    attempts["An admin"] = capped.attempt("generate")
    for reason, reply in attempts.items():
        assert (reply.status_code, reply.json()["error"]["code"]) == (200, -32602)
        assert reason in reply.json()["error"]["message"]
        assert "www-authenticate" not in reply.headers


@pytest.mark.parametrize(
    "origin", ["https://evil.example", "null", "http://localhost.evil.example"]
)
def test_a_foreign_origin(recent_log, assistant, origin):
    reply = assistant.post("tools/list", headers={"Origin": origin})
    assert reply.status_code == 403
    assert not {"www-authenticate", "access-control-allow-origin"} & set(reply.headers)
    assert f"origin '{origin}'. To allow it, set STUDIO_ALLOWED_ORIGINS" in recent_log()


@pytest.mark.parametrize("origin", ["https://claude.ai", "http://localhost:6274"])
def test_a_browser_client(site, origin):
    asking = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for path in ("/mcp", "/token", "/register", "/.well-known/oauth-authorization-server"):
        reply = http.options(site.url + path, headers=asking)
        assert reply.is_success and reply.headers["access-control-allow-origin"] in (origin, "*")
        assert "authorization" in reply.headers["access-control-allow-headers"]
        assert "access-control-allow-credentials" not in reply.headers
    refused = http.post(f"{site.url}/mcp", headers={"Origin": origin})
    assert "WWW-Authenticate" in refused.headers["access-control-expose-headers"]


def test_a_foreign_host(site, recent_log, assistant):
    assert assistant.post("tools/list", headers={"Host": "rebound.example"}).status_code == 400
    assert http.get(site.url, headers={"Host": "rebound.example"}).status_code == 400
    assert "'rebound.example'" in recent_log() and "set STUDIO_URL" in recent_log()


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
def test_a_name_header_unlike_the_body(person, version):
    assistant = person.key("read").using(version=version)
    reply = assistant.post("tools/call", {"name": "generate"}, {"Mcp-Name": "get_credits"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, -32020)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", -32700),
        (b"", -32700),
        (b"\xff\xfe", -32700),
        (b"[" * 100_000, -32700),
        (rb'{"jsonrpc":"2.0","id":1,"method":"\ud800"}', -32700),
        (json.dumps([LIST]), -32600),
        (b"7", -32600),
        (b"{}", -32600),
        (json.dumps(LIST | {"id": None}), -32600),
        (json.dumps(LIST | {"id": {}}), -32600),
        (json.dumps(LIST | {"method": ["tools/list"]}), -32600),
        (json.dumps(LIST | {"params": "x"}), -32600),
    ],
    ids=range(12),
)
def test_a_broken_message(assistant, body, code):
    reply = raw(assistant, body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, code)


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("prompts/list", {}, -32601),
        ("tools/list", {"cursor": 5}, -32602),
        ("tools/call", {}, -32602),
        ("tools/call", {"name": ["generate"]}, -32602),
        ("tools/call", {"name": "generate", "arguments": [1]}, -32602),
        ("tools/call", {"name": "get_credits", "_meta": 3}, -32602),
        ("initialize", {}, -32602),
    ],
)
def test_bad_parameters(assistant, method, params, code):
    assert assistant.using(version=HANDSHAKE).post(method, params).json()["error"]["code"] == code


def test_an_unknown_version_names_the_known_one(assistant):
    body, headers = envelope("tools/list")
    content = json.dumps(body).replace(MODERN, "2099-01-01")
    error = raw(assistant, content, **headers | {"MCP-Protocol-Version": "2099-01-01"}).json()[
        "error"
    ]
    assert (error["code"], error["data"]["supported"]) == (-32022, [MODERN])


def test_the_rate_limit(person):
    limited, other = person.key(rate_limit=3), person.key(rate_limit=3)
    assert [limited.status() for _ in range(4)] == [200, 200, 200, 429]
    assert 1 <= int(limited.post("tools/list").headers["retry-after"]) <= 60
    assert other.status() == 200


def schemas_in(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from schemas_in(inner)


def test_the_listed_tools_break_no_known_client(assistant):
    for tool in assistant.tools():
        hints = {"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}
        assert tool["title"] and set(tool["annotations"]) == hints
        assert tool["annotations"]["readOnlyHint"] == (tool["name"] not in contract.GENERATE)
        assert ("outputSchema" in tool) == (tool["name"] != "download_output")
        assert all(field["description"] for field in tool["inputSchema"]["properties"].values())
        for schema in (
            *schemas_in(tool["inputSchema"]),
            *schemas_in(tool.get("outputSchema", {"type": "string"})),
        ):
            assert not {"$ref", "$defs", "anyOf", "oneOf", "allOf"} & set(schema)
            if set(schema) == {"description"}:
                # A result's value that can be null. Models are shown only the input schemas.
                assert schema not in schemas_in(tool["inputSchema"])
                continue
            assert isinstance(schema["type"], str)
            assert schema["type"] != "object" or "properties" in schema
            assert schema["type"] != "array" or "items" in schema
            assert "qr-code" not in schema.get("enum", ())


def test_a_url_without_its_path_is_told_so(site):
    assert f"{site.url}/mcp" in http.post(site.url, json=LIST).json()["error"]
