"""Shows a definition, and how it has changed, with no character left invisible."""

import difflib
import json
import textwrap
from typing import NamedTuple

import regex

from studio.access.tool_spec import Json

# Controls, joiners, tags, variation selectors, fillers and unusual spaces. A model reads them all.
INVISIBLE = regex.compile(r"(?! )[\p{C}\p{Default_Ignorable_Code_Point}\p{Z}\u2800]")


class Line(NamedTuple):
    # One of "+", "-" and " ", or "…" for unchanged lines that are left out.
    mark: str
    text: str


def made_visible(text: str) -> str:
    return INVISIBLE.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def lines_of(definition: Json | None) -> list[str]:
    """Returns it as JSON with sorted keys. A long text is broken at its own line breaks."""
    if definition is None:
        return []
    text = json.dumps(definition, indent=2, ensure_ascii=False, sort_keys=True)
    lines = []
    for line in text.split("\n"):
        first, *others = regex.split(r"(?<=\\n)(?!\\n)", made_visible(line))
        lines += [first, *(textwrap.indent(other, " " * 6) for other in others)]
    return lines


def has_invisible(definition: Json | None) -> bool:
    return INVISIBLE.search(json.dumps(definition, ensure_ascii=False)) is not None


def between(accepted: Json | None, offered: Json | None) -> list[Line]:
    """Returns the changed lines, with two lines of context."""
    changes = difflib.unified_diff(lines_of(accepted), lines_of(offered), n=2, lineterm="")
    _, _, _, *lines = [*changes] or [""] * 3
    return [Line("…", "") if line[0] == "@" else Line(line[0], line[1:]) for line in lines]
