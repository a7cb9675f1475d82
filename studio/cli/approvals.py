"""`studio approval`."""

from typing import TYPE_CHECKING, Any

import click

from studio.cli.effects import apply_and_show, dry_run_option
from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal, quoted

if TYPE_CHECKING:
    from studio.approvals.models import Approval

_MOST_LISTED = 1000


def _find(typed: str) -> "Approval":
    """Takes its id, or its link."""
    prepare()
    from studio.approvals import expiry
    from studio.approvals.models import Approval

    row = Approval.objects.filter(pk=typed.strip().rstrip("/").rpartition("/")[2].lower())
    expiry.end_outdated(row)
    if (found := row.select_related("credential", "owner").first()) is None:
        raise Refusal(f"No approval has the id {quoted(typed, 18)}. See `studio approval list`.")
    return found


def _record(found: "Approval") -> dict[str, Any]:
    from studio.ops.notice_records import of_approval

    found.refresh_from_db()
    return of_approval(found)


@click.group()
def approval() -> None:
    """See and answer the calls that ask first."""


@approval.command("list")
@click.option(
    "--all", "everything", is_flag=True, help="Also those that have been answered or have ended."
)
@json_option
def list_approvals(everything: bool, as_json: bool) -> None:
    """List the newest thousand that are pending."""
    prepare()
    from studio.approvals import expiry
    from studio.approvals.models import Approval
    from studio.ops.notice_records import of_approval

    expiry.sweep()
    found = Approval.objects.all() if everything else Approval.objects.pending()
    found = found.select_related("credential", "owner").defer("encrypted_arguments")
    listed = [of_approval(each) for each in found.order_by("-created_at")[:_MOST_LISTED]]
    columns = ("id", "user", "tool", "price", "status", "credential_name")
    rows = [[record[column] for column in columns] for record in listed]
    heading = ("ID", "USER", "TOOL", "PRICE", "STATUS", "CREDENTIAL")
    show(as_json, listed, table([heading, *rows]) if rows else "No approvals.")


@approval.command("show")
@click.argument("approval_id", metavar="ID")
@json_option
def show_approval(approval_id: str, as_json: bool) -> None:
    """Show one, with its exact arguments while it is open."""
    found = _find(approval_id)
    import orjson

    from studio.approvals import arguments
    from studio.servers.differences import made_visible

    record, text = _record(found), found.arguments
    lines = [table((name, value) for name, value in record.items() if value not in (None, ""))]
    for argument in arguments.for_display(text or "{}"):
        lines.append(f"\n{made_visible(argument.name)} ({'text' if argument.is_text else 'JSON'}):")
        lines += (f"  | {made_visible(line)}" for line in argument.value.split("\n"))
    show(as_json, record | {"arguments": text and orjson.Fragment(text)}, "\n".join(lines))


@approval.command()
@click.argument("approval_id", metavar="ID")
@click.option(
    "--for-an-hour", is_flag=True, help="Also every other call of its tool, up to its price."
)
@json_option
def approve(approval_id: str, for_an_hour: bool, as_json: bool) -> None:
    """Let its call run once."""
    found = _find(approval_id)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.approvals import answers

    answers.approve(COMMAND_LINE, found, for_an_hour=for_an_hour)
    show(
        as_json,
        _record(found),
        f"Approved {found.tool} {'for an hour' if for_an_hour else 'once'}.",
    )


@approval.command()
@click.argument("approval_id", metavar="ID")
@click.option("--reason", default="", help="The assistant is told it.")
@json_option
def deny(approval_id: str, reason: str, as_json: bool) -> None:
    """Refuse its call, or take back an approval."""
    found = _find(approval_id)
    from studio.accounts.permissions import COMMAND_LINE
    from studio.approvals import answers

    answers.deny(COMMAND_LINE, found, reason)
    record = _record(found)
    ran = f"Its call has run already. Any more of {found.tool} will ask again."
    show(as_json, record, ran if found.used_at else f"Denied {found.tool}.")


@approval.command()
@click.argument("tool")
@click.option(
    "--from",
    "answerer",
    type=click.Choice(["owner", "lead", "nobody"]),
    default="owner",
    show_default=True,
    help="Who answers. With lead, a lead or an admin does, and never the owner.",
)
@dry_run_option
@json_option
def require(tool: str, answerer: str, dry_run: bool, as_json: bool) -> None:
    """Make a tool ask first for everyone, or stop that."""
    prepare()
    from studio.access.tool_spec import Answerer
    from studio.accounts.permissions import COMMAND_LINE
    from studio.flows import tool_approvals

    name, by = tool_approvals.known_tool(tool), None if answerer == "nobody" else Answerer(answerer)
    apply_and_show(
        lambda: tool_approvals.require(COMMAND_LINE, name, by),
        tool_approvals.credentials_with(name),
        lambda: {"name": name, "approval": tool_approvals.required_for(name)},
        f"{name} {tool_approvals.IN_WORDS[by]}.",
        dry_run=dry_run,
        as_json=as_json,
    )
