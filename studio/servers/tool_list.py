"""The registry's second provider: three scopes for each server, and its accepted tools.

It is not named `provider`, since django-allauth imports an app's module of that name at start.
"""

import re
import sys
from collections.abc import Awaitable, Callable
from functools import cache

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json, Provided, Scope, ToolSpec
from studio.core.text import one_line
from studio.servers.models import Server, ServerTool

_MEANINGS = (
    "Use the tools of {} that only read.",
    "Use the tools of {} that add or change things.",
    "Use the tools of {} that may delete or overwrite things.",
)
_WITHHELD_BECAUSE = {
    "gone": "Its server no longer offers it.",
    "unusable": "Its server has changed it, and it can no longer be forwarded.",
    "less safe": "Its server has made it less safe. An admin must review that.",
}
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")


def summary_of(definition: Json) -> str:
    text = str(definition.get("description") or definition.get("title") or "")
    return one_line(_SENTENCE_END.split(text.strip()[:160], maxsplit=1)[0])


def _spec(server: Server, tool: ServerTool) -> ToolSpec:
    @cache
    def forwarder() -> Callable[[ToolCall, Json], Awaitable[Json]]:
        # Imported late, so that only a process which forwards a call pays for the HTTP client.
        from studio.servers.forwarding import Forwarder

        return Forwarder(server, tool.accepted)

    def forward(call: ToolCall, arguments: Json) -> Awaitable[Json]:
        return forwarder()(call, arguments)

    edges = [0, *tool.served_versions, sys.maxsize]
    return ToolSpec(
        scope=f"{server.name}:{tool.category}",
        group=server.name,
        category=tool.category,
        definition=tool.accepted | {"name": tool.name},
        summary=summary_of(tool.accepted),
        handler=forward,
        spends_credits=bool(tool.price),
        may_wait=True,
        price=tool.price,
        needs_link=server.needs_link,
        unavailable=_WITHHELD_BECAUSE.get(tool.state, ""),
        absences=tuple(zip(edges[::2], edges[1::2], strict=False)),
    )


def provide() -> Provided:
    # Sorted here, since each database has an alphabet of its own.
    servers = {server.pk: server for server in sorted(Server.objects.all(), key=lambda s: s.name)}
    scopes = [
        Scope(scope, meaning.format(server.name))
        for server in servers.values()
        for scope, meaning in zip(server.scopes, _MEANINGS, strict=True)
    ]
    accepted = ServerTool.objects.filter(server__in=servers, accepted__isnull=False, left_out=False)
    tools = [_spec(servers[tool.server_id], tool) for tool in accepted]
    return Provided(scopes, sorted(tools, key=lambda tool: (tool.group, tool.name)))
