"""Reads the declared value of a CSS property as its computed one."""

from collections.abc import Callable
from typing import Any

from studio.generations.media.svg.computed_style import CURRENT_COLOR, Reference, Shadow, Style
from studio.generations.media.svg.shorthands import (
    FONT_SIZES,
    around,
)
from studio.generations.media.svg.values import (
    Invalid,
    Length,
    Tokens,
    fraction,
    function_name,
    is_numeric,
    keyword,
    length,
    number,
    only,
    split,
    tokens_of,
    url_of,
    without_commas,
    words,
)


class Undrawable(Exception):
    """A value that a browser draws and we cannot. It holds what to write instead."""


def as_written(tokens: Tokens, style: Style) -> Tokens:
    return [] if words(tokens) == "none" else tokens


def read_words(tokens: Tokens, style: Style) -> str:
    return words(tokens)


def read_color(tokens: Tokens, style: Style) -> Any:
    return CURRENT_COLOR if words(tokens) == CURRENT_COLOR else style.color(tokens)


def read_paint(tokens: Tokens, style: Style) -> Any:
    if (url := url_of(tokens[0])) is not None:
        return Reference(url, read_paint(tokens[1:], style) if tokens[1:] else None)
    if words(tokens) in ("context-fill", "context-stroke"):
        return words(tokens)
    return None if words(tokens) == "none" else read_color(tokens, style)


def read_reference(tag: str) -> Callable[[Tokens, Style], str | None]:
    def read(tokens: Tokens, style: Style) -> str | None:
        if words(tokens) == "none" or (len(tokens) == 1 and url_of(tokens[0]) is not None):
            return url_of(tokens[0])
        raise Undrawable(f"Define a <{tag}>, and write url(#its-id).")

    return read


def read_opacity(tokens: Tokens, style: Style) -> float:
    return fraction(only(tokens))


def read_number(tokens: Tokens, style: Style) -> float:
    return number(only(tokens))


def read_length(tokens: Tokens, style: Style) -> Length | None:
    if words(tokens) in ("auto", "none", "normal"):
        return None
    if words(tokens).endswith(("-content", "stretch", "available")):
        raise Undrawable("Write a size in px.")
    return length(only(tokens), style.units)


def read_size(tokens: Tokens, style: Style) -> Length | str | None:
    return "fit" if words(tokens) in ("fit-content", "max-content") else read_length(tokens, style)


def read_stroke_width(tokens: Tokens, style: Style) -> Length:
    width = length(only(tokens), style.units)
    if width(100) < 0:
        raise Invalid
    return width


def read_dashes(tokens: Tokens, style: Style) -> list[Length]:
    return [
        read_stroke_width([token], style) for token in without_commas(as_written(tokens, style))
    ]


def read_of_font_size(tokens: Tokens, style: Style) -> float:
    return number(only(tokens), style.units, style["font-size"], {"normal": 0})


def read_font_size(tokens: Tokens, style: Style) -> float:
    outer = style["font-size"]
    named = {**FONT_SIZES, "smaller": outer / 1.2, "larger": outer * 1.2}
    if (size := number(only(tokens), style.units, outer, named)) < 0:
        raise Invalid
    return size


def read_font_weight(tokens: Tokens, style: Style) -> float:
    outer = style["font-weight"]
    bolder = 400 if outer < 350 else 700 if outer < 550 else 900
    lighter = 100 if outer < 550 else 400 if outer < 750 else 700
    named = {"normal": 400, "bold": 700, "bolder": bolder, "lighter": lighter}
    return number(only(tokens), names=named)


def families_in(tokens: Tokens) -> tuple[str, ...]:
    """Reads a font-family list. A name that should have been quoted is taken as it was meant."""
    return tuple(
        " ".join(str(t.value if t.type == "string" else t.serialize()) for t in family).casefold()
        for family in split(tokens)
    )


def read_tagged_numbers(tokens: Tokens, style: Style) -> tuple[tuple[str, float], ...]:
    """Reads OpenType settings, like "wght" 650, "liga" off."""
    settings = [] if words(tokens) == "normal" else split(tokens)
    if not all(each and each[0].type == "string" and len(each[0].value) == 4 for each in settings):
        raise Invalid
    return tuple(
        (tag.value, number(value[0], names={"on": 1, "off": 0}) if value else 1)
        for tag, *value in settings
    )


def read_line_height(tokens: Tokens, style: Style) -> Length | None:
    """Returns pixels for a font size, since a bare number is inherited as a factor."""
    if words(tokens) == "normal":
        return None
    value = read_of_font_size(tokens, style)
    return lambda size: value * size if tokens[0].type == "number" else value


def read_shift(tokens: Tokens, style: Style) -> str | float:
    return read_of_font_size(tokens, style) if is_numeric(tokens[0]) else words(tokens)


def read_shadows(tokens: Tokens, style: Style) -> list[Shadow]:
    shadows = []
    for shadow in [] if words(tokens) == "none" else split(tokens):
        if "inset" in map(keyword, shadow):
            raise Undrawable("Draw an inner shadow with a <filter>.")
        sizes = [number(token, style.units) for token in shadow if is_numeric(token)]
        color = [token for token in shadow if not is_numeric(token)] or tokens_of(CURRENT_COLOR)
        if not 2 <= len(sizes) <= 4:
            raise Invalid
        shadows.append(Shadow(style.color(color), *sizes))
    return shadows


def read_path(tokens: Tokens, style: Style) -> str:
    if words(tokens) == "none":
        return ""
    if function_name(only(tokens)) != "path":
        raise Undrawable("Write the d attribute.")
    return "".join(part.value for part in tokens[0].arguments if part.type == "string")


def read_border_width(tokens: Tokens, style: Style) -> float:
    return number(only(tokens), style.units, names={"thin": 1, "medium": 3, "thick": 5})


def read_radii(tokens: Tokens, style: Style) -> list[Length]:
    if "/" in tokens:
        raise Undrawable("Give each corner one radius.")
    return [length(token, style.units) for token in around(tokens)]
