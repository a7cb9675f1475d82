"""`studio token`."""

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal, quoted


@click.group()
def token() -> None:
    """Issue and revoke tokens for the management API."""


@token.command()
@click.option("--user", "email", required=True, metavar="ADMIN", help="Its owner.")
@click.option("--name", required=True)
@click.option("--read-only", is_flag=True)
@click.option("--expires-in-days", "days", type=int, default=90, show_default=True)
@json_option
def create(email: str, name: str, read_only: bool, days: int, as_json: bool) -> None:
    """Issue a token and print it, once."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import api_tokens, people
    from studio.ops import records

    issued, secret = api_tokens.issue(COMMAND_LINE, people.find(email), name, read_only, days)
    text = (
        f"{issued.pk} expires on {issued.expires_at:%Y-%m-%d}. This is the only time it is shown:"
    )
    show(as_json, records.of_api_token(issued) | {"token": secret}, f"{text}\n{secret}")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List tokens, newest first, without their secrets."""
    prepare()
    from studio.credentials.models import ApiToken
    from studio.ops import records

    found = ApiToken.objects.select_related("owner").order_by("-created_at")
    listed = [records.of_api_token(each) for each in found]
    rows = [
        (
            r["id"],
            r["user"],
            r["fragment"],
            "read" if r["read_only"] else "write",
            r["status"],
            r["name"],
        )
        for r in listed
    ]
    heading = ("ID", "USER", "TOKEN", "ACCESS", "STATUS", "NAME")
    show(as_json, listed, table([heading, *rows]) if rows else "No tokens yet.")


@token.command()
@click.argument("token_id", metavar="ID")
@json_option
def revoke(token_id: str, as_json: bool) -> None:
    """End a token, from its very next request."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.credentials.models import ApiToken
    from studio.flows import api_tokens
    from studio.ops import records

    found = ApiToken.objects.filter(pk=token_id.strip().lower())
    if not found.exists():
        # Cut short, since a secret is an easy thing to paste here by mistake.
        raise Refusal(f"No token has the id {quoted(token_id, 18)}. See `studio token list`.")
    changed, revoked = api_tokens.revoke_all(COMMAND_LINE, found), found.get()
    text = f"Revoked {revoked.pk}." if changed else f"{revoked.pk} was revoked already."
    show(as_json, records.of_api_token(revoked), text)
