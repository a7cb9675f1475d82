"""Approving a client again starts from the connection that it has."""

import pytest

from tests.support import contract, oauth
from tests.support.oauth import LIMITS, Flow, connect_narrowly


@pytest.fixture
def narrowed(person):
    return connect_narrowly(person)


def test_asking_for_one_more_scope_keeps_those_that_are_held(person):
    second = Flow(person, oauth.connect(person, "models read").client_id)
    page = second.consent(scope="generate")
    assert "has models read already, and is asking to add generate" in page.text
    second.approve(page, sees_preview=False).exchange()
    assert second.assistant.tool_names() == contract.ALL


def test_every_limit_is_carried_over(person, narrowed):
    second = Flow(person, narrowed.client_id)
    page = second.consent(scope="generate")
    assert not page.html.select("#loosened")
    made = second.approve(page, sees_preview=False).credential
    assert {name: getattr(made, name) for name in LIMITS} == LIMITS
    assert (made.scopes, made.expires_at) == (("read", "generate"), narrowed.credential.expires_at)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"budget": ""}, "its budget of 2 credits a day"),
        ({"limit_tools": ""}, "its list of tools"),
        ({"limit_models": ""}, "its list of models"),
        ({"rate_limit": ""}, "its rate of 50 requests a minute"),
        ({"addresses": ""}, "its list of addresses"),
        ({"keep_expiry": ""}, "its expiry"),
    ],
)
def test_a_loosening_is_shown_before_it_is_granted(person, narrowed, change, words):
    page = Flow(person, narrowed.client_id).consent()
    asked = person.web.submit(page, follow=False, sees_preview=False, allow="", **change)
    assert words in asked.one("#loosened").get_text() and person.user.credentials.count() == 1
    assert person.web.submit(asked, follow=False, sees_preview=False, allow="").status == 302


@pytest.mark.parametrize("signs_out_first", [False, True])
def test_a_spent_budget_stays_spent(person, signs_out_first):
    flow = oauth.connect(person, budget=1)
    flow.assistant.start(wait=True)
    for _ in range(2):
        if signs_out_first:
            flow.post("/revoke", token=flow.tokens["refresh_token"])
        flow = Flow(person, flow.client_id)
        page = flow.consent()
        assert "1 credit a month, of which its earlier connection has used 1" in page.text
        flow.approve(page, sees_preview=False).exchange()
        assert flow.assistant.call("get_credits")["budgetRemaining"] == 0
        assert "budget" in flow.assistant.error("generate", modelId="qr-code", prompt="x")
    charted = person.web.get(flow.assistant.page).html.select(".chart strong")[-1]
    assert charted.get_text() == "0"


def test_another_persons_connection_carries_nothing(person, outsider):
    theirs = oauth.connect(outsider, budget=1)
    made = Flow(person, theirs.client_id).approve(
        Flow(person, theirs.client_id).consent(scope="read")
    )
    assert (made.credential.scopes, made.credential.budget) == (("read",), None)


def test_connecting_again_does_not_add_to_an_unspent_budget(person):
    flows = [oauth.connect(person, budget=3)]
    for _ in range(2):
        flows.append(flow := Flow(person, flows[0].client_id))
        page = flow.consent()
        assert "Both connections spend from one budget" in page.text
        flow.approve(page, sees_preview=False).exchange()
    first, second, third = (flow.assistant for flow in flows)
    reserved = first.reserve()
    second.start(wait=True)
    assert third.call("get_credits")["budgetRemaining"] == 1
    first.call("cancel_generation", generationId=reserved["generationId"])
    third.start(wait=True)
    first.start(wait=True)
    for assistant in (first, second, third):
        assert "budget" in assistant.error("generate", modelId="qr-code", prompt="x")
