"""Passwords and second factors."""

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from studio.activity.models import Event
from tests.support.people import PASSWORD
from tests.support.second_factors import add_authenticator_app, code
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


def test_nobody_signs_up_or_changes_their_address(site, person):
    page = Visitor(site.url).post(
        "/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD}
    )
    assert "By invitation only" in page.text
    assert (
        person.web.post("/accounts/email/", {"email": "x@example.com", "action_add": ""}).status
        == 404
    )
    assert "Ask an admin" in Visitor(site.url).get("/accounts/password/reset/").text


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
