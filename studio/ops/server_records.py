"""Servers and their tools as plain records, for the command line and the API."""

from studio.ops.records import Record
from studio.servers.models import Server, ServerTool

_OF_TOOL = ("name", "remote_name", "state", "price", "flaw")
_OF_SERVER = (
    *("name", "auth", "health", "problem", "protocol", "scopes", "synced_at"),
    *("timeout_seconds", "most_calls", "largest_reply_mb"),
)


def of_tool(tool: ServerTool) -> Record:
    """A tool that awaits review has the category that accepting it would give."""
    category = tool.offered_category if tool.awaits_review else tool.category
    return {name: getattr(tool, name) for name in _OF_TOOL} | {"category": category}


def of_server(server: Server) -> Record:
    """Its location is shown without anything that looks like a secret."""
    return {name: getattr(server, name) for name in _OF_SERVER} | {
        "location": server.location.shown,
        "shared": server.shared_session,
        "tools": [of_tool(tool) for tool in server.tools.all()],
    }
