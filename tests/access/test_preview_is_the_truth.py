"""The page, the command, `tools/list` and `tools/call` agree with each other and the contract."""

import json
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st

from studio import cli
from tests.support import contract, oauth
from tests.support.assistant import HANDSHAKE, MODERN
from tests.support.contract import ALL, GENERATE, READ


@pytest.fixture(scope="module")
def owner(new_person):
    return new_person()


@pytest.fixture(scope="module")
def credentials(owner):
    keys = {("key", scopes): owner.key(scopes) for scopes in contract.TOOLS_OF}
    # A connection with no scopes cannot be approved, but can be narrowed to none.
    tokens = {("token", s): oauth.connect(owner, s or "read").assistant for s in contract.TOOLS_OF}
    owner.web.accept(owner.web.submit(tokens["token", ""].page + "narrow/", scopes=[]))
    for assistant in tokens.values():
        type(assistant.credential).objects.filter(pk=assistant.credential.pk).update(
            rate_limit=10**6
        )
    return keys | tokens


def callable_tools(assistant):
    """An allowed call gets as far as its arguments, and this one is then refused for them."""
    return [name for name in ALL if "result" in assistant.attempt(name, nonsense=1).json()]


def command_preview(*arguments):
    done = CliRunner().invoke(cli.studio, ["preview", *arguments, "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


@st.composite
def spelled(draw, entries):
    """The entries in any case, with spaces wherever people put them."""
    text = ",".join(entries)
    for mark in ",:|":
        text = text.replace(mark, draw(st.sampled_from([mark, f"{mark} ", f" {mark} "])))
    return draw(st.sampled_from([text, text.upper(), text.title()])).strip()


@st.composite
def narrowings(draw):
    entries = draw(st.lists(st.sampled_from(list(contract.SELECTED_BY)), max_size=3))
    names = draw(st.just([]) | st.lists(st.sampled_from([*ALL, "generat", "get"]), max_size=6))
    selected = [
        tool
        for tool in ALL
        if (not entries or any(tool in contract.SELECTED_BY[entry] for entry in entries))
        and (not names or tool in names)
    ]
    return draw(spelled(entries)), draw(spelled(names)), selected


@pytest.mark.slow
@pytest.mark.parametrize("scopes", contract.TOOLS_OF)
@pytest.mark.parametrize("kind", ["key", "token"])
@settings(max_examples=8)
@given(narrowing=narrowings(), in_query=st.booleans())
@example(narrowing=("", "", ALL), in_query=False)
def test_every_view_agrees(owner, credentials, kind, scopes, narrowing, in_query):
    by_scope, by_name, selected = narrowing
    expected = [tool for tool in contract.TOOLS_OF[scopes] if tool in selected]
    holder = credentials[kind, scopes]
    sent = {"headers": {"X-MCP-Scope": by_scope, "X-MCP-Tools": by_name}}
    if in_query:
        sent = {"query": "?" + urlencode({"scope": by_scope, "tools": by_name})}

    for version in (HANDSHAKE, MODERN):
        assistant = holder.using(version=version, **sent)
        live = assistant.post("tools/list").json()["result"]
        assert [tool["name"] for tool in live["tools"]] == expected
        assert callable_tools(assistant) == expected

    narrow = {"narrow_scope": by_scope, "narrow_tools": by_name}
    for subject in ({"credential": holder.credential.pk}, {"scopes": scopes.split()}):
        page = owner.web.get("/preview/", params=subject | narrow)
        assert page.values("data-tool") == expected
        assert page.values("data-withheld") == [tool for tool in ALL if tool not in expected]
        assert json.loads(page.one("#tools-list").get_text()) == live
        assert f"{len(json.dumps(live, separators=(',', ':'))):,} bytes" in page.text

    for subject in (["--credential", holder.credential.pk], ["--scopes", scopes]):
        printed = command_preview(*subject, "--narrow-scope", by_scope, "--narrow-tools", by_name)
        assert printed["tools"] == live["tools"]
        assert [entry["name"] for entry in printed["withheld"]] == page.values("data-withheld")


@pytest.mark.parametrize(
    ("headers", "query", "expected"),
    [
        ({}, "", ALL),
        ({"X-MCP-Scope": ""}, "", ALL),
        ({"X-MCP-Scope": "*:read"}, "", ["list_models", *READ]),
        (
            {"X-MCP-Scope": "generation:read|write,model:read"},
            "",
            [tool for tool in ALL if tool not in ("get_credits", "cancel_generation")],
        ),
        ({}, "?scope=generation:write+delete", GENERATE),
        ({"X-MCP-Scope": "Credit : READ , container:read"}, "", ["get_credits"]),
        ({"X-MCP-Scope": "models,generate"}, "", ["list_models", *GENERATE]),
        ({"X-MCP-Scope": "generaton:read"}, "", []),
        ({"X-MCP-Scope": ","}, "", []),
        ({"X-MCP-Scope": "model:read"}, "?scope=*", ["list_models"]),
        ({"X-MCP-Scope": ""}, "?scope=model", ["list_models"]),
        ({"X-MCP-Tools": "generate,get_credits"}, "?scope=*:read", ["get_credits"]),
    ],
)
def test_the_documented_narrowings(credentials, headers, query, expected):
    assistant = credentials["key", "models read generate"]
    assert assistant.using(headers, query).tool_names() == expected


def test_the_tester_names_what_is_ignored_and_gives_what_to_copy(owner, credentials):
    values = {"narrow_scope": "generation:write+delte, <b>", "narrow_tools": "generate,nope"}
    page = owner.web.get("/preview/", params={"scopes": "generate", **values})
    ignored = [term.get_text() for term in page.one("#ignored").select("code")]
    assert ignored == ["generation:delte", "<b>", "nope"]
    assistant = credentials["key", "generate"]
    query = "?" + page.one("#narrowing-url").get_text().partition("?")[2]
    lines = page.one("#narrowing-headers").get_text().splitlines()
    assert assistant.using(query=query).tool_names() == ["generate"]
    assert assistant.using(dict(line.split(": ", 1) for line in lines)).tool_names() == ["generate"]


def test_the_matrix_is_the_contract(owner):
    page = owner.web.get("/preview/matrix/")
    columns = [
        " ".join(c.get_text() for c in th.select("code")) for th in page.html.select("[scope=col]")
    ]
    rows = page.html.select("tbody tr")
    shown = {
        scopes: [row.th.get_text() for row in rows if "Listed" in row.select("td")[at].get_text()]
        for at, scopes in enumerate(columns)
    }
    assert shown == contract.TOOLS_OF


def test_two_side_by_side(owner, credentials):
    sides = {"left": credentials["key", "read"].credential.pk, "right": "models,read"}
    page = owner.web.get("/preview/compare/", params=sides)
    assert [row.th.get_text() for row in page.html.select(".differs")] == ["list_models"]


def test_a_revoked_key_previews_as_nothing(person, assistant):
    person.web.submit(assistant.page + "revoke/")
    printed = command_preview("--credential", assistant.credential.pk)
    assert printed["tools"] == []
    assert {entry["reason"] for entry in printed["withheld"]} == {"The credential was revoked."}


def test_an_outsider_cannot_preview_a_credential(outsider, person):
    credential = person.key(name="A private name").credential.pk
    assert outsider.web.get(f"/preview/?credential={credential}").status == 404
    assert "A private name" not in outsider.web.get(f"/preview/compare/?left={credential}").text


def test_nothing_is_compared_with_itself_and_expiry_is_shown(person):
    older, newest = (person.key(days=days).credential for days in (10, 20))
    for query in ({"left": older.pk}, {"left": older.pk, "right": older.pk}):
        page = person.web.get("/preview/compare/", params=query)
        assert page.one("[name=right] [selected]")["value"] == newest.pk
        assert not page.html.select(f"[name=right] [value={older.pk}]")
        for cell, key in zip(page.html.select(".limits td"), (older, newest), strict=True):
            assert f"{key.expires_at.day} {key.expires_at:%b %Y}" in cell.get_text()
