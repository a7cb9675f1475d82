"""Who is told of what, and how often."""

import uuid
from unittest import mock

import pytest
from django.db import transaction
from django.test import override_settings

from studio.accounts.permissions import COMMAND_LINE, Actor
from studio.activity import calllog, networks
from studio.activity.models import KeyNetwork
from studio.credentials.limits import Limits
from studio.credentials.models import PausedBy
from studio.flows import keys, pausing, people, revocation
from studio.generations.models import Worker
from studio.notifications.models import Delivery
from studio.ops import alerts
from tests.api.support import Api, unique
from tests.support import oauth
from tests.support.installation import until
from tests.support.mcp_server import tool
from tests.support.notices import kinds_told, notices_of
from tests.support.web import Visitor


def test_a_leak_is_told_once_without_the_key(person):
    key = person.key(name="Deploy")
    for _ in range(2):
        Visitor(person.url).submit("/leaked", text=key.secret)
    [notice] = notices_of(person)
    assert notice.title == f"The key “Deploy” of {person.email} was reported as leaked"
    assert (notice.kind, notice.path) == ("leak.reported", key.page)


def test_a_leaked_api_token_is_told_to_every_admin(admin, new_person):
    other = new_person(admin=True)
    revocation.report_leaks(COMMAND_LINE, [Api.of(admin).secret])
    assert kinds_told(admin, "leak") == kinds_told(other, "leak") == ["leak.reported"]


def test_a_revocation_or_pause_is_told_unless_it_is_ones_own(person, admin):
    mine, theirs = person.key(), person.key()
    person.web.submit(mine.page + "pause/")
    person.web.submit(mine.page + "revoke/")
    connection = oauth.connect(person)
    connection.post("/revoke", token=connection.tokens["refresh_token"])
    assert connection.assistant.status() == 401 and kinds_told(person) == []
    admin.web.submit(theirs.page + "pause/", reason=f"Seen in a log: {theirs.secret}")
    admin.web.submit(theirs.page + "resume/")
    admin.web.submit(theirs.page + "revoke/")
    paused, revoked = notices_of(person)
    assert (paused.kind, revoked.kind) == ("credential.paused", "credential.revoked")
    assert paused.body == f"By {admin.email}. Seen in a log: stk_[removed]"


@pytest.mark.parametrize(("batch", "title"), [(500, "5 credentials of"), (2, "Credentials of")])
def test_many_at_once_are_one_notice(person, batch, title):
    ids = [person.key().credential.pk for _ in range(5)]
    with mock.patch.object(revocation, "_BATCH", batch):
        revocation.revoke_ids(COMMAND_LINE, ids)
    [notice] = notices_of(person)
    assert notice.title == f"{title} {person.email} were revoked"


def test_a_change_that_is_rolled_back_tells_nobody(person, admin):
    key = person.key().credential
    with transaction.atomic():
        pausing.pause(Actor.person(admin.user), [key.pk], PausedBy.ADMIN)
        assert kinds_told(person)
        transaction.set_rollback(True)
    Api.of(admin)("POST", f"credentials/{key.pk}/revoke?dry_run=true")
    assert kinds_told(person) == []


def test_a_service_accounts_notices_go_to_its_leads(new_team, new_person, admin):
    lead = new_person(team=(team := new_team())).made_lead()
    bot = people.create_service(COMMAND_LINE, unique(), team=team)
    revocation.revoke(
        COMMAND_LINE, keys.issue(COMMAND_LINE, bot, "CI", Limits(("read",))).credential
    )
    assert (kinds_told(lead), kinds_told(admin, "credential")) == (["credential.revoked"], [])


def test_a_budget_is_told_when_nearly_and_when_wholly_spent(person):
    key, seen = person.key(budget=10), []
    for _ in range(10):
        key.start()
        seen.append(len(kinds_told(person)))
    key.error("generate", modelId="qr-code", prompt="more")
    assert seen == [0] * 7 + [1, 1, 2] and kinds_told(person) == ["budget.low", "budget.spent"]


def test_a_budget_that_cannot_cover_another_call_counts_as_spent(servers, person):
    added = servers.add()
    added.set_tool("echo", price=6)
    added.key(person, budget=10).result(f"{added.name}_echo")
    [notice] = notices_of(person, "budget")
    assert notice.kind == "budget.spent" and notice.body.startswith("4 of 10 credits are left.")


def test_an_allowance_and_a_cap(new_team, new_person):
    team = new_team(monthly_cap=5, allowance=5)
    member, lead = new_person(team=team), new_person(team=team).made_lead()
    key = member.key()
    for _ in range(5):
        key.start()
    assert kinds_told(member) == ["allowance.low", "allowance.spent"]
    assert kinds_told(lead) == ["cap.low", "cap.spent"]


def used_from(credential_id, *addresses, reason=None):
    for address in addresses:
        calllog.add(calllog.CallRecord(address, credential_id=credential_id, reason=reason))
    calllog.flush()
    alerts.announce_networks()
    until(
        lambda: not KeyNetwork.objects.filter(credential_id=credential_id, announced=False).exists()
    )


def test_a_new_network_is_told_but_not_the_first_nor_a_neighbour(person):
    key, connection = person.key().credential.pk, oauth.connect(person).assistant.credential.pk
    used_from(key, "192.0.2.7", "192.0.2.200")
    used_from(key, "203.0.113.1", reason=calllog.Reason.ADDRESS)
    used_from(connection, "192.0.2.7", "198.51.100.1")
    assert kinds_told(person) == []
    used_from(key, "2001:db8:1:2::9", "2001:db8:1:3::1", "192.0.2.8")
    assert [n.body.split(". ")[0] for n in notices_of(person)] == ["The network is 2001:db8:1::/48"]
    used_from(key, *(f"10.0.{n}.1" for n in range(20)))
    assert len(told := notices_of(person)) == alerts.NETWORK_NOTICES_A_DAY
    assert "Any more today" in told[-1].body
    assert networks.network_of("::ffff:192.0.2.1") == "192.0.2.0/24"


def test_a_burst_of_refusals_is_told_once(person, admin):
    key = person.key("read")

    def refuse(times):
        for _ in range(times):
            key.attempt("generate")
        calllog.flush()
        alerts.announce_bursts()

    refuse(alerts.BURST - 1)
    assert kinds_told(person) == []
    refuse(1), refuse(alerts.BURST)
    assert kinds_told(person) == ["refusals.burst"]
    assert [n.path for n in notices_of(admin, "refusals")].count(key.page) == 1


def test_definitions_to_review_and_then_new_tools_on_offer(servers, new_person, admin):
    added = servers.add()
    offered, taking, narrow = new_person(), new_person(), new_person()
    added.key(offered), added.key(offered), added.key(taking, new_tools=True)
    added.key(narrow, f"{added.name}:write")
    added.remote.tools.append(tool("search"))
    for _ in range(3):
        added.remote.tools[-1]["description"] = uuid.uuid4().hex
        added.sync()
    [review] = notices_of(admin, "review")
    assert review.body == f"{added.name}_search." and kinds_told(offered) == []
    added.accept()
    assert [kinds_told(p) for p in (offered, taking, narrow)] == [["tools.offered"], [], []]


def test_a_server_going_down_and_coming_back(servers, admin):
    added = servers.add()
    added.remote.tokens = []
    added.sync().sync()
    added.remote.tokens = None
    added.sync().sync()
    told = [n for n in notices_of(admin, "server") if n.facts["server"] == added.name]
    assert [notice.kind for notice in told] == ["server.down", "server.up"]
    assert "127.0.0.1" not in told[0].title + told[0].body


def test_no_worker_alive_and_one_again(admin):
    with mock.patch.object(Worker, "alive", Worker.objects.none):
        alerts.watch_workers()
        assert kinds_told(admin, "worker") == []
        with mock.patch.object(alerts, "WORKER_GRACE_SECONDS", 0):
            alerts.watch_workers(), alerts.watch_workers()
    until(lambda: alerts.watch_workers() or len(kinds_told(admin, "worker")) == 2)
    assert kinds_told(admin, "worker") == ["worker.down", "worker.up"]


def test_the_inbox_counts_what_is_unread_and_shows_names_as_text(person, outsider):
    revocation.revoke(COMMAND_LINE, person.key(name="<i>Laptop</i>").credential)
    assert person.web.get("/keys/").one("#unread").get_text() == "1 unread"
    page = person.web.get("/notices/")
    assert "<i>Laptop</i>" in page.one(".unread").get_text() and not page.html.select("main i")
    assert not person.web.get("/notices/").html.select("#unread, .unread")
    assert "Nothing to tell" in outsider.web.get("/notices/").text


def test_mail_can_be_turned_off_except_for_a_leak(person):
    person.web.submit("/notices/mail/", topics=["approval"])
    first, second = person.key(), person.key()
    with override_settings(MAIL_ENABLED=True), transaction.atomic():
        revocation.revoke(COMMAND_LINE, first.credential)
        revocation.report_leaks(COMMAND_LINE, [second.secret])
        mailed = list(Delivery.objects.filter(person=person.user).values_list("notice__kind"))
        assert mailed == [("leak.reported",)] and len(kinds_told(person)) == 2
        transaction.set_rollback(True)


def test_a_price_that_the_budget_refuses_is_told_once(servers, person):
    added = servers.add()
    added.set_tool("echo", price=40)
    key = added.key(person, budget=30)
    for _ in range(2):
        assert "budget" in key.error(f"{added.name}_echo")
    assert kinds_told(person, "budget") == ["budget.spent"]
