"""`studio user`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from studio.cli.effects import apply_and_show, dry_run_option
from studio.cli.output import json_option, show, table
from studio.cli.rule_options import inherit_option, rule_options, take_rules
from studio.cli.startup import prepare
from studio.cli.teams import team_or_none

if TYPE_CHECKING:
    from studio.accounts.models import User


def _mail_link(person: "User", link: str) -> bool:
    """Says on standard error how it went, so that standard output stays the link or the record."""
    from studio.accounts.permissions import COMMAND_LINE
    from studio.core.mail import NotSent
    from studio.flows import people

    try:
        mailed = people.mail_link(COMMAND_LINE, person, link)
    except NotSent as failure:
        click.echo(f"{failure} Pass the link on yourself.", err=True)
        return False
    if mailed:
        click.echo(f"Mailed the link to {person.email}.", err=True)
    return mailed


@click.group()
def user() -> None:
    """Add, change and deactivate people and service accounts."""


def _record(person: "User") -> dict[str, Any]:
    from studio.accounts.models import Policy, User
    from studio.ops import records

    return records.of_person(User.objects.get(pk=person.pk), Policy.current())


@user.command()
@click.argument("email", metavar="EMAIL|NAME")
@click.option("--admin", is_flag=True, help="Make them an admin.")
@click.option("--service", is_flag=True, help="An account that has a name and cannot sign in.")
@click.option("--team", default="", metavar="NAME")
@click.option("--credits", type=click.IntRange(0), help="[default: 100, or their allowance]")
@click.option("--password-stdin", is_flag=True, help="Read their password from standard input.")
@json_option
def create(
    email: str, admin: bool, service: bool, password_stdin: bool, as_json: bool, **start: Any
) -> None:
    """Add a person. Without a password, print a link with which they set one."""
    if service and (admin or password_stdin):
        raise click.UsageError("A service account has no password, and cannot be an admin.")
    prepare()
    from studio.accounts.links import password_link
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people

    password, start["team"] = None, team_or_none(start["team"])
    if password_stdin:
        password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    if service:
        person = people.create_service(COMMAND_LINE, email, **start)
    else:
        person = people.create(COMMAND_LINE, email, password=password, admin=admin, **start)
    link = None if password_stdin or service else password_link(COMMAND_LINE, person)
    mailed, record = link is not None and _mail_link(person, link), _record(person)
    text = f"Added {person.email} with {record['balance']:,} credits."
    show(
        as_json,
        record | {"credits": record["balance"], "link": link, "mailed": mailed},
        f"{text} They set their password here, within 7 days:\n{link}" if link else text,
    )


@user.command("set")
@click.argument("email")
@click.option("--team", metavar="NAME|none")
@click.option("--lead/--no-lead", "is_lead", default=None, help="Whether they lead their team.")
@click.option("--admin/--no-admin", default=None)
@click.option("--ends", metavar="DATE|never", help="Their last day, in UTC.")
@rule_options
@inherit_option
@dry_run_option
@json_option
def set_user(email: str, admin: bool | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Change a person's team, role, rules or end date, from their next request."""
    prepare()
    from django.db import transaction

    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import membership, people

    person, rules = people.find(email), take_rules(options)
    columns = {name: value for name, value in options.items() if value is not None}
    if "team" in columns:
        columns["team"] = team_or_none(columns["team"])
    if "ends" in columns:
        columns["ends_at"] = membership.parse_end(columns.pop("ends"))

    @transaction.atomic
    def change() -> None:
        membership.change(COMMAND_LINE, person, rules, **columns)
        if admin is not None and admin != person.is_admin:
            people.set_admin(COMMAND_LINE, people.find(email), admin)

    touched, done = person.credentials.live(), f"Saved {person.email}."
    apply_and_show(change, touched, lambda: _record(person), done, dry_run=dry_run, as_json=as_json)


@user.command("list")
@click.option("--team", metavar="NAME|none", help="Only this team's.")
@json_option
def list_users(team: str | None, as_json: bool) -> None:
    """List people and service accounts."""
    prepare()
    from studio.accounts.models import Policy, User
    from studio.ops import records

    found, policy = (
        User.objects.select_related("account", "team").order_by("email"),
        Policy.current(),
    )
    found = found if team is None else found.filter(team=team_or_none(team))
    listed = [records.of_person(person, policy) for person in found]
    rows = [
        (
            *(r["email"], r["team"] or "-", r["balance"]),
            ",".join(role for role in ("admin", "lead", "service") if r[role]) or "member",
            "deactivated" if not r["active"] else f"until {r['ends']}" if r["ends"] else "active",
        )
        for r in listed
    ]
    heading = ("EMAIL", "TEAM", "BALANCE", "ROLE", "STATUS")
    show(as_json, listed, table([heading, *rows]) if rows else "Nobody yet.")


@user.command()
@click.argument("email")
@json_option
def reactivate(email: str, as_json: bool) -> None:
    """Open a person's account again. Their old credentials stay revoked."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people

    people.reactivate(COMMAND_LINE, person := people.find(email))
    show(as_json, _record(person), f"{person.email} is active.")


@user.command("hand-over")
@click.argument("email")
@click.option("--to", required=True, metavar="EMAIL", help="Who gets them.")
@json_option
def hand_over(email: str, to: str, as_json: bool) -> None:
    """Move a deactivated person's generations and balance to someone else."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import membership, people

    leaver, heir = people.find(email), people.find(to)
    count, credits = membership.hand_over(COMMAND_LINE, leaver, heir)
    record = {"email": leaver.email, "to": heir.email, "generations": count, "credits": credits}
    show(as_json, record, f"Handed to {heir.email}: generations {count:,}, credits {credits:,}.")


@user.command()
@click.argument("email")
@json_option
def deactivate(email: str, as_json: bool) -> None:
    """End every credential and browser session of a person."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people

    person = people.find(email)
    people.deactivate(COMMAND_LINE, person)
    show(as_json, _record(person), f"Deactivated {person.email}.")


@user.command()
@click.argument("email")
@click.option("--second-factor", is_flag=True, help="Also remove their second factors.")
@json_option
def reset(email: str, second_factor: bool, as_json: bool) -> None:
    """End a person's password and sessions, and print a link with which they set a new one."""
    prepare()
    from studio.accounts.links import password_link
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people

    person = people.find(email)
    people.reset_password(COMMAND_LINE, person)
    if second_factor:
        people.reset_second_factor(COMMAND_LINE, person)
    link = password_link(COMMAND_LINE, person)
    show(as_json, {"email": person.email, "link": link, "mailed": _mail_link(person, link)}, link)
