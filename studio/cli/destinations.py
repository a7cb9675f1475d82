"""`studio notify`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal

if TYPE_CHECKING:
    from studio.notifications.models import Destination

_events_option = click.option(
    "--events",
    metavar="A,B|all",
    help="Such as approval, leak, budget, engine or server.  [default: all]",
)
_team_option = click.option("--team", metavar="NAME|none", help="It hears only about this team.")
_LOGGED = 50


def _find(name: str) -> "Destination":
    prepare()
    from studio.notifications import destinations

    return destinations.find(name)


def _audience(team: str | None, events: str | None) -> dict[str, Any]:
    """Returns the options that were given, as a flow takes them."""
    from studio.core.fields import split_words
    from studio.flows import teams

    given: dict[str, Any] = {}
    if team is not None:
        given["team"] = None if team.lower() == teams.NO_TEAM else teams.find(team)
    if events is not None:
        given["events"] = None if events.lower() == "all" else split_words(events)
    return given


@click.group()
def notify() -> None:
    """Send notices to webhooks, Slack, Teams, ntfy and others."""


@notify.command()
@click.argument("url")
@click.option("--name", default="", help="[default: chosen from the URL]")
@_team_option
@_events_option
@json_option
def add(url: str, name: str, team: str | None, events: str | None, as_json: bool) -> None:
    """Add a destination: an http(s) URL for a signed webhook, or any other for Apprise.

    With - as the URL it is read from standard input, which keeps it out of the shell's history.
    """
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.notifications import destinations
    from studio.ops.notice_records import of_destination

    address = destinations.read_address(sys.stdin.read() if url == "-" else url)
    added = destinations.add(COMMAND_LINE, address, name, **_audience(team, events))
    text, secret = (
        f"Added {added.name}. Try it with `studio notify test {added.name}`.",
        added.private.get("secret"),
    )
    if secret:
        text += f" This is the only time that its signing secret is shown:\n{secret}"
    show(as_json, of_destination(added) | {"secret": secret}, text)


@notify.command("list")
@json_option
def list_destinations(as_json: bool) -> None:
    """List destinations, without their URLs."""
    prepare()
    from studio.notifications.models import Destination
    from studio.ops.notice_records import of_destination

    listed = [of_destination(each) for each in Destination.objects.select_related("team")]
    rows = [
        (r["name"], r["leads_to"], r["team"] or "-", ",".join(r["events"] or ["all"]))
        for r in listed
    ]
    heading = ("NAME", "LEADS TO", "TEAM", "EVENTS")
    show(as_json, listed, table([heading, *rows]) if rows else "No destinations yet.")


@notify.command("set")
@click.argument("name")
@_team_option
@_events_option
@json_option
def set_destination(name: str, team: str | None, events: str | None, as_json: bool) -> None:
    """Change what a destination hears about."""
    found = _find(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.notifications import destinations
    from studio.ops.notice_records import of_destination

    wanted: dict[str, Any] = {"team": found.team, "events": found.events} | _audience(team, events)
    changed = destinations.change(COMMAND_LINE, found, **wanted)
    text = f"Saved {found.name}." if changed else "Nothing was changed."
    show(as_json, of_destination(destinations.find(name)), text)


@notify.command()
@click.argument("name")
@json_option
def test(name: str, as_json: bool) -> None:
    """Send a destination a test notice, and fail unless it takes it."""
    found = _find(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.notifications import destinations
    from studio.ops.notice_records import of_delivery

    sent = destinations.send_test(COMMAND_LINE, found, wait=True)
    if sent.problem:
        raise Refusal(f"The test did not reach {found.name}. {sent.problem}")
    show(as_json, of_delivery(sent), f"{found.name} took the test.")


@notify.command()
@click.argument("name")
@json_option
def log(name: str, as_json: bool) -> None:
    """List a destination's last 50 deliveries."""
    found = _find(name)
    from studio.ops.notice_records import of_delivery

    deliveries = found.deliveries.select_related("notice").order_by("-pk")[:_LOGGED]
    listed = [of_delivery(each) for each in deliveries]
    rows = [
        (f"{r['at']:%Y-%m-%d %H:%M}", r["type"], r["status"], r["attempts"], r["problem"])
        for r in listed
    ]
    heading = ("UTC", "TYPE", "STATUS", "ATTEMPTS", "PROBLEM")
    show(as_json, listed, table([heading, *rows]) if rows else "It has not been sent anything.")


@notify.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove a destination, with its URL and its log."""
    found = _find(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.notifications import destinations
    from studio.ops.notice_records import of_destination

    destinations.remove(COMMAND_LINE, found)
    show(as_json, of_destination(found), f"Removed {found.name}.")
