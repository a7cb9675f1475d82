"""A pause refuses a credential and loses nothing."""

import pytest

from studio.activity.models import Event
from tests.support import oauth
from tests.support.assistant import http


def test_an_owner_pauses_and_resumes_a_key(person, assistant):
    link = assistant.wait(assistant.start())["outputUrl"]
    reserved = assistant.reserve()
    page = person.web.submit(assistant.page + "pause/")
    assert "paused" in page.one("h1").parent.get_text().lower()
    refusal = assistant.post("tools/list")
    assert refusal.status_code == 401 and "paused. Its owner can resume it" in refusal.text
    assert http.get(link).status_code == http.put(reserved["uploadUrl"]).status_code == 403
    person.web.submit(assistant.page + "resume/")
    assert (assistant.status(), http.get(link).status_code) == (200, 200)
    assert assistant.state(reserved["generationId"])["status"] == "reserved"
    events = Event.objects.filter(owner=person.user, action__startswith="key.").order_by("pk")
    assert [event.action for event in events][-2:] == ["key.paused", "key.resumed"]


@pytest.mark.parametrize("paused_by_owner_first", [False, True])
def test_an_owner_cannot_undo_an_admins_pause(admin, person, assistant, paused_by_owner_first):
    if paused_by_owner_first:
        person.web.submit(assistant.page + "pause/")
    admin.web.submit(assistant.page + "pause/", reason="Calls from a new country")
    assert "Calls from a new country" in person.web.get(assistant.page).text
    person.web.submit(assistant.page + "pause/")
    assert "Only an admin" in person.web.submit(assistant.page + "resume/").problems
    assert "An admin can resume it" in assistant.post("tools/list").text
    admin.web.submit(assistant.page + "resume/")
    assert assistant.status() == 200


def test_a_paused_connection_keeps_its_refresh_token(person):
    flow = oauth.connect(person)
    person.web.submit(flow.assistant.page + "pause/")
    assert flow.assistant.status() == 401
    refresh = {"grant_type": "refresh_token", "refresh_token": flow.tokens["refresh_token"]}
    assert flow.post("/token", **refresh).status_code >= 400
    assert "other connection is paused" in oauth.Flow(person, flow.client_id).consent().text
    person.web.submit(flow.assistant.page + "resume/")
    assert (flow.assistant.status(), flow.post("/token", **refresh).status_code) == (200, 200)


def test_a_pause_ends_an_open_wait(person, assistant):
    with assistant.open_wait(assistant.reserve()["generationId"]) as events:
        person.web.submit(assistant.page + "pause/")
        assert "paused" in next(events)
