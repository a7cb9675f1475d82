"""Rules bind a person whatever credentials they hold, and say where they came from."""

import base64
from datetime import timedelta

import pytest
from django.utils import timezone

from studio.accounts.models import Policy, User
from studio.accounts.permissions import COMMAND_LINE
from studio.accounts.rules import INHERIT
from studio.credentials.models import KeySecret
from studio.errors import Refusal
from studio.flows import membership, people, teams
from studio.flows.policy_changes import change_policy
from tests.support import oauth
from tests.support.installation import until
from tests.support.people import page_of
from tests.support.pictures import picture
from tests.support.web import effects_on

pytestmark = pytest.mark.slow


def change(team, **rules):
    team.refresh_from_db()
    teams.change(COMMAND_LINE, team, rules)


def model_ids(assistant):
    return [model["id"] for model in assistant.call("list_models")["models"]]


def test_the_nearest_rule_wins_from_the_next_request(new_team, person, assistant):
    team, connection = new_team(), oauth.connect(person).assistant
    person.change(team=team)
    assert len(assistant.tool_names()) == 9
    change(team, scopes=["models"])
    assert assistant.tool_names() == connection.tool_names() == ["list_models"]
    said = f"Your team, {team.name}, does not allow the generate scope."
    assert said in assistant.attempt("generate").json()["error"]["message"]
    assert said in person.web.get(assistant.page).text

    person.change({"scopes": ["generate"]})
    assert assistant.tool_names()[0] == "generate"
    assert "An admin has not allowed" in assistant.attempt("list_models").json()["error"]["message"]
    person.change({"scopes": INHERIT})
    assert assistant.tool_names() == ["list_models"]
    person.change(team=None)
    assert len(assistant.tool_names()) == 9


def test_the_models_rule_holds_for_keys_connections_and_orders_by_hand(new_team, person):
    any_model, listed = person.key(), person.key(models=("qr-code", "svg-render"))
    person.change(team=(team := new_team(models=["qr-code", "image-resize"])))
    assert (
        model_ids(any_model)
        == model_ids(oauth.connect(person).assistant)
        == ["image-resize", "qr-code"]
    )
    assert model_ids(listed) == ["qr-code"]
    said = f"Your team, {team.name}, does not allow"
    assert said in listed.error("generate", modelId="svg-render", prompt="<svg/>")
    assert said in person.web.get(listed.page).text
    assert said in person.web.get("/generations/new/?model=svg-render").text
    with pytest.raises(Refusal, match="does not allow the model svg-render"):
        person.key(models=("svg-render",))
    assert len(model_ids(person.change({"models": None}).key())) > 2


def test_the_default_holds_for_those_with_no_nearer_rule(new_team, person, outsider):
    mine, theirs = person.key(), outsider.change(team=new_team(models=None)).key()
    change_policy(COMMAND_LINE, Policy.current(), default_models=["qr-code"])
    try:
        assert model_ids(mine) == ["qr-code"] != model_ids(theirs)
    finally:
        change_policy(COMMAND_LINE, Policy.current(), default_models=None)


def test_the_longest_key_life_holds_for_old_new_and_rotated_keys(new_team, person):
    young, old, short = person.key(days=3650), person.key(days=90), person.key(days=2)
    KeySecret.objects.filter(credential=old.credential).update(
        created_at=timezone.now() - timedelta(days=8)
    )
    person.change(team=(team := new_team(longest_key_days=7)))
    assert (young.status(), old.status()) == (200, 401)

    def days_left(key):
        key.credential.refresh_from_db()
        return round((key.credential.expires_at - timezone.now()) / timedelta(days=1))

    person.web.submit(young.page + "rotate/")
    assert [days_left(key) for key in (young, short, person.key())] == [7, 2, 7]
    refused = person.web.submit("/keys/new/", name="K", scopes=["read"], days=8)
    assert f"7 days in the team {team.name}" in refused.problems


def test_without_own_keys_a_person_neither_issues_nor_rotates_but_can_connect(new_team, person):
    key = person.key()
    open_form = person.web.fill("/keys/new/", name="K", scopes=["read"])
    person.change(team=new_team(own_keys=False))
    assert person.web.post(*open_form).status == person.web.get("/keys/new/").status == 403
    assert "does not allow keys of your own" in person.web.submit(key.page + "rotate/").problems
    assert "New key" not in person.web.get("/keys/").text + person.web.get("/").text
    assert person.user.credentials.count() == 1
    assert key.status() == oauth.connect(person).assistant.status() == person.key().status() == 200


def test_an_end_date_refuses_everything_before_any_scheduler_has_run(person, monkeypatch):
    monkeypatch.setattr(membership, "deactivate_ended", lambda actor: None)
    key, connection, flow = person.key(), oauth.connect(person), oauth.Flow(person)
    consent = person.web.fill(flow.path(), allow="Allow")
    person.change(ends_at=membership.end_of(timezone.now().date()))
    assert key.status() == 200 and "Ends after" in person.web.get(key.page).text

    User.objects.filter(pk=person.user.pk).update(ends_at=timezone.now())
    assert "end date" in key.post("tools/list").json()["error"]["message"]
    assert connection.assistant.status() == 401 and connection.refresh().status_code == 400
    assert person.web.post(*consent, follow=False).status == 403
    with pytest.raises(Refusal):
        person.key()
    assert person.user.credentials.count() == 2

    monkeypatch.undo()
    until(User.objects.filter(pk=person.user.pk, is_active=False).exists)
    people.reactivate(COMMAND_LINE, person.user)
    assert (key.status(), person.key().status(), person.user.ends_at) == (401, 200, None)


def test_a_past_end_date_ends_the_account_now_but_only_once_confirmed(person, assistant, admin):
    asked = admin.web.submit(page_of(person, "rules/"), ends="2020-01-01")
    assert "deactivated now" in asked.problems and "Loses" in effects_on(asked)["A key"]
    assert assistant.status() == 200
    admin.web.accept(asked)
    assert assistant.status() == 401 and not User.objects.get(pk=person.user.pk).is_active


def test_a_teams_change_shows_its_effects_first(new_team, new_person, admin, outsider):
    team = new_team()
    used, _ = new_person(team=team).key(name="Used"), outsider.key()
    new_person(team=team).key("models", name="Browses", days=5)
    used.start(
        "svg-render", '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', wait=True
    )
    fields = {
        "sets_models": "on",
        "models": ["qr-code"],
        "sets_longest_key_days": "on",
        "longest_key_days": 30,
    }
    asked = admin.web.submit(f"/admin/teams/{team.pk}/", monthly_cap=0, **fields)
    [(name, effect)] = effects_on(asked).items()
    assert (name, effect["Used lately"]) == ("Used", "svg-render") and "qr-code" not in effect[
        "Loses models"
    ]
    assert effect["Now ends"].startswith(f"{timezone.now() + timedelta(days=30):%Y-%m-%d}")
    assert "can spend nothing" in asked.problems and len(model_ids(used)) > 1
    admin.web.accept(asked)
    assert model_ids(used) == ["qr-code"]


def test_a_team_with_members_is_not_removed(new_team, person):
    person.change(team=(team := new_team(scopes=["models"])))
    with pytest.raises(Refusal, match="has 1 member"):
        teams.remove(COMMAND_LINE, team)
    people.deactivate(COMMAND_LINE, person.user)
    teams.remove(COMMAND_LINE, team)
    assert teams.create(COMMAND_LINE, team.name.upper()).pk != team.pk
    with pytest.raises(Refusal, match="already"):
        teams.create(COMMAND_LINE, team.name.lower())


def test_removing_a_server_takes_its_scopes_out_of_a_teams_rules(servers, new_team, person):
    added = servers.add()
    person.change(team=(team := new_team(scopes=["read", f"{added.name}:read"])))
    assert person.key(f"{added.name}:read").tool_names() == [f"{added.name}_echo"]
    servers.close()
    team.refresh_from_db(), person.user.refresh_from_db()
    assert (team.rules, person.user.ceiling) == ({"scopes": ["read"]}, ("read",))


def test_a_reservation_gets_no_input_once_its_model_is_barred(person, assistant):
    which = {"generationId": assistant.reserve()["generationId"]}
    person.change({"models": ["qr-code"]})
    image = base64.b64encode(picture()).decode()
    assert "has not allowed" in assistant.error("upload_input", imageBase64=image, **which)


def test_the_longest_key_life_leaves_a_connection_alone(person):
    assistant = oauth.connect(person).assistant
    now = timezone.now()
    person.user.credentials.update(
        created_at=now - timedelta(days=100), expires_at=now + timedelta(days=5), lifetime_days=5
    )
    person.change({"longest_key_days": 90})
    assert assistant.status() == 200
