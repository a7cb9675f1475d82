"""Reads the values with which a client hides tools from itself."""

import re
from functools import lru_cache

from studio.access.decision import Narrowing
from studio.access.registry import Registry
from studio.access.tool_spec import ToolSpec
from studio.errors import Refusal
from studio.reasons import Reason

LONGEST_VALUE = 4096
# A plus in a query string arrives as a space.
_JOINERS = re.compile(r"[|+\s]+")


def _words(text: str) -> list[str]:
    return [word for word in _JOINERS.split(text) if word]


def _in_group(tool: ToolSpec, group: str) -> bool:
    return group in ("*", tool.group.lower(), f"{tool.group.lower()}s")


def _scope_terms(registry: Registry, value: str) -> dict[str, set[str]]:
    """Returns each term of the value, with the tools that it selects."""
    terms: dict[str, set[str]] = {}
    tools = registry.tools.values()
    for entry in value.split(","):
        group, colon, categories = (part.strip() for part in entry.partition(":"))
        if colon and (scope := f"{group}:{categories}") in registry.scopes:
            terms[scope] = {t.name for t in tools if t.scope == scope}
            continue
        if not colon:
            for word in _words(group):
                terms[word] = {t.name for t in tools if word == t.scope or _in_group(t, word)}
            continue
        for category in _words(categories) or [""]:
            terms[f"{group}:{category}"] = {
                t.name for t in tools if _in_group(t, group) and category in ("*", t.category)
            }
    return terms


def _tool_terms(registry: Registry, value: str) -> dict[str, set[str]]:
    spelled = {name.lower(): {name} for name in registry.tools}
    return {name: spelled.get(name, set()) for name in _words(value.replace(",", " "))}


@lru_cache(maxsize=256)
def parse(registry: Registry, scope: str = "", tools: str = "") -> Narrowing:
    """Reads both values. An empty one narrows nothing, and one of unknown names selects none."""
    selections: list[frozenset[str] | None] = []
    ignored: list[str] = []
    for field, value, read in (("scope", scope, _scope_terms), ("tools", tools, _tool_terms)):
        if len(value.encode(errors="replace")) > LONGEST_VALUE:
            raise Refusal(
                f"A narrowing value is at most {LONGEST_VALUE} bytes.",
                field=f"narrow_{field}",
                reason=Reason.TOO_LARGE,
            )
        terms = read(registry, value.lower())
        selections.append(frozenset().union(*terms.values()) if value.strip() else None)
        ignored += [term for term, selected in terms.items() if not selected]
    return Narrowing(selections[0], selections[1], tuple(ignored))
