"""The names of servers, and the names under which their tools are listed."""

import re
from collections.abc import Iterable

from studio.access.registry import Registry
from studio.core.crypto import digest
from studio.errors import Refusal, quoted

SERVER_NAME = re.compile(r"[a-z][a-z0-9-]{1,19}")
# Leaves room within 64 characters for the prefix that a client adds.
LONGEST_TOOL_NAME = 51
_DIGEST_LENGTH = 6


def require_free(name: str, registry: Registry) -> None:
    """Refuses a name that is malformed, or that would mean two things in a scope or a tool."""
    if not SERVER_NAME.fullmatch(name):
        raise Refusal(
            f"{quoted(name)} cannot name a server. Use 2 to 20 lower-case letters, digits and "
            "hyphens, starting with a letter.",
            field="name",
        )
    if f"{name}:read" in registry.scopes:
        raise Refusal(f"There is a server named {name} already.", field="name")
    taken = {scope.partition(":")[0] for scope in registry.scopes}
    for tool in registry.tools.values():
        taken |= {tool.group, tool.name.partition("_")[0].lower()}
        taken |= {f"{tool.group}s"} if tool.is_built_in else set()
    if name in taken:
        raise Refusal(f"{name} is a built-in scope, group or tool. Choose another.", field="name")


def _spelled(server: str, remote_name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", remote_name)
    return plain if plain.startswith(f"{server}_") else f"{server}_{plain}"


def tool_names(server: str, remote_names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """Returns our name for each of a server's new tools. `taken` are the names already given."""
    used, names = {name.lower() for name in taken}, {}

    def least_changed_first(remote_name: str) -> tuple[bool, bool, str]:
        spelled = _spelled(server, remote_name)
        return spelled != remote_name, not spelled.endswith(remote_name), remote_name

    for remote_name in sorted(remote_names, key=least_changed_first):
        name = spelled = _spelled(server, remote_name)
        mark = remote_name
        while len(name) > LONGEST_TOOL_NAME or name.lower() in used:
            mark = digest(mark)
            name = f"{spelled[: LONGEST_TOOL_NAME - _DIGEST_LENGTH - 1]}_{mark[:_DIGEST_LENGTH]}"
        used.add(name.lower())
        names[remote_name] = name
    return names
