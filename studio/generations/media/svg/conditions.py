"""Decides @media, @supports and <switch> as a light, English, desktop browser does."""

import operator
from collections.abc import Callable
from itertools import pairwise
from xml.etree.ElementTree import Element

from studio.generations.media.svg.values import (
    PIXELS,
    Invalid,
    Token,
    Tokens,
    keyword,
    number,
    significant,
    spelled,
    split,
    unsupported,
    words,
)

_UNITS = {**PIXELS, "em": 16, "rem": 16}
_SETTINGS = {
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    "prefers-contrast": "no-preference",
    "forced-colors": "none",
    "hover": "hover",
    "any-hover": "hover",
    "pointer": "fine",
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
_EXTENSIONS = {"http://www.w3.org/1999/xhtml", "http://www.w3.org/1998/Math/MathML"}


def _holds(tokens: Tokens, test: Callable[[Tokens], bool]) -> bool:
    """Evaluates `not`, `and`, `or` and brackets, leaving each plain condition to `test`."""
    if tokens and keyword(tokens[0]) == "not":
        return not _holds(tokens[1:], test)
    results = []
    for token in tokens:
        if token.type == "() block":
            inner = significant(token.content)
            nested = inner and (inner[0].type == "() block" or keyword(inner[0]) == "not")
            results.append(_holds(inner, test) if nested else test(inner))
        elif keyword(token) not in ("and", "or", "only"):
            results.append(token.type == "function" or keyword(token) in ("all", "screen"))
    return any(results) if "or" in map(keyword, tokens) else all(results)


def _compare(tokens: Tokens, sizes: dict[str, float]) -> bool:
    """Evaluates a range, like 400px <= width < 800px."""
    values: list[float] = []
    signs: list[str] = []
    for token in tokens:
        if token.type == "literal" and signs:
            signs[-1] += token.value
        else:
            values.append(number(token, _UNITS, names=sizes))
            signs.append("")
    pairs = zip(signs, pairwise(values), strict=False)
    return all(_COMPARISONS[sign](*pair) for sign, pair in pairs)


def _media_feature(tokens: Tokens, width: float, height: float) -> bool:
    settings = _SETTINGS | {"orientation": "landscape" if width > height else "portrait"}
    sizes = {"width": width, "height": height}
    subject, *wanted = split(tokens, ":")
    name = words(subject)
    if name in settings:
        is_set = settings[name] not in ("none", "no-preference")
        return words(wanted[0]) == settings[name] if wanted else is_set
    try:
        if not wanted:
            return _compare(tokens, sizes)
        bound, _, side = name.rpartition("-")
        sign = {"min": ">=", "max": "<=", "": "="}[bound]
        return bool(_COMPARISONS[sign](sizes[side], number(wanted[0][0], _UNITS)))
    except (Invalid, LookupError):
        raise unsupported(f"@media {spelled(tokens)}", "Keep only the rules you want.") from None


def media_matches(prelude: list[Token], size: tuple[float, float]) -> bool:
    return any(_holds(query, lambda t: _media_feature(t, *size)) for query in split(prelude))


def is_supported(prelude: list[Token]) -> bool:
    """Takes every feature as known, so that one which we lack is refused where it is used."""
    return _holds(significant(prelude), lambda _: True)


def applies(element: Element) -> bool:
    """Returns whether an element's own conditions let it be drawn."""
    extensions = set(element.get("requiredExtensions", "").split())
    languages = element.get("systemLanguage", "en").split(",")
    in_english = any(language.strip().partition("-")[0] == "en" for language in languages)
    return in_english and extensions <= _EXTENSIONS
