"""`studio user` and `studio credits`."""

import sys
from typing import TYPE_CHECKING

import click

from studio.cli.output import json_option, show
from studio.cli.startup import prepare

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
    """Add and deactivate people."""


@user.command()
@click.argument("email")
@click.option("--admin", is_flag=True, help="Make them an admin.")
@click.option("--credits", type=click.IntRange(0), default=100, show_default=True)
@click.option("--password-stdin", is_flag=True, help="Read their password from standard input.")
@json_option
def create(email: str, admin: bool, credits: int, password_stdin: bool, as_json: bool) -> None:
    """Add a person. Without a password, print a link with which they set one."""
    prepare()
    from studio.accounts.links import password_link
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people

    password = None
    if password_stdin:
        password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    person = people.create(COMMAND_LINE, email, password=password, admin=admin, credits=credits)
    link = None if password_stdin else password_link(COMMAND_LINE, person)
    mailed = link is not None and _mail_link(person, link)
    text = f"Added {person.email} with {credits:,} credits."
    show(
        as_json,
        {"email": person.email, "admin": admin, "credits": credits, "link": link, "mailed": mailed},
        f"{text} They set their password here, within 7 days:\n{link}" if link else text,
    )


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
    show(as_json, {"email": person.email, "active": False}, f"Deactivated {person.email}.")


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


@click.group()
def credits() -> None:
    """Grant credits, or take them back."""


@credits.command(context_settings={"ignore_unknown_options": True})
@click.argument("email")
@click.argument("amount", metavar="N", type=int)
@json_option
def grant(email: str, amount: int, as_json: bool) -> None:
    """Add N credits to a person's balance."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people
    from studio.ledger import grants

    person = people.find(email)
    balance = grants.grant(COMMAND_LINE, person.pk, amount).balance_after
    record = {"email": person.email, "granted": amount, "balance": balance}
    show(as_json, record, f"{person.email} now has {balance:,} credits.")


@credits.command(context_settings={"ignore_unknown_options": True})
@click.argument("email")
@click.argument("amount", metavar="N", type=int)
@click.option("--reason", default="", help="Shown in their ledger.")
@json_option
def correct(email: str, amount: int, reason: str, as_json: bool) -> None:
    """Take back N credits that were granted by mistake."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import people
    from studio.ledger import grants

    person = people.find(email)
    balance = grants.correct(COMMAND_LINE, person.pk, amount, reason).balance_after
    record = {"email": person.email, "taken_back": amount, "balance": balance}
    show(as_json, record, f"{person.email} now has {balance:,} credits.")
