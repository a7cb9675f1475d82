"""The call log, events, exports, and least privilege worked out from them."""

import json
from collections import Counter
from datetime import timedelta

import pytest
from django.db.models.functions import TruncMinute
from django.forms.models import model_to_dict
from django.utils import timezone

from studio.activity import calllog, usage
from studio.activity.models import Call, Event, RefusalTally, Use
from tests.support.assistant import http
from tests.support.call_log import logged
from tests.support.installation import until


def test_every_list_call_and_refusal_without_the_callers_words(person):
    assistant = person.key("models generate")
    assistant.tools()
    assistant.start(prompt="private words")
    assistant.attempt("get_credits")
    assistant.attempt("private_words")
    assistant.error("generate", modelId="qr-code", private_words=1)
    person.web.submit(assistant.page + "revoke/")
    assistant.status()
    calls = logged(assistant, 6)
    assert [(call.tool, call.outcome, call.reason) for call in calls] == [
        ("tools/list", "ok", ""),
        ("generate", "ok", ""),
        ("get_credits", "refused", "scope"),
        ("tools/call", "refused", "unknown_tool"),
        ("generate", "error", "invalid"),
        ("", "refused", "revoked"),
    ]
    assert all(call.duration_ms > 0 and call.address == "127.0.0.1" for call in calls)
    assert abs(calls[0].at - timezone.now()) < timedelta(minutes=5)
    assert "private" not in str(list(map(model_to_dict, calls)))
    totals = [
        total.get_text() for total in person.web.get(assistant.page).html.select(".chart strong")
    ]
    assert totals[:2] == ["5", "3"]


def test_filters_and_privacy(person, assistant, outsider, admin):
    assistant.credits()
    assistant.attempt("nothing")
    logged(assistant, 2)

    def rows(someone, path="/activity/", **query):
        return len(someone.web.get(path, params=query).html.select("tbody tr"))

    today = timezone.now().date()
    assert rows(person) == rows(person, since=today - timedelta(days=1)) == 2
    assert rows(person, outcome="refused") == rows(person, tool="get_credits") == 1
    assert (rows(person, credential="a KEY"), rows(person, credential="other")) == (2, 0)
    assert rows(person, credential="a key", tool="get_credits") == 1
    assert rows(person, credential="a key", tool="generate") == 0
    assert rows(person, until=today - timedelta(days=2)) == 0
    assert (
        rows(outsider, credential=assistant.credential.pk)
        == rows(outsider, person=person.email)
        == 0
    )
    assert rows(admin, "/admin/activity/", person=person.email) == 2
    assert rows(admin, "/admin/activity/", person="nobody@example.com") == 0
    assert "Issued key" in person.web.get("/activity/?show=changes").text
    assert person.email not in outsider.web.http.get("/activity/export/?show=changes").text


def test_anonymous_noise_is_counted_but_not_stored(site):
    def tallied():
        return sum(
            RefusalTally.objects.filter(name="no_credential").values_list("count", flat=True)
        )

    began, before = timezone.now(), tallied()
    for _ in range(300):
        http.post(f"{site.url}/mcp")
    until(lambda: tallied() >= before + 300)
    # The manual promises 30 rows a minute. Earlier tests may have used some of this minute's.
    anonymous = Call.objects.filter(owner=None).annotate(minute=TruncMinute("at"))
    ours = Counter(call.minute for call in anonymous.filter(at__gte=began))
    everyones = Counter(
        call.minute for call in anonymous.filter(at__gte=began - timedelta(minutes=1))
    )
    assert max(ours.values(), default=0) <= 30 <= max(everyones.values())


def test_an_export_loses_no_row_between_pages(person):
    moment = timezone.now()
    Call.objects.bulk_create(
        Call(at=moment, owner=person.user, outcome="ok", duration_ms=n) for n in range(4100)
    )
    lines = person.web.http.get("/activity/export/?format=jsonl").text.splitlines()
    assert [json.loads(line)["duration_ms"] for line in lines] == list(range(4100))


def test_calls_are_kept_ninety_days(person):
    for days in (89, 91):
        Call.objects.create(
            at=timezone.now() - timedelta(days=days), owner=person.user, duration_ms=days
        )
    calllog.prune()
    assert [call.duration_ms for call in Call.objects.filter(owner=person.user)] == [89]


def test_a_refused_change_leaves_no_event(person):
    key = person.key("read")
    person.web.submit(key.page + "narrow/", scopes=["read", "generate"])
    person.web.accept(person.web.submit(key.page + "narrow/", scopes=[]))
    events = Event.objects.filter(subject=key.credential.pk).order_by("pk")
    assert [(event.action, event.actor) for event in events] == [
        ("key.issued", "command line"),
        ("key.narrowed", person.email),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("order", "kept"),
    [
        ({"modelId": "qr-code", "prompt": "x"}, ["generate"]),
        (
            {"modelId": "qr-code", "prompt": "x", "wait": True},
            ["generate", "wait_generation", "download_output"],
        ),
        ({"modelId": "image-vectorize"}, ["generate", "upload_input"]),
    ],
)
def test_narrowing_to_use_keeps_exactly_what_was_used(person, assistant, order, kept):
    assert not person.web.get(assistant.page).html.select("#advice")
    before = assistant.call("generate", **order)
    logged(assistant, 1)
    page = person.web.get(assistant.page)
    assert f"it used {len(kept)} of its 9 tools" in page.text
    assert not person.web.submit(assistant.page + "narrow-to-use/").html.select("#advice")
    assert assistant.tool_names() == kept
    assert assistant.call("generate", **order).keys() == before.keys()


def test_idle_and_never_used_are_flagged(person, assistant):
    assert "Never used" in person.web.get("/keys/").text
    assistant.credits()
    until(lambda: usage.last_use(assistant.credential.pk))
    assert "just now" in person.web.get("/keys/").text
    long_ago = timezone.now() - timedelta(days=40)
    Use.objects.filter(credential_id=assistant.credential.pk).update(
        day=long_ago.date(), last_at=long_ago
    )
    assert "Idle" in person.web.get("/keys/").text


def test_narrowing_to_use_shows_its_warnings_first(person, assistant):
    assistant.start()
    logged(assistant, 1)
    dialog = person.web.get(assistant.page + "narrow-to-use/").text
    assert "Keeps generate Loses list_models" in dialog
    assert "but not follow it" in dialog and "under a week" in dialog


def test_an_export_with_a_bad_filter_is_refused_rather_than_empty(person):
    assert "Nothing was exported. From:" in person.web.get("/activity/export/?since=x").text


def test_changes_by_who_made_them(admin, person, assistant):
    admin.web.submit(assistant.page + "revoke/")

    def first_words(actor):
        page = person.web.get("/activity/", params={"show": "changes", "actor": actor})
        return [row.get_text().split()[0] for row in page.html.select(".lines li")]

    assert first_words(admin.email.upper()) == first_words(admin.email[:9]) == ["Revoked"]
    assert first_words("Command line") == ["Issued", "Granted", "Added"]
    assert first_words("nobody") == []


@pytest.mark.slow
def test_a_streamed_call_is_logged_as_it_ended(assistant):
    reserved = assistant.reserve()["generationId"]
    accept = {"Accept": "application/json, text/event-stream"}
    for arguments in ({"generationId": reserved, "timeoutSeconds": 1}, {"generationId": "none"}):
        call = {"name": "wait_generation", "arguments": arguments, "_meta": {"progressToken": 1}}
        assistant.post("tools/call", call, accept)
    with assistant.open_wait(reserved):
        pass
    _, answered, failed, dropped = logged(assistant, 4)
    assert (answered.outcome, failed.outcome) == ("ok", "error")
    assert dropped.outcome != "ok" and dropped.reason == "disconnected"
