"""`studio team`."""

from typing import TYPE_CHECKING, Any

import click

from studio.cli.effects import apply_and_show, dry_run_option
from studio.cli.output import json_option, show, table
from studio.cli.rule_options import inherit_option, number_or_none, rule_options, take_rules
from studio.cli.startup import prepare

if TYPE_CHECKING:
    from studio.accounts.models import Team

_cap_option = click.option(
    "--monthly-cap", metavar="N|none", help="The most that its members spend together in a month."
)
_group_option = click.option("--group", help="Its group in single sign-on.  [default: its name]")


def team_or_none(name: str) -> "Team | None":
    from studio.flows import teams

    return None if name.strip().lower() in (teams.NO_TEAM, "") else teams.find(name)


def _columns(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    if "monthly_cap" in given:
        given["monthly_cap"] = number_or_none(given["monthly_cap"], "--monthly-cap")
    return given


@click.group()
def team() -> None:
    """Create teams, and set their rules."""


@team.command()
@click.argument("name")
@rule_options
@_cap_option
@_group_option
@json_option
def create(name: str, as_json: bool, **options: Any) -> None:
    """Create a team. A rule that it does not set comes from the settings."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import teams
    from studio.ops import records

    created = teams.create(COMMAND_LINE, name, take_rules(options), **_columns(options))
    show(as_json, records.of_team(created), f"Created the team {created.name}.")


@team.command("set")
@click.argument("team_name", metavar="NAME")
@rule_options
@inherit_option
@_cap_option
@_group_option
@click.option("--name", help="A new name.")
@dry_run_option
@json_option
def set_team(team_name: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Change a team, from its members' next request."""
    prepare()
    from studio.accounts.models import Team
    from studio.accounts.permissions import COMMAND_LINE
    from studio.credentials.models import Credential
    from studio.flows import teams
    from studio.ops import records

    found, rules = teams.find(team_name), take_rules(options)
    apply_and_show(
        lambda: teams.change(COMMAND_LINE, found, rules, **_columns(options)),
        Credential.objects.live().filter(owner__team=found),
        lambda: records.of_team(Team.objects.get(pk=found.pk)),
        f"Saved {found.name}.",
        dry_run=dry_run,
        as_json=as_json,
    )


@team.command("list")
@json_option
def list_teams(as_json: bool) -> None:
    """List teams, with their rules and what they have used this month."""
    prepare()
    from studio.accounts.models import Team
    from studio.flows.rules import describe_changes
    from studio.ops import records

    found = [records.of_team(each) for each in Team.objects.live()]
    rows = [
        (
            *(r["name"], r["members"], r["used_this_month"]),
            "-" if r["monthly_cap"] is None else r["monthly_cap"],
            "; ".join(describe_changes({}, r["rules"])),
        )
        for r in found
    ]
    heading = ("NAME", "MEMBERS", "USED", "CAP", "RULES")
    show(as_json, found, table([heading, *rows]) if rows else "No teams yet.")


@team.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove a team that has no members. Its past spending stays with it."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import teams

    teams.remove(COMMAND_LINE, found := teams.find(name))
    show(as_json, {"name": found.name}, f"Removed the team {found.name}.")
