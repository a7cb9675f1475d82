"""Codes, tokens, refreshes and their ends."""

from datetime import timedelta

import pytest
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.flows import people
from studio.oauth.models import AccessToken, Connection, Grant, RefreshToken
from studio.ops import scheduler
from tests.support import contract
from tests.support.assistant import Assistant, at_once, http
from tests.support.installation import until
from tests.support.oauth import Flow, connect


def error_of(reply):
    assert reply.status_code in (400, 401), reply.text
    return reply.json()["error"]


def ago(**time):
    return timezone.now() - timedelta(**time)


@pytest.mark.parametrize(
    "spelling", [None, "{}", "{}/", "{}/mcp/", "{}/mcp?scope=*:read", "{localhost}/mcp"]
)
def test_every_spelling_of_the_resource_is_one_audience(person, spelling):
    resource = spelling and spelling.format(
        person.url, localhost=person.url.replace("127.0.0.1", "LOCALHOST")
    )
    flow = Flow(person)
    reply = flow.approve(flow.consent(resource=resource)).exchange(resource=f"{person.url}/mcp")
    assert (reply.json()["expires_in"], reply.headers["cache-control"]) == (3600, "no-store")
    assert flow.holding(flow.refresh(resource=resource)).status() == 200


def test_a_foreign_resource_or_audience(person):
    flow = Flow(person).approve()
    assert error_of(flow.exchange(resource="https://other.example/mcp")) == "invalid_target"
    flow.exchange()
    assert error_of(flow.refresh(resource=f"{person.url}/mcp2")) == "invalid_target"
    for model in (AccessToken, RefreshToken):
        model.objects.filter(credential=flow.credential).update(audience="https://old.example/mcp")
    assert (flow.assistant.status(), error_of(flow.refresh())) == (401, "invalid_grant")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"code": "wrong"}, "invalid_grant"),
        ({"code": None}, "invalid_request"),
        ({"code": ["a", "b"]}, "invalid_request"),
        ({"redirect_uri": "https://assistant.example/other"}, "invalid_grant"),
        ({"client_id": "unknown"}, "invalid_client"),
        ({"client_id": None}, "invalid_client"),
        ({"client_id": "a\0"}, "invalid_request"),
        ({"grant_type": None}, "invalid_request"),
    ],
)
def test_a_bad_exchange_uses_nothing_up(person, change, error):
    flow = Flow(person).approve()
    assert error_of(flow.exchange(**change)) == error
    assert flow.exchange(redirect_uri=None, client="x", user="x", client_secret="").is_success


def test_another_clients_code_and_tokens(person):
    flow, other = Flow(person).approve(), Flow(person).client_id
    assert error_of(flow.exchange(client_id=other)) == "invalid_grant"
    assert error_of(flow.exchange(auth=(other, ""))) == "invalid_client"
    flow.exchange()
    assert error_of(flow.refresh(client_id=other)) == "invalid_grant"
    flow.post("/revoke", client_id=other, token=flow.tokens["refresh_token"])
    assert flow.assistant.status() == 200
    assert Assistant(person.url, flow.tokens["refresh_token"]).status() == 401


def test_an_expired_code(person):
    flow = Flow(person).approve()
    Grant.objects.filter(credential=flow.credential).update(expires=ago(seconds=1))
    assert error_of(flow.exchange()) == "invalid_grant"


def test_a_code_used_twice_revokes_what_it_issued(person):
    flow = connect(person)
    assert error_of(flow.exchange(code_verifier="w" * 43)) == "invalid_grant"
    assert flow.assistant.status() == 200
    assert error_of(flow.exchange()) == "invalid_grant"
    assert (flow.assistant.status(), error_of(flow.refresh())) == (401, "invalid_grant")


def test_ten_simultaneous_refreshes_each_get_a_working_pair(person):
    flow = connect(person)
    replies = at_once(10, lambda _: flow.refresh())
    assert {flow.holding(reply).status() for reply in replies} == {200}
    refreshers = {reply.json()["refresh_token"] for reply in replies}
    assert len(refreshers) == 10
    assert all(flow.refresh(refresh_token=token).is_success for token in refreshers)
    assert person.user.credentials.count() == 1


def test_a_late_replay_ends_the_connection_and_the_page_says_why(person):
    flow = connect(person)
    renewed = flow.refresh()
    RefreshToken.objects.filter(credential=flow.credential).exclude(revoked=None).update(
        revoked=ago(seconds=31)
    )
    assert error_of(flow.refresh()) == "invalid_grant"
    assert flow.holding(renewed).status() == 401
    assert error_of(flow.refresh(refresh_token=renewed.json()["refresh_token"])) == "invalid_grant"
    assert "An old refresh token was used again" in person.web.get(flow.assistant.page).text


def test_a_refresh_gives_the_intersection_and_never_more(person):
    flow = connect(person, "models read")
    assert (
        flow.refresh(scope="models read generate offline_access").json()["scope"] == "models read"
    )
    smaller = flow.refresh(scope="models")
    assert flow.holding(smaller).tool_names() == ["list_models"]
    assert (
        flow.refresh(refresh_token=smaller.json()["refresh_token"]).json()["scope"] == "models read"
    )
    assert error_of(flow.refresh(scope="generate")) == "invalid_scope"


def test_tokens_expire(person):
    flow = connect(person)
    AccessToken.objects.filter(credential=flow.credential).update(expires=ago(seconds=1))
    assert flow.assistant.status() == 401
    RefreshToken.objects.filter(credential=flow.credential).update(created=ago(days=29))
    assert flow.refresh().is_success
    RefreshToken.objects.filter(credential=flow.credential).update(created=ago(days=31))
    assert error_of(flow.refresh()) == "invalid_grant"
    Connection.objects.filter(credential=flow.credential).update(last_token_at=ago(days=31))
    scheduler.tidy()
    assert "stopped renewing" in person.web.get(flow.assistant.page).text


def test_narrowing_holds_for_tokens_already_out(person):
    flow = connect(person)
    person.web.submit(flow.assistant.page + "narrow/", scopes=["read"])
    assert flow.assistant.tool_names() == contract.READ
    assert flow.refresh().json()["scope"] == "read"


def test_revoking_ends_a_pending_code(person):
    flow = Flow(person).approve()
    assert "has not collected its token" in person.web.get(flow.credential.get_absolute_url()).text
    person.web.submit(flow.credential.get_absolute_url() + "revoke/")
    assert error_of(flow.exchange()) == "invalid_grant"


def test_a_deactivated_person_stays_cut_off_even_when_reactivated(person):
    flow = connect(person)
    for step in (people.deactivate, people.reactivate):
        step(COMMAND_LINE, person.user)
        assert (flow.assistant.status(), error_of(flow.refresh())) == (401, "invalid_grant")


def test_the_revocation_endpoint(person):
    flow = connect(person)
    assert flow.post("/revoke/", token="unknown").status_code == 200
    assert error_of(flow.post("/revoke")) == "invalid_request"
    assert (
        flow.post("/revoke", token=flow.tokens["access_token"], token_type_hint="junk").status_code
        == 200
    )
    assert flow.assistant.status() == 401
    renewed = flow.refresh()
    assert flow.post("/revoke", token=renewed.json()["refresh_token"]).status_code == 200
    assert flow.holding(renewed).status() == 401


def test_a_json_token_request_is_told_what_to_send(site):
    reply = http.post(f"{site.url}/token/", json={"grant_type": "refresh_token"})
    assert "form-encoded" in reply.json()["error_description"]


def test_the_trail_answers_why(person):
    flow = connect(person, "models")
    flow.assistant.attempt("generate")
    until(lambda: "A scope is missing" in person.web.get(flow.assistant.page).text)
    done = [
        step.get_text(" ")
        for step in person.web.get(flow.assistant.page).html.select("#trail li:has(.done)")
    ]
    for label, step in zip(
        ("Client registered", "Approved", "Token issued", "First call"), done, strict=True
    ):
        assert label in step
