"""Who may see and answer an approval, and what its page shows."""

import json

import pytest

from studio.accounts.permissions import COMMAND_LINE, Actor
from studio.credentials.limits import Limits
from studio.flows import keys, people
from tests.api.support import Api, unique
from tests.support import oauth
from tests.support.approvals import answer, ask
from tests.support.assistant import Assistant, http
from tests.support.command_line import run_command
from tests.support.notices import kinds_told
from tests.support.web import Visitor

ASKS = {"ask_first": ("get_credits",)}


@pytest.fixture
def led(new_team, new_person):
    """A member and the lead of a team whose rule has a lead answer."""
    team = new_team(ask_first=["get_credits"], lead_answers=True)
    return new_person(team=team), new_person(team=team).made_lead()


def may_approve(person, approval):
    page = person.web.get(approval.get_absolute_url())
    return None if page.status == 404 else bool(page.html.select("[value=once]"))


def forge(person, approval):
    """Sends the form that someone entitled would get."""
    from studio.dashboard.forms.shown import digest_of

    fields = {"answer": "once", "shown": digest_of(approval.pk)}
    person.web.post(approval.get_absolute_url(), fields)
    approval.refresh_from_db()
    return approval.state


def test_only_its_owner_answers_what_they_chose(new_team, new_person, admin, outsider):
    team = new_team(lead_answers=True)
    owner, lead = new_person(team=team), new_person(team=team).made_lead()
    approval = ask(owner.key(**ASKS), "get_credits")
    for other in (lead, admin, outsider):
        assert may_approve(other, approval) is None and forge(other, approval) == "pending"
        assert not other.web.get("/keys/").html.select("#awaiting")
    assert "asks to call get_credits" in owner.web.get("/keys/").text
    assert forge(owner, approval) == "approved"
    assert not owner.web.get("/keys/").html.select("#awaiting")


def test_a_lead_or_an_admin_answers_and_the_owner_can_only_deny(led, new_team, new_person, admin):
    member, lead = led
    key, other_lead = member.key(), new_person(team=new_team()).made_lead()
    approval = ask(key, "get_credits")
    assert [may_approve(p, approval) for p in (member, lead, admin, other_lead)] == [
        False,
        True,
        True,
        None,
    ]
    assert forge(member, approval) == forge(other_lead, approval) == "pending"
    assert kinds_told(lead, "approval") == kinds_told(member) == ["approval.requested"]
    answer(lead, approval)
    assert key.credits() and approval.answered_by == lead.email
    answer(member, again := ask(key, "get_credits"), "deny")
    assert again.state == "denied"


def test_neither_a_lead_nor_an_admin_answers_their_own(led, new_person):
    _, lead = led
    admin = new_person(admin=True, team=lead.user.team)
    for owner, other in ((lead, admin), (admin, lead)):
        approval = ask(owner.key(), "get_credits")
        assert forge(owner, approval) == "pending"
        assert Api.of(admin).send(
            "POST", f"approvals/{approval.pk}/approve?dry_run=true"
        ).status_code == (403 if owner is admin else 200)
        assert forge(other, approval) == "approved"


def test_an_owners_yes_is_void_once_a_lead_must_answer(person):
    key = person.key(**ASKS)
    answer(person, approval := ask(key, "get_credits"), "hour")
    person.change({"ask_first": ["read"], "lead_answers": True})
    assert ask(key, "get_credits").answerer == "lead"
    approval.refresh_from_db()
    assert approval.state == "void" and not approval.is_standing


def test_a_service_accounts_lead_answers(led, site):
    member, lead = led
    bot = people.create_service(COMMAND_LINE, unique(), team=lead.user.team)
    key = keys.issue(COMMAND_LINE, bot, "Builds", Limits(("models",), ask_first=("models",))).key
    approval = ask(Assistant(site.url, key), "list_models")
    assert (may_approve(lead, approval), may_approve(member, approval)) == (True, None)
    assert kinds_told(lead, "approval")


def test_no_key_or_token_can_answer(person):
    key = person.key(**ASKS)
    approval = ask(key, "get_credits")
    for bearer in (key.headers, oauth.connect(person).assistant.headers):
        page = Visitor(person.url).post(
            approval.get_absolute_url(), {"answer": "once"}, False, headers=bearer
        )
        assert page.location.startswith("/accounts/login/")
        api = http.post(f"{person.url}/api/v1/approvals/{approval.pk}/approve", headers=bearer)
        assert api.status_code == 401
    approval.refresh_from_db()
    assert approval.state == "pending"


def test_the_page_shows_every_character_as_text(servers, person):
    added = servers.add()
    added.set_tool("drop", price=7)
    key = added.key(person, ask_above=5, name="<b>Laptop</b>")
    content = "\n<script>x</script>\u202egnp.exe\U000e0041\r\n" + "long " * 20_000 + "the end"
    approval = ask(
        key, f"{added.name}_drop", **{"pa\u200bth": content, "n": "1", "m": [1, "\u200d"]}
    )
    page = person.web.get(approval.get_absolute_url())
    shown = [pre.get_text().removeprefix("\n") for pre in page.html.select("#arguments pre")]
    spelled = {"\u202e": "⟨U+202E⟩", "\U000e0041": "⟨U+E0041⟩", "\r": "⟨U+000D⟩"}
    assert shown == [content.translate(str.maketrans(spelled)), "1", '[\n  1,\n  "⟨U+200D⟩"\n]']
    assert [mark.get_text() for mark in page.html.select("dt mark")] == ["⟨U+200B⟩"]
    assert "n Text, 1 character" in page.text and "7 credits" in page.text
    assert "<b>Laptop</b>" in page.text and not page.html.select("main script, main b")


def test_a_second_tab_cannot_overturn_a_denial_and_can_take_back_a_yes(person):
    key = person.key(**ASKS)
    approval = ask(key, "get_credits")
    stale = person.web.get(approval.get_absolute_url())
    answer(person, approval)
    assert "approved already" in person.web.submit(stale, "#form", answer="hour").problems
    person.web.submit(stale, "#deny")
    assert "denied already" in person.web.submit(stale, "#form", answer="once").problems
    assert "was denied" in key.error("get_credits")


def test_the_page_warns_of_a_call_that_has_run_before(person):
    key = person.key(**ASKS)
    assert "very same call" not in answer(person, ask(key, "get_credits")).text
    key.credits()
    assert "very same call ran" in person.web.get(ask(key, "get_credits").get_absolute_url()).text


def test_the_command_line(person, capsys):
    def run(line):
        status, printed = run_command(f"{line} --json", capsys)
        assert status == 0, printed
        return json.loads(printed)

    create = f"key create --user {person.email} --name A --scopes models,generate"
    made = run(f"{create} --ask-first List_Models --ask-above 0")
    assert (made["ask_first"], made["ask_above"]) == (["list_models"], 0)
    asking = run(f"preview --credential {made['id']}")["asks_first"]
    assert [each["name"] for each in asking] == ["list_models", "generate"]
    key = Assistant(person.url, made["key"])
    first, second = (
        ask(key, "list_models"),
        ask(key, "generate", modelId="qr-code", prompt="a\u200bb"),
    )
    assert {first.pk, second.pk} <= {each["id"] for each in run("approval list")}
    assert "  | a⟨U+200B⟩b" in run_command(f"approval show {second.pk}", capsys)[1]
    assert run(f"approval show {second.pk}")["arguments"]["modelId"] == "qr-code"
    assert run(f"approval approve {first.pk}")["status"] == "approved" and key.call("list_models")
    assert (
        run(f"approval deny {person.url}{second.get_absolute_url()} --reason No")["reason"] == "No"
    )
    for line, cause in (
        (f"approval approve {second.pk}", "denied already"),
        ("approval deny nothing", "No approval has the id"),
        (f"{create} --ask-first generat", "not one of the tools and scopes"),
        (f"{create} --ask-first ''", "is empty"),
        (f"{create} --ask-above -1", "between 0 and"),
    ):
        status, printed = run_command(line, capsys)
        assert status and cause in printed and printed.count("\n") == 1


def test_the_api_answers_only_what_an_admin_may(led, person, admin):
    api, key = Api.of(admin), led[0].key()
    own, overseen = ask(person.key(**ASKS), "get_credits"), ask(key, "get_credits")
    assert {own.pk, overseen.pk} <= {a["id"] for a in api.everything("approvals", status="pending")}
    assert [api("GET", f"approvals/{a.pk}")["arguments"] for a in (own, overseen)] == [None, "{}"]
    assert Api.of(admin, read_only=True)("GET", f"approvals/{overseen.pk}")["arguments"] is None
    assert api.refusal("POST", f"approvals/{own.pk}/approve") == (403, None)
    api.once("POST", f"approvals/{overseen.pk}/approve")
    assert key.credits()
    api.once("POST", f"approvals/{ask(key, 'get_credits').pk}/deny", {"reason": "Not now"})
    assert "Not now" in key.error("get_credits")


def test_a_lead_cannot_approve_for_a_key_that_they_issued(led, admin, site):
    _, lead = led
    bot = people.create_service(COMMAND_LINE, unique(), team=lead.user.team)
    key = keys.issue(Actor.person(lead.user), bot, "Builds", Limits(("read",))).key
    approval = ask(Assistant(site.url, key), "get_credits")
    assert (forge(lead, approval), forge(admin, approval)) == ("pending", "approved")


def test_an_order_by_hand_is_no_way_round_a_lead(person):
    def order():
        return person.web.submit("/generations/new/?model=qr-code", "#form", prompt="hello")

    person.change({"ask_above": 0})
    assert not order().html.select("#problems")
    person.change({"lead_answers": True})
    assert "approval of a lead or an admin above 0 credits" in order().problems


def test_deep_nesting_does_not_multiply_the_page(servers, person):
    added, nested = servers.add(), list(range(2000))
    for _ in range(200):
        nested = [nested]
    approval = ask(
        added.key(person, ask_first=(f"{added.name}:read",)), f"{added.name}_echo", a=nested
    )
    shown = person.web.get(approval.get_absolute_url()).one("#arguments pre").get_text()
    assert json.loads(shown) == nested and len(shown) < 10_000
