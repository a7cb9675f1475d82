"""Accepts a server's tools, and sets a tool's category, price and whether it is left out."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from studio.access.tool_spec import CATEGORIES
from studio.accounts.models import Policy
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.errors import Outdated, Refusal, quoted
from studio.flows.policy_changes import change_policy
from studio.servers import catalog
from studio.servers.models import HIGHEST_PRICE, Server, ServerTool


def named(server: Server, names: Iterable[str]) -> list[ServerTool]:
    """Returns the tools with these names, which may be ours or the server's own."""
    tools = list(server.tools.all())
    by_name = {tool.name.lower(): tool for tool in tools}
    by_remote_name = {tool.remote_name: tool for tool in tools}
    found: dict[int, ServerTool] = {}
    for name in names:
        tool = by_name.get(name.lower()) or by_remote_name.get(name)
        if tool is None:
            raise Refusal(f"{server.name} has no tool {quoted(name)}. See `studio server show`.")
        found[tool.pk] = tool
    return list(found.values())


@transaction.atomic
def accept(
    actor: Actor, server: Server, as_read: Sequence[ServerTool], for_everyone: bool = False
) -> None:
    """Accepts these definitions, and refuses if the server has changed one since it was read."""
    actor.require(Permission.MANAGE_SERVERS)
    policy = Policy.lock()
    if not Server.objects.filter(pk=server.pk).exists():
        raise Outdated
    stored, accepted = {tool.pk: tool for tool in server.tools.all()}, []
    for read in as_read:
        tool = stored.get(read.pk)
        if tool is None or (tool.offered, tool.left_out) != (read.offered, read.left_out):
            raise Outdated
        if tool.offered is None or tool.flaw:
            cause = tool.flaw or "Its server no longer offers it."
            raise Refusal(f"{tool.name} cannot be accepted. {cause}")
        if tool.state != "accepted":
            category = tool.offered_category
            tool.accepted, tool.left_out = tool.offered, False
            tool.overruled_category = "" if category == tool.hinted_category else category
            accepted.append(tool)
    if accepted:
        catalog.publish(accepted)
        summary = f"Accepted at {server.name}: {', '.join(tool.name for tool in accepted)}"
        record(actor, "server.tools_accepted", server.name, summary)
    if for_everyone:
        change_policy(actor, policy, default_ceiling=(*policy.default_ceiling, *server.scopes))


@transaction.atomic
def change(actor: Actor, as_read: ServerTool, category: str, price: int, left_out: bool) -> None:
    actor.require(Permission.MANAGE_SERVERS)
    if category not in CATEGORIES:
        raise Refusal(f"A category is one of {', '.join(CATEGORIES)}.", field="category")
    if not 0 <= price <= HIGHEST_PRICE:
        raise Refusal(f"A price is between 0 and {HIGHEST_PRICE:,} credits.", field="price")
    Policy.lock()
    tool = ServerTool.objects.filter(pk=as_read.pk).first()
    before = (as_read.category, as_read.price, as_read.left_out)
    if tool is None or (tool.category, tool.price, tool.left_out) != before:
        raise Outdated
    if (category, price, left_out) == before:
        return
    if category != tool.category:
        tool.overruled_category = "" if category == tool.hinted_category else category
    tool.price, tool.left_out = price, left_out
    catalog.publish([tool])
    summary = f"Set {tool.name} to {category}, at a price of {price:,}" + ", left out" * left_out
    record(actor, "server.tool_changed", tool.server.name, summary)
