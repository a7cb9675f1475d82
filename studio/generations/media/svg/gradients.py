"""Turns a CSS gradient, as a background has it, into an SVG one."""

import math
from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Identity

from studio.generations.media.svg import colors, transforms
from studio.generations.media.svg.colors import Rgba
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, set_matrix
from studio.generations.media.svg.values import (
    DEGREES,
    Invalid,
    Token,
    Tokens,
    decimal,
    function_name,
    is_numeric,
    keyword,
    number,
    only,
    split,
    words,
)

_DIRECTIONS = {"top": (0, -1), "right": (1, 0), "bottom": (0, 1), "left": (-1, 0)}
_SHAPES = ("", "ellipse", "circle")
# Closer at the ends, where sRGB changes fastest.
_SHARES = [(1 - math.cos(math.pi * step / 24)) / 2 for step in range(25)]


def _linear(settings: Tokens, box: Box) -> tuple[Element, float]:
    """Returns the gradient without its stops, and its length."""
    if settings and keyword(settings[0]) != "to":
        angle = math.radians(number(only(settings), DEGREES))
    elif set(sides := words(settings[1:]).split() or ["bottom"]) <= _DIRECTIONS.keys():
        across, down = (sum(_DIRECTIONS[side][axis] for side in sides) for axis in (0, 1))
        angle = math.atan2(across * box.height, -down * box.width)
    else:
        raise Invalid
    length = abs(box.width * math.sin(angle)) + abs(box.height * math.cos(angle))
    x, y = box.x + box.width / 2, box.y + box.height / 2
    dx, dy = math.sin(angle) * length / 2, -math.cos(angle) * length / 2
    ends = {"x1": x - dx, "y1": y - dy, "x2": x + dx, "y2": y + dy}
    return Element("linearGradient", {k: decimal(v) for k, v in ends.items()}), length


def _radial(settings: Tokens, box: Box, style: Style) -> tuple[Element, float]:
    at = next((i for i, token in enumerate(settings) if keyword(token) == "at"), len(settings))
    if (shape := words(settings[:at])) not in _SHAPES:
        raise Invalid
    x, y = transforms.position(settings[at + 1 :], style.units, box)
    across, down = max(x, box.width - x), max(y, box.height - y)
    rx, ry = (
        [math.hypot(across, down)] * 2 if shape == "circle" else (across * 2**0.5, down * 2**0.5)
    )
    gradient = Element("radialGradient", cx="0", cy="0", r="1")
    set_matrix(
        gradient, Identity.translate(box.x + x, box.y + y).scale(rx, ry), "gradientTransform"
    )
    return gradient, rx


def _stops(parts: Sequence[Tokens], length: float, style: Style) -> list[tuple[float, Rgba]]:
    found: list[Rgba] = []
    known: dict[int, float] = {0: 0}
    for part in parts:
        color = style.color([token for token in part if not is_numeric(token)])
        places = [number(t, style.units, length) / length for t in part if is_numeric(t)]
        for place in places:
            known[len(found)] = max(place, *known.values())
            found.append(color)
        found += [color] * (not places)
    known.setdefault(len(found) - 1, 1)
    if max(known.values()) > 1:
        raise Invalid
    # Stops without a place share the room between their neighbours.
    spread = [
        start + (end - start) * (index - first) / (last - first)
        for (first, start), (last, end) in pairwise(sorted(known.items()))
        for index in range(first, last)
    ]
    return list(zip([*spread, known[len(found) - 1]], found, strict=True))


def default_space(stops: list[tuple[float, Rgba]]) -> str:
    """Returns the colour space in which a browser blends these stops unless told another."""
    return "oklab" if any(isinstance(color, colors.Modern) for _, color in stops) else "srgb"


def blended_stops(
    stops: list[tuple[float, Rgba]], space: str, *, premultiplied: bool
) -> list[Element]:
    """Returns many <stop>s for a few, since the renderer blends in plain sRGB alone."""
    return [
        Element("stop", {"stop-color": str(color)}, offset=decimal(start + (end - start) * share))
        for (start, first), (end, last) in pairwise(stops)
        for share, color in zip(
            _SHARES, colors.between(first, last, space, _SHARES, premultiplied), strict=True
        )
    ]


def convert(token: Token, box: Box, style: Style) -> Element:
    """Raises `Invalid` for anything but a plain linear or radial gradient."""
    name = function_name(token)
    if name not in ("linear-gradient", "radial-gradient"):
        raise Invalid
    parts = split(token.arguments)
    first = parts[0][0] if parts[0] else token
    has_settings = is_numeric(first) or keyword(first) in ("to", "at", "in", *_SHAPES[1:])
    settings = parts.pop(0) if has_settings else []
    is_linear = name == "linear-gradient"
    gradient, length = _linear(settings, box) if is_linear else _radial(settings, box, style)
    gradient.set("gradientUnits", "userSpaceOnUse")
    if len(parts) < 2:
        raise Invalid
    stops = _stops(parts, length, style)
    gradient.extend(blended_stops(stops, default_space(stops), premultiplied=True))
    return gradient
