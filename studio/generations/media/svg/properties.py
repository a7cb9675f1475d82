"""Every CSS property that we draw: its reader, its initial value, and whether it is inherited."""

from collections.abc import Callable
from typing import Any, NamedTuple

from studio.generations.media.svg import colors
from studio.generations.media.svg import property_readers as readers
from studio.generations.media.svg.computed_style import CURRENT_COLOR, Style
from studio.generations.media.svg.shorthands import (
    DRAWN_BORDERS,
    SIDES,
    UNDRAWN_BORDERS,
)
from studio.generations.media.svg.values import (
    Invalid,
    Length,
    Tokens,
    keyword,
    length,
    number,
    only,
    spelled,
    unsupported,
    words,
)


class Property(NamedTuple):
    read: Callable[[Tokens, Style], Any]
    initial: Any = None
    inherited: bool = False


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
            raise readers.Undrawable(f"Write {' or '.join(choices[:4])}.")
        raise Invalid

    return Property(read, choices[0], inherited)


def _fixed(pixels: float) -> Length:
    return lambda _: pixels


_BLENDS = "normal multiply screen overlay darken lighten color-dodge color-burn hard-light "
_BLENDS += "soft-light difference exclusion hue saturation color luminosity"
_BASELINES = "auto alphabetic middle central hanging mathematical ideographic text-before-edge "
_BASELINES += "text-after-edge before-edge after-edge text-top text-bottom baseline no-change"

# Those that others depend on come first. An attribute of the same name sets each of these too.
PRESENTATION = {
    "font-size": Property(readers.read_font_size, 16.0, True),
    "color": Property(lambda tokens, style: style.color(tokens), colors.BLACK, True),
    "display": Property(readers.read_words, "inline"),
    "visibility": _one_of("visible hidden collapse", inherited=True),
    "overflow": _one_of("visible hidden auto scroll clip"),
    "opacity": Property(readers.read_opacity, 1),
    "fill": Property(readers.read_paint, colors.BLACK, True),
    "fill-opacity": Property(readers.read_opacity, 1, True),
    "fill-rule": _one_of("nonzero evenodd", inherited=True),
    "stroke": Property(readers.read_paint, None, True),
    "stroke-opacity": Property(readers.read_opacity, 1, True),
    "stroke-width": Property(readers.read_stroke_width, _fixed(1), True),
    "stroke-linecap": _one_of("butt round square", inherited=True),
    "stroke-linejoin": _one_of("miter round bevel", inherited=True),
    "stroke-miterlimit": Property(readers.read_number, 4, True),
    "stroke-dasharray": Property(readers.read_dashes, [], True),
    "stroke-dashoffset": Property(lambda t, style: length(only(t), style.units), _fixed(0), True),
    "paint-order": Property(readers.read_words, "normal", True),
    "vector-effect": _one_of("none non-scaling-stroke"),
    **{
        f"marker-{at}": Property(readers.read_reference("marker"), None, True)
        for at in ("start", "mid", "end")
    },
    "clip-path": Property(readers.read_reference("clipPath")),
    "clip-rule": _one_of("nonzero evenodd", inherited=True),
    "mask": Property(readers.read_reference("mask")),
    "mask-type": _one_of("luminance alpha"),
    "filter": Property(readers.as_written, []),
    "stop-color": Property(readers.read_color, colors.BLACK),
    "stop-opacity": Property(readers.read_opacity, 1),
    "flood-color": Property(readers.read_color, colors.BLACK),
    "flood-opacity": Property(readers.read_opacity, 1),
    "lighting-color": Property(readers.read_color, colors.WHITE),
    "color-interpolation": _one_of("srgb auto linearrgb", inherited=True),
    "color-interpolation-filters": _one_of("linearrgb srgb auto", inherited=True),
    "shape-rendering": _one_of("auto crispedges optimizespeed geometricprecision", inherited=True),
    "image-rendering": _one_of("auto pixelated crisp-edges optimizespeed", inherited=True),
    "transform-origin": Property(readers.as_written, []),
    "font-family": Property(lambda tokens, style: readers.families_in(tokens), (), True),
    "font-weight": Property(readers.read_font_weight, 400, True),
    "font-style": Property(lambda t, style: keyword(t[0]) in ("italic", "oblique"), False, True),
    "font-stretch": Property(lambda t, style: number(only(t), {}, 100, _STRETCHES), 100, True),
    "font-variant": Property(readers.read_words, "normal", True),
    "letter-spacing": Property(readers.read_of_font_size, 0, True),
    "word-spacing": Property(readers.read_of_font_size, 0, True),
    "text-anchor": _one_of("start middle end", inherited=True),
    "dominant-baseline": _one_of(_BASELINES, inherited=True),
    "alignment-baseline": _one_of(_BASELINES),
    "baseline-shift": Property(readers.read_shift, 0),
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
    **{name: Property(readers.read_length) for name in ("x", "y", "cx", "cy", "r", "rx", "ry")},
    "width": Property(readers.read_size),
    "height": Property(readers.read_size),
    "d": Property(readers.read_path),
    "transform": Property(readers.as_written),
    **{name: Property(readers.as_written, []) for name in ("translate", "rotate", "scale")},
    "transform-box": _one_of("view-box fill-box content-box stroke-box border-box"),
    "mix-blend-mode": _one_of(_BLENDS, "plus-lighter"),
    "isolation": _one_of("auto isolate"),
    "text-decoration-line": Property(readers.read_words, "none"),
    "text-decoration-style": _one_of("solid", "*"),
    "text-decoration-color": Property(readers.read_color, CURRENT_COLOR),
    "text-decoration-thickness": Property(readers.read_length),
    "text-shadow": Property(readers.read_shadows, [], True),
    "text-transform": _one_of("none uppercase lowercase capitalize", inherited=True),
    "text-orientation": _one_of("mixed upright sideways", inherited=True),
    "white-space": _one_of("normal nowrap pre pre-wrap pre-line break-spaces", inherited=True),
    "font-kerning": _one_of("auto normal none", inherited=True),
    "font-optical-sizing": _one_of("auto none", inherited=True),
    "font-variant-numeric": Property(readers.read_words, "normal", True),
    "font-variant-ligatures": Property(readers.read_words, "normal", True),
    "font-feature-settings": Property(readers.read_tagged_numbers, (), True),
    "font-variation-settings": Property(readers.read_tagged_numbers, (), True),
    # HTML inherits these through the SVG elements around it.
    "line-height": Property(readers.read_line_height, None, True),
    "text-align": _one_of("start left center right end justify", inherited=True),
    "overflow-wrap": _one_of("normal break-word anywhere", inherited=True),
    "word-break": _one_of("normal break-word break-all keep-all", inherited=True),
}

_ALIGNMENTS = "normal stretch center flex-start flex-end start end"

# These do nothing on an SVG shape. They count on the root element and on HTML.
BOX = {
    "background-color": Property(readers.read_color, colors.TRANSPARENT),
    "background-image": Property(readers.as_written, []),
    **{f"margin-{side}": Property(readers.read_length, _fixed(0)) for side in SIDES},
    **{f"padding-{side}": Property(readers.read_stroke_width, _fixed(0)) for side in SIDES},
    **{f"border-{side}-width": Property(readers.read_border_width, 3) for side in SIDES},
    **{f"border-{side}-color": Property(readers.read_color, CURRENT_COLOR) for side in SIDES},
    **{f"border-{side}-style": _one_of(DRAWN_BORDERS, UNDRAWN_BORDERS) for side in SIDES},
    "border-radius": Property(readers.read_radii, []),
}

# These count on HTML alone.
LAYOUT = {
    **{
        f"{end}-{side}": Property(readers.read_length)
        for end in ("min", "max")
        for side in ("width", "height")
    },
    "box-sizing": _one_of("content-box border-box"),
    "box-shadow": Property(readers.read_shadows, []),
    "vertical-align": Property(readers.read_shift, "baseline"),
    "list-style-type": _one_of("disc decimal none circle square", "*", inherited=True),
    "flex-direction": _one_of("row column", "*"),
    "flex-grow": Property(readers.read_number, 0),
    "flex-shrink": Property(readers.read_number, 1),
    "flex-basis": Property(readers.read_length),
    "row-gap": Property(readers.read_length),
    "column-gap": Property(readers.read_length),
    "align-items": _one_of(_ALIGNMENTS, "*"),
    "justify-content": _one_of(f"{_ALIGNMENTS} space-between space-around space-evenly", "*"),
}

PROPERTIES = {
    "color-scheme": Property(readers.read_words, "normal", True),
    **PRESENTATION,
    **CSS_ONLY,
    **BOX,
    **LAYOUT,
}


def read(name: str, tokens: Tokens, style: Style) -> Any:
    """Returns a property's computed value. Raises `Invalid` for one that a browser drops."""
    try:
        return PROPERTIES[name].read(tokens, style)
    except readers.Undrawable as remedy:
        raise unsupported(f"{name}: {spelled(tokens)}", str(remedy)) from None
