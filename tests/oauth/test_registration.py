"""Discovery, and every way in which real clients introduce themselves."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from oauth2_provider.cimd import CIMDError, SafeMetadataFetcher

from studio.accounts.permissions import COMMAND_LINE
from studio.errors import Refusal
from studio.oauth import clients
from studio.oauth.models import Client
from tests.support import oauth
from tests.support.assistant import http
from tests.support.oauth import CALLBACK, Flow, register


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("suffix", ["", "/mcp", "/mcp/"])
def test_both_resource_documents_name_the_endpoint(site, host, suffix):
    base = site.url.replace("127.0.0.1", host)
    document = http.get(f"{base}/.well-known/oauth-protected-resource{suffix}").json()
    assert (document["resource"], document["authorization_servers"]) == (f"{base}/mcp", [base])


@pytest.fixture
def no_service_clients(site):
    """Client credentials are offered only while a service account has a client."""
    services = Client.objects.filter(authorization_grant_type=Client.GRANT_CLIENT_CREDENTIALS)
    services.update(ever_approved=False)


@pytest.mark.usefixtures("no_service_clients")
def test_the_server_offers_only_what_it_supports(site):
    document = http.get(f"{site.url}/.well-known/oauth-authorization-server").json()
    assert document["issuer"] == site.url
    assert document["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert document["response_types_supported"] == ["code"]
    assert document["code_challenge_methods_supported"] == ["S256"]
    assert document["token_endpoint_auth_methods_supported"] == [
        "none",
        "client_secret_basic",
        "client_secret_post",
    ]
    assert document["authorization_response_iss_parameter_supported"]
    assert document["client_id_metadata_document_supported"]


@pytest.mark.parametrize(
    "path",
    [
        "/.well-known/openid-configuration",
        "/introspect/",
        "/device-authorization/",
        "/applications/",
    ],
)
def test_nothing_else_is_mounted(site, path):
    assert http.get(site.url + path).status_code == 404


def test_extra_grants_and_odd_fields_are_ignored(site):
    reply = register(
        site.url,
        grant_types=["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        scope="openid read",
        logo_uri=None,
        response_types=None,
        client_name="Tab\tand\0nul" + "!" * 500,
        never_heard_of=[{}],
    )
    document = reply.json()
    assert (reply.status_code, reply.headers["cache-control"]) == (201, "no-store")
    assert document["grant_types"] == ["authorization_code", "refresh_token"]
    assert (document["scope"], document["token_endpoint_auth_method"]) == (
        "models read generate",
        "none",
    )
    assert document["client_name"].startswith("Tab and nul!")
    assert not {"client_secret", "registration_access_token"} & set(document)


def test_cursors_three_callbacks(site, person):
    uris = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://cursor.example/cb",
        "http://localhost:8787/callback",
    ]
    client_id = http.post(
        f"{site.url}/register/",
        json={"redirect_uris": uris, "token_endpoint_auth_method": "none"},
    ).json()["client_id"]
    for uri in uris:
        assert Flow(person, client_id, uri).approve().exchange().is_success


@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "data:text/html,x",
        "file:///etc/passwd",
        "http://remote.example/cb",
        "http://localhost.remote.example/cb",
        "http://localhost@remote.example/cb",
        "https://good.example\\@evil.example/",
        "https://a.example/cb https://b.example/cb",
        "https://a.example/cb#fragment",
        "https://a.example:port/",
        "https://[/",
        "unlisted://callback",
        "/relative",
    ],
)
def test_a_dangerous_redirect_is_refused(site, uri):
    reply = register(site.url, redirect_uris=[CALLBACK, uri])
    assert (reply.status_code, reply.json()["error"]) == (400, "invalid_redirect_uri")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"\xff",
        b'{"redirect_uris": "x"}',
        b'{"redirect_uris": [1]}',
        b"{}",
        b'{"grant_types": 5}',
    ],
)
def test_malformed_metadata(site, body):
    reply = http.post(f"{site.url}/register", content=body)
    assert reply.status_code == 400 and reply.json()["error"].startswith("invalid_")


@pytest.mark.usefixtures("no_service_clients")
def test_nothing_without_a_person(site):
    assert register(site.url, grant_types=["client_credentials"]).status_code == 400
    client = register(site.url, token_endpoint_auth_method="client_secret_post").json()
    form = {name: client[name] for name in ("client_id", "client_secret")}
    for grant in ("client_credentials", "password", "openid"):
        reply = http.post(f"{site.url}/token", data=form | {"grant_type": grant})
        assert reply.json()["error"] == "unsupported_grant_type"
    for secret in form.values():
        assert (
            http.post(f"{site.url}/mcp", headers={"Authorization": f"Bearer {secret}"}).status_code
            == 401
        )


def test_a_confidential_client_must_prove_itself(site, person):
    client = register(site.url, token_endpoint_auth_method=None).json()
    assert client["token_endpoint_auth_method"] == "client_secret_basic"
    flow = Flow(person, client["client_id"]).approve()
    for wrong in ({}, {"client_secret": "wrong"}, {"auth": (flow.client_id, "")}):
        reply = flow.exchange(**wrong)
        assert (reply.status_code, reply.json()["error"]) == (401, "invalid_client")
    assert flow.exchange(auth=(flow.client_id, client["client_secret"]), client_id=None).is_success
    assert flow.refresh(client_secret=client["client_secret"]).is_success


def test_only_clients_never_approved_are_pruned(person):
    used, unused = oauth.connect(person).client_id, Flow(person).client_id
    both = Client.objects.filter(client_id__in=[used, unused])
    both.update(created=timezone.now() - timedelta(days=31))
    clients.prune()
    assert [client.client_id for client in both] == [used]


def test_closed_registration(site, policy):
    policy(open_registration=False)
    assert register(site.url).status_code == 403
    assert (
        "registration_endpoint"
        not in http.get(f"{site.url}/.well-known/oauth-authorization-server").json()
    )


@pytest.fixture
def published(monkeypatch, person):
    """Stands in for the internet: a document, or an error, at a URL of its own."""
    document = {
        "client_id": f"https://publisher.example/{person.user.pk}.json",
        "client_name": "Published",
        "redirect_uris": ["http://localhost/callback", "unlisted://elsewhere"],
    }

    def fetch(self, client_id):
        if "error" in document:
            raise CIMDError(document["error"])
        return dict(document), 3600

    monkeypatch.setattr(SafeMetadataFetcher, "fetch", fetch)
    return document


@pytest.mark.parametrize(
    "particulars",
    [
        {
            "grant_types": [
                "authorization_code",
                "refresh_token",
                "urn:ietf:params:oauth:grant-type:jwt-bearer",
            ]
        },
        {"grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"]},
        {
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
        },
    ],
    ids=["claude", "vs-code", "chatgpt"],
)
def test_a_metadata_document_is_intersected_with_what_we_support(person, published, particulars):
    published |= particulars
    clients.find(COMMAND_LINE, published["client_id"])
    flow = Flow(person, published["client_id"], "http://localhost:51234/callback")
    assert "published by publisher.example" in flow.consent().text
    assert flow.approve().exchange().is_success and flow.refresh().is_success
    assert Flow(person, published["client_id"], "unlisted://elsewhere").consent().status == 400


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"client_id": "https://other.example/x"}, "not the URL"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "method none"),
        ({"redirect_uris": ["javascript:x"]}, "not allowed"),
        ({"error": "client_id document returned HTTP 403"}, "HTTP 403.*An admin can pin"),
    ],
)
def test_a_bad_document_says_why(published, change, cause):
    url = published["client_id"]
    published |= change
    with pytest.raises(Refusal, match=cause):
        clients.find(COMMAND_LINE, url)


def test_a_document_is_kept_then_fetched_again_and_outlasts_an_outage(published):
    url = published["client_id"]

    def name_once_stale_for(**time):
        Client.objects.filter(client_id=url).update(
            cimd_expires_at=timezone.now() - timedelta(**time)
        )
        return clients.find(COMMAND_LINE, url).name

    clients.find(COMMAND_LINE, url)
    published["client_name"] = "Renamed"
    assert clients.find(COMMAND_LINE, url).name == "Published"
    assert name_once_stale_for(hours=1) == "Renamed"
    published["error"] = "could not fetch"
    assert name_once_stale_for(hours=1) == "Renamed"
    with pytest.raises(Refusal):
        name_once_stale_for(days=8)


def test_the_real_fetcher_refuses_our_own_machine(site, person):
    page = Flow(person, site.url.replace("http:", "https:") + "/client.json").consent()
    assert page.status == 400 and "non-public address" in page.text


def test_a_pinned_document_needs_no_fetch(admin, person, policy):
    policy(fetch_documents=False)
    url = f"https://walled.example/{person.user.pk}"
    assert "does not fetch" in Flow(person, url).consent().text
    assert "not valid JSON" in admin.web.submit("/admin/clients/pin/", document="{").error_beside(
        "document"
    )
    admin.web.submit(
        "/admin/clients/pin/", document=json.dumps({"client_id": url, "redirect_uris": [CALLBACK]})
    )
    assert oauth.connect(person, client_id=url).assistant.status() == 200
    admin.web.submit(f"/admin/clients/{Client.objects.get(client_id=url).pk}/unpin/")
    assert Flow(person, url).consent().status == 400


def test_a_client_registered_by_an_admin(admin, person, policy):
    policy(open_registration=False)
    form = {"name": "Ours", "redirect_uris": f"\r\n{CALLBACK}\r\n", "confidential": "on"}
    shown = admin.web.submit("/admin/clients/new/", **form)
    flow = Flow(person, shown.one("#client-id").get_text())
    assert "An admin registered this client" in flow.consent().text
    assert flow.approve().exchange(client_secret=shown.one("#client-secret").get_text()).is_success
