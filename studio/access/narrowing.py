"""Reads the values with which a client hides tools from itself."""

import re
from functools import lru_cache

from studio.access.registry import ToolSpec

from studio.access.decision import Narrowing
from studio.builtin.provider import TOOLS
from studio.errors import Refusal

LONGEST_VALUE = 4096
# A plus in a query string arrives as a space.
_JOINERS = re.compile(r"[|+\s]+")


def _words(text: str) -> list[str]:
    return [word for word in _JOINERS.split(text) if word]


def _in_group(tool: ToolSpec, group: str) -> bool:
    return group in ("*", tool.group, f"{tool.group}s")


def _scope_terms(value: str) -> dict[str, set[str]]:
    """Each term of the value, with the tools that it selects."""
    terms: dict[str, set[str]] = {}
    tools = TOOLS.values()
    for entry in value.split(","):
        group, colon, categories = (part.strip() for part in entry.partition(":"))
        if not colon:
            for word in _words(group):
                terms[word] = {t.name for t in tools if word == t.scope or _in_group(t, word)}
            continue
        for category in _words(categories) or [""]:
            terms[f"{group}:{category}"] = {
                t.name for t in tools if _in_group(t, group) and category in ("*", t.category)
            }
    return terms


def _tool_terms(value: str) -> dict[str, set[str]]:
    return {name: {name} & TOOLS.keys() for name in _words(value.replace(",", " "))}


@lru_cache(maxsize=256)
def parse(scope: str = "", tools: str = "") -> Narrowing:
    """An empty value narrows nothing. One made only of unknown names selects nothing."""
    selections: list[frozenset[str] | None] = []
    ignored: list[str] = []
    for field, value, read in (("scope", scope, _scope_terms), ("tools", tools, _tool_terms)):
        if len(value.encode(errors="replace")) > LONGEST_VALUE:
            raise Refusal(
                f"A narrowing value is at most {LONGEST_VALUE} bytes.",
                field=f"narrow_{field}",
                reason="too_large",
            )
        terms = read(value.lower())
        selections.append(frozenset().union(*terms.values()) if value.strip() else None)
        ignored += [term for term, selected in terms.items() if not selected]
    return Narrowing(selections[0], selections[1], tuple(ignored))
