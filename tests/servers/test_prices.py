"""A tool's price is held, and then spent or refunded, once."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from studio.access import registry
from studio.credentials.principal import current_principal
from studio.servers import paid_calls
from studio.servers.models import PaidCall
from tests.support.assistant import at_once
from tests.support.installation import until
from tests.support.mcp_server import text_result

pytestmark = pytest.mark.slow


@pytest.fixture
def added(servers):
    added = servers.add()
    added.set_tool("add", price=30)
    added.paid = f"{added.name}_add"
    return added


def test_a_success_is_spent_and_a_tools_own_error_is_refunded(added, person):
    assistant, remote = added.key(person, f"read {added.scopes}"), added.remote
    assistant.result(added.paid)
    assistant.result(f"{added.name}_echo")
    remote.behaviours["add"] = lambda seen, reply: remote.finish(
        seen, reply, text_result("No", isError=True)
    )
    assert assistant.error(added.paid) == "No"
    assert assistant.credits() == (70, 0)
    page = person.web.get("/credits/").text
    assert f"Call to {added.paid}" in page and "(deleted)" not in page
    assert (
        "30 credits" in person.web.get(assistant.page).one(f"[data-tool={added.paid}]").get_text()
    )


@pytest.mark.parametrize(
    ("limits", "calls", "words"), [({}, 3, "Too few"), ({"budget": 65}, 2, "budget")]
)
def test_simultaneous_calls_stay_within_the_balance_and_budget(added, person, limits, calls, words):
    assistant = added.key(person, f"read {added.scopes}", **limits)
    refused = [r for r in at_once(8, lambda _: assistant.result(added.paid)) if r.get("isError")]
    assert len(added.remote.calls) == 8 - len(refused) == calls
    assert all(words in result["content"][0]["text"] for result in refused)
    assert assistant.credits() == (100 - 30 * calls, 0)


def test_a_live_call_renews_its_hold_and_an_abandoned_one_is_refunded(added, person):
    assistant = added.key(person, f"read {added.scopes}")
    added.remote.behaviours["add"] = added.remote.hang
    with assistant.open_call(added.paid):
        live = PaidCall.objects.get(owner=person.user)
        paid_calls.hold(
            dead := uuid4(),
            current_principal(assistant.credential.pk),
            registry.current().tools[added.paid],
        )
        PaidCall.objects.filter(pk=dead).update(renewed_at=timezone.now() - timedelta(minutes=1))
        until(PaidCall.objects.filter(pk=live.pk, renewed_at__gt=live.renewed_at).exists)
        until(lambda: assistant.credits() == (70, 30))
    until(lambda: assistant.credits() == (100, 0))
