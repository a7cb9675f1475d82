"""Every URL, as an anonymous visitor, an outsider and an owner who is no admin."""

import pytest

from studio.activity.events import COMMAND_LINE
from studio.activity.models import Event
from studio.generations import fonts
from studio.oauth.models import Client
from tests.support import oauth
from tests.support.routes import ROUTES, path_of
from tests.support.svg_cases import font_file
from tests.support.web import Visitor

# Open to anyone, or guarded by a secret in the request itself.
PUBLIC = """
    resource-metadata server-metadata token register revoke-token leaked metrics output-link upload-link
    setup welcome forgot-password account_reset_password account_login account_logout
    account_inactive account_signup account_email_verification_sent account_confirm_email
    account_confirm_login_code account_confirm_password_reset_code account_complete_password_reset
    account_password_reset_completed mfa_authenticate mfa_login_webauthn
    socialaccount_login_cancelled socialaccount_login_error socialaccount_signup
    openid_connect_login openid_connect_callback openid_connect_logout
    openid_connect_logout_callback openid_connect_backchannel_logout
"""
SIGNED_IN = """
    overview keys key-new connections connect preview preview-matrix preview-compare
    generations generations-newer generation-new credits activity activity-export authorize
    email-closed account_email account_reauthenticate account_change_password account_set_password
    account_request_reauthentication_code account_confirm_reauthentication_code
    mfa_index mfa_reauthenticate mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes
    mfa_generate_recovery_codes mfa_download_recovery_codes mfa_list_webauthn mfa_add_webauthn
    mfa_reauthenticate_webauthn mfa_remove_webauthn mfa_edit_webauthn socialaccount_connections
"""
OWNER_OR_ADMIN = "credential credential-revoke credential-pause credential-resume"
OWNER = """
    credential-rename credential-narrow credential-narrow-to-use key-rotate key-end-overlap
    generation generation-card generation-output generation-thumbnail generation-cancel
    generation-delete
"""
ADMIN = """
    admin-status admin-credentials admin-revoke admin-people admin-invite admin-person
    admin-person-ceiling admin-person-credits admin-person-correct admin-person-role admin-person-reset-password
    admin-person-reset-factor admin-person-deactivate admin-person-reactivate admin-clients
    admin-client-new admin-client-edit admin-client-pin admin-client-block admin-client-unblock admin-client-unpin
    admin-models admin-model-new admin-model admin-model-test admin-model-remove admin-activity
    admin-activity-export admin-settings admin-pause admin-resume admin-fonts admin-font-remove
"""
EXPECTED = {
    name: audience
    for audience in (PUBLIC, SIGNED_IN, OWNER_OR_ADMIN, OWNER, ADMIN)
    for name in audience.split()
}


@pytest.fixture(scope="module")
def world(new_person):
    owner = new_person()
    assistant = owner.key()
    values = {
        "credential_id": assistant.credential.pk,
        "generation_id": assistant.wait(assistant.start())["generationId"],
        "person_id": owner.user.pk,
        "client_id": Client.objects.get(client_id=oauth.connect(owner).client_id).pk,
        "model_id": "qr-code",
        "font_id": fonts.add(COMMAND_LINE, font_file(renamed="Any Route")).pk,
        "engine": "openai",
        "pk": 1,
    }
    return owner, new_person(), new_person(admin=True), values


def statuses(visitor, path):
    return [visitor.get(path).status, visitor.post(path, {"confirmed": ""}, follow=False).status]


def test_no_expectation_is_left_over():
    assert EXPECTED.keys() <= {name for name, _ in ROUTES}


@pytest.mark.parametrize(("name", "pattern"), ROUTES, ids=[pattern for _, pattern in ROUTES])
def test_who_gets_in(site, world, name, pattern):
    owner, outsider, admin, values = world
    # django-allauth keeps its former paths as unnamed redirects.
    audience = (
        SIGNED_IN if name is None and pattern.startswith("accounts/social/") else EXPECTED[name]
    )
    path = path_of(pattern, values)
    anonymous = Visitor(site.url)
    if audience == PUBLIC:
        assert max(statuses(anonymous, path)) < 500
        return
    events = Event.objects.count()
    for page in (anonymous.get(path), anonymous.post(path, follow=False)):
        assert page.status == 302 and page.location.startswith("/accounts/login/")
    if audience == ADMIN:
        assert statuses(outsider.web, path) == statuses(owner.web, path) == [403, 403]
    elif audience != SIGNED_IN:
        assert statuses(outsider.web, path) == [404, 404]
    if audience == OWNER:
        assert statuses(admin.web, path) == [404, 404]
    assert Event.objects.count() == events
    allowed = admin if audience in (ADMIN, OWNER_OR_ADMIN) else owner
    assert allowed.web.get(path).status in (
        (200, 302) if audience != SIGNED_IN else range(200, 500)
    )


def test_an_expired_session_sends_htmx_to_the_sign_in_page(site):
    headers = {"HX-Request": "true", "HX-Current-URL": f"{site.url}/keys/new/"}
    reply = Visitor(site.url).post("/keys/new/", headers=headers).response
    assert reply.headers["hx-redirect"] == "/accounts/login/?next=/keys/new/"


@pytest.mark.parametrize(
    "path",
    [
        "/keys/",
        "/keys/new/",
        "/preview/",
        "/preview/compare/",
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
    names = "page q credential person client since until counted actor model status left scopes budget days narrow_scope"
    for name in names.split():
        assert world[2].web.http.get(path, params={name: junk}).status_code < 500, name
