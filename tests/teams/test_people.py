"""Leads, service accounts, joining and leaving."""

import pytest

from studio.accounts.models import User
from studio.accounts.permissions import COMMAND_LINE, Actor, Forbidden
from studio.credentials.limits import Limits
from studio.credentials.models import PausedBy
from studio.errors import Refusal
from studio.flows import (
    api_tokens,
    invitations,
    keys,
    membership,
    pausing,
    people,
    revocation,
    service_clients,
)
from studio.generations.models import StorageUse
from studio.oauth import tokens
from tests.support import oauth
from tests.support.assistant import Assistant, http
from tests.support.every_form import unique
from tests.support.people import page_of
from tests.support.web import key_in

pytestmark = pytest.mark.slow
READ = Limits(("read",))


@pytest.fixture
def team(new_team):
    return new_team()


@pytest.fixture
def lead(team, new_person):
    return new_person(team=team).made_lead()


@pytest.fixture
def bot(team):
    return people.create_service(COMMAND_LINE, unique("bot"), team=team)


def test_a_lead_pauses_and_revokes_within_the_team_alone(team, lead, new_person, outsider, admin):
    member = new_person(team=team)
    key, foreign = member.key(name="Theirs"), outsider.key(name="Foreign")
    page = lead.web.get(f"/teams/{team.pk}/").text
    assert "Theirs" in page and "Foreign" not in page
    lead.web.submit(key.page + "pause/", reason="A doubt")
    assert (
        key.status() == 401 and "Only an admin" in member.web.submit(key.page + "resume/").problems
    )
    lead.web.submit(key.page + "resume/")
    assert key.status() == 200
    admin.web.submit(key.page + "pause/")
    assert "Only an admin" in lead.web.submit(key.page + "resume/").problems

    actor = Actor.person(lead.user)
    for overreach in (
        lambda: revocation.revoke_ids(actor, [key.credential.pk, foreign.credential.pk]),
        lambda: pausing.pause(actor, [foreign.credential.pk], PausedBy.LEAD),
        lambda: pausing.pause(actor, [key.credential.pk], PausedBy.ADMIN),
        lambda: keys.issue(actor, member.user, "Mine now", READ),
        lambda: membership.change(actor, lead.user, {"allowance": 999}),
    ):
        with pytest.raises(Forbidden):
            overreach()
    lead.web.submit(key.page + "revoke/")
    assert not member.user.credentials.live().exists() and foreign.status() == 200


def test_moving_to_another_team_ends_a_lead(lead, team, new_team):
    assert not lead.change(team=new_team()).user.is_lead
    assert lead.web.get(f"/teams/{team.pk}/").status == 404


def test_the_page_asks_before_a_lead_leads_another_team(lead, new_team, admin):
    other = new_team()
    asked = admin.web.submit(f"/admin/people/{lead.user.pk}/rules/", team=other.pk)
    assert f"they will lead {other.name}" in asked.text
    assert not other.members.exists()


def test_a_lead_sees_only_what_was_spent_in_their_team(lead, team, new_team, new_person):
    member = new_person(team=new_team())
    key = member.key(budget=50)
    key.start(wait=True)
    member.change(team=team)
    key.start(wait=True)
    seen = lead.web.get(key.page)
    assert seen.one(".chart:last-child strong").get_text() == "1" and "Budget used" not in seen.text
    assert member.web.get(key.page).one(".chart:last-child strong").get_text() == "2"


def test_an_admin_narrows_anyones_credential(admin, assistant):
    admin.web.submit(assistant.page + "narrow/", scopes=["models"])
    assert assistant.tool_names() == ["list_models"]


def test_a_service_account_has_keys_from_its_lead_and_no_way_in(bot, lead, admin, site):
    shown = lead.web.submit(f"/keys/new/{bot.pk}/", name="CI", scopes=["read"])
    assistant, [credential] = Assistant(site.url, key_in(shown.text)), bot.credentials.all()
    assert assistant.credits() == (100, 0)
    assert (
        Assistant(
            site.url, key_in(lead.web.submit(f"{credential.get_absolute_url()}rotate/").text)
        ).status()
        == 200
    )
    assert lead.web.get(f"/keys/new/{lead.user.pk}/").status == 404
    for action in ("reset-password", "role"):
        assert "service account" in admin.web.submit(f"/admin/people/{bot.pk}/{action}/").problems


def token_request(site, client_id, secret, **more):
    form = {"grant_type": "client_credentials", "resource": f"{site.url}/mcp", **more}
    return http.post(f"{site.url}/token", data=form, auth=(client_id, secret))


def test_client_credentials(bot, admin, person, site):
    page = admin.web.submit(f"/admin/people/{bot.pk}/client/", name="CI", scopes=["models", "read"])
    client = [page.one(selector).get_text() for selector in ("#client-id", "#client-secret")]
    issued = token_request(site, *client).json()
    assistant = Assistant(site.url, issued["access_token"])
    assert "refresh_token" not in issued and len(assistant.tool_names()) == 6
    assert token_request(site, *client, scope="models").json()["scope"] == "models"
    assert token_request(site, *client, scope="generate").json()["error"] == "invalid_scope"
    assert token_request(site, client[0], "sts_wrong").status_code == 401
    assert token_request(site, client[0], "").status_code == 401
    assert (
        "client_credentials" in http.get(f"{site.url}/.well-known/oauth-authorization-server").text
    )

    stranger = oauth.register(site.url, token_endpoint_auth_method="client_secret_basic").json()
    assert token_request(site, stranger["client_id"], stranger["client_secret"]).status_code == 400
    assert person.web.get(oauth.Flow(person, client[0]).path()).status == 400
    with pytest.raises(Refusal, match="Only a service account"):
        service_clients.register(COMMAND_LINE, person.user, "Mine", READ)

    bot.credentials.update(created_at="2020-01-01T00:00Z")
    assert not tokens.lapsed_connections().filter(owner=bot).exists()
    admin.web.submit(bot.credentials.get().get_absolute_url() + "revoke/")
    assert assistant.status() == 401 and token_request(site, *client).status_code == 400


@pytest.mark.parametrize(
    "pasted",
    [
        "Ann Lee <Ann@example.com>; \"O'Neil, Bo\" <o'neil@example.com>;",
        "Name\tEmail\r\nAnn\tann@example.com\r\nBo\to'neil@example.com\r\nAnn\tANN@example.com\r\n",
        "\ufeff'ann@example.com',\u00a0mailto:o'neil@example.com\u200b.",
        "\"ann@old.example\" <ann@example.com>, [o'neil@example.com](mailto:o'neil@example.com)",
    ],
)
def test_addresses_as_people_copy_them(pasted):
    assert invitations.addresses_in(pasted) == ["ann@example.com", "o'neil@example.com"]


def test_inviting_many_adds_all_or_none(admin, person, new_team):
    team, new = (
        new_team(allowance=20, scopes=["read"]),
        [f"{unique()}@example.com" for _ in range(3)],
    )
    refused = admin.web.submit("/admin/people/invite/", email=" ".join([*new, "bo@example,com"]))
    assert "bo@example" in refused.problems and not User.objects.filter(email__in=new).exists()
    page = admin.web.submit(
        f"/admin/people/invite/?team={team.pk}", email="\n".join([*new, person.email])
    )
    links = dict(line.split("\t") for line in page.one("#links").get_text().splitlines())
    assert list(links) == new and f"have accounts: {person.email}" in page.text
    assert {(p.team, p.account.balance, p.ceiling) for p in User.objects.filter(email__in=new)} == {
        (team, 20, ("read",))
    }
    assert http.get(links[new[0]]).status_code == 200


def test_a_leavers_work_and_balance_are_handed_over(person, outsider, admin):
    output = (key := person.key(name="Old laptop")).output(generation_id := key.start())
    path = page_of(person, "hand-over/")
    assert "Deactivate" in admin.web.submit(path, to=outsider.email).problems
    people.deactivate(COMMAND_LINE, person.user)
    admin.web.submit(path, to=outsider.email.upper())
    heir = outsider.key()
    assert (heir.output(generation_id), heir.credits()) == (output, (199, 0))
    assert (
        f"Old laptop, of {person.email}" in outsider.web.get(f"/generations/{generation_id}/").text
    )
    assert [StorageUse.objects.get(pk=each.user.pk).bytes for each in (person, outsider)] == [
        0,
        len(output),
    ]
    said = f"Handed 1 generation and 99 credits from {person.email} to {outsider.email}"
    assert (
        said in outsider.web.get("/activity/?show=changes").text
        and said in admin.web.get(page_of(person)).text
    )
    assert membership.hand_over(COMMAND_LINE, person.user, outsider.user) == (0, 0)


def test_an_api_token_takes_a_recent_sign_in_and_ends_with_the_role(admin, new_person):
    admin.web.adopt_session(admin.user, signed_in_at=1)
    assert admin.web.get("/admin/settings/tokens/new/").status == 302
    secret = (
        admin.web.adopt_session(admin.user)
        .submit("/admin/settings/tokens/new/", name="Script")
        .one("#token")
        .get_text()
    )
    assert secret not in admin.web.get("/admin/settings/tokens/").response.text
    assert (
        "management API"
        in Assistant(admin.url, secret).post("tools/list").json()["error"]["message"]
    )
    other = new_person(admin=True, password="a long test password")
    with pytest.raises(Forbidden):
        api_tokens.issue(Actor.person(other.user), admin.user, "As them")
    (
        people.set_admin(COMMAND_LINE, admin.user, False),
        people.set_admin(COMMAND_LINE, admin.user, True),
    )
    assert not admin.user.api_tokens.live().exists()
