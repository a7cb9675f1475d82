"""The console's states and name search, and what must hold when there are many credentials."""

import unicodedata

import pytest
from django.utils import timezone

from studio.activity.models import Call, Event
from studio.credentials import keyformat, states
from studio.credentials.models import ID_PATTERN
from tests.support import oauth
from tests.support.past_keys import days, key, many_keys, use


def found(admin, person, **fields):
    page = admin.web.get("/admin/credentials/", params={"person": person.user.pk, **fields})
    rows = page.html.select("tbody tr")
    return [ID_PATTERN.search(row.select_one("a")["href"])[0] for row in rows]


def test_each_state_has_its_credentials_in_its_order(admin, person):
    soon, sooner = (key(person, "Soon", 0, expires_at=days(n)) for n in (5, 2))
    gone, long_gone = (key(person, "Gone", expires_at=days(-n)) for n in (1, 9))
    ended, long_ended = (key(person, "Ended", revoked_at=days(-n)) for n in (1, 9))
    idle, long_idle = (key(person, "Idle", n, created_at=days(-n)) for n in (40, 60))
    unused = key(person, "Unused", created_at=days(-70), budget=3)
    paused = key(person, "Paused", 0, paused_by="owner", paused_at=days(-1), budget=3)
    states.note_use()
    assert {state: found(admin, person, state=state) for state in states.STATES} == {
        "active": [sooner, soon, idle, long_idle, unused],
        "expiring": [sooner, soon],
        "paused": [paused],
        "idle": [long_idle, idle],
        "never used": [unused],
        "no budget": [sooner, soon, idle, long_idle],
        "expired": [gone, long_gone],
        "revoked": [ended, long_ended],
    }
    assert "Longest idle first" in admin.web.get("/admin/credentials/?state=idle").text


def test_a_use_counts_at_once_so_a_bulk_revocation_spares_it(admin, person):
    woken, first_used = key(person, "Woken", 50), key(person, "New")
    states.note_use()
    for state, pk in (("idle", woken), ("never used", first_used)):
        assert found(admin, person, state=state) == [pk]
        use(pk, timezone.now())
        assert found(admin, person, state=state) == []
    states.note_use()
    assert set(person.user.credentials.values_list("used_on", flat=True)) == {days(0).date()}


@pytest.mark.parametrize("typed", ["ÉCOLE", unicodedata.normalize("NFD", "école"), "STRASSE", "0%"])
def test_a_name_is_found_however_it_is_typed(admin, person, typed):
    assistant = person.key(name="Before")
    key(person, "Ecole 100")
    person.web.submit(assistant.page + "rename/", name="École, Straße 100%")
    assert found(admin, person, q=typed) == [assistant.credential.pk]
    assert found(admin, person, q="before") == []


def test_activity_by_a_name_that_many_share_leaves_none_out(person, outsider):
    named = [*many_keys(person, 600, "Shared name"), *many_keys(outsider, 1, "Shared name")]
    Call.objects.bulk_create(
        Call(at=days(0), credential_id=c.pk, owner=c.owner, outcome="ok", duration_ms=1)
        for c in [*named, *many_keys(person, 1, "Another")]
    )
    exported = person.web.http.get("/activity/export/?credential=shared&format=jsonl").text
    assert len(exported.splitlines()) == 600


def test_revoking_more_than_one_batch(admin, person, outsider):
    many_keys(person, 1201, "One of many")
    bystander = outsider.key(name="One of many")
    fields = {"which": "matching", "person": person.user.pk, "state": "active"}
    assert (
        "Revoked 1,201"
        in admin.web.submit(admin.web.post("/admin/credentials/revoke/", fields)).text
    )
    assert not person.user.credentials.live().exists() and bystander.status() == 200
    assert Event.objects.filter(owner=person.user, action="key.revoked").count() == 1201


@pytest.mark.parametrize("between", [" ", ", ", "", '" and "'])
def test_every_pasted_key_is_found(admin, person, between):
    pasted, _ = [person.key(), person.key()], person.key()
    text = between.join([*(key.secret for key in pasted), keyformat.new_key()])
    page = admin.web.submit("/admin/credentials/", q=text)
    assert {box["value"] for box in page.html.select("[name=selected]")} == {
        key.credential.pk for key in pasted
    }


def test_a_name_that_begins_as_a_key_does(admin, person):
    named, _ = key(person, "stk_backup"), key(person, "Another")
    page = admin.web.submit("/admin/credentials/", q="stk_backup", person=person.user.pk)
    assert [box["value"] for box in page.html.select("[name=selected]")] == [named]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/activity/", "credential"),
        ("/admin/activity/", "credential"),
        ("/admin/activity/?show=changes", "actor"),
        ("/admin/credentials/", "q"),
        ("/admin/people/", "q"),
        ("/admin/clients/", "q"),
    ],
)
def test_no_search_puts_a_secret_in_a_url(admin, path, field):
    oauth.Flow(admin)
    known = admin.key().secret
    for secret in (known, known[:-3], keyformat.new_key(), "sts_" + "s3cret" * 7):
        sent = admin.web.submit(path, follow=False, **{field: f"Bearer {secret}"})
        linked = admin.web.get(path, params={field: secret})
        for answer in (sent, linked):
            assert answer.status == 303 and secret[8:20] not in answer.location
