"""Whose account a call uses, and that no token is shown or stored in clear."""

import asyncio

import pytest
from django.db import connection
from mcp.client.oauth import OAuthError

from studio.accounts.permissions import COMMAND_LINE
from studio.errors import Refusal
from studio.flows import people
from studio.servers import oauth_client
from studio.servers.models import Link
from tests.support.assistant import HANDSHAKE
from tests.support.installation import until
from tests.support.servers import on_a_thread

pytestmark = pytest.mark.slow
ANN, BOB, READER = "token-of-ann-12345", "token-of-bob-12345", "token-to-read-12345"


@pytest.fixture
def added(servers):
    tokens = {f"Bearer {token}" for token in (ANN, BOB, READER)}
    remote = servers.remote(version=HANDSHAKE, tokens=tokens)
    added = servers.add(remote, auth="personal", secret=READER)
    added.link, added.echo = f"/links/{added.name}/", f"{added.name}_echo"
    return added


def test_tools_are_withheld_until_a_person_links_and_then_use_their_token(added, person, outsider):
    mine, theirs = added.key(person), added.key(outsider)
    assert mine.tool_names() == []
    assert person.url + added.link in mine.attempt(added.echo).json()["error"]["message"]
    assert person.web.get(mine.page).one("[data-offers-link] a")["href"] == added.link

    assert "refused that token" in person.web.submit(added.link, token="wrong").problems
    assert "for this Scope Studio" in person.web.submit(added.link, token=mine.secret).problems
    person.web.submit(added.link, token=f' "Bearer {ANN}"\n')
    assert len(mine.tool_names()) == 3 and theirs.tool_names() == []
    outsider.web.submit(added.link, token=BOB)
    mine.result(added.echo), theirs.result(added.echo)
    assert [c.headers["Authorization"] for c in added.remote.calls] == [
        f"Bearer {ANN}",
        f"Bearer {BOB}",
    ]

    person.web.submit(added.link + "unlink/")
    assert mine.tool_names() == [] and len(theirs.tool_names()) == 3


def test_a_key_can_be_made_before_the_link(added, person):
    page = added.allow(person).web.submit("/keys/new/", name="K", scopes=added.row.scopes)
    assert "Copy your key now" in page.text and page.html.select("[data-offers-link]")


def test_another_account_gets_another_session(added, person):
    assistant = added.key(person)
    for token in (ANN, BOB):
        person.web.submit(added.link, token=token)
        assistant.result(added.echo)
    assert len({call.headers["Mcp-Session-Id"] for call in added.remote.calls}) == 2


def test_a_token_that_stops_working_is_a_tool_error_that_says_who_must_act(added, person):
    assistant = added.key(person)
    person.web.submit(added.link, token=ANN)
    added.remote.tokens.remove(f"Bearer {ANN}")
    said = assistant.error(added.echo)
    assert "must link their account again" in said and added.link in said and ANN not in said


def test_no_token_is_stored_or_shown_in_clear(added, person, admin, recent_log):
    added.allow(person).web.submit(added.link, token=ANN)
    added.key(person).result(added.echo)
    with connection.cursor() as cursor:
        stored = ""
        for table in connection.introspection.table_names():
            if table.startswith(("servers_", "accounts_", "activity_event")):
                cursor.execute(f"SELECT * FROM {table}")
                stored += str(cursor.fetchall())
    pages = [person.web.get(p) for p in ("/links/", added.link)]
    pages += [admin.web.get(added.page + p) for p in ("", "settings/")]
    everything = stored + recent_log() + "".join(page.response.text for page in pages)
    assert added.name in stored and ANN not in everything and READER not in everything


def test_deactivating_a_person_deletes_their_links(added, person):
    added.allow(person).web.submit(added.link, token=ANN)
    people.deactivate(COMMAND_LINE, person.user)
    assert person.user.linked_servers == () and not Link.objects.filter(owner=person.user).exists()


def test_someone_who_may_not_use_a_server_cannot_link_it(added, outsider):
    assert outsider.web.get(added.link).status == 404
    assert added.name not in outsider.web.get("/links/").text


def test_without_a_secret_the_tools_are_read_once_an_admin_links(servers, admin):
    remote = servers.remote(tokens={f"Bearer {ANN}"})
    with pytest.raises(Refusal, match="asks for a sign-in"):
        servers.add(remote)
    added = servers.add(remote, auth="personal")
    assert (
        added.row.health == "needs a link" and "Link your account" in admin.web.get(added.page).text
    )
    admin.web.submit(f"/links/{added.name}/", token=ANN)
    until(lambda: added.row.tools.count() == 3)


def test_a_shared_secret_is_replaced_from_the_next_call(servers, person, admin):
    added = servers.add(secret=ANN)
    assistant = added.key(person)
    admin.web.submit(added.page + "settings/", secret=BOB)
    admin.web.submit(added.page + "settings/", timeout_seconds=5)
    assistant.result(f"{added.name}_echo")
    assert added.remote.calls[0].headers["Authorization"] == f"Bearer {BOB}"


@pytest.mark.parametrize(
    ("own", "named", "allowed"),
    [("public", "public", True), ("public", "loopback", False), ("public", "private", False), ("private", "private", True), ("private", "loopback", False), ("link-local", "link-local", False)],
)  # fmt: skip
def test_metadata_cannot_send_us_to_a_more_private_network(monkeypatch, own, named, allowed):
    """Names are resolved by a stand-in, and nothing is connected to."""
    addresses = {"public": "1.2.3.4", "loopback": "::ffff:127.0.0.1", "private": "10.1.2.3", "link-local": "fe80::1"}  # fmt: skip

    def resolve(host, *_, **__):
        return [(0, 0, 0, "", (addresses[host.split(".")[0]], 0))]

    monkeypatch.setattr("socket.getaddrinfo", resolve)
    check = oauth_client.require_allowed(f"https://{own}.mcp.test/", f"https://{named}.auth.test/")
    try:
        on_a_thread(lambda: asyncio.run(check))
    except OAuthError:
        assert not allowed
    else:
        assert allowed


def test_tools_are_read_with_the_next_account_when_one_is_refused(servers, person, admin):
    remote = servers.remote(tokens={f"Bearer {ANN}", f"Bearer {BOB}"})
    added = servers.add(remote, auth="personal")
    for someone, token in ((admin, ANN), (added.allow(person), BOB)):
        someone.web.submit(f"/links/{added.name}/", token=token)
    remote.tokens.remove(f"Bearer {ANN}")
    assert added.sync().row.health == "healthy"
    remote.tokens.clear()
    until(lambda: f"{admin.email}, {person.email}" in added.sync().row.problem)
