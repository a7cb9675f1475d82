"""Orders text that mixes left-to-right and right-to-left scripts.

It follows Unicode's rules for letters, numbers and what lies between them, and leaves out those
for embedding controls and for pairs of brackets.
"""

import re
from collections.abc import Callable
from itertools import groupby
from typing import TypeVar
from unicodedata import bidirectional

_T = TypeVar("_T")

# Left, right, Arabic letter; European and Arabic digit; signs inside and beside a number; mark.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "E", "AN": "N"}
_CLASSES |= {"ES": "+", "CS": ",", "ET": "%", "NSM": "m", "BN": "m"}


def _as(kind: str) -> Callable[[re.Match[str]], str]:
    return lambda match: kind * len(match[0])


def levels(text: str, rtl: bool) -> list[int]:
    """Returns each character's embedding level, which is odd where the text runs leftwards."""
    kinds = "".join(_CLASSES.get(bidirectional(character), " ") for character in text)
    if not (rtl or re.search("[RAN]", kinds)):
        return [0] * len(text)
    base = "R" if rtl else "L"
    kinds = re.sub("(.)m+", lambda match: match[1] * len(match[0]), base + kinds + base)
    kinds = re.sub("A[^LR]*", lambda match: match[0].replace("E", "N"), kinds).replace("A", "R")
    kinds = re.sub("(?<=N),(?=N)", "N", re.sub("(?<=E)[+,](?=E)", "E", kinds))
    kinds = re.sub("(?<!%)%+(?=E)|(?<=E)%+", _as("E"), kinds)
    kinds = re.sub("L[^R]*", lambda match: match[0].replace("E", "L"), kinds)
    kinds = re.sub("(?<=L)[^LREN]+(?=L)", _as("L"), kinds)
    kinds = re.sub("(?<=[REN])[^LREN]+(?=[REN])", _as("R"), kinds)
    level_of = {"L": 2 * rtl, "R": 1, "E": 2, "N": 2}
    return [level_of.get(kind, int(rtl)) for kind in kinds[1:-1]]


def from_left_to_right(items: list[_T], level_of: Callable[[_T], int]) -> list[_T]:
    for level in (2, 1):
        runs = groupby(items, key=lambda item: level_of(item) >= level)
        items = [item for turned, run in runs for item in list(run)[:: -1 if turned else 1]]
    return items
