"""Whatever interrupts a person, they come back to their page and their text."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.oauth import CONSENT, Flow
from tests.support.people import PASSWORD
from tests.support.web import Visitor


def sign_in(tab, person):
    tab.get_by_label("Email").fill(person.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")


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
