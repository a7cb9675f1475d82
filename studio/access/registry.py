"""The registry: an immutable, versioned snapshot of every tool and scope."""

import re
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache, partial, wraps
from importlib.metadata import entry_points
from types import MappingProxyType
from typing import Any, Concatenate, ParamSpec, TypeVar

import orjson
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models import F
from django.utils.module_loading import import_string

from studio.access.tool_spec import Answerer, Json, Provided, Scope, ToolSpec
from studio.accounts.models import Policy
from studio.activity.models import LONGEST_TOOL_NAME
from studio.core.database import in_thread
from studio.core.fields import Words

_ENTRY_POINTS = "studio.tool_providers"
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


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

    def __init__(
        self, version: int, provided: Iterable[Provided], approvals: Mapping[str, str] | None = None
    ) -> None:
        """`approvals` names the tools that ask first for everyone, each with who answers."""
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
        if approvals:
            tools = [
                replace(tool, approval=Answerer(by)) if (by := approvals.get(tool.name)) else tool
                for tool in tools
            ]
        self.version = version
        self.memos: dict[object, Callable[..., Any]] = {}
        self.scopes: Mapping[str, Scope] = MappingProxyType({each.name: each for each in scopes})
        self.tools: Mapping[str, ToolSpec] = MappingProxyType({each.name: each for each in tools})

    @cached_property
    def groups(self) -> Mapping[str, list[ToolSpec]]:
        """The tools that are not built in, by their group, which for a server's is its name."""
        groups: dict[str, list[ToolSpec]] = {}
        for tool in self.tools.values():
            if not tool.is_built_in:
                groups.setdefault(tool.group, []).append(tool)
        return groups

    @cached_property
    def _serialized(self) -> dict[str, tuple[Json, dict[str, bytes]]]:
        # Imported late, since the SDK takes 14 MB and only a web process lists tools.
        from studio.access import wire_format

        return wire_format.serialized_lists([tool.definition for tool in self.tools.values()])

    def known_scopes(self, names: Iterable[str]) -> Words:
        """Returns the scopes that exist among `names`, in their usual order."""
        given = set(names)
        return tuple(name for name in self.scopes if name in given)

    @property
    def spending_tools(self) -> list[ToolSpec]:
        return [tool for tool in self.tools.values() if tool.spends_credits]

    def list_result(self, names: Iterable[str], protocol: str) -> bytes:
        """Returns the result of `tools/list` for these tools, as the endpoint sends it."""
        frame, definitions = self._serialized[protocol]
        listed = b"[%b]" % b",".join(map(definitions.__getitem__, names))
        return orjson.dumps(frame | {"tools": orjson.Fragment(listed)})


def memoized(
    most: int,
) -> Callable[
    [Callable[Concatenate[Registry, _Arguments], _Result]],
    Callable[Concatenate[Registry, _Arguments], _Result],
]:
    """Caches a function's last few results on its registry, so that they are freed with it."""

    def decorate(function: Callable[..., _Result]) -> Any:
        def through(weak: "weakref.ref[Registry]", *arguments: Any, **named: Any) -> _Result:
            return function(weak(), *arguments, **named)

        @wraps(function)
        def cached(registry: Registry, *arguments: Any, **named: Any) -> Any:
            memo = registry.memos.get(function)
            if memo is None:
                # Weakly, since a cycle would keep megabytes until the next full collection.
                memo = registry.memos[function] = lru_cache(most)(
                    partial(through, weakref.ref(registry))
                )
            return memo(*arguments, **named)

        return cached

    return decorate


_loaded: Registry | None = None
_loading = threading.Lock()


def _providers() -> list[Callable[[], Provided]]:
    installed = sorted(entry_points(group=_ENTRY_POINTS), key=lambda entry: entry.name)
    return [*map(import_string, settings.TOOL_PROVIDERS), *(entry.load() for entry in installed)]


def stored_version() -> int:
    return Policy.objects.values_list("registry_version", flat=True).get()


def _load(version: int) -> Registry:
    """Asks the providers, and again if the tools change meanwhile, so a version is exact."""
    while True:
        provided = [provide() for provide in _providers()]
        before = version
        version, approvals = Policy.objects.values_list("registry_version", "tool_approvals").get()
        if version == before:
            return Registry(version, provided, approvals)


def at(version: int) -> Registry:
    """Returns this process's registry, loaded anew if the database has given another version."""
    global _loaded
    if (registry := _loaded) and registry.version == version:
        return registry
    if connection.in_atomic_block:
        # Not kept, since the transaction may have changed the tools, and may be rolled back.
        return _load(version)
    with _loading:
        version = stored_version()
        if _loaded is None or _loaded.version != version:
            _loaded = _load(version)
        return _loaded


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
    return at(stored_version())


def mark_changed() -> int:
    """Makes every process ask the providers again before it next decides. Returns the version."""
    Policy.objects.update(registry_version=F("registry_version") + 1)
    return stored_version()
