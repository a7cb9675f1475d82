"""What holds for every request: tokens, errors, paging and the rate limit."""

from datetime import timedelta
from unittest import mock

import pytest
from django.db import OperationalError
from django.test import override_settings
from django.utils import timezone

from studio.credentials.models import ApiToken, ApiTokenQuerySet
from tests.api.support import Api, unique
from tests.support.assistant import http

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("method", "path", "content", "expected"),
    [
        ("GET", "nothing", None, (404, None)),
        ("GET", "people/", None, (404, None)),
        ("POST", "people", None, (405, None)),
        ("POST", "docs", None, (405, None)),
        ("GET", "people/a%00b", None, (422, "email")),
        ("GET", "people?team=%00", None, (422, "team")),
        ("GET", "people?cursor=abc", None, (422, "cursor")),
        ("GET", "people?limit=0", None, (422, "limit")),
        ("GET", "clients/" + "9" * 30, None, (422, "id")),
        ("GET", "activity?since=0001-01-01T00:00:00%2B05:00", None, (422, "since")),
        ("GET", "spend?month=soon", None, (422, "month")),
        ("PUT", "teams/x?dryrun=true", "{}", (422, "dryrun")),
        ("PUT", "teams/x?dry_run=true&dry_run=false", "{}", (422, "dry_run")),
        ("PUT", "teams/x", "{", (400, None)),
        ("PUT", "teams/x", "[]", (422, None)),
        ("PUT", "teams/x", '{"group": "\\ud800"}', (400, None)),
        ("PUT", "teams/x", '{"group": "\\u0000"}', (422, "group")),
        ("PUT", "teams/x", '{"monthly_cap": 1%s}' % ("0" * 30), (422, "monthly_cap")),
        ("PUT", "teams/x", '{"monthly_cap": true}', (422, "monthly_cap")),
        ("PUT", "teams/x", '{"rules": {"colour": 1}}', (422, "rules.colour")),
        ("PUT", "teams/x", '{"rules": {"scopes": null}}', (422, "rules.scopes")),
        ("PUT", "teams/x", '{"rules": {"scopes": ["raed"]}}', (422, "rules.scopes")),
        ("PUT", "models/x", '{"engine": "openai", "secret_env": "HOME"}', (422, "secret_env")),
        ("PUT", "servers/ab", '{"command": ["sh"]}', (422, "command")),
        ("DELETE", "teams/x", '{"dry_run": true}', (422, "dry_run")),
        pytest.param("PUT", "teams/x", " " * 3_000_000, (413, None), id="large"),
    ],
)
def test_a_bad_request_gets_json_that_names_the_field(api, method, path, content, expected):
    assert api.refusal(method, path, content=content) == expected
    assert api.events() == 0


def test_an_outage_is_json(api):
    with mock.patch.object(ApiTokenQuerySet, "live", side_effect=OperationalError):
        assert api.refusal("GET", "people") == (503, None)


def test_a_pasted_secret_is_not_echoed(api):
    for path in ("people", "teams", "credentials", "servers", "models"):
        assert api.secret[:24] not in api.send("GET", f"{path}/{api.secret}").text


def test_each_token_has_a_rate_limit(api, admin):
    with override_settings(RATE_LIMIT=2):
        replies = [api.send("GET", "settings") for _ in range(3)]
        assert Api.of(admin)("GET", "settings")
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 1 <= int(replies[2].headers["retry-after"]) <= 60


def test_use_is_noted_once_a_minute(api):
    row = ApiToken.objects.filter(pk=api.token.pk)
    for seconds, moves in ((30, False), (61, True)):
        row.update(used_at=(earlier := timezone.now() - timedelta(seconds=seconds)))
        api("GET", "settings")
        assert (row.get().used_at != earlier) == moves


@pytest.mark.parametrize("ending", ["demoted", "expired", "leaked", "revoked"])
def test_a_token_ends(api, new_person, ending):
    other = new_person(admin=True)
    ended = Api.of(other)
    assert ended("GET", "settings")
    if ending == "demoted":
        api("PUT", f"people/{other.email}", {"admin": False})
    elif ending == "expired":
        ApiToken.objects.filter(pk=ended.token.pk).update(expires_at=timezone.now())
    elif ending == "leaked":
        http.post(f"{api.url}/leaked", json={"keys": [ended.secret]})
    else:
        api.once("POST", f"tokens/{ended.token.pk}/revoke")
    reply = ended.send("GET", "settings")
    assert reply.status_code == 401
    assert ("expired" if ending == "expired" else "revoked") in reply.text


def test_pages_lose_and_repeat_nothing_when_rows_are_added(api, person):
    ids = [person.key().credential.pk for _ in range(5)]
    person.user.credentials.filter(pk__in=ids[:4]).update(created_at=timezone.now())
    query = {"person": person.email, "limit": 2}
    first = api("GET", "credentials", params=query)
    person.key()
    rest = api("GET", "credentials", params=query | {"cursor": first["next_cursor"], "limit": 9})
    assert sorted(each["id"] for each in first["items"] + rest["items"]) == sorted(ids)
    assert api.refusal("GET", "teams", params={"cursor": first["next_cursor"]}) == (422, "cursor")
    assert len(api.everything("tools", limit=4)) >= 9


def test_an_event_names_its_token(api):
    api("PUT", f"teams/{unique()}", {})
    [event] = api.everything("activity", token=api.token.pk)
    assert event["action"] == "team.created" and api.token.pk in event["actor"]
