"""One Scope Studio in front of another, at which each person links an account with OAuth.

The `server` is the one behind. Cookies ignore ports, so the one in front is reached as localhost.
"""

import json
import re
import threading
from contextlib import ExitStack

import pytest
from django.utils import timezone
from mcp.client.oauth import issuer_hash
from playwright.sync_api import expect

from studio.oauth.models import AccessToken, RefreshToken
from tests.support.assistant import Assistant, at_once
from tests.support.installation import Installation, free_port
from tests.support.members import members_of
from tests.support.oauth import query_of
from tests.support.processes import AssistantAt, connection_to

pytestmark = pytest.mark.slow

BALANCE = "other_get_credits"
EXPIRE_GRANTS = """
import json
from studio.servers.models import Link
for link in Link.objects.filter(owner__email__in={emails}):
    grant = json.loads(link.secret["grant"])
    for moment in ("issued_at", "expires_at"):
        grant["tokens"][moment] -= 7200
    link.secret = dict(grant=json.dumps(grant))
    link.save()
"""
READ_EVERYTHING = """
import json
from studio.servers.models import Link
from tests.end_to_end.test_no_secret_in_clear import everything_stored
grants = [link.secret["grant"] for link in Link.objects.all()]
print(json.dumps([" ".join(grants), "".join(everything_stored())]))
"""


class Front:
    def __init__(self, installation, running, url):
        self.installation, self.running, self.url = installation, running, url
        self.admin, *self._unused = members_of(installation, url, 10)

    def new_member(self):
        return self._unused.pop()

    def add(self, name, behind, *options, **variables):
        where = ("--url", f"{behind.url}/mcp", "--auth", "oauth", *options)
        done = self.installation.run("server", "add", name, *where, **variables)
        assert done.returncode == 0, done.stderr
        assert f"{self.url}/links/{name}/" in done.stdout

    def offer_its_tools(self, name):
        """They can be read once an account is linked."""
        self.installation.json("server", "sync", name)
        self.installation.json("server", "accept", name, "--for-everyone")


class Couple:
    """A person in front, and the account behind that is theirs."""

    def __init__(self, member, account, name="other"):
        self.member, self.account, self.name = member, account, name

    def with_key(self):
        secret, self.preview = self.member.key(f"{self.name}:read")
        self.assistant = Assistant(self.member.url, secret)
        return self

    @property
    def connection(self):
        return self.account.user.credentials.latest("created_at")

    @property
    def refreshes(self):
        return RefreshToken.objects.filter(user=self.account.user).count() - 1

    def browser(self, new_tab):
        """One that is signed in at both."""
        tab = new_tab(self.account)
        cookie = {"name": "studio_session", "value": self.member.session_key}
        tab.context.add_cookies([cookie | {"url": self.member.url}])
        return tab

    def link(self, tab):
        """From the page on which to link."""
        tab.get_by_role("button", name=f"Sign in to {self.name}").click()
        tab.wait_for_url(f"{self.account.url}/authorize?*")
        expect(tab.get_by_text(self.account.email).first).to_be_visible()
        tab.get_by_role("button", name="Allow").click()
        expect(tab.get_by_text(f"Linked your {self.name} account.")).to_be_visible()

    def link_by_forms(self):
        """Returns the address that the sign-in came back to."""
        consent = self.member.web.submit(f"/links/{self.name}/", follow=False).location
        back = self.account.web.submit(consent, follow=False, allow="").location
        assert f"Linked your {self.name} account." in self.member.web.get(back, follow=True).text
        return back

    def balance(self):
        return self.assistant.call(f"{self.name}_get_credits")["balance"]

    def assert_withheld_and_offered(self):
        page, link = self.member.web.get(self.preview), f"/links/{self.name}/"
        assert self.assistant.tool_names() == page.values("data-tool") == []
        assert BALANCE in page.values("data-withheld")
        assert page.one("[data-offers-link] a")["href"] == link
        assert self.member.url + link in self.assistant.attempt(BALANCE).json()["error"]["message"]


@pytest.fixture(scope="module")
def front(server, new_person, blank, tmp_path_factory):
    url = f"http://localhost:{(port := free_port())}"
    installation = Installation(tmp_path_factory.mktemp("front"), blank, STUDIO_URL=url)
    with installation.serving("--workers", "2", "--no-worker", port=port) as running:
        front = Front(installation, running, url)
        front.add("other", server)
        Couple(front.admin, new_person()).link_by_forms()
        front.offer_its_tools("other")
        yield front
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def new_couple(front, new_person):
    return lambda credits: Couple(front.new_member(), new_person(credits=credits)).with_key()


def ten_balances_at_once(front, couple):
    """Five from each web process."""
    webs, together = front.running.children("web"), threading.Barrier(10)
    with ExitStack() as stack:
        connections = [connection_to(web, front.url) for web in webs * 5]
        for connection in connections:
            stack.callback(connection.close)

        def balance(number):
            assistant = AssistantAt(connections[number], couple.assistant.secret)
            together.wait(60)
            return assistant.call(BALANCE)["balance"]

        return at_once(10, balance)


def test_two_people_link_in_a_browser_and_each_sees_their_own_balance(front, new_couple, new_tab):
    couples = {credits: new_couple(credits) for credits in (11, 22)}
    for credits, couple in couples.items():
        couple.assert_withheld_and_offered()
        tab = couple.browser(new_tab)
        tab.goto(f"{front.url}/links/")
        tab.locator("[data-server=other]").get_by_role("link", name="Link").click()
        couple.link(tab)
        assert couple.balance() == credits and couple.refreshes == 0

    def expire_by_our_clock():
        emails = [couple.member.email for couple in couples.values()]
        front.installation.python(EXPIRE_GRANTS.format(emails=emails))

    def expire_behind():
        users = [couple.account.user for couple in couples.values()]
        AccessToken.objects.filter(user__in=users).update(expires=timezone.now())

    for refreshes, expire in enumerate([expire_by_our_clock, expire_behind], 1):
        expire()
        for credits, couple in couples.items():
            assert ten_balances_at_once(front, couple) == [credits] * 10
            assert couple.refreshes == refreshes, expire.__name__


def test_a_grant_revoked_there_withholds_the_tools_and_offers_the_link_again(front, new_couple):
    couple, bystander = new_couple(33), new_couple(44)
    for each in (couple, bystander):
        each.link_by_forms()
    assert couple.balance() == 33
    couple.account.web.submit(couple.connection.get_absolute_url() + "revoke/")

    said = couple.assistant.error(BALANCE)
    assert "did not run" in said and f"{front.url}/links/other/" in said
    couple.assert_withheld_and_offered()
    assert "Link again" in couple.member.web.get("/links/").one("[data-server=other]").get_text()
    assert bystander.balance() == 44
    couple.link_by_forms()
    assert couple.balance() == 33


def test_unlinking_revokes_the_grant_there(front, new_couple, new_tab):
    couple = new_couple(55)
    couple.link_by_forms()
    assert couple.balance() == 55 and not couple.connection.ended
    tab = couple.browser(new_tab)
    tab.goto(f"{front.url}/links/")
    tab.get_by_role("button", name="Unlink").click()
    tab.locator("#modal").get_by_role("button", name="Unlink").click()
    expect(tab.get_by_text("Unlinked your other account.")).to_be_visible()
    assert couple.connection.ended
    couple.assert_withheld_and_offered()


def test_a_registered_client_links_and_refreshes_and_no_secret_is_in_clear(
    front, server, admin, new_person
):
    redirect_uri = f"{front.url}/links/known/{issuer_hash(server.url)}/"
    page = admin.web.submit(
        "/admin/clients/new/", name="Front", redirect_uris=redirect_uri, confidential="on"
    )
    client_id, secret = (page.one(f"#client-{part}").get_text() for part in ("id", "secret"))
    front.add("known", server, "--client-id", client_id, "--secret-env", "ITS", ITS=secret)
    couple = Couple(front.admin, new_person(credits=66), "known")
    back = couple.link_by_forms()
    front.offer_its_tools("known")
    assert couple.connection.connection.client.client_id == client_id
    assert couple.with_key().balance() == 66
    AccessToken.objects.filter(user=couple.account.user).update(expires=timezone.now())
    assert (couple.balance(), couple.refreshes) == (66, 1)

    grants, stored = json.loads(front.installation.python(READ_EVERYTHING))
    exported = front.installation.run("activity", "export", "--format", "jsonl").stdout
    pages = [
        front.admin.web.get(path).response.text for path in ("/links/", "/admin/server/known/")
    ]
    kept = "".join([stored, exported, *pages, front.running.log, server.log])
    assert front.admin.email in stored and "link.created" in stored
    # By their form, so that the tokens which have since been replaced are found too.
    token = re.compile(r"\bst([ar])_[\w-]{40}")
    assert set(token.findall(grants)) == {"a", "r"} and not token.search(kept)
    assert secret not in kept and query_of(back)["code"] not in kept
