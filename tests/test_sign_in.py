"""Passwords, second factors, single sign-on and mail."""

import re
import socket

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from playwright.sync_api import expect

from studio.activity.models import Event
from tests.support.identity_provider import IdentityProvider
from tests.support.installation import until
from tests.support.people import PASSWORD
from tests.support.second_factors import add_authenticator_app, code, plug_in_a_passkey_device
from tests.support.web import Visitor


def test_sign_in_and_out(new_person):
    person = new_person(password=PASSWORD)
    visitor = Visitor(person.url)
    page = visitor.sign_in(f" {person.email.upper()} ", PASSWORD)
    assert "Overview" in page.one("h1").get_text()
    stolen = visitor.http.cookies["studio_session"]
    visitor.submit(page, "nav form")
    assert (
        Visitor(person.url).get("/", headers={"Cookie": f"studio_session={stolen}"}).status == 302
    )


def test_nobody_signs_up_or_changes_their_address(server, person):
    page = Visitor(server.url).post(
        "/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD}
    )
    assert "By invitation only" in page.text
    assert (
        person.web.post("/accounts/email/", {"email": "x@example.com", "action_add": ""}).status
        == 404
    )
    assert "Ask an admin" in Visitor(server.url).get("/accounts/password/reset/").text


def test_guessing_is_throttled(installation):
    installation.json(
        "user", "create", "a@example.com", "--password-stdin", stdin=PASSWORD + "\r\n"
    )
    with installation.serving("--no-worker", "--workers", "2") as server:
        assert "Overview" in Visitor(server.url).sign_in("a@example.com", PASSWORD).text
        for _ in range(5):
            assert "not correct" in Visitor(server.url).sign_in("a@example.com", "wrong").text
        assert "Too many" in Visitor(server.url).sign_in("a@example.com", PASSWORD).text


def test_an_authenticator_app_recovery_codes_and_their_reset(new_person, admin):
    person = new_person(password=PASSWORD)
    secret, shown = add_authenticator_app(person)
    recovery_code = shown.one("#recovery_codes").get_text().split()[0]
    assert secret not in str(list(Authenticator.objects.filter(user=person.user).values()))
    assert Event.objects.filter(owner=person.user, action="person.totp_activated").exists()
    for proof in (code(secret, 1), recovery_code):
        visitor = Visitor(person.url)
        asked = visitor.sign_in(person.email, PASSWORD)
        assert visitor.get("/").status == 302
        assert "Overview" in visitor.submit(asked, code=proof).one("h1").get_text()

    link = (
        admin.web.submit(f"/admin/people/{person.user.pk}/reset-password/").one("#link").get_text()
    )
    assert "/2fa/authenticate/" in str(
        Visitor(person.url).submit(link, password=PASSWORD).response.url
    )
    admin.web.submit(f"/admin/people/{person.user.pk}/reset-second-factor/")
    assert "reset your second factor" in Visitor(person.url).sign_in(person.email, PASSWORD).text


def test_a_required_second_factor(person, policy):
    policy(require_second_factor=True)
    for path in ("/keys/new/", "/authorize"):
        assert person.web.get(path).location == f"/accounts/2fa/?next={path}"
    add_authenticator_app(person)
    assert person.web.get("/keys/new/").status == 200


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


def test_changing_a_password_is_recorded_and_ends_other_sessions(new_person):
    person = new_person(password=PASSWORD)
    elsewhere = Visitor(person.url).adopt_session(person.user)
    person.web.submit(
        "/accounts/password/change/",
        oldpassword=PASSWORD,
        password1=PASSWORD * 2,
        password2=PASSWORD * 2,
    )
    assert Event.objects.filter(owner=person.user, action="person.password_set").count() == 1
    assert (person.web.get("/").status, elsewhere.get("/").status) == (200, 302)


def test_resets_unlink_single_sign_on_and_each_leaves_its_notice(admin, person):
    SocialAccount.objects.create(user=person.user, provider="sso", uid=person.email)
    for reset in ("reset-password", "reset-second-factor"):
        admin.web.submit(f"/admin/people/{person.user.pk}/{reset}/")
    person.user.refresh_from_db()
    assert not SocialAccount.objects.filter(user=person.user)
    assert (
        "your password" in person.user.current_notice
        and "your second factor" in person.user.current_notice
    )
    assert "lock you out" in admin.web.submit(f"/admin/people/{admin.user.pk}/reset-password/").text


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
