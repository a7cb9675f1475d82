"""Stores what a server lists, and tells the registry of the tools that have changed."""

from collections.abc import Mapping, Sequence

from studio.access import registry
from studio.access.tool_spec import Json
from studio.servers import definitions, names, notices
from studio.servers.models import Server, ServerTool

# Of a tool that keeps coming and going. The oldest spells are forgotten, which can only withhold.
_MOST_SERVED_VERSIONS = 40


def publish(tools: Sequence[ServerTool]) -> None:
    """Saves tools of one server whose change assistants will see. The policy must be locked."""
    version = registry.mark_changed()
    first_served = [tool for tool in tools if tool.is_served and not tool.served_versions]
    for tool in tools:
        if tool.is_served != bool(len(tool.served_versions) % 2):
            tool.served_versions = [*tool.served_versions, version]
        if len(tool.served_versions) > _MOST_SERVED_VERSIONS:
            del tool.served_versions[:2]
        tool.save()
    if first_served:
        notices.offer(first_served[0].server, first_served)


def store_listing(server: Server, listed: Mapping[str, Json]) -> list[ServerTool]:
    """Notes what the server offers now, and returns the tools for which that is news.

    The policy must be locked.
    """
    known = {tool.remote_name: tool for tool in server.tools.all()}
    taken = (tool.name for tool in known.values())
    for remote_name, name in names.tool_names(server.name, listed - known.keys(), taken).items():
        known[remote_name] = ServerTool(server=server, name=name, remote_name=remote_name)
    news, visible = [], []
    for remote_name, tool in known.items():
        offered, was_served = listed.get(remote_name), tool.is_served
        if offered == tool.offered:
            continue
        if offered is None and tool.accepted is None and not tool.left_out:
            tool.delete()
            continue
        tool.offered, tool.flaw = offered, definitions.flaw_in(offered) if offered else ""
        tool.save()
        news.append(tool)
        if tool.accepted and not (was_served and tool.is_served):
            visible.append(tool)
    if visible:
        publish(visible)
    return news
