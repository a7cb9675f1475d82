"""Each resource: a write can be tried, happens once, and is all or nothing."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from unittest import mock

import pytest
from django.contrib.auth.hashers import make_password
from pydantic import ValidationError

from studio.accounts.models import User
from studio.api.media_models import ModelChanges
from studio.api.servers import ServerChanges
from tests.api.support import unique
from tests.support import graphs
from tests.support.assistant import Assistant, http
from tests.support.engines import SECRET
from tests.support.hosted_engines import Fal
from tests.support.mcp_server import tool, unique_name
from tests.support.svg_cases import font_file

pytestmark = pytest.mark.slow


def test_someone_new_is_mailed_once_and_starts_with_their_own_allowance(api):
    team, email = unique(), f"{unique()}@example.com"
    api.once("PUT", f"teams/{team}", {"monthly_cap": 900, "rules": {"allowance": 500}})
    wanted = {"team": team, "lead": True, "ends": "2999-01-01", "rules": {"allowance": 20}}
    with mock.patch("studio.core.mail.send") as send:
        _, done = api.once("PUT", f"people/{email}", wanted)
    assert send.call_count == 1 and done["link"] in send.call_args.args[2]
    assert (done["result"]["balance"], done["result"]["ends"]) == (20, "2999-01-01")
    assert api("GET", f"teams/{team}")["leads"] == [email]
    assert api.refusal("DELETE", f"teams/{team}") == (422, None)
    api.once("PUT", f"people/{email}", {"team": None, "rules": {"allowance": "inherit"}})
    api.once("PUT", f"teams/{team}", {"name": f"{team}2"})
    api.once("DELETE", f"teams/{team}2")


def test_a_request_is_all_or_nothing(api):
    name = unique()
    assert api.refusal("PUT", f"people/{name}", {"admin": True}) == (422, "admin")
    assert api.refusal("GET", f"people/{name}")[0] == 404 and api.events() == 0


def test_equal_requests_at_once_issue_one_key(api, bot):
    put = ("PUT", f"people/{bot}/keys/ci", {"scopes": ["read"]})
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: api(*put), range(4)))
    assert sum(bool(reply["secret"]) for reply in replies) == 1


def test_a_rule_shows_its_effect_first(api, person, assistant):
    tried, _ = api.once("PUT", f"people/{person.email}", {"rules": {"scopes": ["models"]}})
    [effect] = tried["effects"]
    assert effect["credential_id"] == assistant.credential.pk and "generate" in effect["loses"]
    seen = api("GET", "preview", params={"credential": assistant.credential.pk})
    assert seen["tools"] == assistant.tools()
    assert api("GET", "preview", params={"scopes": "read", "person": person.email})["tools"] == []
    callers = {c["credential_id"]: c for c in api.everything("tools/generate/callers")}
    assert not callers[assistant.credential.pk]["can_call"]


def test_credits_resets_and_leaving(api, person, outsider, assistant):
    path = f"people/{person.email}"
    api.once("PUT", f"{path}/grants/bonus", {"credits": 50})
    api.once("PUT", f"{path}/corrections/slip", {"credits": 10})
    assert api.refusal("PUT", f"{path}/grants/bonus", {"credits": 51}) == (422, "credits")
    api("PUT", "people/new@example.com", {})
    assert "/welcome?token=" in api("POST", "people/new@example.com/reset-password")["link"]
    User.objects.filter(pk=person.user.pk).update(last_login=None, password=make_password("set"))
    for _ in range(2):
        assert api("POST", f"{path}/reset-password")["link"] is None
    assert api("POST", f"{path}/reset-second-factor")["changed"]
    tried, _ = api.once("POST", f"{path}/deactivate")
    assert tried["effects"][0]["loses"] and assistant.status() == 401
    _, done = api.once("POST", f"{path}/hand-over", {"to": outsider.email})
    assert done["result"]["credits"] == 140
    api.once("POST", f"{path}/reactivate")


def test_stopping_and_narrowing_credentials(api, person, assistant):
    path, both = f"credentials/{assistant.credential.pk}", [assistant, person.key()]
    api.once("POST", f"{path}/narrow", {"scopes": ["read"], "expires_within_days": 3})
    assert api.refusal("POST", f"{path}/narrow", {"scopes": ["models"]}) == (422, "scopes")
    assert api.refusal("POST", f"{path}/narrow", {"addresses": []}) == (422, "addresses")
    ids = [each.credential.pk for each in both]
    assert api.refusal("POST", "credentials/revoke", {"ids": [*ids, "key_x"]}) == (422, "ids")
    for verb, status in (("pause", 401), ("resume", 200), ("revoke", 401)):
        api.once("POST", f"{path}/{verb}")
        assert api.once("POST", f"credentials/{verb}", {"ids": ids})[1]["count"] == 1
        assert [each.status() for each in both] == [status] * 2


def test_only_a_service_account_gets_secrets(api, bot, admin):
    wanted = {"scopes": ["read"], "addresses": ["127.0.0.1"]}
    for kind in ("clients", "keys"):
        assert api.refusal("PUT", f"people/{admin.email}/{kind}/ci", wanted)[0] == 403
        _, done = api.once("PUT", f"people/{bot}/{kind}/ci", wanted)
        assert done["secret"] not in api.send("GET", f"credentials?person={bot}").text
    assert api.refusal("POST", f"credentials/{admin.key().credential.pk}/rotate")[0] == 403
    path = f"credentials/{done['result']['id']}"
    rotation = {"overlap_hours": 1, "fragment": done["result"]["fragment"]}
    rotated = api("POST", f"{path}/rotate", rotation)
    assert api.refusal("POST", f"{path}/rotate", rotation)[0] == 409
    api.once("POST", f"{path}/end-overlap")
    api.once("POST", f"{path}/rename", {"name": "Builds"})
    assert [Assistant(api.url, r["secret"]).status() for r in (done, rotated)] == [401, 200]


def test_a_service_accounts_client_gets_a_token(api, bot):
    made = api("PUT", f"people/{bot}/clients/ci", {"scopes": ["models"]})
    client = made["result"]["client_id"], made["secret"]
    granted = http.post(f"{api.url}/token", data={"grant_type": "client_credentials"}, auth=client)
    assert "list_models" in Assistant(api.url, granted.json()["access_token"]).tool_names()


def test_a_server_from_adding_to_removing(api, servers, bot):
    remote, name = servers.remote(tool("echo")), unique_name()
    path, wanted = f"servers/{name}", {"url": remote.endpoint, "secret": "the-servers-secret"}
    _, added = api.once("PUT", path, wanted)
    assert "the-servers-secret" not in json.dumps(added)
    assert api.refusal("PUT", path, {"url": remote.endpoint + "2"}) == (409, "url")
    api.once("POST", f"{path}/accept", {"digest": added["result"]["digest"], "for_everyone": True})
    key = api("PUT", f"people/{bot}/keys/ci", {"scopes": [f"{name}:read"]})
    remote.tools.append(tool("later"))
    synced = api("POST", f"{path}/sync")
    stale = {"digest": added["result"]["digest"]}
    assert synced["changed"] and api.refusal("POST", f"{path}/accept", stale) == (409, "digest")
    api.once("POST", f"{path}/accept", {"digest": synced["result"]["digest"]})
    api.once("POST", f"credentials/{key['result']['id']}/add-tools", {"tools": [f"{name}_later"]})
    tried, _ = api.once("PATCH", f"{path}/tools/echo", {"price": 2})
    assert tried["effects"][0]["repriced"] == [f"{name}_echo"]
    Assistant(api.url, key["secret"]).result(f"{name}_echo")
    spent = api("GET", "spend", params={"by": "tool", "person": bot})
    assert spent["items"] == [{"tool": f"{name}_echo", "credits": 2}]
    assert len(api.once("DELETE", path)[0]["effects"][0]["loses"]) == 2


def test_an_import_adds_no_program(api, servers):
    entries = {unique_name(): {"url": servers.remote().endpoint}, "shell": {"command": "true"}}
    files = {"file": ("mcp.json", json.dumps({"mcpServers": entries}))}
    first, second = (api("POST", "server-imports", files=files) for _ in range(2))
    assert [each["name"] for each in first["result"]["skipped"]] == ["shell"]
    assert first["changed"] and not second["changed"]


def test_models_keep_their_secrets(api, servers):
    path, url = f"models/{unique()}", servers.remote().url
    _, done = api.once("PUT", path, {"engine": "openai", "url": url, "secret": "engine-secret"})
    assert done["result"]["has_secret"] and "engine-secret" not in json.dumps(done)
    assert api("PUT", path, {"url": servers.remote().url})["cleared"] == ["its secret"]
    api.once("DELETE", path)
    wanted = {"engine": "comfyui", "url": url, "workflow": graphs.two_texts()}
    assert api.once("PUT", path, wanted)[1]["result"]["bindings"]["prompt"]
    assert api.refusal("PUT", "models/qr-code", {"url": url}) == (422, "url")


def test_a_hosted_model_is_read_once(api):
    path = f"models/{unique()}"
    with Fal() as fal:
        wanted = fal.defaults() | {"secret": SECRET, "bindings": {"mask": []}}
        _, done = api.once("PUT", path, wanted)
    bindings = done["result"]["bindings"]
    assert (done["warning"], bindings["image"], "mask" in bindings) == ("", ["image_url"], False)
    assert len(fal.seen) == 2, "for the dry run and for the first real write"
    assert api.refusal("PUT", path, {"bindings": {"width": ["seed"]}}) == (422, "bindings")
    api.once("DELETE", path)


def test_odd_values_beside_a_fixed_address(api, servers):
    """Fuzzing leaves these writes out, since it would generate addresses too."""
    remote = servers.remote()
    text = ("", " ", "é\r\n\u202e", "x" * 9000)
    lists = ([], [""], ["6"], ["1.2.3"], ["x" * 200])
    nodes = ({}, {"1": 1}, {"1": {"class_type": "", "inputs": {"text": [[], {}], "seed": 1e300}}})
    odd = (*text, *lists, *nodes, 0, 2**31 - 1, None, *({"prompt": each} for each in lists))
    comfy = {"engine": "comfyui", "url": remote.url, "workflow": graphs.two_texts()}
    for path, fixed, shape in (
        ("models", {"engine": "openai", "url": remote.url}, ModelChanges),
        ("models", comfy, ModelChanges),
        ("servers", {"url": remote.endpoint}, ServerChanges),
    ):
        for field, value in product(shape.model_fields.keys() - {"url"}, odd):
            # A value of the wrong type never gets past the schema.
            with suppress(ValidationError):
                body = shape.model_validate(fixed | {field: value}).given()
                reply = api.send("PUT", f"{path}/{unique()}?dry_run=true", body)
                assert reply.status_code in (200, 422), (field, value, reply.text)


def test_fonts(api):
    files = {"file": ("brand.ttf", font_file())}
    first, second = (api("POST", "fonts", files=files) for _ in range(2))
    assert first["changed"] and not second["changed"]
    api.once("DELETE", f"fonts/{first['result']['id']}")


def test_oauth_clients(api):
    uris = {"redirect_uris": ["https://app.example/back"]}
    _, done = api.once("PUT", f"clients/named/{unique()}", uris | {"confidential": True})
    assert done["secret"]
    api.once("PATCH", f"clients/{done['result']['id']}", {"name": unique(), "blocked": True})
    document = uris | {"client_id": f"https://app.example/{unique()}.json"}
    _, pinned = api.once("POST", "pinned-documents", {"document": document})
    api.once("PATCH", f"clients/{pinned['result']['id']}", {"pinned": False})


def test_settings(api, policy):
    api.once("PATCH", "settings", {"credit_value": 0.02, "currency": "eur"})
    assert api("GET", "settings").items() >= {"credit_value": 0.02, "currency": "EUR"}.items()
