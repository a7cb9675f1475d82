"""A call that asks first: what it is told, and when it runs."""

import json
from datetime import timedelta
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone

from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Event
from studio.approvals import answers, expiry, requests, waiting
from studio.approvals.models import Approval
from studio.credentials.models import PausedBy
from studio.flows import ceilings, credential_edits, pausing, revocation
from studio.generations.models import Generation, MediaModel
from tests.support.approvals import answer, approval_in, ask, repeating, text_of
from tests.support.assistant import HANDSHAKE, MODERN, envelope, http
from tests.support.call_log import logged
from tests.support.engines import OpenAI
from tests.support.every_form import raise_the_price
from tests.support.installation import until
from tests.support.notices import kinds_told

QR = {"modelId": "qr-code", "prompt": "a private prompt"}


@pytest.fixture
def added(servers):
    return servers.add()


@pytest.fixture
def key(added, person):
    made = added.key(person, ask_first=(f"{added.name}:delete",))
    made.drop = f"{added.name}_drop"
    return made


@pytest.fixture
def short_wait():
    with mock.patch.object(waiting, "WAIT_SECONDS", 0.2):
        yield


def send_raw(key, arguments, meta=""):
    body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s%s}}'
    headers = key.headers | {"Content-Type": "application/json"}
    reply = http.post(key.url, content=body % (key.drop, arguments, meta), headers=headers)
    return reply.json()["result"]


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE, "2025-03-26"])
def test_it_asks_waits_and_runs_once(added, person, key, version):
    client = key.using(version=version)
    client.credential = key.credential
    assert key.drop in client.tool_names()
    approval = ask(client, key.drop, path="a.txt")
    assert added.remote.calls == []
    with repeating(client, key.drop, 10, path="a.txt") as repeats:
        answer(person, approval)
        results = [repeat.result() for repeat in repeats]
    assert [call.json["params"]["arguments"] for call in added.remote.calls] == [{"path": "a.txt"}]
    assert sum("Another repeat" in text_of(result) for result in results) == 9
    assert ask(client, key.drop, path="a.txt") != approval


def test_the_sentence_has_the_link_and_other_tools_do_not_ask(added, person, key):
    sentence = key.error(key.drop)
    assert f" {person.url}/approvals/{approval_in(sentence).pk}/ " in sentence
    assert text_of(key.result(f"{added.name}_add")) == "add"
    assert [call.reason for call in logged(key, 2)] == ["asks_first", ""]
    assert "Some tools ask first" in key.post("server/discover").json()["result"]["instructions"]
    assert "ask first" not in person.key().post("server/discover").text


def test_an_approval_is_for_one_credential_tool_and_set_of_arguments(added, person, key):
    answer(person, approval := ask(key, key.drop, path="a", n=1))
    other_key = added.key(person, ask_first=(key.drop, f"{added.name}_add"))
    ask(other_key, key.drop, path="a", n=1)
    for arguments in ({"path": "b", "n": 1}, {"path": "a"}, {"path": "a", "n": "1"}):
        assert ask(key, key.drop, **arguments) != approval
    assert added.remote.calls == []
    assert text_of(send_raw(key, '{ "n": 1, "path": "\\u0061" }')) == "drop"


def test_only_what_was_shown_is_sent(added, person, key):
    shown = '{"id":12345678901234567890123,"x":0.10000000000000000001}'
    approval = approval_in(text_of(send_raw(key, shown)))
    assert "12345678901234567890123" in person.web.get(approval.get_absolute_url()).text
    answer(person, approval)
    # As floats, these are the same numbers.
    assert "asks first" in text_of(send_raw(key, shown.replace("123,", "124,")))
    assert "twice" in text_of(send_raw(key, '{"id":5,' + shown[1:]))
    assert added.remote.calls == []
    send_raw(key, shown, ',"_meta":{"force":true}')
    [call] = added.remote.calls
    assert shown.encode() in call.body and b"force" not in call.body


def test_large_arguments_run_whole_and_larger_ones_are_refused(added, person, key):
    content = "line\n" * 100_000
    approval = ask(key, key.drop, content=content)
    with repeating(key, key.drop, 3, content=content):
        answer(person, approval)
    assert [call.json["params"]["arguments"] for call in added.remote.calls] == [
        {"content": content}
    ]
    assert "at most 1 MiB" in key.error(key.drop, content=content * 3)
    assert "too deeply" in text_of(send_raw(key, '{"a":' + "[" * 300 + "]" * 300 + "}"))


def test_with_no_answer_a_repeat_says_so_and_asks_nothing_new(added, key, short_wait):
    approval = ask(key, key.drop)
    sentence = key.error(key.drop)
    assert "no answer yet" in sentence and approval_in(sentence) == approval


def test_the_assistant_hears_a_denial_and_may_ask_again_later(added, person, key):
    approval = ask(key, key.drop)
    with repeating(key, key.drop) as [repeat]:
        answer(person, approval, "deny", reason="Use the staging copy")
        assert 'The reason given: "Use the staging copy"' in text_of(repeat.result())
    assert "was denied" in key.error(key.drop) and added.remote.calls == []
    approval.refresh_from_db()
    assert approval.expires_at < timezone.now() + requests.DENIAL_STANDS_FOR
    Approval.objects.filter(pk=approval.pk).update(expires_at=timezone.now())
    assert ask(key, key.drop) != approval


def test_for_an_hour_covers_the_tool_until_it_is_ended_or_over(added, person):
    drop, add = f"{added.name}_drop", f"{added.name}_add"
    key = added.key(person, ask_first=(drop, add))
    first, second = ask(key, drop, n=1), ask(key, drop, n=2)
    answer(person, first, "hour")
    for n in (1, 3, 3):
        assert text_of(key.result(drop, n=n)) == "drop"
    ask(key, add)
    assert "Any more will ask again" in answer(person, first, "deny").text
    assert ask(key, drop, n=2) != second
    answer(person, again := ask(key, drop, n=4), "hour")
    key.result(drop, n=4)
    Approval.objects.filter(pk=again.pk).update(standing_until=timezone.now())
    ask(key, drop, n=5)
    assert len(added.remote.calls) == 4


def reword(added, accept):
    added.remote.tools[2]["description"] = "Drops everything."
    return added.sync().accept() if accept else added.sync()


CHANGES = {
    "a lapse": lambda added, key: Approval.objects.filter(credential=key.credential).update(
        expires_at=timezone.now()
    ),
    "a narrowing": lambda added, key: credential_edits.narrow(
        COMMAND_LINE, key.credential, key.credential.limits, days=5
    ),
    "a price rise": lambda added, key: added.set_tool("drop", price=1),
    "a definition that was accepted": lambda added, key: reword(added, True),
    "a definition that awaits review": lambda added, key: reword(added, False),
}


@pytest.mark.parametrize("choice", ["once", "hour"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_answer_means_asking_anew(added, person, key, change, choice):
    answer(person, approval := ask(key, key.drop), choice)
    CHANGES[change](added, key)
    if change == "a lapse":
        Approval.objects.filter(pk=approval.pk).update(
            standing_until=timezone.now() if choice == "hour" else None
        )
    assert ask(key, key.drop) != approval and added.remote.calls == []
    approval.refresh_from_db()
    assert approval.state in ("void", "lapsed") and not approval.encrypted_arguments


ENDINGS = CHANGES | {
    "a revocation": lambda added, key: revocation.revoke(COMMAND_LINE, key.credential),
    "a leak": lambda added, key: revocation.report_leaks(COMMAND_LINE, [key.secret]),
    "a lower ceiling": lambda added, key: ceilings.set_own(
        COMMAND_LINE, key.credential.owner, ("read",)
    ),
    "leaving the tool out": lambda added, key: added.set_tool("drop", left_out=True),
}


@pytest.mark.parametrize("change", ENDINGS)
def test_a_change_before_the_answer_ends_the_wait_and_refuses_the_answer(
    added, person, key, change
):
    approval = ask(key, key.drop)
    stale = person.web.get(approval.get_absolute_url())
    with repeating(key, key.drop) as [repeat]:
        ENDINGS[change](added, key)
        assert "did not run" in person.web.submit(stale, "#form", answer="once").text
        assert repeat.result()["isError"]
    assert added.remote.calls == []


def test_a_pause_while_it_waits_runs_nothing_and_keeps_the_approval(added, person, key):
    approval = ask(key, key.drop)
    with repeating(key, key.drop) as [repeat]:
        pausing.pause(COMMAND_LINE, [key.credential.pk], PausedBy.ADMIN)
        answer(person, approval)
        assert "paused" in text_of(repeat.result()) and added.remote.calls == []
    pausing.resume(COMMAND_LINE, [key.credential.pk])
    assert text_of(key.result(key.drop)) == "drop"


def test_a_repeat_that_was_cancelled_does_not_use_the_approval(added, person, key):
    client, approval = key.using(version=HANDSHAKE), ask(key, key.drop)
    client.credential = key.credential
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    with repeating(client, key.drop) as [repeat]:
        http.post(key.url, json=notice, headers=key.headers).raise_for_status()
        answer(person, approval)
        assert "cancelled" in text_of(repeat.result())
    assert text_of(key.result(key.drop)) == "drop" and len(added.remote.calls) == 1


def elicit(key, modes, **more):
    meta = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": modes}}
    body, headers = envelope("tools/call", {"name": key.drop, "_meta": meta, **more})
    return http.post(key.url, json=body, headers=headers | key.headers).json()["result"]


def test_url_elicitation_is_used_and_its_answer_counts_for_nothing(added, person, key, short_wait):
    first = elicit(key, {"url": {}})
    [request] = first["inputRequests"].values()
    assert (first["resultType"], request["params"]["mode"]) == ("input_required", "url")
    approval = approval_in(request["params"]["url"] + " ")
    for action in ("accept", "decline"):
        said = elicit(key, {"url": {}}, inputResponses={"approval": {"action": action}})
        assert "no answer yet" in text_of(said)
    assert added.remote.calls == []
    answer(person, approval)
    assert (
        text_of(elicit(key, {"url": {}}, inputResponses={"approval": {"action": "accept"}}))
        == "drop"
    )
    assert "asks first" in text_of(elicit(key, {"form": {}}))


def test_a_loop_is_bounded_and_told_once(added, person, key):
    asked = [ask(key, key.drop, n=n) for n in range(requests.MOST_PENDING)]
    assert "10 calls waiting" in key.error(key.drop, n="one more")
    assert kinds_told(person, "approval") == ["approval.requested"]
    ask(added.key(person, ask_first=(key.drop,)), key.drop)
    for approval in asked:
        answers.deny(COMMAND_LINE, approval)
    ask(key, key.drop, n="later")
    assert len(kinds_told(person, "approval")) == 3


def test_arguments_are_encrypted_and_then_erased_and_the_event_stays(person, key):
    def stored():
        with connection.cursor() as cursor:
            cursor.execute("SELECT * FROM approvals_approval WHERE id = %s", [approval.pk])
            return str(cursor.fetchone())

    approval = ask(key, key.drop, path="a-private-path")
    assert "a-private-path" not in stored() and approval.encrypted_arguments in stored()
    encrypted = approval.encrypted_arguments
    answer(person, approval)
    key.result(key.drop, path="a-private-path")
    assert (
        encrypted not in stored() and "erased" in person.web.get(approval.get_absolute_url()).text
    )
    Approval.objects.filter(pk=approval.pk).update(created_at=timezone.now() - timedelta(days=91))
    expiry.prune()
    assert not Approval.objects.filter(pk=approval.pk).exists()
    event = Event.objects.get(subject=key.credential.pk, action="approval.approved")
    assert event.actor == person.email and "a-private-path" not in event.summary


def test_the_scheduler_erases_what_has_lapsed(key):
    row = Approval.objects.filter(pk=ask(key, key.drop, path="a").pk)
    row.update(expires_at=timezone.now())
    until(row.filter(state="lapsed", encrypted_arguments="", in_play=False).exists)


def test_a_generation_holds_nothing_until_it_is_approved(person):
    key = person.key(ask_first=("generate",))
    order = QR | {"idempotencyKey": "once", "wait": True}
    approval = ask(key, "generate", **order)
    assert approval.price == 1 and key.credits() == (100, 0)
    assert not Generation.objects.filter(owner=person.user).exists()
    answer(person, approval)
    made = key.call("generate", **order)
    assert made["status"] == "completed" and key.credits() == (99, 0)
    # Its reply may have been lost, and this starts nothing new.
    assert key.call("generate", **order)["generationId"] == made["generationId"]


def test_nobody_is_asked_about_a_call_that_cannot_run(person):
    key = person.key(ask_first=("generate",))
    assert "Choose from" in key.error("generate", modelId="none")
    assert "Unknown argument" in key.error("generate", **QR, colour="red")
    assert "prompt" in key.error("generate", modelId="qr-code")
    assert not Approval.objects.filter(owner=person.user).exists()


def test_above_a_price_asks_only_for_what_costs_more(person):
    with OpenAI() as engine:
        model, key = engine.add_model(), person.key(ask_above=1)
        key.start()
        order = {"modelId": model, "prompt": "A lighthouse", "wait": True}
        answer(person, approval := ask(key, "generate", **order), "hour")
        assert approval.price == MediaModel.objects.get(pk=model).credits
        raise_the_price(model)()
        answer(person, risen := ask(key, "generate", **order))
        assert risen.price == approval.price + 1 == key.call("generate", **order)["credits"]
    person.assert_ledger_adds_up()


def test_a_visible_tool_is_no_way_round_one_that_asks(person):
    key = person.key(ask_first=("download_output", "get_credits"), budget=1)
    done = key.call("generate", **QR, wait=True)
    assert done["status"] == "completed" and "outputUrl" not in done
    assert "outputUrl" not in json.dumps(key.call("list_generations"))
    assert "left" not in key.error("generate", **QR)
    answer(person, ask(key, "download_output", generationId=done["generationId"]))
    link = key.call("download_output", generationId=done["generationId"])["outputUrl"]
    assert http.get(link).status_code == 200


def test_an_approved_generation_has_its_upload_link_and_no_other(person):
    key, order = (
        person.key(ask_first=("generate",)),
        {"modelId": "image-resize", "options": {"width": 8}},
    )
    order["idempotencyKey"] = "once"
    answer(person, ask(key, "generate", **order))
    for _ in range(2):
        assert http.get(key.call("generate", **order)["uploadUrl"]).status_code == 200
    assert "uploadUrl" not in person.key(ask_first=("upload_input",)).reserve()


def test_a_link_ends_when_its_tool_begins_to_ask(person, assistant):
    link = assistant.reserve()["uploadUrl"]
    person.change({"ask_first": ["upload_input"]})
    assert "now asks first" in http.get(link).text
