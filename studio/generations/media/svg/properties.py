"""Every CSS property that we draw: how it is read, its initial value, whether it is inherited."""

from collections.abc import Callable
from typing import Any, NamedTuple

from studio.generations.media.svg import colors
from studio.generations.media.svg.shorthands import (
    DRAWN_BORDERS,
    FONT_SIZES,
    SIDES,
    UNDRAWN_BORDERS,
    around,
)
from studio.generations.media.svg.values import (
    Invalid,
    Length,
    Tokens,
    Units,
    fraction,
    function_name,
    is_numeric,
    keyword,
    length,
    number,
    only,
    spelled,
    split,
    tokens_of,
    unsupported,
    url_of,
    without_commas,
    words,
)


class Style(dict[str, Any]):
    """An element's computed values. While one is being read, the parent's is still in place."""

    units: Units
    # Its own style and those around it that draw a line through, over or under text.
    decorators: tuple["Style", ...] = ()
    variables: dict[str, Tokens | None]

    def color(self, tokens: Tokens) -> colors.Rgba:
        return colors.read(tokens, self["color"], self["color-scheme"] in ("dark", "only dark"))

    def resolved(self, name: str) -> Any:
        """Returns a colour or paint. currentColor is inherited as a word, so it is put in last."""
        return self["color"] if self[name] == CURRENT_COLOR else self[name]


class Reference(NamedTuple):
    """A url(), with the paint to use if it leads nowhere."""

    url: str
    fallback: Any = None


class Property(NamedTuple):
    read: Callable[[Tokens, Style], Any]
    initial: Any = None
    inherited: bool = False


CURRENT_COLOR = "currentcolor"
_STRETCHES = {"ultra-condensed": 50, "extra-condensed": 62.5, "condensed": 75, "normal": 100}
_STRETCHES |= {"semi-condensed": 87.5, "semi-expanded": 112.5, "expanded": 125}
_STRETCHES |= {"extra-expanded": 150, "ultra-expanded": 200}


def _one_of(drawn: str, refused: str = "", *, inherited: bool = False) -> Property:
    """A choice of words, the first of them initial. "*" refuses all others, as none is a typo."""
    choices = drawn.split()

    def read(tokens: Tokens, style: Style) -> str:
        word = words(tokens).removeprefix("unsafe ").removeprefix("safe ")
        if word in choices:
            return word
        if refused == "*" or word in refused.split():
            raise Undrawable(f"Write {' or '.join(choices[:4])}.")
        raise Invalid

    return Property(read, choices[0], inherited)


class Undrawable(Exception):
    """A value that a browser draws and we cannot. It holds what to write instead."""


def _as_written(tokens: Tokens, style: Style) -> Tokens:
    return [] if words(tokens) == "none" else tokens


def _words(tokens: Tokens, style: Style) -> str:
    return words(tokens)


def _color(tokens: Tokens, style: Style) -> Any:
    return CURRENT_COLOR if words(tokens) == CURRENT_COLOR else style.color(tokens)


def _paint(tokens: Tokens, style: Style) -> Any:
    if (url := url_of(tokens[0])) is not None:
        return Reference(url, _paint(tokens[1:], style) if tokens[1:] else None)
    if words(tokens) in ("context-fill", "context-stroke"):
        return words(tokens)
    return None if words(tokens) == "none" else _color(tokens, style)


def _reference(tag: str) -> Callable[[Tokens, Style], str | None]:
    def read(tokens: Tokens, style: Style) -> str | None:
        if words(tokens) == "none" or (len(tokens) == 1 and url_of(tokens[0]) is not None):
            return url_of(tokens[0])
        raise Undrawable(f"Define a <{tag}>, and write url(#its-id).")

    return read


def _opacity(tokens: Tokens, style: Style) -> float:
    return fraction(only(tokens))


def _number(tokens: Tokens, style: Style) -> float:
    return number(only(tokens))


def _length(tokens: Tokens, style: Style) -> Length | None:
    if words(tokens) in ("auto", "none", "normal"):
        return None
    if words(tokens).endswith(("-content", "stretch", "available")):
        raise Undrawable("Write a size in px.")
    return length(only(tokens), style.units)


def _size(tokens: Tokens, style: Style) -> Length | str | None:
    return "fit" if words(tokens) in ("fit-content", "max-content") else _length(tokens, style)


def _stroke_width(tokens: Tokens, style: Style) -> Length:
    width = length(only(tokens), style.units)
    if width(100) < 0:
        raise Invalid
    return width


def _dashes(tokens: Tokens, style: Style) -> list[Length]:
    return [_stroke_width([token], style) for token in without_commas(_as_written(tokens, style))]


def _of_font_size(tokens: Tokens, style: Style) -> float:
    return number(only(tokens), style.units, style["font-size"], {"normal": 0})


def _font_size(tokens: Tokens, style: Style) -> float:
    outer = style["font-size"]
    named = {**FONT_SIZES, "smaller": outer / 1.2, "larger": outer * 1.2}
    if (size := number(only(tokens), style.units, outer, named)) < 0:
        raise Invalid
    return size


def _font_weight(tokens: Tokens, style: Style) -> float:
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


def _tagged_numbers(tokens: Tokens, style: Style) -> tuple[tuple[str, float], ...]:
    """Reads OpenType settings, like "wght" 650, "liga" off."""
    settings = [] if words(tokens) == "normal" else split(tokens)
    if not all(each and each[0].type == "string" and len(each[0].value) == 4 for each in settings):
        raise Invalid
    return tuple(
        (tag.value, number(value[0], names={"on": 1, "off": 0}) if value else 1)
        for tag, *value in settings
    )


def _line_height(tokens: Tokens, style: Style) -> Length | None:
    """Returns pixels for a font size, since a bare number is inherited as a factor."""
    if words(tokens) == "normal":
        return None
    value = _of_font_size(tokens, style)
    return lambda size: value * size if tokens[0].type == "number" else value


def _shift(tokens: Tokens, style: Style) -> str | float:
    return _of_font_size(tokens, style) if is_numeric(tokens[0]) else words(tokens)


class Shadow(NamedTuple):
    color: colors.Rgba
    x: float
    y: float
    blur: float = 0
    spread: float = 0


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


def _path(tokens: Tokens, style: Style) -> str:
    if words(tokens) == "none":
        return ""
    if function_name(only(tokens)) != "path":
        raise Undrawable("Write the d attribute.")
    return "".join(part.value for part in tokens[0].arguments if part.type == "string")


def _border_width(tokens: Tokens, style: Style) -> float:
    return number(only(tokens), style.units, names={"thin": 1, "medium": 3, "thick": 5})


def _radii(tokens: Tokens, style: Style) -> list[Length]:
    if "/" in tokens:
        raise Undrawable("Give each corner one radius.")
    return [length(token, style.units) for token in around(tokens)]


def _fixed(pixels: float) -> Length:
    return lambda _: pixels


_BLENDS = "normal multiply screen overlay darken lighten color-dodge color-burn hard-light "
_BLENDS += "soft-light difference exclusion hue saturation color luminosity"
_BASELINES = "auto alphabetic middle central hanging mathematical ideographic text-before-edge "
_BASELINES += "text-after-edge before-edge after-edge text-top text-bottom baseline no-change"

# Those that others depend on come first. An attribute of the same name sets each of these too.
PRESENTATION = {
    "font-size": Property(_font_size, 16.0, True),
    "color": Property(lambda tokens, style: style.color(tokens), colors.BLACK, True),
    "display": Property(_words, "inline"),
    "visibility": _one_of("visible hidden collapse", inherited=True),
    "overflow": _one_of("visible hidden auto scroll clip"),
    "opacity": Property(_opacity, 1),
    "fill": Property(_paint, colors.BLACK, True),
    "fill-opacity": Property(_opacity, 1, True),
    "fill-rule": _one_of("nonzero evenodd", inherited=True),
    "stroke": Property(_paint, None, True),
    "stroke-opacity": Property(_opacity, 1, True),
    "stroke-width": Property(_stroke_width, _fixed(1), True),
    "stroke-linecap": _one_of("butt round square", inherited=True),
    "stroke-linejoin": _one_of("miter round bevel", inherited=True),
    "stroke-miterlimit": Property(_number, 4, True),
    "stroke-dasharray": Property(_dashes, [], True),
    "stroke-dashoffset": Property(lambda t, style: length(only(t), style.units), _fixed(0), True),
    "paint-order": Property(_words, "normal", True),
    "vector-effect": _one_of("none non-scaling-stroke"),
    **{
        f"marker-{at}": Property(_reference("marker"), None, True) for at in ("start", "mid", "end")
    },
    "clip-path": Property(_reference("clipPath")),
    "clip-rule": _one_of("nonzero evenodd", inherited=True),
    "mask": Property(_reference("mask")),
    "mask-type": _one_of("luminance alpha"),
    "filter": Property(_as_written, []),
    "stop-color": Property(_color, colors.BLACK),
    "stop-opacity": Property(_opacity, 1),
    "flood-color": Property(_color, colors.BLACK),
    "flood-opacity": Property(_opacity, 1),
    "lighting-color": Property(_color, colors.WHITE),
    "color-interpolation": _one_of("srgb auto linearrgb", inherited=True),
    "color-interpolation-filters": _one_of("linearrgb srgb auto", inherited=True),
    "shape-rendering": _one_of("auto crispedges optimizespeed geometricprecision", inherited=True),
    "image-rendering": _one_of("auto pixelated crisp-edges optimizespeed", inherited=True),
    "transform-origin": Property(_as_written, []),
    "font-family": Property(lambda tokens, style: families_in(tokens), (), True),
    "font-weight": Property(_font_weight, 400, True),
    "font-style": Property(lambda t, style: keyword(t[0]) in ("italic", "oblique"), False, True),
    "font-stretch": Property(lambda t, style: number(only(t), {}, 100, _STRETCHES), 100, True),
    "font-variant": Property(_words, "normal", True),
    "letter-spacing": Property(_of_font_size, 0, True),
    "word-spacing": Property(_of_font_size, 0, True),
    "text-anchor": _one_of("start middle end", inherited=True),
    "dominant-baseline": _one_of(_BASELINES, inherited=True),
    "alignment-baseline": _one_of(_BASELINES),
    "baseline-shift": Property(_shift, 0),
    "direction": _one_of("ltr rtl", inherited=True),
    "unicode-bidi": _one_of("normal embed isolate plaintext", "bidi-override isolate-override"),
    "writing-mode": _one_of(
        "horizontal-tb vertical-rl vertical-lr tb tb-rl lr lr-tb rl rl-tb",
        "sideways-rl sideways-lr",
        inherited=True,
    ),
}

# These count only in CSS. Where one is None, the attribute of the same name applies.
CSS_ONLY = {
    **{name: Property(_length) for name in ("x", "y", "cx", "cy", "r", "rx", "ry")},
    "width": Property(_size),
    "height": Property(_size),
    "d": Property(_path),
    "transform": Property(_as_written),
    **{name: Property(_as_written, []) for name in ("translate", "rotate", "scale")},
    "transform-box": _one_of("view-box fill-box content-box stroke-box border-box"),
    "mix-blend-mode": _one_of(_BLENDS, "plus-lighter"),
    "isolation": _one_of("auto isolate"),
    "text-decoration-line": Property(_words, "none"),
    "text-decoration-style": _one_of("solid", "*"),
    "text-decoration-color": Property(_color, CURRENT_COLOR),
    "text-decoration-thickness": Property(_length),
    "text-shadow": Property(read_shadows, [], True),
    "text-transform": _one_of("none uppercase lowercase capitalize", inherited=True),
    "text-orientation": _one_of("mixed upright sideways", inherited=True),
    "white-space": _one_of("normal nowrap pre pre-wrap pre-line break-spaces", inherited=True),
    "font-kerning": _one_of("auto normal none", inherited=True),
    "font-optical-sizing": _one_of("auto none", inherited=True),
    "font-variant-numeric": Property(_words, "normal", True),
    "font-variant-ligatures": Property(_words, "normal", True),
    "font-feature-settings": Property(_tagged_numbers, (), True),
    "font-variation-settings": Property(_tagged_numbers, (), True),
    # HTML inherits these through the SVG elements around it.
    "line-height": Property(_line_height, None, True),
    "text-align": _one_of("start left center right end justify", inherited=True),
    "overflow-wrap": _one_of("normal break-word anywhere", inherited=True),
    "word-break": _one_of("normal break-word break-all keep-all", inherited=True),
}

_ALIGNMENTS = "normal stretch center flex-start flex-end start end"

# These do nothing on an SVG shape. They count on the root element and on HTML.
BOX = {
    "background-color": Property(_color, colors.TRANSPARENT),
    "background-image": Property(_as_written, []),
    **{f"margin-{side}": Property(_length, _fixed(0)) for side in SIDES},
    **{f"padding-{side}": Property(_stroke_width, _fixed(0)) for side in SIDES},
    **{f"border-{side}-width": Property(_border_width, 3) for side in SIDES},
    **{f"border-{side}-color": Property(_color, CURRENT_COLOR) for side in SIDES},
    **{f"border-{side}-style": _one_of(DRAWN_BORDERS, UNDRAWN_BORDERS) for side in SIDES},
    "border-radius": Property(_radii, []),
}

# These count on HTML alone.
LAYOUT = {
    **{
        f"{end}-{side}": Property(_length) for end in ("min", "max") for side in ("width", "height")
    },
    "box-sizing": _one_of("content-box border-box"),
    "box-shadow": Property(read_shadows, []),
    "vertical-align": Property(_shift, "baseline"),
    "list-style-type": _one_of("disc decimal none circle square", "*", inherited=True),
    "flex-direction": _one_of("row column", "*"),
    "flex-grow": Property(_number, 0),
    "flex-shrink": Property(_number, 1),
    "flex-basis": Property(_length),
    "row-gap": Property(_length),
    "column-gap": Property(_length),
    "align-items": _one_of(_ALIGNMENTS, "*"),
    "justify-content": _one_of(f"{_ALIGNMENTS} space-between space-around space-evenly", "*"),
}

PROPERTIES = {
    "color-scheme": Property(_words, "normal", True),
    **PRESENTATION,
    **CSS_ONLY,
    **BOX,
    **LAYOUT,
}


def read(name: str, tokens: Tokens, style: Style) -> Any:
    """Returns a property's computed value. Raises `Invalid` for one that a browser drops."""
    try:
        return PROPERTIES[name].read(tokens, style)
    except Undrawable as remedy:
        raise unsupported(f"{name}: {spelled(tokens)}", str(remedy)) from None
