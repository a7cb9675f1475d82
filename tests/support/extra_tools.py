"""A provider of 500 tools under three scopes of its own, whose names hold the built-in ones."""

from studio.access.tool_spec import Provided, Scope, ToolSpec
from studio.access.wire_format import call_result, text_block
from tests.support.installation import ROOT

COUNT = 500
LONG_NAME = "forge_" + "listEverything" * 4
CATEGORIES = ("read", "write", "delete")


async def _echo(call, arguments):
    more = {"structuredContent": arguments, "_meta": {"forge/trace": "t1"}}
    return call_result([text_block(call.tool.name)], isError=bool(arguments.get("fail")), **more)


def _tool(name, category):
    definition = {
        "name": name,
        "description": f"Does {name}. " * 10,
        "inputSchema": {"type": "object"},
    }
    return ToolSpec(
        scope=f"forge:{category}",
        group="forge",
        category=category,
        definition=definition,
        summary=name,
        handler=_echo,
        spends_credits=name == "forge_generate",
    )


def provide():
    tools = [
        _tool("forge_getIssue", "read"),
        _tool(LONG_NAME, "read"),
        _tool("forge_generate", "write"),
    ]
    tools += [_tool(f"forge_tool{n}", CATEGORIES[n % 3]) for n in range(COUNT - len(tools))]
    return Provided(
        [Scope(f"forge:{each}", f"May {each} in the forge.") for each in CATEGORIES], tools
    )


def install(folder):
    """Writes a package's metadata that names this provider. Returns the PYTHONPATH that has it."""
    (metadata := folder / "forge-1.dist-info").mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: forge\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        f"[studio.tool_providers]\nforge = {__name__}:provide\n"
    )
    return f"{folder}:{ROOT}"
