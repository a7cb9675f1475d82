"""Reads the MCP configuration files of Claude, Cursor and VS Code."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from studio.errors import Refusal, quoted
from studio.servers import locations
from studio.servers.locations import Location

LARGEST_FILE = 8 * 2**20
MOST_ENTRIES = 100
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_HOLDS_A_TOKEN = re.compile(r"(?i)^authorization$|key|token|secret")
_Value = str | int | float | bool | None


class _Entry(msgspec.Struct, rename="camel"):
    type: str = ""
    url: str = ""
    server_url: str = ""
    headers: dict[str, _Value] = {}
    command: str = ""
    args: list[_Value] = []
    env: dict[str, _Value] = {}
    env_file: str = ""
    cwd: str = ""
    disabled: bool = False
    enabled: bool = True


@dataclass(frozen=True)
class Shell:
    """Where the command line stands. An upload has none, and so no variables and no programs."""

    variables: Mapping[str, str]
    workspace: Path


def workspace_of(file: Path) -> Path:
    folder = file.resolve().parent
    return folder.parent if folder.name in (".vscode", ".cursor") else folder


def _sections(document: Any) -> Iterator[Any]:
    if isinstance(document, dict):
        yield from map(document.get, ("mcpServers", "servers", "mcp.servers"))
        # VS Code's settings, and Claude Code's file with a section for each project.
        projects = document.get("projects")
        for inner in (
            document.get("mcp"),
            *(projects.values() if isinstance(projects, dict) else ()),
        ):
            yield from _sections(inner)


def entries_in(content: bytes) -> list[tuple[str, Any]]:
    """Returns each server's label and entry. Comments and trailing commas are allowed."""
    # Imported late, since the scheduler loads this module and reads no file.
    import pyjson5

    if len(content) > LARGEST_FILE:
        raise Refusal(f"The file is over {LARGEST_FILE >> 20} MiB.", field="file")
    text = content.decode(json.detect_encoding(content), "replace")
    try:
        document = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        # Its own message can quote the file, which holds secrets.
        place = re.search(r"near (\d+)", str(error.message))
        line = f" near line {text.count(chr(10), 0, int(place[1])) + 1}" if place else ""
        raise Refusal(f"The file is not valid JSON{line}.", field="file") from None
    sections = [each for each in _sections(document) if isinstance(each, dict)]
    entries = [entry for section in sections for entry in section.items()]
    if not entries:
        raise Refusal("The file has no entry under mcpServers or servers.", field="file")
    if len(entries) > MOST_ENTRIES:
        raise Refusal(f"The file has over {MOST_ENTRIES} servers.", field="file")
    return entries


def name_for(label: str) -> str:
    """Returns the label as a server's name: `GitHub MCP` becomes `github-mcp`."""
    last_part = label.rstrip("/").rpartition("/")[2]
    return re.sub(r"[^a-z0-9]+", "-", last_part.lower()).strip("-")[:20].rstrip("-")


def _expanded(value: _Value, shell: Shell | None) -> str:
    def replacement(found: re.Match[str]) -> str:
        name, has_default, default = found[1].removeprefix("env:").partition(":-")
        if name.startswith("input:"):
            raise Refusal(f"It asks for {quoted(name)}. Put the value, or ${{env:NAME}}, there.")
        if shell is None:
            raise Refusal(f"It uses the variable {quoted(name)}, so it takes the command line.")
        locations.require_not_ours(name)
        own = {"workspaceFolder": shell.workspace, "userHome": Path.home(), "pathSeparator": "/"}
        known = own.get(name) or shell.variables.get(name)
        if not (known or has_default):
            raise Refusal(f"The variable {quoted(name)} is not set.")
        return str(known or default)

    return _VARIABLE.sub(replacement, value if isinstance(value, str) else json.dumps(value))


def _all_expanded(values: Mapping[str, _Value], shell: Shell | None) -> dict[str, str]:
    return {name: _expanded(value, shell) for name, value in values.items() if value is not None}


def _program(entry: _Entry, shell: Shell | None) -> Location:
    if shell is None:
        raise Refusal("It is a stdio program, which takes the command line.")
    if entry.env_file:
        raise Refusal("It has an envFile. Put those variables under env.")
    command = [_expanded(part, shell) for part in (entry.command, *entry.args)]
    # Cursor takes a whole command line as the command.
    if not entry.args and not Path(command[0]).exists():
        command = command[0].split()
    folder = shell.workspace / _expanded(entry.cwd, shell)
    environment = _all_expanded(entry.env, shell)
    return locations.of_command(command, environment, str(folder), shell.variables.get("PATH", ""))


def location_of(written: Any, shell: Shell | None) -> Location:
    """Returns where an entry's server is, or refuses with the reason to skip it."""
    try:
        entry = msgspec.convert(written, _Entry)
    except msgspec.ValidationError as error:
        raise Refusal(f"Its entry is malformed: {error}.") from None
    if entry.disabled or not entry.enabled:
        raise Refusal("It is disabled.")
    if entry.type.lower() in ("sse", "ws"):
        raise Refusal(f"It uses the {entry.type} transport. Give its Streamable HTTP address.")
    if entry.command:
        return _program(entry, shell)
    if not (url := entry.url or entry.server_url):
        raise Refusal("It has neither a url nor a command.")
    given = _all_expanded(entry.headers, shell).items()
    headers = {n: v.strip() for n, v in given if n.lower() not in ("accept", "content-type")}
    # As its secret, so that a new secret replaces it.
    holders = sorted(
        filter(_HOLDS_A_TOKEN.search, headers), key=lambda n: n.lower() != "authorization"
    )
    secret = headers.pop(holders[0]) if holders else ""
    return locations.of_url(_expanded(url, shell), secret, "".join(holders[:1]), headers)
