"""The MCP App: the page that shows a generation inside a conversation, for whoever has generate."""

from functools import cache

from django.template.loader import render_to_string

from studio import __version__
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json

EXTENSION = "io.modelcontextprotocol/ui"
MIME_TYPE = "text/html;profile=mcp-app"
URI = "ui://scope-studio/generation.html"
# What the page calls through its host, as the same credential.
_CALLED = ("upload_input", "wait_generation", "download_output")


def listed(call: ToolCall) -> list[Json]:
    about = {"name": "generation", "description": "Shows a generation's progress and results."}
    return [] if call.denial_of("generate") else [{"uri": URI, "mimeType": MIME_TYPE, **about}]


@cache
def _html(tools: str) -> str:
    return str(render_to_string("mcp_app/page.html", {"tools": tools, "version": __version__}))


def contents(call: ToolCall) -> Json:
    """The page is told which tools it has, so that none of its calls is refused or asks first."""
    tools = " ".join(filter(call.sees, _CALLED))
    # Audio and video play from their signed links.
    ui = {"csp": {"resourceDomains": [call.base_url]}, "prefersBorder": True}
    return {"uri": URI, "mimeType": MIME_TYPE, "text": _html(tools), "_meta": {"ui": ui}}
