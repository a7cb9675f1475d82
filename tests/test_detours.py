"""Whatever interrupts a person, they come back to their page and their text."""

import re
import time

import pytest
from playwright.sync_api import expect

from studio.accounts.links import password_link
from tests.support.oauth import Flow
from tests.support.people import PASSWORD
from tests.support.second_factors import add_authenticator_app
from tests.support.web import Visitor

CONSENT = "wants to use your account"


def sign_in(tab, person):
    tab.get_by_label("Email").fill(person.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")


def test_an_assistants_request_waits_for_a_required_second_factor(person, policy):
    policy(require_second_factor=True)
    held_up = person.web.get(Flow(person).path(), follow=True)
    assert "requires a second factor" in held_up.text and "Continue" not in held_up.text
    _, recovery_codes = add_authenticator_app(person)
    assert CONSENT in person.web.get(recovery_codes.one("#onward a")["href"]).text
    assert "Continue" not in person.web.get("/accounts/2fa/").text


def test_an_assistants_request_waits_for_an_admins_password_link(person):
    visitor = Visitor(person.url)
    visitor.get(Flow(person).path(), follow=True)
    assert CONSENT in visitor.submit(password_link(person.user), password=PASSWORD).text


def test_a_page_waits_for_a_password_reset_by_mail(installation, mailbox):
    installation.json("user", "create", "a@example.com", "--password-stdin", stdin=PASSWORD)
    with installation.serving("--no-worker", STUDIO_EMAIL_URL=mailbox.url) as server:
        visitor = Visitor(server.url)
        described = {
            "redirect_uris": ["https://a.example/cb"],
            "token_endpoint_auth_method": "none",
        }
        client_id = visitor.http.post("/register", json=described).json()["client_id"]
        page = visitor.get(Flow(server, client_id, "https://a.example/cb").path(), follow=True)
        page = visitor.submit(page.one("a[href*=reset]")["href"], email="a@example.com")
        page = visitor.submit(
            page, code=re.search(r"^[A-Z0-9-]{6,}\s*$", mailbox.bodies[0], re.M)[0]
        )
        assert CONSENT in visitor.submit(page, password1=PASSWORD * 2, password2=PASSWORD * 2).text


def test_a_second_sign_in_tab_goes_on_to_its_own_request(new_person, new_tab):
    person, waiting = new_person(password=PASSWORD), new_tab()
    waiting.goto(person.url + Flow(person).path())
    other = waiting.context.new_page()
    other.goto(f"{person.url}/keys/")
    sign_in(other, person)
    expect(other.get_by_role("heading", name="Keys", exact=True)).to_be_visible()
    sign_in(waiting, person)
    expect(waiting.get_by_text(CONSENT)).to_be_visible()


def test_signing_in_again_under_a_dialog(new_person, person, assistant, new_tab):
    admin = new_person(admin=True, password=PASSWORD)
    tab = new_tab(admin)
    tab.goto(f"/admin/credentials/?person={person.user.pk}")
    tab.get_by_role("button", name="Revoke all that match").click()
    tab.get_by_label("Reason").fill("Left the team")
    tab.context.clear_cookies(name="studio_session")
    tab.get_by_role("button", name="Revoke 1").click()
    sign_in(tab, admin)
    expect(tab.get_by_label("Reason")).to_have_value("Left the team")
    assert assistant.status() == 200
    tab.get_by_role("button", name="Revoke 1").click()
    expect(tab.get_by_text("Revoked 1 credential")).to_be_visible()


def test_proving_who_you_are_keeps_two_hundred_addresses(new_person):
    person = new_person(password=PASSWORD)
    blocks = [f"2001:db8:aaaa:bbbb:cccc:dddd:eeee:{n + 4096:x}/128" for n in range(200)]
    stale = Visitor(person.url).adopt_session(person.user, time.time() - 3600)
    asked = stale.submit("/keys/new/", name="CI", scopes=["read"], addresses="\r\n".join(blocks))
    assert len(str(asked.response.url)) < 100
    stale.submit(stale.submit(asked, password=PASSWORD), sees_preview=False)
    assert person.user.credentials.get().addresses == tuple(blocks)


def test_another_site_cannot_fill_in_a_form(person):
    forged = {"name": "Forged", "csrfmiddlewaretoken": "x" * 64}
    for headers in ({"Origin": "https://elsewhere.example"}, {}):
        assert person.web.http.post("/keys/new/", data=forged, headers=headers).status_code == 403
    assert "Forged" not in person.web.get("/keys/new/").response.text


def test_reopening_the_authenticator_set_up_keeps_its_secret(person):
    pages = [person.web.get("/accounts/2fa/totp/activate/") for _ in range(2)]
    assert len({page.one("#authenticator-secret").get_text() for page in pages}) == 1


def sent_while_signed_out(person, page, **fields):
    """Returns a visitor who is at the sign-in page, with a form waiting."""
    target, fields = person.web.fill(page, **fields)
    visitor = Visitor(person.url)
    assert "/accounts/login/" in visitor.post(target, fields, follow=False).location
    return visitor


def test_a_draft_is_not_shown_for_another_clients_request(person):
    asks_all, asks_little = Flow(person), Flow(person)
    visitor = sent_while_signed_out(person, asks_all.consent(), allow="").adopt_session(person.user)
    page = visitor.get(asks_little.path(scope="models"))
    assert [box["value"] for box in page.html.select("[name=scopes][checked]")] == ["models"]
    assert "as you left it" in visitor.get(asks_all.path()).text


def test_a_draft_is_not_shown_to_another_person(person, outsider):
    visitor = sent_while_signed_out(person, "/keys/new/", name="A private plan")
    assert (
        "private plan" not in visitor.adopt_session(outsider.user).get("/keys/new/").response.text
    )
    assert "private plan" in visitor.adopt_session(person.user).get("/keys/new/").response.text


@pytest.mark.parametrize("cookie", ["studio_session", "studio_csrf"])
def test_an_export_is_not_made_without_its_filter(new_person, new_tab, cookie):
    admin = new_person(admin=True, password=PASSWORD)
    tab = new_tab(admin)
    tab.goto(filtered := f"{admin.url}/admin/activity/?credential=alpha")
    tab.context.clear_cookies(name=cookie)
    # Another tab takes a new token.
    tab.context.new_page().goto(f"{admin.url}/keys/new/")
    tab.get_by_role("button", name="CSV").click()
    expect(tab.get_by_text("nothing was done")).to_be_visible()
    if cookie == "studio_session":
        sign_in(tab, admin)
    expect(tab).to_have_url(filtered)


def test_an_admins_abandoned_page_does_not_wait_for_a_member(new_person):
    person = new_person(password=PASSWORD)
    visitor = Visitor(person.url)
    visitor.get("/admin/people/")
    assert visitor.sign_in(person.email, PASSWORD).status == 200


def test_a_second_sign_in_tab_says_whose_account_is_open(new_person):
    first, second = new_person(password=PASSWORD), new_person(password=PASSWORD)
    visitor = Visitor(first.url)
    waiting = visitor.get("/accounts/login/")
    visitor.sign_in(first.email, PASSWORD)
    page = visitor.submit(waiting, login=second.email, password=PASSWORD)
    assert f"You are signed in as {first.email} already" in page.text
