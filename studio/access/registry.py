"""The registry: an immutable, versioned snapshot of every tool and scope."""

import re
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import entry_points
from types import MappingProxyType

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import F
from django.utils.module_loading import import_string

from studio.access.tool_spec import Provided, Scope, ToolSpec
from studio.accounts.models import Policy
from studio.activity.models import LONGEST_TOOL_NAME
from studio.core.database import in_thread
from studio.core.fields import Words

_ENTRY_POINTS = "studio.tool_providers"


def _require_usable(names: list[str]) -> None:
    """People type these names in any case, and they are stored as lists of words."""
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen or name.split() != [name] or len(name) > LONGEST_TOOL_NAME:
            raise ImproperlyConfigured(
                f"A provider's name {name!r} is taken, long or not one word."
            )
        seen.add(name.casefold())


class Registry:
    """Holds tools and scopes in the order in which they are listed."""

    def __init__(self, version: int, provided: Iterable[Provided]) -> None:
        scopes: list[Scope] = []
        tools: list[ToolSpec] = []
        for each in provided:
            # Or credentials that exist would gain a tool which their owners never saw.
            if foreign := {t.scope for t in each.tools} - {scope.name for scope in each.scopes}:
                raise ImproperlyConfigured(f"A provider uses another's scope, {min(foreign)}.")
            scopes += each.scopes
            tools += each.tools
        # Clients' scopes are read in lower case, and ours are quoted in a header.
        if odd := [
            scope.name for scope in scopes if not re.fullmatch(r"[a-z0-9:_.-]+", scope.name)
        ]:
            raise ImproperlyConfigured(f"The scope {odd[0]!r} is not a plain lower-case word.")
        _require_usable([scope.name for scope in scopes])
        _require_usable([tool.name for tool in tools])
        self.version = version
        self.scopes: Mapping[str, Scope] = MappingProxyType({each.name: each for each in scopes})
        self.tools: Mapping[str, ToolSpec] = MappingProxyType({each.name: each for each in tools})
        # Imported late, since the SDK takes 14 MB and a worker never loads a registry.
        from studio.access import wire_format

        # Here, and not on first use, because the SDK takes long to shape hundreds of tools.
        definitions = [tool.definition for tool in tools]
        self._serialized = {
            protocol: dict(zip(self.tools, serialized, strict=True))
            for protocol, serialized in wire_format.serialized_tools(definitions).items()
        }
        self._frames = {protocol: wire_format.list_frame(protocol) for protocol in self._serialized}

    def known_scopes(self, names: Iterable[str]) -> Words:
        """Returns the scopes that exist among `names`, in their usual order."""
        given = set(names)
        return tuple(name for name in self.scopes if name in given)

    @property
    def spending_tools(self) -> list[ToolSpec]:
        return [tool for tool in self.tools.values() if tool.spends_credits]

    def list_result(self, names: Iterable[str], protocol: str) -> bytes:
        """Returns the result of `tools/list` for these tools, as the endpoint sends it."""
        listed = b"[%b]" % b",".join(map(self._serialized[protocol].__getitem__, names))
        return orjson.dumps(self._frames[protocol] | {"tools": orjson.Fragment(listed)})


_loaded: Registry | None = None


def _providers() -> list[Callable[[], Provided]]:
    installed = sorted(entry_points(group=_ENTRY_POINTS), key=lambda entry: entry.name)
    return [import_string(settings.BUILT_IN_PROVIDER), *(entry.load() for entry in installed)]


def at(version: int) -> Registry:
    """Returns this process's registry, loaded anew if the database has given another version."""
    global _loaded
    registry = _loaded
    if registry is None or registry.version != version:
        registry = _loaded = Registry(version, (provide() for provide in _providers()))
    return registry


async def at_without_blocking(version: int) -> Registry:
    """Returns the same as `at`, and leaves the event loop only if it must load."""
    registry = _loaded
    return (
        registry
        if registry and registry.version == version
        else await in_thread(lambda: at(version))
    )


def current() -> Registry:
    """Returns the registry for the version that is in the database now."""
    return at(Policy.objects.values_list("registry_version", flat=True).get())


def mark_changed() -> None:
    """Makes every process ask the providers again before it next decides."""
    Policy.objects.update(registry_version=F("registry_version") + 1)
