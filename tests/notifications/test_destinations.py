"""Destinations: what each is sent, retries, and adding one through each interface."""

import json
import threading
from unittest import mock

import pytest
from django.db import connection, transaction
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from studio.accounts.permissions import COMMAND_LINE
from studio.errors import Refusal
from studio.flows import revocation, teams
from studio.notifications import delivery, destinations, webhooks
from studio.notifications.models import Destination
from tests.api.support import Api, unique
from tests.support.approvals import ask
from tests.support.command_line import run_command
from tests.support.engines import status
from tests.support.installation import until
from tests.support.notices import Receiver

HOSTILE = "@channel <!here> <@U123> [Approve](https://example.org)"


@pytest.fixture
def receiver(site):
    with Receiver() as running:
        yield running


def revoke(person, name="A key"):
    revocation.revoke(COMMAND_LINE, (key := person.key(name=name)).credential)
    return key.credential.pk


def attempts(receiver, count):
    """Returns the one delivery, once it has been tried that often."""
    return until(receiver.destination.deliveries.filter(attempts=count).first)


def test_a_webhook_is_signed_and_holds_no_prompt_and_pings_nobody(receiver, person):
    receiver.add(events=["approval"])
    key = person.key(name=HOSTILE, ask_first=("generate",))
    approval = ask(key, "generate", modelId="qr-code", prompt="a private prompt")
    data = receiver.event("approval.requested", approval=approval.pk)["data"]
    assert data["url"] == person.url + approval.get_absolute_url()
    assert (data["person"], data["credential"], data["tool"]) == (
        person.email,
        key.credential.pk,
        "generate",
    )
    text = json.dumps(data, ensure_ascii=False)
    for word in ("private prompt", key.secret, "@channel", "<!", "<@", "](", "https://example.org"):
        assert word not in text
    receiver.secret = webhooks.new_secret()
    with pytest.raises(WebhookVerificationError):
        receiver.events()


def test_a_teams_destination_hears_only_of_its_members_and_its_events(
    receiver, new_team, new_person
):
    team = new_team()
    member, stranger = new_person(team=team), new_person()
    receiver.add(team=team, events=["Credentials"])
    revoke(stranger)
    revocation.report_leaks(COMMAND_LINE, [member.key().secret])
    receiver.event("credential.revoked", credential=revoke(member), team=team.name)
    assert receiver.destination.deliveries.count() == 1
    with pytest.raises(Refusal, match="concerns the installation"):
        destinations.change(COMMAND_LINE, receiver.destination, team, ["engine"])
    member.change(team=None)
    with pytest.raises(Refusal, match="has destinations"):
        teams.remove(COMMAND_LINE, team)


def test_a_failure_is_retried_under_the_same_id_and_at_last_given_up(receiver, person, admin):
    receiver.add(events=["credential"]).script("/hook", status(500, {"secret": "theirs"}))
    revoke(person)
    failed = attempts(receiver, 1)
    assert (failed.status, failed.problem) == ("retrying", "It answered HTTP 500.")
    assert "Notices are not reaching" in admin.web.get("/admin/").text
    receiver.destination.deliveries.update(due_at=timezone.now())
    assert attempts(receiver, 2).status == "delivered"
    assert len({seen.headers["webhook-id"] for seen in receiver.seen}) == 1
    receiver.script("/hook", lambda _, reply: reply.send(b"", 302, {"Location": "/elsewhere"}))
    last = {"attempts": len(delivery.RETRY_SECONDS), "due_at": timezone.now(), "state": "waiting"}
    receiver.destination.deliveries.update(**last)
    given_up = attempts(receiver, len(delivery.RETRY_SECONDS) + 1)
    assert (given_up.status, given_up.due_at, len(receiver.seen)) == ("failed", None, 3)


def test_one_that_hangs_delays_no_other_and_no_job(receiver, person):
    released = threading.Event()
    with Receiver() as hanging:
        hanging.add(events=["credential"]).script("/hook", lambda *_: released.wait(60))
        receiver.add(events=["credential"])
        revoke(person)
        until(lambda: hanging.seen)
        receiver.event("credential.revoked", credential=revoke(person))
        key = person.key()
        assert (
            key.output(key.start())
            and not hanging.destination.deliveries.exclude(attempts=0).exists()
        )
        released.set()


def test_a_receiver_that_never_answers_runs_out_of_time(receiver, person):
    receiver.add(events=["credential"]).script("/hook", lambda *_: receiver.closing.wait(60))
    with mock.patch.object(webhooks, "TIMEOUT_SECONDS", 0.2):
        revoke(person)
        assert "did not answer within" in attempts(receiver, 1).problem


@pytest.mark.slow
@pytest.mark.parametrize(
    "url", ["ntfy://{}/alerts?mode=private", "mmost://{}/a-token", "json://{}/"]
)
def test_apprise_gets_what_is_due_together_as_one_inert_message(receiver, new_person, url):
    receiver.add(url.format(receiver.url.removeprefix("http://")), events=["credential"])
    first, second = new_person(), new_person()
    with transaction.atomic():
        revoke(first, HOSTILE), revoke(second)
    until(lambda: receiver.destination.deliveries.filter(state="delivered").count() == 2)
    [seen] = receiver.seen
    text = json.dumps(seen.json, ensure_ascii=False)
    assert "and 1 more" in text and text.count(f"{first.url}/credentials/") == 2
    assert "channel" in text and not any(word in text for word in ("@channel", "<!", "<@"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "url",
    [
        "",
        "hooks.example.com/x",
        "https://",
        "nosuch://a/b",
        "slack://",
        "dbus://",
        "syslog://",
        '" SYSLOG://"',
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Refusal) as refused:
        destinations.read_address(url)
    assert refused.value.field == "url" and "hooks.example" not in str(refused.value)


@pytest.mark.slow
def test_apprise_reads_no_file_of_this_machine(receiver, tmp_path):
    (template := tmp_path / "private.json").write_text('{"text": "from a file"}')
    host = receiver.url.removeprefix("http://")
    try:
        receiver.add(f"workflow://{host}/a/b?template={template}")
    except Refusal:
        return
    assert destinations.send_test(COMMAND_LINE, receiver.destination, wait=True).problem
    assert receiver.seen == []


def test_on_the_page(receiver, admin):
    name, url = unique(), f"{receiver.url}/hook/a-secret-path"
    made = admin.web.submit(
        "/admin/settings/destinations/new/",
        url=f" {url}\n",
        name=name,
        only_some="on",
        events=["leak"],
    )
    receiver.destination, receiver.secret = destinations.find(name), made.one("#secret").get_text()
    path = receiver.destination.get_absolute_url()
    admin.web.submit(path)
    receiver.event("test.sent")
    page = until(lambda: (shown := admin.web.get(path)).html.select("#log .good") and shown)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM notifications_destination")
        stored = str(cursor.fetchall())
    for text in (page.response.text, admin.web.get("/admin/activity/?show=changes").text, stored):
        assert name in text and "a-secret-path" not in text and receiver.secret not in text
    admin.web.submit(path + "remove/")
    assert not Destination.objects.filter(name=name).exists()


def test_on_the_command_line(receiver, capsys):
    made = json.loads(
        run_command(f"notify add {receiver.url}/hook --events leak,approvals --json", capsys)[1]
    )
    name = made["name"]
    receiver.destination, receiver.secret = destinations.find(name), made["secret"]
    assert name.startswith("webhook-127-0-0-1") and made["events"] == ["approval", "leak"]
    assert run_command(f"notify test {name}", capsys)[0] == 0 and receiver.event("test.sent")
    receiver.script("/hook", status(404, {}))
    assert run_command(f"notify test {name}", capsys) == (
        1,
        f"Error: The test did not reach {name}. It answered HTTP 404.\n",
    )
    assert [
        r["status"] for r in json.loads(run_command(f"notify log {name} --json", capsys)[1])
    ] == ["failed", "delivered"]
    assert (
        json.loads(run_command(f"notify set {name} --events all --json", capsys)[1])["events"]
        is None
    )
    assert (
        "not one of the events"
        in run_command(f"notify add {receiver.url} --events laek", capsys)[1]
    )
    assert "/hook" not in run_command("notify list --json", capsys)[1]
    run_command(f"notify remove {name}", capsys)
    assert name not in run_command("notify list", capsys)[1].split()


def test_in_the_api(receiver, admin):
    api, name = Api.of(admin), unique()
    _, made = api.once("PUT", f"destinations/{name}", {"url": receiver.url, "events": ["leak"]})
    receiver.destination, receiver.secret = destinations.find(name), made["secret"]
    assert api.refusal("PUT", f"destinations/{name}", {"url": f"{receiver.url}/other"}) == (
        409,
        "url",
    )
    assert api.refusal("PUT", f"destinations/{name}", {"events": []}) == (422, "events")
    assert api.refusal("PUT", f"destinations/{unique()}", {}) == (422, "url")
    api("POST", f"destinations/{name}/test")
    assert (
        receiver.event("test.sent") and len(api.everything(f"destinations/{name}/deliveries")) == 1
    )
    api.once("PUT", f"destinations/{name}", {"events": None})
    api.once("DELETE", f"destinations/{name}")


@pytest.mark.slow
def test_a_flood_does_not_hide_a_leak(receiver, person):
    receiver.add(receiver.url.replace("http", "json"), events=["credential", "leak"])
    with transaction.atomic():
        for _ in range(12):
            revoke(person)
        revocation.report_leaks(COMMAND_LINE, [person.key(name="Deploy").secret])
    until(lambda: len(receiver.seen) == 2)
    leak, rest = (seen.json for seen in receiver.seen)
    assert "“Deploy”" in leak["title"] and rest["message"].endswith("And 2 more.")
