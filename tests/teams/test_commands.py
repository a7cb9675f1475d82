"""The commands for teams, people, spending, tokens, models and settings."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.assistant import Assistant
from tests.support.command_line import run_command
from tests.support.engines import OpenAI
from tests.support.every_form import unique

pytestmark = pytest.mark.slow


@pytest.fixture
def studio(site, capsys):
    def run(line):
        status, printed = run_command(line, capsys)
        assert status == 0, printed
        return json.loads(printed) if line.endswith("--json") else printed

    return run


def test_a_team_a_person_and_a_bot(studio, site, outsider):
    team, bot, email = unique("Team"), unique("bot"), f"{unique()}@example.com"
    studio(
        f"team create {team} --scopes generate,read --allowance 20 --monthly-cap 5 --no-own-keys"
    )
    (
        studio(f"user create {email} --credits 0"),
        studio(f"user create {bot} --service --team {team.lower()}"),
    )
    record = studio(
        f"user set {email} --team {team} --lead --ends 2999-01-31 --models qr-code --json"
    )
    assert (record["team"], record["balance"], record["ends"]) == (team, 20, "2999-01-31")
    assert record["rules"]["models"] == {"value": ["qr-code"], "source": "own"}
    assert [each["email"] for each in studio(f"user list --team {team} --json")] == [bot, email]
    assert (
        studio(f"user set {email} --inherit models --json")["rules"]["models"]["source"]
        == "default"
    )

    issued = studio(f"key create --user {bot} --name CI --scopes generate,read --json")
    (key := Assistant(site.url, issued["key"])).start(wait=True)
    assert f"{issued['id']}  loses" in studio(f"team set {team} --scopes read --dry-run")
    assert "generate" in key.tool_names() and team in studio("team list")
    month = f"--month {datetime.now(UTC):%Y-%m}"
    assert f'"{team}","1"' in studio(f"spend export {month} --by team")
    assert {"person": bot, "credits": 1} in map(
        json.loads, studio(f"spend export {month} --by person --format jsonl").splitlines()
    )

    assert not studio(f"user set {bot} --ends 2020-01-01 --json")["active"] and key.status() == 401
    assert studio(f"user hand-over {bot} --to {outsider.email} --json")["credits"] == 19
    studio(f"user set {email} --team none"), studio(f"team remove {team}")
    assert studio(f"user reactivate {bot} --json")["team"] is None
    assert f'"{team} (removed ' in studio(f"spend export {month} --by team")


def test_tokens_models_and_settings(
    studio, admin, assistant, policy, only_the_built_in_models_remain
):
    token = studio(f"token create --user {admin.email} --name Script --read-only --json")
    assert token["token"].startswith("stm_") and token["token"] not in studio("token list")
    assert studio(f"token revoke {token['id']} --json")["status"] == "revoked"

    model = OpenAI().add_model(url="http://127.0.0.1:1/v1")
    assert (
        studio(f"model set {model} --credits 3 --url http://127.0.0.1:2/v1 --json")["credits"] == 3
    )
    studio(f"model set {model} --disable")
    assert model not in str(assistant.call("list_models"))
    studio(f"model remove {model}")
    assert model not in studio("model list")

    studio("settings set --credit-value 0.02 --currency eur --keep-inputs-days none")
    settings = studio("settings show --json")
    assert (settings["credit_value"], settings["currency"], settings["keep_inputs_days"]) == (
        0.02,
        "EUR",
        None,
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("team create none", "means no team"),
        ("team create A --scopes write", "not one of the scopes"),
        ("team create A --monthly-cap lots", "whole number"),
        ("team create A --allowance -1", "between 0 and"),
        ("team set nowhere --allowance 1", "No team is named"),
        ("user set {email} --ends 31/01/2027", "not a date"),
        ("user set {email} --lead", "in a team"),
        ("user set {email} --inherit ceiling", "--inherit takes"),
        ("user create a@b --service", "name has 2 to 60"),
        ("user hand-over {email} --to {email}", "Deactivate"),
        ("token create --user {email} --name x", "not an admin"),
        ("spend export --month 2027-13 --by team", "not a month"),
        ("settings set --keep-outputs-days 0", "from 1 to"),
        ("settings set --credit-value 0,02", "like 0.02"),
        ("model remove qr-code", "not removed"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(person, capsys, line, cause):
    status, printed = run_command(line.format(email=person.email), capsys)
    assert status and cause in printed and len(printed.splitlines()) == 1
