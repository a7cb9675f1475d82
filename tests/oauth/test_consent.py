"""The authorization request, and the page on which a person answers it."""

import pytest

from tests.support import contract, oauth
from tests.support.oauth import CALLBACK, Flow, query_of
from tests.support.web import Visitor


def ticked(page):
    return [box["value"] for box in page.html.select("[name=scopes][checked]")]


def test_the_first_html_shows_the_consequence(person):
    page = Flow(person, client_name="<i>Helper</i>").consent(
        scope="models read", approval_prompt="auto"
    )
    assert "<i>Helper</i> wants to use your account" in page.text
    assert "assistant.example" in page.text and "self-declared" in page.text
    assert "will see these 6 tools" in page.text and "Spends credits" in page.text
    assert page.values("data-tool") == contract.TOOLS_OF["models read"]
    headers = page.response.headers
    assert "form-action" not in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert (headers["cross-origin-opener-policy"], headers["x-frame-options"]) == (
        "unsafe-none",
        "DENY",
    )


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (None, ["models", "read"]),
        ("openid offline_access", ["models", "read"]),
        ("openid generate", ["generate"]),
        ("read,generate", ["read", "generate"]),
    ],
)
def test_unknown_scopes_are_dropped(person, scope, expected):
    assert ticked(Flow(person).consent(scope=scope)) == expected


def test_the_person_decides_and_the_token_says_so(person):
    flow = Flow(person, scope="read").approve(
        scopes=["models", "generate"], budget=3, budget_period="day"
    )
    assert flow.returned.keys() == {"code", "state", "iss"}
    assert (flow.returned["state"], flow.returned["iss"]) == ("a state & more", person.url)
    assert flow.exchange().json()["scope"] == "models generate"
    assert flow.assistant.tool_names() == contract.TOOLS_OF["models generate"]
    assert (flow.credential.budget, flow.credential.budget_period) == (3, "day")


def test_scopes_above_the_ceiling(new_person):
    person = new_person(ceiling=("models", "read"))
    page = Flow(person).consent()
    assert ticked(page) == ["models", "read"] and "Not allowed by an admin" in page.text
    assert "not allowed" in person.web.submit(page, allow="", scopes=["generate"]).error_beside(
        "scopes"
    )
    assert "at least one" in person.web.submit(page, allow="", scopes=[]).error_beside("scopes")
    assert not person.user.credentials.exists()


def test_a_step_up_shows_what_is_added_and_changes_no_other_connection(person):
    first = oauth.connect(person, "models read")
    second = Flow(person, first.client_id)
    assert "has models read already, and is asking to add generate" in second.consent().text
    second.approve().exchange()
    assert first.assistant.tool_names() == contract.TOOLS_OF["models read"]
    person.web.submit(second.assistant.page + "revoke/")
    assert (first.assistant.status(), second.assistant.status()) == (200, 401)
    page = person.web.get("/connections/")
    assert len(page.html.select("main section")) == 1 and len(page.html.select("tbody tr")) == 2


def test_a_denial(person):
    location = person.web.submit(Flow(person).consent(), follow=False, deny="").location
    assert location.startswith(CALLBACK)
    assert query_of(location) == {
        "error": "access_denied",
        "state": "a state & more",
        "iss": person.url,
    }


def test_the_form_cannot_change_the_request_or_be_forged(person):
    flow = Flow(person)
    hidden = {
        "redirect_uri": "https://evil.example/",
        "client_id": "other",
        "code_challenge": "x" * 43,
    }
    assert person.web.submit(flow.consent(), follow=False, allow="", **hidden).location.startswith(
        CALLBACK
    )
    assert (
        person.web.http.post(flow.path(), data={"allow": "", "scopes": "read"}).status_code == 403
    )


def test_signing_in_comes_first_and_keeps_a_popup_reachable(person):
    visitor = Visitor(person.url)
    redirected = visitor.get(Flow(person).path(code_challenge=None))
    assert redirected.location.startswith("/accounts/login/?next=/authorize")
    for page in (redirected, visitor.get(redirected.location)):
        assert page.response.headers["cross-origin-opener-policy"] == "unsafe-none"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code token"}, "unsupported_response_type"),
        ({"response_type": "none"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": "http://127.0.0.1:1/mcp"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
    ],
)
def test_a_bad_request_goes_back_with_its_error(person, change, error):
    location = Flow(person).consent(**change).location
    returned = query_of(location)
    assert location.startswith(CALLBACK)
    assert (returned["error"], returned["state"], returned["iss"]) == (
        error,
        "a state & more",
        person.url,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"client_id": None},
        {"client_id": "unknown"},
        {"client_id": "a\0b"},
        {"client_id": "https://[/x"},
        {"redirect_uri": "https://evil.example/callback"},
        {"redirect_uri": "https://evil.example/callback", "response_type": "token"},
        {"redirect_uri": CALLBACK + "/more"},
        {"redirect_uri": CALLBACK + "?x=1"},
        {"redirect_uri": "https://assistant.example:8443/callback"},
        {"redirect_uri": "https://assistant.example:x/callback"},
        {"redirect_uri": [CALLBACK, "https://evil.example/"]},
    ],
)
def test_where_it_must_not_redirect_there_is_a_page(person, change):
    page = Flow(person).consent(**change)
    assert (page.status, page.location) == (400, None) and "cannot connect" in page.text


@pytest.mark.parametrize(
    ("used", "status"),
    [
        ("http://localhost:51234/callback", 200),
        ("http://localhost:51234/other", 400),
        ("http://127.0.0.1:51234/callback", 400),
        ("https://localhost:51234/callback", 400),
    ],
)
def test_on_loopback_only_the_port_may_differ(person, used, status):
    assert (
        Flow(person, None, used, redirect_uris=["http://localhost/callback"]).consent().status
        == status
    )


def test_the_connect_page(person):
    page = person.web.get("/connect/")
    assert page.one("#endpoint").get_text() == f"{person.url}/mcp"
    assert "cannot reach this URL" in page.text
    assert {link.partition(":")[0] for link in page.values("href")} >= {"cursor", "vscode"}


def test_consent_takes_no_limit_that_it_does_not_show(person):
    assert Flow(person).approve(rate_limit=10**30).credential.rate_limit is None
