"""Choosing what asks first: on a key, at consent, by rule and for a tool. The preview agrees."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.access import registry
from studio.access.preview import Preview
from studio.access.tool_spec import Answerer
from studio.accounts.permissions import COMMAND_LINE
from studio.credentials.models import Credential
from studio.credentials.principal import current_principal
from studio.errors import Refusal
from studio.flows import credential_edits, tool_approvals
from tests.api.support import Api
from tests.support import oauth
from tests.support.approvals import approval_in, ask, text_of
from tests.support.assistant import Assistant
from tests.support.command_line import run_command
from tests.support.servers import remove_all
from tests.support.web import effects_on, key_in


def asking_on(page):
    return [row["data-tool"] for row in page.html.select("[data-tool]:has([data-asks])")]


def test_the_preview_says_exactly_which_calls_ask_and_whom(servers, person):
    added = servers.add()
    added.set_tool("add", price=2)
    added.allow(person)
    tools = [f"{added.name}_{name}" for name in ("echo", "add", "drop")]
    some = st.lists(st.sampled_from([*tools, *added.row.scopes, "get_credits", "read"]), max_size=2)
    price = st.sampled_from([None, 0, 2])
    answerer = st.sampled_from([None, *Answerer])

    @settings(max_examples=15)
    @given(some, price, some, price, st.booleans(), answerer)
    def check(own, own_price, ruled, ruled_price, lead_answers, required):
        person.change({"ask_first": ruled, "ask_above": ruled_price, "lead_answers": lead_answers})
        tool_approvals.require(COMMAND_LINE, tools[0], required)
        key = person.key(f"read {added.scopes}", ask_first=tuple(own), ask_above=own_price)
        preview = Preview(registry.current(), current_principal(key.credential.pk))
        assert set(asking_on(person.web.get(key.page))) == preview.asking.keys()
        for name in (*tools, "get_credits"):
            said, asking = text_of(key.result(name)), preview.asking.get(name)
            assert ("asks first" in said) == bool(asking)
            if asking:
                assert ("lead" in asking.explanation) == (approval_in(said).answerer == "lead")

    try:
        check()
    finally:
        tool_approvals.require(COMMAND_LINE, tools[0], None)


def test_a_delete_scope_asks_by_default_on_a_key_and_at_consent(servers, person):
    added = servers.add()
    added.allow(person)
    scopes, drop = list(added.row.scopes), f"{added.name}_drop"
    flow = oauth.Flow(person)
    assert asking_on(person.web.get(flow.path(scope=added.scopes))) == [drop]
    ask(oauth.connect(person, added.scopes).assistant, drop)
    made = person.web.submit("/keys/new/", name="A", scopes=scopes)
    ask(Assistant(person.url, key_in(made.text)), drop)
    made = person.web.submit("/keys/new/", name="B", scopes=scopes, ask_deleting=[])
    assert text_of(Assistant(person.url, key_in(made.text)).result(drop)) == "drop"


def test_connecting_again_keeps_asking_and_says_if_it_would_not(person):
    first = oauth.connect(person, "read", ask_some="on", ask_first=["get_credits"], ask_above=3)
    page = person.web.get(oauth.Flow(person, first.client_id).path(scope="read"))
    assert asking_on(page) == ["get_credits"] and not page.html.select("#loosened")
    target, fields = person.web.fill(page, ask_some=[], ask_above="")
    preview = person.web.post(target, fields, headers={"X-Preview": "1"})
    assert "asking first, and the price above which" in preview.one("#loosened").get_text()


def test_removing_it_is_widening(person):
    key = person.key(ask_first=("read",), ask_above=5)
    held = key.credential.limits
    for change in (
        {"ask_first": ()},
        {"ask_first": ("get_credits",)},
        {"ask_above": 6},
        {"ask_above": None},
    ):
        with pytest.raises(Refusal, match="Asking less often allows more"):
            credential_edits.narrow(COMMAND_LINE, key.credential, replace(held, **change))
    assert "can only narrow" in person.web.submit(key.page + "narrow/", ask_some=[]).problems
    person.web.submit(key.page + "narrow/", ask_first=["read", "models"], ask_above=0)
    stored = Credential.objects.get(pk=key.credential.pk)
    assert (stored.ask_first, stored.ask_above) == (("models", "read"), 0)


def test_a_rule_shows_its_effect_and_where_it_came_from(new_team, new_person, admin):
    member = new_person(team=(team := new_team()))
    key, path = member.key(name="Laptop"), f"/admin/teams/{team.pk}/"
    warned = admin.web.submit(path, sets_ask_first="on", ask_first=["get_credits"])
    assert effects_on(warned) == {"Laptop": {"Asks first": "get_credits"}} and key.credits()
    admin.web.accept(warned)
    ask(key, "get_credits")
    assert (
        f"Your team, {team.name}, requires the owner's approval." in member.web.get(key.page).text
    )
    assert asking_on(member.web.get("/keys/new/?scopes=read")) == ["get_credits"]
    undone = admin.web.submit(path, sets_ask_first=[])
    assert effects_on(undone) == {"Laptop": {"Stops asking": "get_credits"}}


def test_a_tool_can_ask_for_everyone_through_each_interface(servers, person, admin, capsys):
    added, api = servers.add(), Api.of(admin)
    key, drop = added.key(person, name="Laptop"), f"{added.name}_drop"
    warned = admin.web.submit(f"/admin/tools/{drop}/", approval="lead")
    assert effects_on(warned) == {"Laptop": {"Asks first": drop}}
    assert admin.web.accept(warned).html.select("#callers [data-asks]")
    assert ask(key, drop).answerer == "lead"
    assert "lead or an admin" in api.everything(f"tools/{drop}/callers")[0]["asks_first"]
    tried, _ = api.once("PATCH", f"tools/{drop}", {"approval": None})
    assert tried["effects"][0]["stops_asking"] == [drop] and text_of(key.result(drop)) == "drop"
    assert (
        json.loads(run_command(f"approval require {drop} --json", capsys)[1])["approval"] == "owner"
    )
    assert ask(key, drop).answerer == "owner"
    run_command(f"approval require {drop} --from nobody", capsys)
    assert tool_approvals.required_for(drop) is None


def test_a_built_in_tool_can_too(person, admin):
    key = person.key()
    try:
        admin.web.accept(admin.web.submit("/admin/tools/list_generations/", approval="owner"))
        ask(key, "list_generations")
    finally:
        tool_approvals.require(COMMAND_LINE, "list_generations", None)


def test_a_server_that_is_added_again_still_asks(servers, person):
    added = servers.add()
    person.change({"ask_first": [f"{added.name}:delete"]})
    old = added.key(person, f"read {added.scopes}", ask_first=(f"{added.name}_add",))
    remove_all()
    assert not person.web.submit(old.page + "narrow/", budget=5).html.select("#problems")
    ask(servers.add(name=added.name).key(person), f"{added.name}_drop")


def test_the_comparison_tells_asking_from_allowed(person):
    left, right = person.key(), person.key(ask_above=2)
    page = person.web.get(
        f"/preview/compare/?left={left.credential.pk}&right={right.credential.pk}"
    )
    [row] = page.html.select(".differs")
    assert " ".join(row.get_text(" ").split()) == "generate Listed Asks above 2 credits"


def test_asking_need_not_be_kept_for_what_is_dropped_or_covered(person):
    held = (key := person.key(ask_first=("models", "get_credits"))).credential.limits
    credential_edits.narrow(
        COMMAND_LINE, key.credential, replace(held, scopes=("read",), ask_first=("read",))
    )
    ask(key, "get_credits")


def test_the_preview_does_not_promise_an_owners_yes_where_a_leads_is_enough(person):
    person.change({"ask_first": ["read"], "lead_answers": True})
    text = person.web.get(person.key(ask_first=("get_credits",)).page).text
    assert "approval of a lead" in text and "owner's approval" not in text
