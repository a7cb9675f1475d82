"""Works out transforms: CSS's, the attribute's, and that of a viewBox."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Identity, Transform

from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, Point
from studio.generations.media.svg.values import (
    DEGREES,
    Invalid,
    Tokens,
    Units,
    function_name,
    keyword,
    number,
    tokens_of,
    unsupported,
    without_commas,
)

_ACROSS, _DOWN = {"left": 0, "center": 0.5, "right": 1}, {"top": 0, "center": 0.5, "bottom": 1}
_SPATIAL = ("matrix3d", "perspective", "rotate3d")
# Without perspective these are flat, and do what the plain function does.
_SAME_AS = {"translate3d": "translate", "scale3d": "scale", "rotatez": "rotate"}


def _rotation(degrees: float, x: float = 0, y: float = 0) -> Transform:
    return Identity.translate(x, y).rotate(math.radians(degrees)).translate(-x, -y)


def _skew(x: float, y: float = 0) -> Transform:
    return Identity.skew(math.radians(x), math.radians(y))


_FUNCTIONS: dict[str, Callable[..., Transform]] = {
    "matrix": lambda a, b, c, d, e, f: Transform(a, b, c, d, e, f),
    "translate": lambda x, y=0, z=0: Identity.translate(x, y),
    "translatex": lambda x: Identity.translate(x, 0),
    "translatey": lambda y: Identity.translate(0, y),
    "translatez": lambda z: Identity,
    "scale": lambda x, y=None, z=1: Identity.scale(x, y),
    "scalex": lambda x: Identity.scale(x, 1),
    "scaley": lambda y: Identity.scale(1, y),
    "rotate": _rotation,
    "rotatex": lambda degrees: Identity.scale(1, math.cos(math.radians(degrees))),
    "rotatey": lambda degrees: Identity.scale(math.cos(math.radians(degrees)), 1),
    "skew": _skew,
    "skewx": _skew,
    "skewy": lambda y: _skew(0, y),
}


def _function(name: str, arguments: Tokens, units: Units, box: Box) -> Transform:
    if name in _SPATIAL or (name == "rotate" and any(map(keyword, arguments))):
        raise unsupported(f"the 3D transform {name}()", "Write a flat one, such as matrix().")
    name = _SAME_AS.get(name, name)
    wholes = {"translate": (box.width, box.height), "translatex": (box.width,)}
    percents = (*(wholes | {"translatey": (box.height,)}).get(name, ()), *[1] * len(arguments))
    values = [number(t, {**units, **DEGREES}, percents[i]) for i, t in enumerate(arguments)]
    try:
        return _FUNCTIONS[name](*values)
    except (KeyError, TypeError):
        raise Invalid from None


def _product(steps: list[tuple[str, Tokens]], units: Units, box: Box) -> Transform:
    result = Identity
    with suppress(Invalid):
        for name, arguments in steps:
            result = result.transform(_function(name, without_commas(arguments), units, box))
        return result
    return Identity


def position(tokens: Tokens, units: Units, box: Box) -> Point:
    """Reads a place in a box, such as `center`, `top left` or `50% 10px`."""
    across, down = [*tokens, *tokens_of("center center")][:2]
    if keyword(across) in ("top", "bottom") or keyword(down) in ("left", "right"):
        across, down = down, across
    return (
        number(across, units, box.width, {k: v * box.width for k, v in _ACROSS.items()}),
        number(down, units, box.height, {k: v * box.height for k, v in _DOWN.items()}),
    )


def of(
    style: Style, attribute: str, reference_box: Callable[[], Box], default_origin: str = "0 0"
) -> Transform:
    """Returns an element's transform. Origins and percentages refer to `reference_box`."""
    listed = style["transform"]
    if listed is None:
        listed = tokens_of(re.sub(r"(?<=\w)\s+\(", "(", attribute))
    steps = [(function_name(t), getattr(t, "arguments", ())) for t in without_commas(listed)]
    own = [(name, style[name]) for name in ("translate", "rotate", "scale") if style[name]]
    if not (steps or own):
        return Identity
    box = reference_box()
    x, y = box.x, box.y
    with suppress(Invalid):
        origin = style["transform-origin"] or tokens_of(default_origin)
        across, down = position(origin, style.units, box)
        x, y = x + across, y + down
    whole = _product(own, style.units, box).transform(_product(steps, style.units, box))
    return Identity.translate(x, y).transform(whole).translate(-x, -y)


def view_box(element: Element) -> Box | None:
    with suppress(Invalid):
        values = [number(t) for t in without_commas(tokens_of(element.get("viewBox", "")))]
        if len(values) == 4 and min(values[2:]) > 0:
            return Box(*values)
    return None


def fitting(content: Box, into: Box, preserve_aspect_ratio: str) -> Transform:
    across, down = into.width / content.width, into.height / content.height
    if "none" not in preserve_aspect_ratio:
        across = down = (max if "slice" in preserve_aspect_ratio else min)(across, down)

    def share(axis: str) -> float:
        at_start, at_end = (f"{axis}{end}" in preserve_aspect_ratio for end in ("Min", "Max"))
        return 0 if at_start else 1 if at_end else 0.5

    x = into.x - content.x * across + (into.width - content.width * across) * share("x")
    y = into.y - content.y * down + (into.height - content.height * down) * share("Y")
    return Transform(across, 0, 0, down, x, y)
