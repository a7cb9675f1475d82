"""`studio key`."""

import sys
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from studio.cli.output import json_option, show, show_json_list, table_lines
from studio.cli.startup import prepare
from studio.errors import Refusal, quoted

if TYPE_CHECKING:
    from studio.credentials.models import Credential
    from studio.flows.keys import Issued


def find_credential(credential_id: str) -> "Credential":
    from studio.credentials.models import Credential

    found = Credential.objects.filter(pk=credential_id.strip().lower()).first()
    if found is None:
        # Cut short, since a secret is an easy thing to paste here by mistake.
        raise Refusal(
            f"No credential has the id {quoted(credential_id, 18)}. See `studio key list`."
        )
    return found


def _record(credential: "Credential") -> dict[str, Any]:
    from studio.ops.credential_records import of_credential

    return of_credential(credential)


def _show_issued(issued: "Issued", as_json: bool) -> None:
    credential = issued.credential
    show(
        as_json,
        _record(credential) | {"key": issued.key},
        f"{credential.pk} expires on {credential.expires_at:%Y-%m-%d}. "
        f"This is the only time that its key is shown:\n{issued.key}",
    )


@click.group()
def key() -> None:
    """Issue, list, rotate, pause and revoke keys."""


@key.command()
@click.option(
    "--user", "email", required=True, metavar="EMAIL", help="Or a service account's name."
)
@click.option("--name", required=True)
@click.option(
    "--scopes", required=True, metavar="A,B", help="Such as models, read, generate or github:read."
)
@click.option("--tools", metavar="A,B", help="Only these tools.")
@click.option("--new-tools", is_flag=True, help="Also give it tools that are added later.")
@click.option("--models", metavar="A,B", help="Only these models.")
@click.option("--ask-first", metavar="A,B", help="Tools or scopes that wait for approval.")
@click.option(
    "--ask-above", type=int, metavar="CREDITS", help="Any call at a higher price does too."
)
@click.option("--budget", type=int, help="The most credits it may spend in a period.")
@click.option(
    "--budget-period", type=click.Choice(["day", "month", "total"]), help="[default: month]"
)
@click.option("--rate-limit", type=int, help="Requests a minute.  [default: STUDIO_RATE_LIMIT]")
@click.option("--expires-in-days", type=int, help="[default: 90]")
@click.option("--allow-ip", metavar="CIDR,…", multiple=True, help="Only from these addresses.")
@click.option(
    "--oauth-client", is_flag=True, help="For a service account: client credentials, and no key."
)
@json_option
def create(email: str, name: str, expires_in_days: int | None, as_json: bool, **given: Any) -> None:
    """Issue a key and print it, once."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.core.fields import split_words
    from studio.credentials import addresses
    from studio.credentials.limits import Limits, Period
    from studio.flows import keys, people, service_clients

    if given["budget_period"] and given["budget"] is None:
        raise Refusal("--budget-period needs --budget.")
    allowed = addresses.parse(",".join(given["allow_ip"]))
    if given["allow_ip"] and not allowed:
        raise Refusal("--allow-ip is empty. Give an address, or leave the option out.")
    if given["ask_first"] is not None and not split_words(given["ask_first"]):
        raise Refusal("--ask-first is empty. Give a tool or a scope, or leave the option out.")
    limits = Limits(
        scopes=split_words(given["scopes"]),
        tools=None if given["tools"] is None else split_words(given["tools"]),
        models=None if given["models"] is None else split_words(given["models"]),
        budget=given["budget"],
        budget_period=given["budget_period"] or Period.MONTH.value,
        rate_limit=given["rate_limit"],
        addresses=allowed,
        new_tools=given["new_tools"],
        ask_first=split_words(given["ask_first"] or ""),
        ask_above=given["ask_above"],
    )
    wanted = (COMMAND_LINE, people.find(email), name, limits, expires_in_days)
    if not given["oauth_client"]:
        _show_issued(keys.issue(*wanted), as_json)
        return
    credential, client_id, secret = service_clients.register(*wanted)
    show(
        as_json,
        _record(credential) | {"client_id": client_id, "client_secret": secret},
        f"{credential.pk} expires on {credential.expires_at:%Y-%m-%d}. This is the only time that "
        f"its secret is shown:\nClient id: {client_id}\nClient secret: {secret}",
    )


@key.command("add-tools")
@click.argument("credential_id", metavar="ID")
@click.option("--tools", metavar="A,B", help="Only these. The others are declined.")
@json_option
def add_tools(credential_id: str, tools: str | None, as_json: bool) -> None:
    """Give a credential the tools that were added, within its scopes, after it was issued."""
    prepare()
    from studio.access import registry
    from studio.access.preview import tools_to_offer
    from studio.accounts.permissions import COMMAND_LINE
    from studio.core.fields import split_words
    from studio.credentials.principal import as_edited
    from studio.flows import credential_edits, limit_checks

    credential, shown = find_credential(credential_id), registry.current()
    offered = tools_to_offer(shown, as_edited(credential, credential.limits))
    chosen = tuple(tool.name for tool in offered)
    if tools is not None:
        chosen = limit_checks.known_names(split_words(tools), chosen, "new tools")
    if offered:
        credential_edits.add_new_tools(COMMAND_LINE, credential, shown, chosen)
    text = f"Added {', '.join(chosen) or 'no tool'} to {credential.pk}."
    show(as_json, _record(credential) | {"added": chosen}, text)


@key.command("list")
@click.option("--user", "email", metavar="EMAIL", help="Only this person's.")
@json_option
def list_keys(email: str | None, as_json: bool) -> None:
    """List keys, newest first, without their secrets."""
    prepare()
    from studio.credentials.models import Credential, CredentialKind
    from studio.flows import people
    from studio.ops.credential_records import of_credentials

    found = Credential.objects.filter(kind=CredentialKind.KEY).order_by("-created_at")
    records = of_credentials(found.filter(owner=people.find(email)) if email else found)
    if as_json:
        show_json_list(records)
        return
    rows = (
        [r["id"], r["user"], r["fragment"], ",".join(r["scopes"]) or "-", r["status"], r["name"]]
        for r in records
    )
    heading = ["ID", "USER", "KEY", "SCOPES", "STATUS", "NAME"]
    first = next(rows, None)
    lines = table_lines(chain([heading, first], rows)) if first else ["No keys yet."]
    sys.stdout.writelines(f"{line}\n" for line in lines)


@key.command()
@click.argument("credential_id", metavar="ID")
@click.option("--reason", default="", help="Shown to its owner.")
@json_option
def revoke(credential_id: str, reason: str, as_json: bool) -> None:
    """End a key or a connection, from its very next request."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import revocation

    credential = find_credential(credential_id)
    changed = revocation.revoke(COMMAND_LINE, credential, reason)
    text = f"Revoked {credential.pk}." if changed else f"{credential.pk} was revoked already."
    show(as_json, _record(credential), text)


@key.command()
@click.argument("credential_id", metavar="ID")
@click.option("--overlap-hours", type=int, default=0, help="How long the old secret still works.")
@json_option
def rotate(credential_id: str, overlap_hours: int, as_json: bool) -> None:
    """Give a key a new secret and a new lifetime."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import keys

    _show_issued(keys.rotate(COMMAND_LINE, find_credential(credential_id), overlap_hours), as_json)


def _one_or_all(credential_id: str | None, everything: bool) -> "Credential | None":
    """Returns the live credential that was named, or None for --all."""
    if bool(credential_id) == everything:
        raise click.UsageError("Give either an ID or --all.")
    prepare()
    credential = find_credential(credential_id) if credential_id else None
    if credential and credential.ended:
        raise Refusal(f"{credential.pk} is {credential.ended}.")
    return credential


def _show_changed(credential: "Credential | None", verb: str, count: int, as_json: bool) -> None:
    if credential is None:
        show(as_json, {verb.lower(): count}, f"{verb} {count:,} credential{'s' * (count != 1)}.")
        return
    record = _record(credential)
    unchanged = f"{credential.pk} was {record['status']} already."
    show(as_json, record, f"{verb} {credential.pk}." if count else unchanged)


@key.command()
@click.argument("credential_id", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Every live key and connection.")
@click.option("--reason", default="", help="Shown to its owner.")
@json_option
def pause(credential_id: str | None, everything: bool, reason: str, as_json: bool) -> None:
    """Refuse a key or a connection until an admin resumes it."""
    credential = _one_or_all(credential_id, everything)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.credentials.models import Credential, PausedBy
    from studio.flows import pausing

    ids = [credential.pk] if credential else Credential.objects.live().ids()
    count = pausing.pause(COMMAND_LINE, ids, PausedBy.ADMIN, reason)
    _show_changed(credential, "Paused", count, as_json)


@key.command()
@click.argument("credential_id", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Every paused one, whoever paused it.")
@click.option("--restored", is_flag=True, help="Every one that only a restore paused.")
@json_option
def resume(credential_id: str | None, everything: bool, restored: bool, as_json: bool) -> None:
    """Let a paused key or connection work again."""
    credential = _one_or_all(credential_id, everything or restored)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.credentials.models import Credential, PausedBy
    from studio.flows import pausing

    paused = Credential.objects.paused()
    chosen = paused.filter(paused_by=PausedBy.RESTORE) if restored else paused
    ids = [credential.pk] if credential else chosen.ids()
    _show_changed(credential, "Resumed", pausing.resume(COMMAND_LINE, ids), as_json)
