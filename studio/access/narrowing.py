"""Reads the values with which a client hides tools from itself."""

import re
from collections import defaultdict

from studio.access.decision import Narrowing
from studio.access.registry import Registry, memoized
from studio.errors import Refusal
from studio.reasons import Reason

LONGEST_VALUE = 4096
# A plus in a query string arrives as a space.
_JOINERS = re.compile(r"[|+\s]+")


def _words(text: str) -> list[str]:
    return [word for word in _JOINERS.split(text) if word]


@memoized(1)
def _selections(registry: Registry) -> dict[str, set[str]]:
    """Returns every term that a scope value may hold, with the tools that it selects."""
    selected: dict[str, set[str]] = defaultdict(set)
    for name, tool in registry.tools.items():
        group = tool.group.lower()
        # No plurals for servers, since `file` and `files` may both be one.
        for spelling in ("*", group, *[f"{group}s"] * tool.is_built_in):
            for term in (spelling, f"{spelling}:*", f"{spelling}:{tool.category}"):
                selected[term].add(name)
        selected[tool.scope].add(name)
    return dict(selected)


def _scope_terms(registry: Registry, value: str) -> dict[str, set[str]]:
    """Returns each term of the value, with the tools that it selects."""
    terms: list[str] = []
    for entry in value.split(","):
        group, colon, categories = (part.strip() for part in entry.partition(":"))
        if colon:
            terms += [f"{group}:{category}" for category in _words(categories) or [""]]
        else:
            terms += _words(group)
    return {term: _selections(registry).get(term, set()) for term in terms}


def _tool_terms(registry: Registry, value: str) -> dict[str, set[str]]:
    spelled = {name.lower(): {name} for name in registry.tools}
    return {name: spelled.get(name, set()) for name in _words(value.replace(",", " "))}


@memoized(256)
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
