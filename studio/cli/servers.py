"""`studio server`."""

import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from studio.cli.effects import apply_and_show, dry_run_option
from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal

if TYPE_CHECKING:
    from studio.servers.locations import Location
    from studio.servers.models import Server

_Command = Callable[..., None]


def _limit_options(command: _Command) -> _Command:
    for flag, name, words in (
        ("--largest-reply-mb", "largest_reply_mb", "The largest reply, in MiB.  [default: 16]"),
        ("--most-calls", "most_calls", "Calls at once, in each web process.  [default: 2000]"),
        ("--timeout", "timeout_seconds", "Seconds that a call may take.  [default: 120]"),
    ):
        command = click.option(flag, name, type=int, metavar="N", help=words)(command)
    return command


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _variable(name: str) -> str:
    from studio.servers.locations import require_not_ours

    require_not_ours(name)
    if not os.environ.get(name, "").strip():
        # Not repeated unless it looks like a name, since it may be the secret itself.
        which = f"The variable {name}" if re.fullmatch(r"[A-Z_][A-Z_0-9]*", name) else "A variable"
        raise Refusal(f"{which} is not set. Export it, and give its name and not its value.")
    return os.environ[name]


def _found(name: str) -> "Server":
    prepare()
    from studio.flows import servers

    return servers.find(name)


def _record(server: "Server") -> dict[str, Any]:
    from studio.ops.server_records import of_server

    return of_server(server)


def _counts(record: dict[str, Any]) -> str:
    states = Counter(tool["state"] for tool in record["tools"])
    return ", ".join(f"{count} {state}" for state, count in sorted(states.items())) or "none"


def _reading_text(server: "Server", record: dict[str, Any]) -> str:
    from studio.core.public_url import base_url
    from studio.servers.links import page_path

    if not server.synced_at:
        link = base_url() + page_path(server)
        return f"Its tools are read once an admin has linked an account, at {link}"
    pending = [tool for tool in record["tools"] if tool["state"] != "accepted"]
    rows = [(t["state"], t["name"], t["category"], t["flaw"]) for t in pending]
    lines = [f"Its tools: {_counts(record)}.", table(rows)]
    if any(tool.awaits_review for tool in server.tools.all()):
        lines.append(
            f"Read them with `studio server show {server.name}`, and offer them with "
            f"`studio server accept {server.name}`."
        )
    return "\n".join(filter(None, lines))


@click.group()
def server() -> None:
    """Add other MCP servers, and accept their tools."""


def _location(command: tuple[str, ...], env: tuple[str, ...], http: dict[str, str]) -> "Location":
    from studio.core.fields import split_words
    from studio.servers import locations

    if bool(command) == bool(http["url"]):
        raise click.UsageError("Give either --url URL or, after --, a command.")
    if command and any(http.values()):
        raise click.UsageError("A stdio program takes its secrets by --env, and no header.")
    if command:
        environment = {name: _variable(name) for name in split_words(",".join(env))}
        return locations.of_command(
            list(command), environment, str(Path.cwd()), os.environ.get("PATH", os.defpath)
        )
    if env:
        raise click.UsageError("--env is for a stdio program. With --url, use --secret-env.")
    secret = _variable(http["secret_env"]) if http["secret_env"] else ""
    return locations.of_url(http["url"], secret, http["header"], client_id=http["client_id"])


@server.command()
@click.argument("name")
@click.argument("command", metavar="[-- COMMAND…]", nargs=-1)
@click.option("--url", default="", metavar="URL", help="Its Streamable HTTP address.")
@click.option("--secret-env", default="", metavar="VAR", help="The variable that holds its secret.")
@click.option(
    "--auth",
    type=click.Choice(["shared", "personal", "oauth"]),
    help="Whose account is used.  [default: shared]",
)
@click.option("--header", default="", metavar="NAME", help="Send a token bare, in this header.")
@click.option("--client-id", default="", metavar="ID", help="An OAuth client that you registered.")
@click.option("--env", metavar="VAR,…", multiple=True, help="Variables to give a program.")
@click.option("--shared", "shared_session", is_flag=True, help="One session for everyone.")
@_limit_options
@json_option
def add(
    name: str, command: tuple[str, ...], env: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Add a server and read its tools. None is offered until you accept it."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import servers

    http = {option: settings.pop(option) for option in ("url", "secret_env", "header", "client_id")}
    added = servers.add(COMMAND_LINE, name, _location(command, env, http), **_given(settings))
    record = _record(added)
    show(as_json, record, f"Added {added.name}. {_reading_text(added, record)}")


@server.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def import_file(file: Path, as_json: bool) -> None:
    """Add each server of a Claude, Cursor or VS Code configuration."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import servers
    from studio.servers import config_files

    with file.open("rb") as opened:
        content = opened.read(config_files.LARGEST_FILE + 1)
    shell = config_files.Shell(os.environ, config_files.workspace_of(file))
    entries = servers.import_file(COMMAND_LINE, content, shell)
    added = [_record(entry.server) for entry in entries if entry.server]
    skipped = [{"name": e.label, "reason": e.skipped_because} for e in entries if not e.server]
    lines = [f"Added {r['name']} ({r['health']}). Its tools: {_counts(r)}." for r in added]
    lines += [f"Skipped {each['name']}. {each['reason']}" for each in skipped]
    lines += ["Offer a server's tools with `studio server accept NAME`."] if added else []
    show(as_json, {"added": added, "skipped": skipped}, "\n".join(lines))


@server.command()
@click.argument("name")
@json_option
def sync(name: str, as_json: bool) -> None:
    """Read a server's tools again, as the scheduler does."""
    found = _found(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import servers

    servers.sync(COMMAND_LINE, found)
    found = servers.find(name)
    if found.problem:
        raise Refusal(found.problem)
    record = _record(found)
    show(as_json, record, _reading_text(found, record))


@server.command("show")
@click.argument("name")
@json_option
def show_server(name: str, as_json: bool) -> None:
    """List a server's tools, with the definitions and changes that await review."""
    found = _found(name)
    from studio.servers import differences

    record, tools = _record(found), list(found.tools.all())
    rows = [(t["name"], t["state"], t["category"], t["price"]) for t in record["tools"]]
    lines = [f"{found.name}: {found.health}. {found.problem}".strip(), record["location"], ""]
    lines.append(table([("TOOL", "STATE", "CATEGORY", "PRICE"), *rows]))
    for tool, listed in zip(tools, record["tools"], strict=True):
        listed |= {"accepted": tool.accepted, "offered": tool.offered}
        if tool.awaits_review:
            lines += ["", f"{tool.name} is {tool.state}:"]
            lines += map(" ".join, differences.between(tool.accepted, tool.offered))
    show(as_json, record, "\n".join(lines))


@server.command()
@click.argument("name")
@click.option("--tools", metavar="A,B", help="Only these, even if they were left out.")
@click.option("--for-everyone", is_flag=True, help="Add its scopes to the default ceiling.")
@dry_run_option
@json_option
def accept(name: str, tools: str | None, for_everyone: bool, dry_run: bool, as_json: bool) -> None:
    """Accept a server's new and changed definitions."""
    found = _found(name)
    from studio.accounts.models import Policy, User
    from studio.accounts.permissions import COMMAND_LINE
    from studio.core.fields import split_words
    from studio.flows import impact, server_tools
    from studio.servers import differences

    chosen, changes = [tool for tool in found.tools.all() if tool.awaits_review], list[str]()
    if tools is not None:
        chosen = server_tools.named(found, split_words(tools))
        if not chosen:
            raise Refusal("--tools is empty. Name a tool, or leave the option out.")
    text = f"Accepted {len(chosen):,} tool{'s' * (len(chosen) != 1)} of {found.name}."
    for tool in chosen:
        # Shown, since the server may have changed it after the admin last looked.
        if tool.accepted or differences.has_invisible(tool.offered):
            changes += [
                f"{tool.name} was {tool.state}:",
                *map(" ".join, differences.between(tool.accepted, tool.offered)),
            ]
    if for_everyone:
        text += f" The default ceiling has {', '.join(found.scopes)}."
        active = User.objects.filter(is_active=True)
        if own := sum("scopes" in (*each.own_rules, *each.rules_from_team) for each in active):
            text += f" It does not hold for the {own:,} with their own ceiling or their team's."
    elif not set(found.scopes) & set(Policy.current().default_ceiling):
        text += " Put its scopes in a person's ceiling, or run this again with --for-everyone."
    apply_and_show(
        lambda: server_tools.accept(COMMAND_LINE, found, chosen, for_everyone),
        impact.holding(found.scopes),
        lambda: _record(found),
        "\n".join([*changes, text]),
        dry_run=dry_run,
        as_json=as_json,
    )


@server.command("set-tool")
@click.argument("name")
@click.argument("tool_name", metavar="TOOL")
@click.option("--category", type=click.Choice(["read", "write", "delete"]))
@click.option("--price", type=int, metavar="N", help="Credits for each call that succeeds.")
@click.option("--leave-out/--put-back", "left_out", default=None, help="Whether it is offered.")
@dry_run_option
@json_option
def set_tool(name: str, tool_name: str, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Change a tool's category or price, or leave it out."""
    found = _found(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import impact, server_tools
    from studio.ops.server_records import of_tool

    [tool] = server_tools.named(found, [tool_name])
    values = {setting: getattr(tool, setting) for setting in settings} | _given(settings)
    apply_and_show(
        lambda: server_tools.change(COMMAND_LINE, tool, **values),
        impact.holding(found.scopes),
        lambda: of_tool(found.tools.get(pk=tool.pk)),
        f"Saved {tool.name}.",
        dry_run=dry_run,
        as_json=as_json,
    )


@server.command("set")
@click.argument("name")
@click.option("--secret-env", metavar="VAR", help="The variable that holds its new secret.")
@click.option("--shared/--not-shared", "shared_session", default=None, help="One session for all.")
@_limit_options
@json_option
def set_server(name: str, secret_env: str | None, as_json: bool, **settings: Any) -> None:
    """Change a server's limits, or replace its secret."""
    found = _found(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import servers

    secret = _variable(secret_env) if secret_env else ""
    servers.change(COMMAND_LINE, found, secret, **_given(settings))
    show(as_json, _record(servers.find(name)), f"Saved {found.name}.")


@server.command("list")
@json_option
def list_servers(as_json: bool) -> None:
    """List servers, with their health and the state of their tools."""
    prepare()
    from studio.servers.models import Server

    records = [_record(each) for each in Server.objects.prefetch_related("tools")]
    rows = [(r["name"], r["auth"], _counts(r), r["health"], r["problem"]) for r in records]
    heading = ("NAME", "AUTH", "TOOLS", "HEALTH", "")
    show(as_json, records, table([heading, *rows]) if rows else "No servers yet.")


@server.command()
@click.argument("name")
@dry_run_option
@json_option
def remove(name: str, dry_run: bool, as_json: bool) -> None:
    """Remove a server, with its secrets, everyone's links to it, and its scopes."""
    found = _found(name)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import impact, servers

    apply_and_show(
        lambda: servers.remove(COMMAND_LINE, found),
        impact.holding(found.scopes),
        lambda: {"name": found.name},
        f"Removed {found.name}.",
        dry_run=dry_run,
        as_json=as_json,
    )
