"""Expands CSS shorthands, such as `font` and `border`, into the properties that they set."""

from collections.abc import Callable

from studio.generations.media.svg.values import (
    Invalid,
    Tokens,
    function_name,
    is_numeric,
    keyword,
    tokens_of,
    url_of,
    words,
)

SIDES = ("top", "right", "bottom", "left")
GLOBAL_KEYWORDS = ("inherit", "initial", "unset", "revert", "revert-layer")
DRAWN_BORDERS, UNDRAWN_BORDERS = (
    "none hidden solid dashed dotted",
    "double groove ridge inset outset",
)
_BORDER_STYLES = f"{DRAWN_BORDERS} {UNDRAWN_BORDERS}".split()
FONT_SIZES = {"xx-small": 9, "x-small": 10, "small": 13, "medium": 16, "large": 18}
FONT_SIZES |= {"x-large": 24, "xx-large": 32, "xxx-large": 48}
_LINES = ("none", "underline", "overline", "line-through")
_LINE_STYLES = ("solid", "double", "dotted", "dashed", "wavy")
_BACKGROUND_WORDS = ("none", "no-repeat", "repeat", "scroll", "fixed", "center", "cover", *SIDES)

Longhands = dict[str, Tokens]


def _font(tokens: Tokens) -> Longhands:
    found: Longhands = {}
    for index, token in enumerate(tokens):
        word = keyword(token)
        if word in FONT_SIZES or (is_numeric(token) and token.type != "number"):
            rest = tokens[index + 1 :]
            if rest and rest[0] == "/":
                found["line-height"], rest = rest[1:2], rest[2:]
            if rest:
                return found | {"font-size": [token], "font-family": rest}
        elif word in ("italic", "oblique"):
            found["font-style"] = [token]
        elif word == "small-caps":
            found["font-variant"] = [token]
        elif word.endswith(("condensed", "expanded")):
            found["font-stretch"] = [token]
        elif word != "normal":
            found["font-weight"] = [token]
    raise Invalid


def _text_decoration(tokens: Tokens) -> Longhands:
    found: Longhands = {"text-decoration-line": [t for t in tokens if keyword(t) in _LINES]}
    for token in tokens:
        if keyword(token) not in _LINES:
            part = "style" if keyword(token) in _LINE_STYLES else "color"
            found[f"text-decoration-{'thickness' if is_numeric(token) else part}"] = [token]
    return found


def _background(tokens: Tokens) -> Longhands:
    found: Longhands = {}
    for token in tokens:
        # A position or a size goes along with the image, whose reader refuses it.
        if "gradient" in function_name(token) or url_of(token) is not None or is_numeric(token):
            found["background-image"] = [*found.get("background-image", ()), token]
        elif keyword(token) not in _BACKGROUND_WORDS and token.type != "literal":
            found["background-color"] = [token]
    return found


def _border(*sides: str) -> tuple[list[str], Callable[[Tokens], Longhands]]:
    def expand(tokens: Tokens) -> Longhands:
        found: Longhands = {}
        for token in tokens:
            wide = is_numeric(token) or keyword(token) in ("thin", "medium", "thick")
            part = "style" if keyword(token) in _BORDER_STYLES else "width" if wide else "color"
            found |= {f"border-{side}-{part}": [token] for side in sides}
        return found

    return [f"border-{s}-{part}" for s in sides for part in ("width", "style", "color")], expand


def around(values: Tokens) -> Tokens:
    """Returns four values, clockwise from the top, given one to four."""
    if not 1 <= len(values) <= 4:
        raise Invalid
    return [values[int(place)] for place in ("0000", "0101", "0121", "0123")[len(values) - 1]]


def _each_side(pattern: str) -> tuple[list[str], Callable[[Tokens], Longhands]]:
    names = [pattern.format(side) for side in SIDES]
    return names, lambda tokens: {n: [t] for n, t in zip(names, around(tokens), strict=True)}


def _alike(*names: str) -> tuple[list[str], Callable[[Tokens], Longhands]]:
    return list(names), lambda tokens: dict.fromkeys(names, tokens)


def _flex(tokens: Tokens) -> Longhands:
    tokens = tokens_of({"none": "0 0 auto", "auto": "1 1 auto"}.get(words(tokens), "")) or tokens
    factors = [token for token in tokens if token.type == "number"][:2]
    basis = [token for token in tokens if token not in factors]
    return {
        "flex-grow": factors[:1] or tokens_of("1"),
        "flex-shrink": factors[1:],
        "flex-basis": basis or tokens_of("0"),
    }


def _white_space(tokens: Tokens) -> Longhands:
    same = {"preserve": "pre-wrap", "preserve-breaks": "pre-line", "collapse": "normal"}
    return {"white-space": tokens_of(same.get(words(tokens), words(tokens)))}


_FONT = "font-style font-variant font-weight font-stretch font-size line-height font-family"
_SHORTHANDS = {
    "font": (_FONT.split(), _font),
    "marker": _alike("marker-start", "marker-mid", "marker-end"),
    "text-decoration": (
        [f"text-decoration-{part}" for part in ("line", "style", "color", "thickness")],
        _text_decoration,
    ),
    "background": (["background-color", "background-image"], _background),
    "border": _border(*SIDES),
    **{f"border-{side}": _border(side) for side in SIDES},
    **{f"border-{p}": _each_side(f"border-{{}}-{p}") for p in ("width", "style", "color")},
    "margin": _each_side("margin-{}"),
    "padding": _each_side("padding-{}"),
    "flex": (["flex-grow", "flex-shrink", "flex-basis"], _flex),
    "gap": (["row-gap", "column-gap"], lambda t: {"row-gap": t[:1], "column-gap": t[-1:]}),
    "white-space-collapse": (["white-space"], _white_space),
    # Other names for one property.
    "word-wrap": _alike("overflow-wrap"),
    "font-variant-caps": _alike("font-variant"),
    "font-width": _alike("font-stretch"),
    "list-style": _alike("list-style-type"),
    "mask-image": _alike("mask"),
    "-webkit-text-fill-color": _alike("color"),
}
_PREFIXED = ("transform", "transform-origin", "filter", "clip-path", "mask", "mask-image")
_SHORTHANDS |= {f"-webkit-{name}": _SHORTHANDS.get(name, _alike(name)) for name in _PREFIXED}


def expand(name: str, tokens: Tokens) -> Longhands:
    """Returns each property that a declaration sets. A part that it leaves out is reset."""
    if name not in _SHORTHANDS:
        return {name: tokens}
    names, read = _SHORTHANDS[name]
    if words(tokens) in GLOBAL_KEYWORDS:
        return dict.fromkeys(names, tokens)
    found = read(tokens)
    return {each: found.get(each) or tokens_of("initial") for each in names}
