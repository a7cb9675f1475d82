"""Whom single sign-on admits, with a stand-in for Entra ID and with the certified oidc-provider."""

import subprocess
import uuid

import pytest
from allauth.socialaccount.models import SocialAccount
from playwright.sync_api import expect

from studio.accounts.models import User
from studio.accounts.permissions import COMMAND_LINE
from studio.accounts.sessions import SessionStore
from studio.flows import people
from tests.support.identity_provider import IdentityProvider
from tests.support.installation import ROOT, free_port
from tests.support.people import PASSWORD
from tests.support.web import Visitor

TRUSTED = "trusted.example"
SECRET = "the-clients-secret"
CALLBACK = "/accounts/oidc/sso/login/callback/"
BUTTON = "form[action*='/oidc/']"
ADMITTED = "Overview"
UNVERIFIED = "does not report"
NOT_VOUCHED_FOR = "did not vouch for"


def serving(shared, issuer, port=0):
    return shared.serving(
        "--no-worker",
        "--workers",
        "1",
        port=port,
        STUDIO_OIDC_ISSUER=issuer,
        STUDIO_OIDC_CLIENT_ID="studio",
        STUDIO_OIDC_CLIENT_SECRET=SECRET,
        STUDIO_OIDC_TRUSTED_DOMAINS=f"other.example, {TRUSTED.upper()}",
        STUDIO_OIDC_ADMIT_DOMAINS="open.example",
        STUDIO_OIDC_GROUPS_CLAIM="groups",
    )


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as running:
        yield running


@pytest.fixture(scope="module")
def studio(shared, provider):
    with serving(shared, provider.url) as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture
def sign_in(studio, provider):
    """Signs in with these claims, and returns the page that it ends on."""

    def attempt(id_token, userinfo):
        subject = {"sub": uuid.uuid4().hex}
        provider.claims, provider.userinfo = subject | id_token, subject | userinfo
        return Visitor(studio.url).submit("/accounts/login/", BUTTON)

    return attempt


def invite(domain="example.com", prefix="", **details):
    return people.create(COMMAND_LINE, f"{prefix}{uuid.uuid4().hex[:12]}@{domain}", **details)


def is_linked(user):
    return SocialAccount.objects.filter(user=user).exists()


@pytest.mark.parametrize(
    ("domain", "id_token", "userinfo", "outcome"),
    [
        *(("example.com", {"xms_edov": yes}, {}, ADMITTED) for yes in (True, "True", "1", 1)),
        *((TRUSTED, {"xms_edov": no}, {}, UNVERIFIED) for no in (False, "false", "0", 0, "", "?")),
        ("example.com", {"email_verified": True}, {}, ADMITTED),
        ("example.com", {}, {"email_verified": "true"}, ADMITTED),
        ("example.com", {}, {}, NOT_VOUCHED_FOR),
        ("example.com", {"xms_edov": None}, {}, NOT_VOUCHED_FOR),
        ("example.com", {"xms_edov": True}, {"email_verified": False}, UNVERIFIED),
        ("example.com", {"xms_edov": False}, {"email_verified": True}, UNVERIFIED),
        ("example.com", {"xms_edov": True}, {"email": None}, ADMITTED),
        ("example.com", {"xms_edov": True, "email": None}, {}, NOT_VOUCHED_FOR),
        ("example.com", {"xms_edov": True, "email": "else@example.com"}, {}, NOT_VOUCHED_FOR),
        ("example.com", {}, {"email_verified": True, "email": None}, NOT_VOUCHED_FOR),
        (TRUSTED, {}, {}, ADMITTED),
        (TRUSTED, {}, {"email_verified": None}, ADMITTED),
        (TRUSTED, {}, {"email_verified": False}, UNVERIFIED),
        (TRUSTED, {"email_verified": "false"}, {}, UNVERIFIED),
        (TRUSTED, {"email": None}, {"email": None}, "no usable email address"),
        (TRUSTED, {"sub": "somebody else"}, {}, "two different people"),
        (f"sub.{TRUSTED}", {}, {}, NOT_VOUCHED_FOR),
        (f"un{TRUSTED}", {}, {}, NOT_VOUCHED_FOR),
        (f"{TRUSTED}.example", {}, {}, NOT_VOUCHED_FOR),
    ],
    ids=str,
)
def test_what_vouches_for_an_address(sign_in, domain, id_token, userinfo, outcome):
    user = invite(domain)
    page = sign_in({"email": user.email} | id_token, {"email": user.email.upper()} | userinfo)
    assert outcome in page.text
    admitted = outcome == ADMITTED
    assert (page.status, is_linked(user)) == (200 if admitted else 403, admitted)


def test_a_lookalike_address_is_not_the_invited_one(sign_in):
    user = invite(prefix="k")
    claims = {"email": "\N{KELVIN SIGN}" + user.email[1:], "email_verified": True}
    assert sign_in(claims, claims).status == 403 and not is_linked(user)


def test_only_invited_and_active_people_get_in(sign_in):
    stranger = {"email": f"stranger@{TRUSTED}", "xms_edov": True}
    assert f"stranger@{TRUSTED}, which has no account here" in sign_in(stranger, {}).text
    user = invite(TRUSTED)
    people.deactivate(COMMAND_LINE, user)
    assert "This account is closed" in sign_in({"email": user.email}, {}).text
    assert not is_linked(user)


def test_an_unproven_address_learns_nothing_of_its_account(sign_in):
    closed = invite()
    people.deactivate(COMMAND_LINE, closed)
    addresses = (invite().email, closed.email, "stranger@example.com")
    (text,) = {sign_in({"email": each}, {}).text.replace(each, "") for each in addresses}
    assert "xms_edov" in text and "STUDIO_OIDC_TRUSTED_DOMAINS" in text


def test_a_linked_person_is_known_by_their_subject(sign_in):
    user, other = invite(TRUSTED), invite(TRUSTED)
    subject = {"sub": uuid.uuid4().hex}
    for address in (user.email, other.email, None):
        assert user.email in sign_in(subject | {"email": address}, subject).text
    assert sign_in({"sub": "somebody else"}, subject).status == 403
    people.deactivate(COMMAND_LINE, user)
    assert "This account is closed" in sign_in(subject, subject).text


def test_an_invitee_keeps_their_password(studio, sign_in):
    user = invite(password=PASSWORD)
    assert ADMITTED in sign_in({"email": user.email, "xms_edov": True}, {}).text
    assert ADMITTED in Visitor(studio.url).sign_in(user.email, PASSWORD).text


def test_a_failure_is_explained(studio, sign_in):
    before = len(studio.log)
    page = sign_in({"email": invite(TRUSTED).email, "iss": "another issuer"}, {})
    assert "in the server's log" in page.text and "Invalid issuer" in studio.log[before:]
    assert "was used already" in Visitor(studio.url).get(str(page.response.url)).text
    assert studio.log[before:].count("Single sign-on failed") == 1


def test_entra_id_in_a_browser(studio, provider, new_tab):
    provider.userinfo = provider.claims = {"sub": uuid.uuid4().hex, "email": invite().email}
    tab = new_tab()
    tab.goto(f"{studio.url}/keys/")
    tab.get_by_role("button", name="single sign-on").click()
    expect(tab.locator("#message")).to_contain_text(NOT_VOUCHED_FOR)
    provider.claims = provider.userinfo | {"xms_edov": True}
    tab.get_by_role("link", name="Back to sign-in").click()
    tab.get_by_role("button", name="single sign-on").click()
    expect(tab.locator("h1")).to_have_text("Keys")


@pytest.fixture(scope="module")
def certified(shared, node_modules):
    """A server whose provider is oidc-provider, at the last major version that supports Node 20."""
    port = free_port()
    script = ROOT / "tests/support/certified_provider.mjs"
    arguments = [node_modules("oidc-provider@8"), SECRET, f"http://127.0.0.1:{port}{CALLBACK}"]
    with subprocess.Popen(["node", script, *arguments], stdout=subprocess.PIPE, text=True) as node:
        try:
            issuer = node.stdout.readline().strip()
            assert issuer.startswith("http://"), issuer
            with serving(shared, issuer, port) as running:
                yield running
        finally:
            node.terminate()
    assert "Traceback" not in running.log


def answer_the_provider(tab, url, account, button="Allow"):
    tab.goto(url)
    tab.get_by_role("button", name="single sign-on").click()
    tab.get_by_label("Account").fill(account)
    tab.get_by_role("button", name=button).click()
    return tab


def age_the_sign_in(tab, minutes):
    (cookie,) = (each for each in tab.context.cookies() if each["name"] == "studio_session")
    session = SessionStore(cookie["value"])
    for record in session["account_authentication_methods"]:
        record["at"] -= minutes * 60
    session.save()


def test_oidc_provider_turns_people_away(certified, new_tab):
    for account, button, reason in (
        ("stranger@example.com", "Allow", "has no account here"),
        (invite(TRUSTED, "unverified").email, "Allow", UNVERIFIED),
        (invite().email, "Refuse", "Either you cancelled"),
    ):
        tab = answer_the_provider(new_tab(), certified.url, account, button)
        expect(tab.locator("#message")).to_contain_text(reason)


def test_oidc_provider_signs_in_and_again_for_a_key(certified, new_tab):
    user = invite()
    tab = answer_the_provider(new_tab(), f"{certified.url}/keys/new/", user.email)
    tab.get_by_label("Name", exact=True).fill("Typed before the detour")
    tab.check("[value=read]")
    expect(tab.get_by_text("these 5 tools")).to_be_visible()
    age_the_sign_in(tab, 16)
    tab.get_by_role("button", name="Create key").click()
    tab.wait_for_url("**/accounts/logout/**")
    assert not user.credentials.exists()

    tab.locator("main").get_by_role("button", name="Sign out").click()
    tab.get_by_role("button", name="single sign-on").click()
    expect(tab.get_by_label("Name", exact=True)).to_have_value("Typed before the detour")
    expect(tab.get_by_text("these 5 tools")).to_be_visible()
    tab.get_by_role("button", name="Create key").click()
    expect(tab.locator("#key")).to_contain_text("stk_")
    assert user.credentials.get().name == "Typed before the detour"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("login/", [404, 404]),
        ("login/callback/", [404, 404]),
        ("logout/", [405, 404]),
        ("logout/callback/", ["/accounts/login/", 405]),
        ("logout/backchannel/", [400, 400]),
    ],
)
def test_the_paths_of_an_unknown_provider_admit_nobody(studio, path, expected):
    visitor, path = Visitor(studio.url), f"/accounts/oidc/unknown/{path}"
    pages = [visitor.get(path), visitor.post(path, follow=False)]
    assert [page.location if page.status == 302 else page.status for page in pages] == expected


def test_an_admitted_domain_needs_no_invitation_and_groups_set_the_team(sign_in, new_team):
    first, second = new_team(allowance=5), new_team(group=uuid.uuid4().hex)
    email = f"{uuid.uuid4().hex[:12]}@open.example"
    claims = {"sub": email, "email": email, "email_verified": True}
    for refused in ({"email_verified": False}, {"email": f"x{email}".replace("@", "@sub.")}):
        assert sign_in(claims | refused, claims | refused).status == 403
    assert not User.objects.filter(email__contains=email.partition("@")[0]).exists()

    def team_after(**groups):
        assert ADMITTED in sign_in(claims | groups, claims).text
        return User.objects.get(email=email).team

    assert team_after(groups=["Everyone", first.name.upper()]) == first
    assert User.objects.get(email=email).account.balance == 5
    assert team_after(groups=[second.group, first.name]) == first
    assert team_after(groups=second.group) == team_after(_claim_names={"groups": "src1"}) == second
    assert team_after(groups=["Everyone"]) is None
