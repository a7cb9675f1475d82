"""How to reach, fill in, outdate and spoil each form. A new form must be added here."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from allauth.mfa.models import Authenticator
from django.db.models import F

from studio.accounts.links import password_link
from studio.accounts.models import User
from studio.accounts.permissions import COMMAND_LINE
from studio.activity import usage
from studio.activity.models import Event
from studio.credentials.models import PausedBy
from studio.flows import api_tokens, credential_edits, keys, pausing, people, revocation, teams
from studio.generations import fonts
from studio.generations.models import Generation, MediaModel
from studio.ledger import grants
from studio.notifications import destinations
from studio.oauth import documents
from studio.oauth.models import Client
from studio.scopes import BUILT_IN_SCOPES
from tests.support import oauth
from tests.support.approvals import ask
from tests.support.engines import OpenAI
from tests.support.installation import until
from tests.support.people import PASSWORD
from tests.support.pictures import picture
from tests.support.second_factors import add_authenticator_app, code
from tests.support.servers import ADDED_BY_THIS_FILE as servers
from tests.support.svg_cases import font_file
from tests.support.web import Visitor

PREPARE = {}
OTHER_PASSWORD = {"password1": PASSWORD * 2, "password2": PASSWORD * 2}


@dataclass
class Scene:
    person: object
    path: str
    good: dict = field(default_factory=dict)
    # Values that get it refused.
    bad: dict | None = None
    # Makes what its page shows untrue.
    meanwhile: Callable | None = None
    # What another tab saves, if the form edits something stored.
    newer: dict | None = None
    files: dict | None = None
    # For a form that is opened before signing in.
    visitor: Visitor | None = None

    @property
    def web(self):
        return self.visitor or self.person.web


def form(route):
    return lambda prepare: PREPARE.setdefault(route, prepare)


def unique(prefix="x"):
    return prefix + uuid.uuid4().hex[:10]


def lower_the_ceiling(person):
    return lambda: User.objects.filter(pk=person.user.pk).update(ceiling=("read", "generate"))


def rotated(key):
    key.credential.refresh_from_db()
    keys.rotate(COMMAND_LINE, key.credential, 24)


def a_model():
    return OpenAI().add_model(url="http://127.0.0.1:1/v1")


def raise_the_price(model_id):
    return lambda: MediaModel.objects.filter(pk=model_id).update(credits=F("credits") + 1)


def a_client(person):
    return Client.objects.get(client_id=oauth.Flow(person).client_id)


def a_document():
    return {"client_id": f"https://{unique()}.example/c.json", "redirect_uris": [oauth.CALLBACK]}


def a_passkey(person):
    data = {"name": "Laptop", "credential": {}}
    return Authenticator.objects.create(user=person.user, type="webauthn", data=data)


@form("key-new")
def _(new_person):
    good = {"name": "Laptop", "scopes": ["read"], "days": 30}
    return Scene(new_person(), "/keys/new/", good, {"days": 0})


@form("authorize")
def _(new_person):
    callback = (person := new_person()).url + "/healthz"
    flow = oauth.Flow(person, None, callback, redirect_uris=[callback])
    good = {"scopes": ["read"], "budget": 7, "allow": "Allow"}
    return Scene(person, flow.path(), good, {"budget": -1}, flow.approve)


@form("credential-rename")
def _(new_person):
    path = (person := new_person()).key().page + "rename/"
    return Scene(person, path, {"name": "Mine"}, {"name": " "}, newer={"name": "Newer"})


@form("credential-narrow")
def _(new_person):
    path = (person := new_person()).key().page + "narrow/"
    newer = {"scopes": ["models", "read"]}
    return Scene(person, path, {"budget": 5}, {"days": 999}, lower_the_ceiling(person), newer)


@form("credential-narrow-to-use")
def _(new_person):
    key = (person := new_person()).key()
    key.credits()
    until(lambda: usage.last_use(key.credential.pk))
    return Scene(person, key.page + "narrow-to-use/", meanwhile=lambda: key.call("list_models"))


@form("credential-revoke")
def _(new_person):
    key = new_person().key()
    return Scene(
        new_person(admin=True),
        key.page + "revoke/",
        {"reason": "A doubt"},
        {"reason": "x" * 301},
        lambda: credential_edits.rename(COMMAND_LINE, key.credential, "Production"),
    )


def paused(key):
    pausing.pause(COMMAND_LINE, [key.credential.pk], PausedBy.ADMIN, unique())
    return key


@form("credential-pause")
def _(new_person):
    key = new_person().key()
    return Scene(
        new_person(admin=True),
        key.page + "pause/",
        {"reason": "A doubt"},
        {"reason": "x" * 301},
        lambda: credential_edits.rename(COMMAND_LINE, key.credential, "Production"),
    )


@form("credential-resume")
def _(new_person):
    key = paused(new_person().key())

    def pause_for_another_reason():
        pausing.resume(COMMAND_LINE, [key.credential.pk])
        paused(key)

    return Scene(new_person(admin=True), key.page + "resume/", meanwhile=pause_for_another_reason)


@form("admin-pause")
def _(new_person):
    first, _ = (owner := new_person()).key(), owner.key()
    return Scene(
        new_person(admin=True),
        f"/admin/credentials/pause/?which=matching&person={owner.user.pk}",
        {"reason": "A doubt"},
        {"reason": "x" * 301},
        lambda: paused(first),
    )


@form("admin-resume")
def _(new_person):
    _, second = paused((owner := new_person()).key()), owner.key()
    path = f"/admin/credentials/resume/?which=matching&person={owner.user.pk}"
    return Scene(new_person(admin=True), path, meanwhile=lambda: paused(second))


@form("key-rotate")
def _(new_person):
    key = (person := new_person()).key()
    return Scene(
        person, key.page + "rotate/", {"overlap_hours": 24}, meanwhile=lambda: rotated(key)
    )


@form("key-end-overlap")
def _(new_person):
    rotated(key := (person := new_person()).key())
    return Scene(person, key.page + "end-overlap/", meanwhile=lambda: rotated(key))


@form("generation-new")
def _(new_person):
    path, good = f"/generations/new/?model={(model := a_model())}", {"prompt": "A lighthouse"}
    return Scene(new_person(), path, good, {"prompt": "x" * 32_001}, raise_the_price(model))


@form("admin-model-test")
def _(new_person):
    good, files = {"option_width": 8}, {"image": ("a.png", picture())}
    path, bad = "/admin/model/image-resize/test/", {"option_width": 0}
    return Scene(new_person(admin=True), path, good, bad, files=files)


@form("generation-cancel")
def _(new_person):
    reserved = (person := new_person()).key().reserve()
    return Scene(person, f"/generations/{reserved['generationId']}/cancel/")


@form("generation-delete")
def _(new_person):
    done = (person := new_person()).key().start(wait=True)
    return Scene(person, f"/generations/{done}/delete/")


@form("generation-title")
def _(new_person):
    path = f"/generations/{(person := new_person()).key().start(wait=True)}/title/"
    return Scene(person, path, {"name": "The menu"}, newer={"name": "From another tab"})


@form("upload-link")
def _(new_person):
    link = (person := new_person()).key().reserve()["uploadUrl"]
    return Scene(person, link, files={"image": ("a.png", picture())}, visitor=Visitor(person.url))


@form("leaked")
def _(new_person):
    good = {"text": (person := new_person()).key().secret}
    return Scene(person, "/leaked", good, {"text": "stk_short"}, visitor=Visitor(person.url))


@form("welcome")
def _(new_person):
    link = password_link(COMMAND_LINE, (person := new_person()).user)
    return Scene(
        person, link, {"password": PASSWORD}, {"password": "qwerty7"}, visitor=Visitor(person.url)
    )


@form("admin-revoke")
def _(new_person):
    first, _ = (owner := new_person()).key(), owner.key()
    return Scene(
        new_person(admin=True),
        f"/admin/credentials/revoke/?which=matching&person={owner.user.pk}",
        {"reason": "A doubt"},
        {"reason": "x" * 301},
        lambda: revocation.revoke(COMMAND_LINE, first.credential),
    )


@form("admin-invite")
def _(new_person):
    good = {"email": f"{unique()}@example.com", "credits": 7, "ceiling": ["read"]}
    return Scene(new_person(admin=True), "/admin/people/invite/", good, {"credits": -1})


def about(subject, new_person, action, *arguments, **details):
    path = f"/admin/people/{subject.user.pk}/{action}/"
    return Scene(new_person(admin=True), path, *arguments, **details)


@form("admin-person-ceiling")
def _(new_person):
    return about(
        new_person(), new_person, "ceiling", {"ceiling": ["read"]}, newer={"ceiling": ["models"]}
    )


@form("admin-ceiling")
def _(new_person):
    mine, other = servers.add().row.scopes[0], servers.add().row.scopes[0]
    good = {"ceiling": [*BUILT_IN_SCOPES, mine]}
    newer = {"ceiling": [*BUILT_IN_SCOPES, other]}
    return Scene(new_person(admin=True), "/admin/settings/ceiling/", good, newer=newer)


@form("admin-server-new")
def _(new_person):
    good = {"name": unique(), "url": servers.remote().endpoint, "secret": "a-typed-secret"}
    return Scene(new_person(admin=True), "/admin/servers/new/", good, {"name": "read"})


@form("admin-server-import")
def _(new_person):
    content = json.dumps({"mcpServers": {unique(): {"url": servers.remote().endpoint}}}).encode()
    files = {"file": ("mcp.json", content)}
    return Scene(new_person(admin=True), "/admin/servers/import/", files=files)


@form("admin-server-review")
def _(new_person):
    added = servers.add(accept=False)

    def reword():
        added.remote.tools[0]["description"] = "Another text"
        added.sync()

    return Scene(new_person(admin=True), added.page + "review/", meanwhile=reword)


@form("admin-server-settings")
def _(new_person):
    path, good = servers.add().page + "settings/", {"timeout_seconds": 9}
    return Scene(new_person(admin=True), path, good, {"most_calls": 0}, newer={"most_calls": 7})


@form("admin-server-remove")
def _(new_person):
    added = servers.add()
    return Scene(
        new_person(admin=True), added.page + "remove/", meanwhile=lambda: added.key(new_person())
    )


@form("approval")
def _(new_person):
    approval = ask((person := new_person()).key(ask_first=("read",)), "get_credits")
    return Scene(person, approval.get_absolute_url(), {"answer": "once"})


@form("notices-mail")
def _(new_person):
    return Scene(
        new_person(), "/notices/mail/", {"topics": ["approval"]}, newer={"topics": ["budget"]}
    )


def a_destination():
    """It hears only of a team with no members, so it is never sent anything."""
    address = destinations.read_address("http://127.0.0.1:1/hook")
    return destinations.add(COMMAND_LINE, address, team=teams.create(COMMAND_LINE, unique()))


@form("admin-destination-new")
def _(new_person):
    team = teams.create(COMMAND_LINE, unique())
    good = {"url": "http://127.0.0.1:1/a-secret-path", "name": unique(), "team": team.pk}
    return Scene(new_person(admin=True), "/admin/settings/destinations/new/", good, {"name": "a b"})


@form("admin-destination-change")
def _(new_person):
    path, good = (
        a_destination().get_absolute_url() + "change/",
        {"only_some": "on", "events": ["leak"]},
    )
    newer = {"team": teams.create(COMMAND_LINE, unique()).pk}
    return Scene(new_person(admin=True), path, good, {"events": ["engine"]}, newer=newer)


@form("admin-destination-remove")
def _(new_person):
    return Scene(new_person(admin=True), a_destination().get_absolute_url() + "remove/")


@form("admin-tool")
def _(new_person):
    path = servers.add().tool("echo").get_absolute_url()
    return Scene(
        new_person(admin=True), path, {"price": 3}, {"price": -1}, newer={"category": "write"}
    )


@form("credential-add-tools")
def _(new_person):
    added = servers.add(accept=False)
    key = added.key(person := new_person())
    added.accept("echo")
    good = {"tools": [f"{added.name}_echo"]}
    return Scene(person, key.page + "add-tools/", good, meanwhile=added.accept)


@form("link")
def _(new_person):
    added = servers.add(auth="personal")
    good = {"token": "a-personal-token"}
    return Scene(added.allow(new_person()), f"/links/{added.name}/", good, {"token": "née"})


@form("unlink")
def _(new_person):
    added = servers.add(auth="personal")
    person = added.allow(new_person())

    def link():
        person.web.submit(f"/links/{added.name}/", token=unique())

    link()
    return Scene(person, f"/links/{added.name}/unlink/", meanwhile=link)


@form("admin-team-new")
def _(new_person):
    good = {"name": unique(), "monthly_cap": 9}
    return Scene(new_person(admin=True), "/admin/teams/new/", good, {"monthly_cap": -1})


@form("admin-team-edit")
def _(new_person):
    path = f"/admin/teams/{teams.create(COMMAND_LINE, unique()).pk}/"
    return Scene(
        new_person(admin=True), path, {"monthly_cap": 9}, {"name": "a/b"}, newer={"name": unique()}
    )


@form("admin-team-remove")
def _(new_person):
    team = teams.create(COMMAND_LINE, unique())
    return Scene(
        new_person(admin=True),
        f"/admin/teams/{team.pk}/remove/",
        meanwhile=lambda: teams.change(COMMAND_LINE, team, name=unique()),
    )


@form("admin-person-rules")
def _(new_person):
    newer = {"team": teams.create(COMMAND_LINE, unique()).pk}
    return about(
        new_person(),
        new_person,
        "rules",
        {"ends": "2999-01-31"},
        {"ends": "0001-01-01"},
        newer=newer,
    )


@form("admin-person-hand-over")
def _(new_person):
    people.deactivate(COMMAND_LINE, (leaver := new_person()).user)
    good, bad = {"to": new_person().email}, {"to": "nobody@example.com"}
    return about(
        leaver,
        new_person,
        "hand-over",
        good,
        bad,
        lambda: grants.grant(COMMAND_LINE, leaver.user.pk, 1),
    )


@form("admin-service-new")
def _(new_person):
    return Scene(
        new_person(admin=True), "/admin/people/service/", {"name": unique()}, {"name": "a@b"}
    )


@form("service-key-new")
def _(new_person):
    path = f"/keys/new/{people.create_service(COMMAND_LINE, unique()).pk}/"
    return Scene(new_person(admin=True), path, {"name": "CI", "scopes": ["read"]}, {"days": 0})


@form("admin-service-client-new")
def _(new_person):
    path = f"/admin/people/{people.create_service(COMMAND_LINE, unique()).pk}/client/"
    return Scene(new_person(admin=True), path, {"name": "CI", "scopes": ["read"]}, {"days": 0})


@form("admin-token-new")
def _(new_person):
    return Scene(
        new_person(admin=True), "/admin/settings/tokens/new/", {"name": "Script"}, {"days": 0}
    )


@form("admin-token-revoke")
def _(new_person):
    token = api_tokens.issue(COMMAND_LINE, (admin := new_person(admin=True)).user, "Script").token
    return Scene(admin, f"/admin/settings/tokens/{token.pk}/revoke/")


@form("admin-person-credits")
def _(new_person):
    who = new_person()

    def granted():
        grants.grant(COMMAND_LINE, who.user.pk, 5)

    return about(who, new_person, "credits", {"credits": 5}, {"credits": 0}, granted)


@form("admin-person-correct")
def _(new_person):
    who, good = new_person(), {"credits": 5, "reason": "Granted twice"}

    def corrected():
        grants.correct(COMMAND_LINE, who.user.pk, 5)

    return about(who, new_person, "correct-credits", good, {"credits": 101}, corrected)


@form("admin-person-role")
def _(new_person):
    who = new_person()
    return about(
        who, new_person, "role", meanwhile=lambda: people.set_admin(COMMAND_LINE, who.user, True)
    )


@form("admin-person-reset-password")
def _(new_person):
    who = new_person()
    return about(
        who,
        new_person,
        "reset-password",
        meanwhile=lambda: people.reset_password(COMMAND_LINE, who.user),
    )


@form("admin-person-reset-factor")
def _(new_person):
    a_passkey(who := new_person())
    return about(who, new_person, "reset-second-factor", meanwhile=lambda: a_passkey(who))


@form("admin-person-deactivate")
def _(new_person):
    who = new_person()

    def promoted():
        people.set_admin(COMMAND_LINE, who.user, True)

    return about(who, new_person, "deactivate", {"reason": "Left"}, {"reason": "x" * 301}, promoted)


@form("admin-person-reactivate")
def _(new_person):
    people.deactivate(COMMAND_LINE, (who := new_person()).user)
    return about(
        who, new_person, "reactivate", meanwhile=lambda: people.deactivate(COMMAND_LINE, who.user)
    )


@form("admin-client-new")
def _(new_person):
    good = {"name": "Ours", "redirect_uris": oauth.CALLBACK, "confidential": "on"}
    return Scene(new_person(admin=True), "/admin/clients/new/", good, {"redirect_uris": "ftp://x"})


@form("admin-client-edit")
def _(new_person):
    path = f"/admin/clients/{a_client(admin := new_person(admin=True)).pk}/edit/"
    newer = {"redirect_uris": "https://newer.example/callback"}
    return Scene(admin, path, {"name": "Renamed"}, {"redirect_uris": "ftp://x"}, newer=newer)


@form("admin-client-pin")
def _(new_person):
    good = {"document": json.dumps(a_document())}
    return Scene(new_person(admin=True), "/admin/clients/pin/", good, {"document": "{"})


@form("admin-client-block")
def _(new_person):
    client = a_client(admin := new_person(admin=True))

    def connected():
        oauth.connect(admin, client_id=client.client_id)

    return Scene(
        admin, f"/admin/clients/{client.pk}/block/", {"reason": "A doubt"}, meanwhile=connected
    )


@form("admin-client-unblock")
def _(new_person):
    client = a_client(admin := new_person(admin=True))

    def block_anew():
        for blocked in (False, True):
            revocation.set_client_blocked(COMMAND_LINE, client, blocked)

    block_anew()
    return Scene(admin, f"/admin/clients/{client.pk}/unblock/", meanwhile=block_anew)


@form("admin-client-unpin")
def _(new_person):
    client = documents.pin(COMMAND_LINE, document := a_document())

    def pinned_anew():
        documents.pin(COMMAND_LINE, document | {"client_name": "Newer"})

    return Scene(
        new_person(admin=True), f"/admin/clients/{client.pk}/unpin/", meanwhile=pinned_anew
    )


@form("admin-model-new")
def _(new_person):
    good = {
        "id": unique("m"),
        "url": "http://127.0.0.1:1/v1",
        "secret": "typed-secret",
        "credits": 4,
    }
    return Scene(new_person(admin=True), "/admin/models/new/openai/", good, {"sizes": "large"})


@form("admin-model")
def _(new_person):
    path, newer = f"/admin/model/{(model := a_model())}/", {"enabled": "", "credits": 9}

    def cleared():
        MediaModel.objects.filter(pk=model).update(encrypted_secret="")

    return Scene(new_person(admin=True), path, {"name": "Mine"}, {"sizes": "large"}, cleared, newer)


@form("admin-model-remove")
def _(new_person):
    path = f"/admin/model/{(model := a_model())}/remove/"
    return Scene(new_person(admin=True), path, meanwhile=raise_the_price(model))


@form("admin-fonts")
def _(new_person):
    files = {"file": ("brand.ttf", font_file(renamed=unique()))}
    return Scene(new_person(admin=True), "/admin/fonts/", files=files)


@form("admin-font-remove")
def _(new_person):
    font = fonts.add(COMMAND_LINE, content := font_file(renamed=unique()))

    def add_anew():
        fonts.remove(COMMAND_LINE, [font])
        fonts.add(COMMAND_LINE, content)

    return Scene(new_person(admin=True), f"/admin/fonts/{font.pk}/remove/", meanwhile=add_anew)


@form("admin-settings")
def _(new_person):
    good, bad = {"storage_quota_mb": 20_000 + uuid.uuid4().int % 2000}, {"keep_outputs_days": 0}
    return Scene(
        new_person(admin=True), "/admin/settings/", good, bad, newer={"open_registration": ""}
    )


@form("account_login")
def _(new_person):
    good = {"login": (person := new_person(password=PASSWORD)).email, "password": PASSWORD}
    return Scene(
        person, "/accounts/login/", good, {"password": "wrong"}, visitor=Visitor(person.url)
    )


@form("account_logout")
def _(new_person):
    return Scene(new_person(), "/accounts/logout/")


@form("account_reauthenticate")
def _(new_person):
    path = "/accounts/reauthenticate/"
    return Scene(new_person(password=PASSWORD), path, {"password": PASSWORD}, {"password": "wrong"})


@form("account_change_password")
def _(new_person):
    path, good = "/accounts/password/change/", {"oldpassword": PASSWORD, **OTHER_PASSWORD}
    return Scene(new_person(password=PASSWORD), path, good, {"password2": "another"})


@form("account_set_password")
def _(new_person):
    return Scene(new_person(), "/accounts/password/set/", OTHER_PASSWORD, {"password2": "another"})


@form("mfa_activate_totp")
def _(new_person):
    page = (person := new_person()).web.get(path := "/accounts/2fa/totp/activate/")
    return Scene(
        person, path, {"code": code(page.one("#authenticator-secret").get_text())}, {"code": "1"}
    )


@form("mfa_authenticate")
def _(new_person):
    secret, _ = add_authenticator_app(person := new_person(password=PASSWORD))
    (visitor := Visitor(person.url)).sign_in(person.email, PASSWORD)
    return Scene(
        person,
        "/accounts/2fa/authenticate/",
        {"code": code(secret, 1)},
        {"code": "1"},
        visitor=visitor,
    )


@form("mfa_reauthenticate")
def _(new_person):
    secret, _ = add_authenticator_app(person := new_person())
    return Scene(person, "/accounts/2fa/reauthenticate/", {"code": code(secret, 1)}, {"code": "1"})


@form("mfa_deactivate_totp")
def _(new_person):
    add_authenticator_app(person := new_person())

    def set_up_another():
        person.user.authenticator_set.filter(type="totp").delete()
        add_authenticator_app(person)

    return Scene(person, "/accounts/2fa/totp/deactivate/", meanwhile=set_up_another)


@form("mfa_generate_recovery_codes")
def _(new_person):
    add_authenticator_app(person := new_person())
    path = "/accounts/2fa/recovery-codes/generate/"
    return Scene(person, path, meanwhile=lambda: person.web.submit(path))


@form("mfa_edit_webauthn")
def _(new_person):
    path = f"/accounts/2fa/webauthn/keys/{a_passkey(person := new_person()).pk}/edit/"
    return Scene(person, path, {"name": "Mine"}, {"name": " "}, newer={"name": "Newer"})


@form("mfa_remove_webauthn")
def _(new_person):
    passkey = a_passkey(person := new_person())
    return Scene(person, f"/accounts/2fa/webauthn/keys/{passkey.pk}/remove/")


# Signing in or out is all that they do.
ONLY_THE_SESSION = {"account_logout", "account_reauthenticate", "mfa_reauthenticate"}


def traces(scene):
    """All that a form can leave behind, as a set that grows or changes when it acts."""
    user = scene.person.user
    generations = Generation.objects.filter(owner=user)
    return {
        *Event.objects.exclude(actor="scheduler").values_list("pk"),
        *generations.values_list("pk", "deleted", "title"),
        *generations.filter(files__role="input").values_list("files__name"),
        *generations.filter(status="cancelled").values_list("pk"),
        *User.objects.filter(pk=user.pk).values_list("last_login"),
        *((row.pk, row.data.get("name")) for row in Authenticator.objects.filter(user=user)),
    }
