"""Issuing, renaming, narrowing, rotating and leaking keys, from the dashboard."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.credentials import keyformat
from studio.credentials.models import Credential, KeySecret
from studio.errors import Refusal
from studio.flows import credential_edits
from studio.ledger.models import DailySpend
from tests.support import contract
from tests.support.assistant import Assistant, http
from tests.support.installation import until
from tests.support.people import PASSWORD
from tests.support.web import Visitor, key_in


def rotated(person, assistant, hours):
    page = person.web.submit(assistant.page + "rotate/", overlap_hours=hours)
    return Assistant(person.url, key_in(page.text))


def report(site, *keys):
    return http.post(f"{site.url}/leaked", json={"keys": keys})


def test_a_key_is_shown_once(person):
    form = person.web.get("/keys/new/")
    assert not form.html.select("[name=scopes][checked]")
    shown = person.web.submit(form, name="Laptop", scopes=["read"])
    key = key_in(shown.text)
    assert shown.response.headers["cache-control"] == "no-store"
    assert all(key in snippet.get_text() for snippet in shown.html.select("[data-client]"))
    assert len(shown.values("data-client")) == 12 and not any(
        key in link for link in shown.values("href")
    )
    [credential] = Credential.objects.filter(owner=person.user)
    assert round((credential.expires_at - timezone.now()) / timedelta(days=1)) == 90
    assert Assistant(person.url, key).tool_names() == contract.READ


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("name", " ", "required"),
        ("name", "a\0b", "Null"),
        ("days", "0", "greater than"),
        ("budget", "lots", "whole number"),
        ("rate_limit", "601", "Only an admin"),
        ("addresses", "10.0.0.300", "'10.0.0.300' is not an address"),
        ("scopes", "admin", "valid choice"),
        ("scopes", [], "at least one"),
    ],
)
def test_a_bad_value_is_named_beside_its_field_and_the_rest_is_kept(person, field, value, cause):
    fields = {"name": "Laptop", "scopes": ["read"], "budget_period": "day", field: value}
    page = person.web.submit("/keys/new/", **fields)
    assert cause in page.error_beside(field)
    assert page.one("[name=budget_period] [selected]")["value"] == "day"
    assert not Credential.objects.filter(owner=person.user)


def test_the_ceiling_and_the_longest_lifetime_hold_for_new_keys(new_person, policy):
    person = new_person(ceiling=("read",))
    policy(longest_key_days=30)
    form = person.web.get("/keys/new/")
    assert (
        form.one("[value=generate]").has_attr("disabled")
        and form.one("[name=days]")["value"] == "30"
    )
    assert "not allowed" in person.web.submit(form, name="x", scopes=["generate"]).error_beside(
        "scopes"
    )
    assert "30 days" in person.web.submit(form, name="x", scopes=["read"], days=31).error_beside(
        "days"
    )


def test_issuing_needs_a_recent_sign_in_and_keeps_the_form(new_person):
    person = new_person(password=PASSWORD)
    stale = Visitor(person.url).adopt_session(person.user, time.time() - 3600)
    asked = stale.submit("/keys/new/", name="Laptop", scopes=["read", "models"])
    assert "/reauthenticate/" in str(asked.response.url) and not person.user.credentials.exists()
    assert "reauthenticate" in stale.get(person.key().page + "rotate/").location
    form = stale.submit(asked, password=PASSWORD)
    assert "has not been sent yet" in form.text
    assistant = Assistant(person.url, key_in(stale.submit(form).text))
    assert assistant.tool_names() == contract.TOOLS_OF["models read"]


def test_a_name_stays_text(person, assistant):
    page = person.web.submit(assistant.page + "rename/", name="<script>x</script>\n=1")
    assert "<script>x</script> =1" in page.one("h1").get_text()
    assert "<script>x" not in person.web.get("/keys/").response.text


def test_narrowing_holds_from_the_next_request(person, assistant):
    person.web.submit(
        assistant.page + "narrow/",
        scopes=["models", "generate"],
        limit_models="on",
        models=["qr-code"],
    )
    assert assistant.tool_names() == contract.TOOLS_OF["models generate"]
    assert [model["id"] for model in assistant.call("list_models")["models"]] == ["qr-code"]
    assert "model list" in assistant.error("generate", modelId="image-vectorize")


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("scopes", {"scopes": ["read", "generate"]}),
        ("tools", {"tools": ["get_credits", "get_generation"]}),
        ("tools", {"limit_tools": ""}),
        ("models", {"limit_models": ""}),
        ("budget", {"budget": 6}),
        ("budget", {"budget": ""}),
        ("budget_period", {"budget_period": "day"}),
        ("rate_limit", {"rate_limit": ""}),
        ("addresses", {"addresses": "10.0.0.0/7"}),
        ("addresses", {"addresses": ""}),
        ("days", {"days": 91}),
    ],
)
def test_an_edit_cannot_widen(person, field, change):
    limits = {"tools": ("get_credits",), "models": ("qr-code",), "budget": 5, "rate_limit": 10}
    key = person.key("read", addresses=("10.0.0.0/8",), **limits)
    assert "only narrow" in person.web.submit(key.page + "narrow/", **change).error_beside(field)
    assert Credential.objects.get(pk=key.credential.pk).limits == key.credential.limits


def test_each_limit_shows_in_the_preview(person):
    key = person.key(
        tools=("generate",), models=("qr-code",), budget=5, rate_limit=7, addresses=("::1/128",)
    )
    shown = " ".join(person.web.get(key.page).one("#preview").get_text(" ").split())
    for words in (
        "tool list",
        "qr-code",
        "5 credits a month",
        "7 requests a minute",
        "::1/128",
        "Expires",
    ):
        assert words in shown


def test_a_key_that_expires_soon_is_announced(person):
    person.key(name="Nearly over", days=3)
    assert "Your key Nearly over expires in 3 days" in person.web.get("/").text


def test_rotation_without_overlap(person):
    old = person.key(budget=5, days=10)
    old.reserve()
    Credential.objects.filter(pk=old.credential.pk).update(
        expires_at=timezone.now() + timedelta(days=1)
    )
    new = rotated(person, old, 0)
    assert old.status() == 401
    assert new.call("get_credits")["budgetRemaining"] == 4
    [credential] = person.user.credentials.all()
    assert credential.expires_at > timezone.now() + timedelta(days=9)


def test_an_overlap_shows_whether_the_old_secret_is_in_use(person, assistant):
    new = rotated(person, assistant, 24)
    assert new.status() == 200
    assert "Nothing has used it" in person.web.get(assistant.page).text
    assert assistant.status() == 200
    until(lambda: "still in use" in person.web.get(assistant.page).text)
    person.web.submit(assistant.page + "end-overlap/")
    assert (assistant.status(), new.status()) == (401, 200)


def test_an_overlap_ends_by_itself_and_revoking_ends_both(person, assistant):
    second = rotated(person, assistant, 1)
    KeySecret.objects.filter(credential=assistant.credential).exclude(ends_at=None).update(
        ends_at=timezone.now()
    )
    assert (assistant.status(), second.status()) == (401, 200)
    third = rotated(person, assistant, 168)
    person.web.submit(assistant.page + "revoke/")
    assert (second.status(), third.status()) == (401, 401)
    assert "is revoked" in person.web.submit(assistant.page + "rotate/").text


def test_a_leak_report_says_nothing_and_revokes_what_is_live(site, person, assistant):
    reserved, other = assistant.reserve(), person.key()
    unknown, live = report(site, keyformat.new_key(), "junk"), report(site, assistant.secret)
    assert (unknown.status_code, unknown.text) == (live.status_code, live.text)
    assert (live.status_code, assistant.status()) == (202, 401)
    assert other.state(reserved["generationId"])["status"] == "cancelled"
    assert "reported as leaked" in person.web.get(assistant.page).text


@pytest.mark.parametrize("leaked", [0, 1], ids=["old", "new"])
def test_a_leak_ends_only_the_secret_concerned(site, person, assistant, leaked):
    both = [assistant, rotated(person, assistant, 24)]
    report(site, both[leaked].secret)
    assert (both[leaked].status(), both[1 - leaked].status()) == (401, 200)


def test_rotating_after_the_new_secret_leaked_keeps_the_overlap(site, person, assistant):
    report(site, rotated(person, assistant, 24).secret)
    assert (rotated(person, assistant, 24).status(), assistant.status()) == (200, 200)


def test_a_wait_on_a_secret_that_has_ended_tells_nothing(site, person, assistant):
    generation_id = assistant.reserve()["generationId"]
    with assistant.open_wait(generation_id) as events:
        new = rotated(person, assistant, 24)
        report(site, assistant.secret)
        new.call("cancel_generation", generationId=generation_id)
        assert "This secret has ended" in next(events)


def test_a_report_sent_in_chunks(site, assistant):
    body = iter([b'{"keys": ["', assistant.secret.encode(), b'"]}'])
    assert (http.post(f"{site.url}/leaked", content=body).status_code, assistant.status()) == (
        202,
        401,
    )


def test_the_live_preview_says_what_saving_would_refuse(person):
    path, typed = person.key(budget=20).page + "narrow/", {"budget": 500, "addresses": "10.0.0.300"}
    page = person.web.post(path, typed, headers={"X-Preview": "1"})
    assert "can only narrow" in page.text and "is not an address" in page.text


def test_the_leak_page(site, assistant):
    visitor = Visitor(site.url)
    assert "no whole key" in visitor.submit("/leaked", text=assistant.secret[:-1]).text
    thanked = visitor.submit("/leaked", text=f'"Authorization": "Bearer {assistant.secret}"\r\n')
    assert (thanked.status, assistant.status()) == (202, 401)


@pytest.mark.parametrize("body", [b"", b"[]", b'{"keys": "x"}', b'{"keys": [1]}', b"\xff"])
def test_a_malformed_leak_report(site, body):
    assert http.post(f"{site.url}/leaked", content=body).status_code == 400


def test_a_second_rotation_cuts_no_overlap_short(person, assistant):
    second = rotated(person, assistant, 72)
    dialog = person.web.get(assistant.page + "rotate/")
    assert f"{assistant.credential.fragment} Stops working in 3 days" in dialog.text
    third = rotated(person, assistant, 168)
    assert [each.status() for each in (assistant, second, third)] == [200, 200, 200]
    page = person.web.get(assistant.page).text
    assert "stops working in 3 days" in page and "stops working in 7 days" in page
    fourth = rotated(person, assistant, 0)
    assert [each.status() for each in (assistant, second, third, fourth)] == [401, 401, 401, 200]


def test_the_dialog_says_when_the_expiry_will_cut_an_overlap_short(person):
    dialog = person.web.get(person.key(days=2).page + "rotate/")
    assert "Ends in 2 days at the latest" in dialog.text


@pytest.mark.parametrize("leaked", [0, 1], ids=["old", "new"])
def test_a_leak_during_an_overlap_reads_as_one(site, person, outsider, assistant, leaked):
    both = [assistant, rotated(person, assistant, 24)]
    report(site, both[leaked].secret)
    fragment = keyformat.fragment(both[leaked].secret)
    for path in ("/", assistant.page):
        notice = person.web.get(path).one(".notice.error").get_text()
        assert fragment in notice and "reported as leaked" in notice
    assert person.web.get("/keys/").one("td.state").get_text() == ["Active", "Leaked"][leaked]
    assert "leaked" not in outsider.web.get("/").text
    rotated(person, assistant, 0)
    assert person.web.get("/keys/").one("td.state").get_text() == "Active"


def test_a_leak_that_revoked_a_key_shows_on_the_overview(site, person, assistant):
    report(site, assistant.secret)
    assert "and no longer works. The key is revoked" in person.web.get("/").text


def test_a_key_refused_for_its_address_shows_the_address(person):
    key = person.key(addresses=("192.0.2.0/24",))
    assert key.status() == 403
    until(lambda: "The request came from 127.0.0.1" in person.web.get(key.page).text)
    assert "Nothing has arrived" not in person.web.get(key.page).text


@pytest.mark.parametrize(
    ("old", "new", "narrower"),
    [
        ((1000, "month"), (5, "day"), True),
        ((310, "month"), (10, "day"), True),
        ((309, "month"), (10, "day"), False),
        ((5, "day"), (5, "month"), True),
        ((5, "day"), (6, "month"), False),
        ((1000, "total"), (1, "month"), False),
        ((1000, "total"), (0, "day"), True),
    ],
)
def test_a_budget_over_another_period(person, old, new, narrower):
    key = person.key(budget=old[0], budget_period=old[1])
    person.web.submit(key.page + "narrow/", budget=new[0], budget_period=new[1])
    now = person.user.credentials.values_list("budget", "budget_period").get()
    assert now == (new if narrower else old)


def test_a_daily_budget_cannot_reopen_a_spent_month(person):
    key = person.key(budget=1000)
    with time_machine.travel("2020-03-20"):
        DailySpend.objects.create(spender=key.credential.pk, day="2020-03-02", credits=990)
        daily = replace(key.credential.limits, budget=5, budget_period="day")
        with pytest.raises(Refusal, match="has 10 left"):
            credential_edits.narrow(COMMAND_LINE, key.credential, daily)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("\U0001f469\u200d\U0001f4bb laptop", None),
        ("\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645", None),
        ("\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", None),
        ("\U0001fae8 newer than this Python", None),
        ("a\u202eb\u200dc\U000e0067", "a b c"),
    ],
)
def test_a_name_keeps_its_joiners_and_loses_what_hides_text(person, assistant, typed, kept):
    person.web.submit(assistant.page + "rename/", name=typed)
    assert person.user.credentials.get().name == (kept or typed)


def test_the_claude_code_snippet_works_in_every_folder(person):
    shown = person.web.submit("/keys/new/", name="Laptop", scopes=["read"])
    for page in (shown, person.web.get("/connect/")):
        assert "claude mcp add --scope user " in page.one('[data-client="Claude Code"]').get_text()


def test_live_keys(person):
    for _ in range(200):
        last = person.key()
    with pytest.raises(Refusal, match="200 live keys"):
        person.key()
    person.web.submit(last.page + "revoke/")
    assert person.key().status() == 200
