"""Every form, sent twice, sent from a stale page, refused, and interrupted by a sign-in."""

from urllib.parse import urljoin, urlsplit

import pytest
from django.urls import resolve

from studio.accounts.permissions import COMMAND_LINE
from studio.flows import api_tokens, teams
from studio.oauth.models import Client
from tests.support import oauth
from tests.support.approvals import ask
from tests.support.every_form import ONLY_THE_SESSION, PREPARE, a_destination, traces, unique
from tests.support.people import PASSWORD
from tests.support.routes import ROUTES, path_of
from tests.support.web import MAIN_FORM, Visitor, click_twice, fields_of

pytestmark = pytest.mark.usefixtures("policy", "only_the_built_in_models_remain")

# They change nothing, and are posted only to keep a pasted secret out of the URL.
SEARCHES = {
    "generations",
    "activity",
    "admin-activity",
    "admin-credentials",
    "admin-people",
    "admin-clients",
}
# Plain buttons, which change no setting and may be pressed any number of times.
REPEATABLE = {"admin-server-sync", "admin-destination-test"}
# They need a passkey device, a mail server or an identity provider, as in test_sign_in.py.
NEED_A_PEER = {"mfa_add_webauthn", "mfa_login_webauthn", "socialaccount_connections"}
# Their page says nothing about stored state that could stop being true.
SHOW_NO_STATE = {
    *("leaked", "upload-link", "welcome", "mfa_remove_webauthn", "admin-fonts"),
    *("account_login", "account_logout", "account_reauthenticate"),
    *("account_change_password", "account_set_password"),
    *("mfa_activate_totp", "mfa_authenticate", "mfa_reauthenticate"),
}
OURS = [r for r in PREPARE if r not in SHOW_NO_STATE and not r.startswith("mfa_")]


def values_on(page):
    return fields_of(page, page.one(MAIN_FORM))


def assert_shows(page, typed):
    """Passwords and codes are never sent back. A stored secret is kept out of sight."""
    shown = values_on(page)
    for name, value in typed.items():
        field = page.one(f"[name={name}]")
        if field.get("type") == "password":
            assert value not in page.response.text
            assert field.has_attr("required") or f"{name}_kept" in shown
        elif field.name != "button":
            values = value if isinstance(value, list) else [str(value)]
            assert [each for each in shown.get(name, []) if each] == [v for v in values if v], name


def test_every_form_is_listed(new_person, servers):
    admin = new_person(admin=True, password=PASSWORD)
    added = servers.add(auth="personal", accept=False)
    key = admin.key()
    values = {
        "credential_id": key.credential.pk,
        "generation_id": key.reserve()["generationId"],
        "person_id": admin.user.pk,
        "client_id": Client.objects.get(client_id=oauth.Flow(admin).client_id).pk,
        "model_id": "qr-code",
        "engine": "openai",
        "server_name": added.name,
        "tool_name": f"{added.name}_echo",
        "team_id": teams.create(COMMAND_LINE, unique()).pk,
        "token_id": api_tokens.issue(COMMAND_LINE, admin.user, "A token").token.pk,
        "approval_id": ask(admin.key(ask_first=("read",)), "get_credits").pk,
        "destination_name": a_destination().name,
        "pk": 1,
    }
    posted_to = set()
    for visitor in (admin.web, Visitor(admin.url)):
        for path in (path_of(pattern, values) for _, pattern in ROUTES):
            for form in visitor.get(path).html.select("form[method=post], [hx-post]"):
                target = urljoin(path, form.get("action") or form.get("hx-post") or "")
                posted_to.add(resolve(urlsplit(target).path).url_name)
    assert len(posted_to) > 30 and posted_to - SEARCHES - REPEATABLE - NEED_A_PEER <= PREPARE.keys()


@pytest.mark.slow
@pytest.mark.parametrize("route", PREPARE)
def test_a_second_click_gets_the_first_clicks_page(new_person, route):
    def changes(send):
        scene = PREPARE[route](new_person)
        target, fields = scene.web.fill(scene.path, **scene.good)
        before = traces(scene)
        answer = send(scene.web, target, fields, scene.files)
        landed = scene.web.get(answer.location, follow=True) if answer.location else answer
        assert landed.status < 400 and not landed.html.select("#problems, .notice[role=alert]")
        notices = len(landed.html.select(".notice"))
        heading = landed.html.select_one("h1")
        signed_out = heading and heading.get_text() == "Sign in"
        return len(before ^ traces(scene)), answer.status, notices, signed_out

    once = changes(lambda web, target, fields, files: web.post(target, fields, False, files))
    assert changes(click_twice) == once
    assert once[0] or route in ONLY_THE_SESSION


@pytest.mark.slow
@pytest.mark.parametrize("route", [r for r in PREPARE if r not in SHOW_NO_STATE])
def test_a_form_is_asked_again_unless_its_page_was_true(new_person, route):
    scene = PREPARE[route](new_person)
    target, fields = scene.web.fill(scene.path, **scene.good)
    if scene.meanwhile:
        scene.meanwhile()
    else:
        fields["shown"] = "what another page showed"
    before = traces(scene)
    asked = scene.web.post(target, fields, False, scene.files)
    assert asked.problems.startswith("Check this first") and traces(scene) == before
    assert_shows(asked, scene.good)
    scene.web.submit(asked, follow=False, files=scene.files, sees_preview=False, **scene.good)
    assert traces(scene) != before


@pytest.mark.slow
@pytest.mark.parametrize("route", PREPARE)
def test_a_stale_tab_undoes_nothing(new_person, route):
    scene = PREPARE[route](new_person)
    stale = scene.web.get(scene.path)
    if scene.newer is None:
        # Then it must not be a form that shows again what was saved through it.
        scene.web.submit(stale, follow=False, files=scene.files, **scene.good)
        reopened = scene.web.get(scene.path)
        if route not in ("authorize", "approval") and reopened.html.select(MAIN_FORM):
            typed = scene.good.keys() & values_on(reopened).keys()
            assert all(values_on(reopened)[name] == values_on(stale)[name] for name in typed)
        return
    scene.web.submit(scene.path, **scene.newer)
    before = traces(scene)
    asked = scene.web.submit(stale, **scene.good)
    assert "after you opened this" in asked.problems and traces(scene) == before
    scene.web.submit(asked)
    assert_shows(scene.web.get(scene.path), scene.newer | scene.good)


@pytest.mark.parametrize("route", PREPARE)
def test_a_refused_form_says_so_first_and_keeps_what_was_typed(new_person, route):
    scene = PREPARE[route](new_person)
    page = scene.web.get(scene.path)
    if scene.bad is None:
        assert not page.one(MAIN_FORM).select("[required]:not([type=file])")
        return
    before, typed = traces(scene), scene.good | scene.bad
    refused = scene.web.submit(page, follow=False, files=scene.files, **typed)
    assert refused.problems.startswith("That did not go through") and traces(scene) == before
    assert refused.one("#problems").find_next("h1"), "the summary comes before all else"
    for link in refused.html.select("#problems a"):
        assert refused.one(link["href"]).css.closest(".field").select(".errorlist")
    assert_shows(refused, typed)
    mended = {name: values_on(page).get(name, "") for name in scene.bad} | scene.good
    answer = scene.web.submit(refused, follow=False, files=scene.files, **mended)
    assert not answer.html.select("#problems")


@pytest.mark.slow
@pytest.mark.parametrize("route", OURS)
@pytest.mark.parametrize("interruption", ["signed out", "signed in again in another tab"])
def test_a_form_survives_a_sign_in(new_person, route, interruption):
    scene = PREPARE[route](new_person)
    web, before = scene.web, traces(scene)
    target, fields = web.fill(scene.path, **scene.good)
    if interruption == "signed out":
        web.http.cookies.delete("studio_session")
    else:
        web.http.cookies.set("studio_csrf", "n" * 32, web.http.base_url.host)
    detour = web.post(target, fields, False, scene.files)
    back = web.adopt_session(scene.person.user).get(detour.location, follow=True)
    assert "has not been sent yet" in back.text and traces(scene) == before
    assert_shows(back, scene.good)
    button = {name: value for name, value in scene.good.items() if name in ("allow", "answer")}
    web.submit(back, follow=False, files=scene.files, sees_preview=False, **button)
    assert traces(scene) != before
