"""Cleans the short texts that people type, such as names and reasons, and shortens lists."""

import re
import unicodedata
from collections.abc import Sequence

from studio.core.logs import redact

# Control, format, surrogate and separator characters. Some reorder or hide the text around them.
_UNSAFE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
# The format characters that are part of a spelling: joiners, and the tags of a regional flag.
_SPELLING = re.compile(
    "((?<=[^\0-\x7f\u200c\u200d])[\u200c\u200d]"
    "|(?<=\U0001f3f4)[\U000e0061-\U000e007a]{4,6}\U000e007f)"
)


def _without_controls(text: str) -> str:
    return "".join(" " if unicodedata.category(c) in _UNSAFE_CATEGORIES else c for c in text)


def one_line(text: str) -> str:
    """Returns the text on one line, without control characters or a secret pasted by mistake."""
    pieces = _SPELLING.split(text)
    pieces[::2] = map(_without_controls, pieces[::2])
    words = "".join(pieces).split()
    return redact(" ".join(word for word in words if word.strip("\u200c\u200d")))


def some_of(names: Sequence[str], most: int = 4) -> str:
    """Returns the names joined by commas or, if there are many, the first few and a count."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"
