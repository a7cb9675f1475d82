"""Over generated registries, the page, `tools/list` and the callable set agree with the rules."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.accounts.permissions import COMMAND_LINE
from studio.flows import ceilings
from tests.support.assistant import HANDSHAKE
from tests.support.mcp_server import HINTS, tool
from tests.support.servers import Servers

pytestmark = pytest.mark.slow
CATEGORIES = st.sampled_from(list(HINTS))
FATES = ["kept", "kept", "reworded", "late", "unaccepted", "left out", "gone", "overruled"]
SERVER = st.fixed_dictionaries(
    {
        "tools": st.lists(st.tuples(CATEGORIES, st.sampled_from(FATES)), min_size=1, max_size=5),
        "scopes": st.sets(CATEGORIES, min_size=1),
        "lowered": st.sets(CATEGORIES, max_size=1),
        "account": st.sampled_from(["shared", "shared", "linked", "unlinked"]),
    }
)


def build(servers, person, name, plan):
    remote = servers.remote(
        *(tool(f"t{n}", category) for n, (category, _) in enumerate(plan["tools"]))
    )
    added = servers.add(
        remote, name, accept=False, auth="shared" if plan["account"] == "shared" else "personal"
    )
    for number, (_, fate) in enumerate(plan["tools"]):
        if fate not in ("late", "unaccepted"):
            added.accept(f"t{number}")
    added.allow(person)
    if plan["account"] == "linked":
        person.web.submit(f"/links/{name}/", token="a-token")
    return added


def meet_fates(added, plan):
    for number, (_, fate) in reversed(list(enumerate(plan["tools"]))):
        if fate == "late":
            added.accept(f"t{number}")
        elif fate in ("left out", "overruled"):
            added.set_tool(
                f"t{number}", **({"left_out": True} if fate == "left out" else {"category": "read"})
            )
        elif fate == "gone":
            del added.remote.tools[number]
        elif fate == "reworded":
            added.remote.tools[number]["description"] = "Never accepted"
    added.sync()


def expected_of(name, plan, new_tools, only):
    for number, (category, fate) in enumerate(plan["tools"]):
        category = "read" if fate == "overruled" else category
        exists = fate in ("kept", "reworded", "overruled") or (fate == "late" and new_tools)
        allowed = category in plan["scopes"] - plan["lowered"] and only in ("*", category)
        if exists and allowed and plan["account"] != "unlinked":
            yield f"{name}_t{number}"


@settings(max_examples=20)
@given(st.lists(SERVER, min_size=1, max_size=3), st.booleans(), st.just("*") | CATEGORIES)
def test_every_view_agrees(new_person, plans, new_tools, only):
    person, named = new_person(), {f"srv{number}": plan for number, plan in enumerate(plans)}
    with Servers() as servers:
        added = {name: build(servers, person, name, plan) for name, plan in named.items()}
        scopes = [f"{name}:{each}" for name, plan in named.items() for each in plan["scopes"]]
        key = person.key(" ".join(scopes), new_tools=new_tools)
        for name, plan in named.items():
            meet_fates(added[name], plan)
        lowered = {f"{name}:{each}" for name, plan in named.items() for each in plan["lowered"]}
        ceilings.set_own(COMMAND_LINE, person.user, set(person.user.ceiling) - lowered)

        expected = [
            t for name, plan in named.items() for t in expected_of(name, plan, new_tools, only)
        ]
        assistant = key.using({"X-MCP-Scope": f"*:{only}"})
        live = assistant.post("tools/list").json()["result"]
        assert [each["name"] for each in live["tools"]] == expected
        assert assistant.using(assistant.headers, version=HANDSHAKE).tools() == live["tools"]
        assert "Never accepted" not in str(live)
        everything = [
            f"{name}_t{n}" for name, plan in named.items() for n in range(len(plan["tools"]))
        ]
        assert [
            name for name in everything if "result" in assistant.attempt(name).json()
        ] == expected

        page = person.web.get(
            "/preview/", params={"credential": key.credential.pk, "narrow_scope": f"*:{only}"}
        )
        assert page.values("data-tool") == expected
        if expected:
            page = person.web.get(page.one("footer [data-load]")["data-load"])
        assert json.loads(page.one("#tools-list").get_text()) == live


def test_definitions_beyond_a_persons_ceiling_cannot_be_read(servers, person, outsider):
    added = servers.add()
    links = person.web.get(added.key(person).page).values("data-load")
    assert len(links) == 4
    assert {(person.web.get(link).status, outsider.web.get(link).status) for link in links} == {
        (200, 404)
    }
    added.set_tool("echo", left_out=True)
    assert "The tools have changed" in person.web.get(links[-1]).text
