"""Whatever interrupts a person, they come back to their page and their text."""

import time

from studio.accounts.links import password_link
from studio.accounts.permissions import COMMAND_LINE
from tests.support.oauth import CONSENT, Flow
from tests.support.people import PASSWORD
from tests.support.second_factors import add_authenticator_app
from tests.support.web import Visitor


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
    assert (
        CONSENT in visitor.submit(password_link(COMMAND_LINE, person.user), password=PASSWORD).text
    )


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
