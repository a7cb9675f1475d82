"""CSS tokens, and the numbers, lengths and angles that they spell, calc() included."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import tinycss2

from studio.errors import Refusal, quoted

Token = Any
Tokens = Sequence[Token]
Units = Mapping[str, float]
# Takes the size that 100% stands for, and returns pixels.
Length = Callable[[float], float]

_NONE: Units = {}
PIXELS = {
    "px": 1,
    "pt": 96 / 72,
    "pc": 16,
    "in": 96,
    "cm": 96 / 2.54,
    "mm": 96 / 25.4,
    "q": 96 / 101.6,
}
DEGREES = {"deg": 1, "rad": 180 / math.pi, "grad": 0.9, "turn": 360}
_RADIANS = {unit: math.radians(size) for unit, size in DEGREES.items()}
# A browser knows these, so a value that has one cannot be dropped as a mistake.
_RARE_UNITS = re.compile(r"r?(lh|cap|ic)|rex|rch|cq\w+|[dls]?v([whib]|min|max)")
_CONSTANTS = {"pi": math.pi, "e": math.e}
_TRIGONOMETRY = {"sin": math.sin, "cos": math.cos, "tan": math.tan}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "calc": float,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "clamp": lambda low, value, high: max(low, min(value, high)),
    "abs": abs,
    "sign": lambda value: (value > 0) - (value < 0),
    "mod": lambda value, step: value % step,
    "pow": math.pow,
    "sqrt": math.sqrt,
    "hypot": math.hypot,
    **_TRIGONOMETRY,
}


class Invalid(Exception):
    """The value is a mistake, which a browser ignores too."""


def unsupported(feature: str, remedy: str) -> Refusal:
    """Returns the refusal of something that a browser draws and we cannot."""
    return Refusal(f"The SVG uses {feature}, which cannot be drawn here. {remedy}", field="prompt")


def spelled(tokens: Tokens) -> str:
    """Returns tokens as text that is fit for a message."""
    return quoted(" ".join(token.serialize() for token in tokens), 60)


def significant(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.type not in ("whitespace", "comment")]


@cache
def tokens_of(text: str) -> Tokens:
    return significant(tinycss2.parse_component_value_list(text))


def split(tokens: Iterable[Token], separator: str = ",") -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in significant(tokens):
        if token == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def without_commas(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in significant(tokens) if token != ","]


def only(tokens: Tokens) -> Token:
    if len(tokens) != 1:
        raise Invalid
    return tokens[0]


def keyword(token: Token) -> str:
    """Returns the token in lower case if it is a bare word, and otherwise ""."""
    return str(token.lower_value) if token.type == "ident" else ""


def words(tokens: Tokens) -> str:
    """Returns the bare words in lower case, with "?" for any other token."""
    return " ".join(keyword(token) or "?" for token in tokens)


def function_name(token: Token) -> str:
    return str(token.lower_name) if token.type == "function" else ""


def url_of(token: Token) -> str | None:
    if token.type == "url":
        return str(token.value)
    if function_name(token) == "url":
        return "".join(part.value for part in token.arguments if part.type == "string")
    return None


def is_numeric(token: Token) -> bool:
    return token.type in ("number", "percentage", "dimension") or function_name(token) in _FUNCTIONS


def number(
    token: Token, units: Units = _NONE, percent: float | None = None, names: Units = _NONE
) -> float:
    """Evaluates a token. `percent` is what 100% stands for, and `names` what bare words do."""
    try:
        value = _evaluate(token, units, percent, names)
    except (ArithmeticError, TypeError, ValueError):
        raise Invalid from None
    if not math.isfinite(value):
        raise Invalid
    return value


def _evaluate(token: Token, units: Units, percent: float | None, names: Units) -> float:
    if token.type == "number":
        return float(token.value)
    if token.type == "percentage" and percent is not None:
        return float(token.value * percent / 100)
    if token.type == "dimension" and token.lower_unit in units:
        return float(token.value * units[token.lower_unit])
    if token.type == "dimension" and _RARE_UNITS.fullmatch(token.lower_unit):
        raise unsupported(f"the unit {token.lower_unit}", "Write px or em.")
    if keyword(token) in names:
        return names[keyword(token)]
    if token.type == "() block":
        return _sum(significant(token.content), units, percent, names)
    if not (name := function_name(token)):
        raise Invalid
    if name not in _FUNCTIONS:
        raise unsupported(f"{spelled([token])} as a number", "Write the number itself.")
    units = _RADIANS if name in _TRIGONOMETRY else units
    names = {**_CONSTANTS, **names}
    return _FUNCTIONS[name](*(_sum(part, units, percent, names) for part in split(token.arguments)))


def _sum(tokens: Tokens, units: Units, percent: float | None, names: Units) -> float:
    if not tokens:
        raise Invalid
    terms = [_evaluate(tokens[0], units, percent, names)]
    for operator, token in zip(tokens[1::2], tokens[2::2], strict=True):
        value = _evaluate(token, units, percent, names)
        if operator in ("+", "-"):
            terms.append(value if operator == "+" else -value)
        elif operator in ("*", "/"):
            terms[-1] *= value if operator == "*" else 1 / value
        else:
            raise Invalid
    return sum(terms)


def length(token: Token, units: Units) -> Length:
    """Checks a length now, and returns it in a form that waits for what a percentage is of."""
    number(token, units, 100)
    return lambda whole: number(token, units, whole)


def fraction(token: Token, names: Units = _NONE) -> float:
    """Reads an opacity or the like, from 0 to 1."""
    return min(max(number(token, percent=1, names=names), 0), 1)


def decimal(*values: float) -> str:
    """Returns numbers as an attribute takes them."""
    return " ".join(f"{value:.9g}" for value in values)
