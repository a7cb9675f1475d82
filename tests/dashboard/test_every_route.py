"""Every URL, as an anonymous visitor, an owner, their team's lead, another's, and an admin."""

import pytest

from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Event
from studio.flows import api_tokens, people, teams
from studio.generations import fonts
from studio.oauth.models import Client
from tests.support import oauth
from tests.support.approvals import ask
from tests.support.every_form import a_destination, unique
from tests.support.routes import ROUTES, path_of
from tests.support.servers import ADDED_BY_THIS_FILE
from tests.support.svg_cases import font_file
from tests.support.web import Visitor

SIGN_IN = "/accounts/login/"
# Open to anyone, or guarded by a secret in the request itself. These are the answers to a
# stranger's GET and empty POST: each a status, or the place that a 302 leads to.
PUBLIC = {
    "resource-metadata": [200, 405],
    "server-metadata": [200, 405],
    "token": [405, 400],
    "register": [405, 400],
    "revoke-token": [405, 400],
    "leaked": [200, 400],
    "metrics": [404, 404],
    "output-link": [403, 405],
    "upload-link": [403, 403],
    "setup": [404, 404],
    "welcome": [404, 404],
    "forgot-password": [200, 200],
    "account_reset_password": [200, 200],
    "account_login": [200, 200],
    "account_logout": [SIGN_IN, SIGN_IN],
    "account_inactive": [200, 405],
    "account_signup": [200, 200],
    "account_email_verification_sent": [200, 405],
    "account_confirm_email": [200, 404],
    "account_confirm_login_code": [SIGN_IN, SIGN_IN],
    "account_confirm_password_reset_code": [SIGN_IN, SIGN_IN],
    "account_complete_password_reset": ["/accounts/password/reset/"] * 2,
    "account_password_reset_completed": [200, 405],
    "mfa_authenticate": [SIGN_IN, SIGN_IN],
    "mfa_login_webauthn": [SIGN_IN, SIGN_IN],
    "socialaccount_login_cancelled": [200, 405],
    "socialaccount_login_error": [f"{SIGN_IN}?next=/accounts/3rdparty/login/error/"] * 2,
    "socialaccount_signup": [SIGN_IN, SIGN_IN],
}
SIGNED_IN = """
    overview keys key-new connections connect preview preview-matrix preview-compare
    generations generations-newer generations-zip generation-new credits activity activity-export authorize
    spending links link unlink link-finish preview-tool preview-list approvals notices notices-mail
    email-closed account_email account_reauthenticate account_change_password account_set_password
    account_request_reauthentication_code account_confirm_reauthentication_code
    mfa_index mfa_reauthenticate mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes
    mfa_generate_recovery_codes mfa_download_recovery_codes mfa_list_webauthn mfa_add_webauthn
    mfa_reauthenticate_webauthn mfa_remove_webauthn mfa_edit_webauthn socialaccount_connections
"""
OWNER_OR_ADMIN = "credential credential-revoke credential-pause credential-resume"
# Of an owner and an admin, but not of a lead.
NARROWING = "credential-narrow credential-narrow-to-use"
LEAD_OR_ADMIN = "team service-key-new"
OWNER = """
    credential-rename key-rotate key-end-overlap
    generation generation-card generation-output generation-thumbnail generation-cancel
    generation-delete generation-title credential-add-tools approval
"""
ADMIN = """
    admin-status admin-credentials admin-revoke admin-people admin-invite admin-person
    admin-person-ceiling admin-person-credits admin-person-correct admin-person-role admin-person-reset-password
    admin-person-reset-factor admin-person-deactivate admin-person-reactivate admin-clients
    admin-client-new admin-client-edit admin-client-pin admin-client-block admin-client-unblock admin-client-unpin
    admin-models admin-model-new admin-model admin-model-test admin-model-remove admin-activity
    admin-activity-export admin-settings admin-pause admin-resume admin-fonts admin-font-remove
    admin-servers admin-server-new admin-server-import admin-server admin-server-review admin-tool
    admin-server-sync admin-server-settings admin-server-remove admin-ceiling
    admin-teams admin-team-new admin-team-edit admin-team-remove admin-service-new admin-person-rules
    admin-person-hand-over admin-service-client-new admin-tokens admin-token-new admin-token-revoke
    admin-destinations admin-destination-new admin-destination admin-destination-change
    admin-destination-test admin-destination-remove
"""
EXPECTED = {
    name: audience
    for audience in (SIGNED_IN, OWNER_OR_ADMIN, NARROWING, OWNER, LEAD_OR_ADMIN, ADMIN)
    for name in audience.split()
}
# Whoever may open a page gets 200, but for these.
NOT_SHOWN = {
    # It names no client.
    "authorize": 400,
    # Nobody changes their own address.
    "email-closed": 404,
    "account_email": 404,
    # The owner has no password and no second factor, and codes by mail are not offered.
    "account_change_password": "/accounts/password/set/",
    "account_reauthenticate": "/accounts/logout/",
    "mfa_reauthenticate": "/accounts/logout/",
    "mfa_reauthenticate_webauthn": "/accounts/logout/",
    "account_request_reauthentication_code": 403,
    "account_confirm_reauthentication_code": 403,
    "mfa_deactivate_totp": 404,
    "mfa_view_recovery_codes": 404,
    "mfa_download_recovery_codes": 404,
    "mfa_remove_webauthn": 404,
    "mfa_edit_webauthn": 404,
    # It has finished.
    "generations-zip": 400,
    "generation-cancel": "/generations/{generation_id}/",
    "credential-add-tools": "/credentials/{credential_id}/",
    "link-finish": "/links/",
    "admin-server-sync": 405,
    "admin-destination-test": 405,
    # Nothing is selected.
    "admin-revoke": "/admin/credentials/",
    "admin-pause": "/admin/credentials/",
    "admin-resume": "/admin/credentials/",
}


@pytest.fixture(scope="module")
def world(new_person):
    team, other = (teams.create(COMMAND_LINE, unique()) for _ in range(2))
    owner, admin = new_person(team=team), new_person(admin=True)
    owner.lead, owner.other_lead = (new_person(team=each).made_lead() for each in (team, other))
    assistant, added = owner.key(), ADDED_BY_THIS_FILE.add(auth="personal")
    added.allow(owner)
    values = {
        "credential_id": assistant.credential.pk,
        "generation_id": assistant.wait(assistant.start())["generationId"],
        "person_id": owner.user.pk,
        "client_id": Client.objects.get(client_id=oauth.connect(owner).client_id).pk,
        "model_id": "qr-code",
        "font_id": fonts.add(COMMAND_LINE, font_file(renamed="Any Route")).pk,
        "engine": "openai",
        "server_name": added.name,
        "tool_name": f"{added.name}_echo",
        "team_id": team.pk,
        "service_id": people.create_service(COMMAND_LINE, unique(), team=team).pk,
        "token_id": api_tokens.issue(COMMAND_LINE, admin.user, "A token").token.pk,
        "approval_id": ask(owner.key(ask_first=("read",)), "get_credits").pk,
        "destination_name": a_destination().name,
        "pk": 1,
    }
    return owner, new_person(), admin, values


def answer(page):
    return page.location if page.status == 302 else page.status


def answers(visitor, path):
    return [answer(visitor.get(path)), answer(visitor.post(path, {"confirmed": ""}, follow=False))]


def test_no_expectation_is_left_over():
    assert NOT_SHOWN.keys() <= EXPECTED.keys()
    assert EXPECTED.keys() | PUBLIC.keys() <= {name for name, _ in ROUTES}


@pytest.mark.parametrize(("name", "pattern"), ROUTES, ids=[pattern for _, pattern in ROUTES])
def test_who_gets_in(site, world, name, pattern):
    owner, outsider, admin, values = world
    if name in ("service-key-new", "admin-service-client-new"):
        values = values | {"person_id": values["service_id"]}
    path, anonymous = path_of(pattern, values), Visitor(site.url)
    if name in PUBLIC:
        assert answers(anonymous, path) == PUBLIC[name]
        return
    events = Event.objects.exclude(actor="scheduler")
    before = events.count()
    for page in (anonymous.get(path), anonymous.post(path, follow=False)):
        assert page.status == 302 and page.location.startswith(SIGN_IN)
    # django-allauth keeps its former paths as unnamed redirects.
    moved = name is None and pattern.startswith("accounts/social/")
    audience = SIGNED_IN if moved else EXPECTED[name]
    if audience == ADMIN:
        for someone in (outsider, owner, owner.lead):
            assert answers(someone.web, path) == [403, 403]
    elif audience != SIGNED_IN:
        refused = [404, 405 if name == "team" else 404]
        assert answers(outsider.web, path) == answers(owner.other_lead.web, path) == refused
    if audience in (OWNER, NARROWING):
        assert answers(owner.lead.web, path) == [404, 404]
    elif audience in (OWNER_OR_ADMIN, LEAD_OR_ADMIN):
        assert owner.lead.web.get(path).status == 200
    if audience == LEAD_OR_ADMIN:
        assert owner.web.get(path).status == 404
    if audience == OWNER:
        assert answers(admin.web, path) == [404, 404]
    assert events.count() == before
    allowed = admin if audience in (ADMIN, OWNER_OR_ADMIN, NARROWING, LEAD_OR_ADMIN) else owner
    expected = 301 if moved else NOT_SHOWN.get(name, 200)
    assert str(answer(allowed.web.get(path))) == str(expected).format(**values)


def test_an_expired_session_sends_htmx_to_the_sign_in_page(site):
    headers = {"HX-Request": "true", "HX-Current-URL": f"{site.url}/keys/new/"}
    reply = Visitor(site.url).post("/keys/new/", headers=headers).response
    assert reply.headers["hx-redirect"] == "/accounts/login/?next=/keys/new/"


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    [
        "/keys/",
        "/keys/new/",
        "/preview/",
        "/preview/compare/",
        "/preview/list/",
        "/credits/spending/",
        "/admin/people/invite/",
        "/admin/tools/generate/",
        "/generations/",
        "/generations/newer/",
        "/generations/new/",
        "/admin/activity/",
        "/admin/activity/export/",
        "/admin/credentials/",
        "/admin/credentials/revoke/",
        "/admin/people/",
        "/admin/clients/",
    ],
)
@pytest.mark.parametrize(
    "junk",
    ["\0", "9" * 5000, "-1", "²", "'\"<é>", "0001-01-01", "0001-01-01T00:00+10:00"],
    ids=range(7),
)
def test_junk_in_a_query_is_never_a_crash(world, path, junk):
    names = "page q credential person client since until counted actor model status left scopes budget days narrow_scope tools at tool whose by team format"
    for name in names.split():
        assert world[2].web.http.get(path, params={name: junk}).status_code < 500, name
