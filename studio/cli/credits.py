"""`studio credits` and `studio spend`."""

import sys

import click

from studio.cli.output import json_option, show
from studio.cli.startup import prepare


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


@click.group()
def spend() -> None:
    """Report what was spent."""


@spend.command()
@click.option("--month", required=True, metavar="YYYY-MM", help="In UTC.")
@click.option(
    "--by", required=True, type=click.Choice(["person", "team", "model", "tool", "credential"])
)
@click.option("--format", "file_format", type=click.Choice(["csv", "jsonl"]), default="csv")
def export(month: str, by: str, file_format: str) -> None:
    """Write a month's spending to standard output, the largest first."""
    prepare()
    from studio.ops import spending

    sys.stdout.buffer.write(spending.Report(*spending.days_of(month), by).export(file_format))
