"""Configuration snippets for each assistant and framework, with a key or for OAuth."""

import base64
import json
import shlex
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from studio.core.public_url import is_loopback
from studio.dashboard.programs import PROGRAMS


@dataclass(frozen=True)
class Snippet:
    client: str
    steps: str
    text: str
    # Never contains a key.
    install_link: str = ""
    # Commands for a terminal, which come before the steps.
    set_up: str = ""
    for_scripts: bool = False


def _json(section: str, server: dict[str, Any]) -> str:
    return json.dumps({section: {"studio": server}}, indent=2)


def _claude_desktop(url: str, key: str) -> str:
    arguments = ["-y", "mcp-remote", url]
    if url.startswith("http://") and not is_loopback(url):
        arguments.append("--allow-http")
    if not key:
        return _json("mcpServers", {"command": "npx", "args": arguments})
    # The argument has no space in it, since some clients split arguments on spaces.
    arguments += ["--header", "Authorization:${STUDIO_AUTH}"]
    environment = {"STUDIO_AUTH": f"Bearer {key}"}
    return _json("mcpServers", {"command": "npx", "args": arguments, "env": environment})


def _local_clients(url: str, key: str) -> list[Snippet]:
    headers = {"headers": {"Authorization": f"Bearer {key}"}} if key else {}
    server = {"type": "http", "url": url}
    claude = f"claude mcp add --scope user --transport http studio {shlex.quote(url)}"
    codex = f'[mcp_servers.studio]\nurl = "{url}"'
    cursor_config = quote(base64.b64encode(json.dumps({"url": url}).encode()), safe="")
    cursor_link = (
        f"cursor://anysphere.cursor-deeplink/mcp/install?name=studio&config={cursor_config}"
    )
    code_link = "vscode:mcp/install?" + quote(json.dumps({"name": "studio", **server}), safe="")

    def then(step: str) -> str:
        return "" if key else f" Then {step}."

    return [
        Snippet(
            "Claude Code",
            "Run this in a terminal." + then("type /mcp in Claude Code to sign in"),
            f'{claude} --header "Authorization: Bearer {key}"' if key else claude,
        ),
        Snippet(
            "Claude Desktop",
            "Add this to claude_desktop_config.json and restart Claude. It needs Node.js.",
            _claude_desktop(url, key),
        ),
        Snippet(
            "Cursor",
            "Add this to ~/.cursor/mcp.json." + then("press Connect in Cursor's MCP settings"),
            _json("mcpServers", {"url": url, **headers}),
            "" if key else cursor_link,
        ),
        Snippet(
            "VS Code",
            "Add this to .vscode/mcp.json" + (", and keep that file out of git." if key else "."),
            _json("servers", server | headers),
            "" if key else code_link,
        ),
        Snippet(
            "Codex",
            "Add this to ~/.codex/config.toml." + then("run: codex mcp login studio"),
            f'{codex}\nbearer_token_env_var = "STUDIO_KEY"\n\n'
            f"# In your shell: export STUDIO_KEY={key}"
            if key
            else codex,
        ),
        Snippet(
            "Gemini CLI",
            "Add this to ~/.gemini/settings.json." + then("type /mcp auth studio"),
            _json("mcpServers", server | headers),
        ),
    ]


def _frameworks(url: str, key: str) -> list[Snippet]:
    return [
        Snippet(
            program.framework,
            f"Then save this as {program.file}, and list this key's tools with: {program.command}",
            program.text(url),
            set_up=f"{program.install}\nexport STUDIO_KEY={key}",
            for_scripts=True,
        )
        for program in PROGRAMS
    ]


def with_key(url: str, key: str) -> list[Snippet]:
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    curl = (
        f"curl {shlex.quote(url)} \\\n  -H 'Authorization: Bearer {key}' \\\n  --json '{listing}'"
    )
    return [
        *_local_clients(url, key),
        Snippet("curl", "List this key's tools.", curl, for_scripts=True),
        *_frameworks(url, key),
    ]


def for_oauth(url: str) -> list[Snippet]:
    return [
        *_local_clients(url, ""),
        Snippet(
            "Claude web",
            "In Settings, open Connectors, choose Add custom connector, and paste this URL.",
            url,
        ),
        Snippet(
            "ChatGPT",
            "In Settings, turn on developer mode, create an app with this URL, and choose OAuth.",
            url,
        ),
    ]
