"""Throttled guessing, passkeys, single sign-on and mail."""

import re
import socket

from playwright.sync_api import expect

from tests.support.identity_provider import IdentityProvider
from tests.support.installation import until
from tests.support.people import PASSWORD
from tests.support.second_factors import plug_in_a_passkey_device
from tests.support.web import Visitor


def test_guessing_is_throttled(installation):
    installation.json(
        "user", "create", "a@example.com", "--password-stdin", stdin=PASSWORD + "\r\n"
    )
    with installation.serving("--no-worker", "--workers", "2") as server:
        assert "Overview" in Visitor(server.url).sign_in("a@example.com", PASSWORD).text
        for _ in range(5):
            assert "not correct" in Visitor(server.url).sign_in("a@example.com", "wrong").text
        assert "Too many" in Visitor(server.url).sign_in("a@example.com", PASSWORD).text


def test_a_passkey(new_person, new_tab):
    person = new_person(password=PASSWORD)
    person.url = person.url.replace("127.0.0.1", "localhost")
    tab = new_tab(person)
    plug_in_a_passkey_device(tab)
    tab.goto("/accounts/2fa/webauthn/add/")
    tab.get_by_label("Passwordless").check()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Add").click()
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_role("button", name="Sign in with a passkey").click()
    expect(tab.get_by_role("heading", name="Overview")).to_be_visible()
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_label("Email").fill(person.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("one of your recovery codes")).to_be_visible()
    tab.get_by_role("button", name="Use a passkey or security key").click()
    expect(tab.get_by_role("heading", name="Overview")).to_be_visible()


def test_single_sign_on_admits_only_invited_and_verified_addresses(installation, new_tab):
    installation.json("user", "create", "invited@example.com")
    with IdentityProvider() as provider:
        settings = {
            "STUDIO_OIDC_ISSUER": provider.url,
            "STUDIO_OIDC_CLIENT_ID": "studio",
            "STUDIO_OIDC_CLIENT_SECRET": "s",
        }
        with installation.serving("--no-worker", **settings) as server:
            for email, verified, heading in (
                ("stranger@example.com", True, "By invitation only"),
                ("invited@example.com", False, "By invitation only"),
                ("Invited@example.com", True, "Keys"),
            ):
                provider.claims = {"sub": email, "email": email, "email_verified": verified}
                tab = new_tab()
                tab.goto(f"{server.url}/keys/")
                tab.get_by_role("button", name="single sign-on").click()
                expect(tab.locator("h1")).to_have_text(heading)
            tab.get_by_role("link", name="New key").click()
            tab.get_by_label("Name", exact=True).fill("By single sign-on")
            tab.check("[value=read]")
            expect(tab.get_by_text("these 5 tools")).to_be_visible()
            tab.get_by_role("button", name="Create key").click()
            expect(tab.locator("#key")).to_contain_text("stk_")


def test_with_a_mail_server(installation, mailbox):
    installation.json(
        "user", "create", "a@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    expiring = installation.key_for_new_person("b@example.com", 1, "--expires-in-days", 2)
    with installation.serving("--no-worker", STUDIO_EMAIL_URL=mailbox.url) as server:
        assert expiring["id"] in until(lambda: mailbox.bodies)[0]
        admin = Visitor(server.url)
        admin.sign_in("a@example.com", PASSWORD)
        link = admin.submit("/admin/people/invite/", email="c@example.com").one("#link").get_text()
        assert link in mailbox.bodies[1]

        forgetful = Visitor(server.url)
        asked = forgetful.submit("/accounts/password/reset/", email="a@example.com")
        form = forgetful.submit(
            asked, code=re.search(r"^[A-Z0-9-]{6,}\s*$", mailbox.bodies[2], re.M)[0]
        )
        changed = forgetful.submit(form, password1=PASSWORD + "2", password2=PASSWORD + "2")
        assert "Overview" in changed.one("h1").get_text()
        assert "Overview" in Visitor(server.url).sign_in("a@example.com", PASSWORD + "2").text


def test_a_stalled_form_holds_up_no_other_write(person, assistant):
    with socket.create_connection(("127.0.0.1", person.web.http.base_url.port)) as stalled:
        stalled.sendall(
            "POST /accounts/2fa/totp/activate/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n"
            f"Cookie: studio_csrf={'t' * 32}; studio_session={person.web.session_key}\r\n"
            "Content-Type: application/x-www-form-urlencoded\r\n\r\na=".encode()
        )
        assert assistant.output(assistant.start())


def test_mail_that_fails_is_said_to(installation, mailbox):
    installation.json(
        "user", "create", "a@example.com", "--admin", "--password-stdin", stdin=PASSWORD
    )
    mailbox.down = True
    with installation.serving("--no-worker", STUDIO_EMAIL_URL=mailbox.url) as server:
        known, unknown = (
            Visitor(server.url).submit("/accounts/password/reset/", email=email).problems
            for email in ("a@example.com", "nobody@example.com")
        )
        assert known == unknown and "mail server could not be reached" in known
        admin = Visitor(server.url)
        admin.sign_in("a@example.com", PASSWORD)
        invited = admin.submit("/admin/people/invite/", email="c@example.com")
        assert "could not be sent" in invited.text and "We have mailed" not in invited.text
        person = invited.values("data-shown-once")[0]
        assert "Mail is failing" in admin.get("/admin/").text
        mailbox.down = False
        assert "We have mailed" in admin.submit(person + "reset-password/").text
        assert mailbox.subjects == ["[Scope Studio] You are invited"]
        assert "Mail is failing" not in admin.get("/admin/").text
        mailbox.down = True
        assert "Tell them yourself" in admin.submit(person + "reset-second-factor/").text
    assert "Traceback" not in server.log
