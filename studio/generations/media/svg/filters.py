"""Builds <filter> elements for CSS's filter functions and for shadows.

The renderer knows the functions too, but cuts their result off near the shape's box, and drops a
straight line altogether.
"""

from xml.etree.ElementTree import Element, SubElement

from fontTools.misc.transform import Identity

from studio.generations.media.svg import strokes
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Shadow, Style
from studio.generations.media.svg.geometry import Box, bounds, group
from studio.generations.media.svg.property_readers import read_shadows
from studio.generations.media.svg.values import (
    DEGREES,
    Invalid,
    Token,
    decimal,
    function_name,
    number,
    only,
    significant,
    tokens_of,
)

# A blur has faded to nothing after this many deviations.
_REACH = 3
_SEPIA = ((0.393, 0.769, 0.189), (0.349, 0.686, 0.168), (0.272, 0.534, 0.131))
_GREY = ((0.213, 0.715, 0.072),) * 3
_UNCHANGED = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def _define(primitive: Element, region: Box, canvas: Canvas) -> str:
    made = Element("filter", region.attributes(), filterUnits="userSpaceOnUse")
    primitive.set("color-interpolation-filters", "sRGB")
    made.append(primitive)
    return canvas.define(made)


def _linear(slope: float, intercept: float, channels: str = "RGB") -> Element:
    transfer = Element("feComponentTransfer")
    line = {"type": "linear", "slope": decimal(slope), "intercept": decimal(intercept)}
    for channel in channels:
        SubElement(transfer, f"feFunc{channel}", line)
    return transfer


def _towards(matrix: tuple[tuple[float, ...], ...], amount: float) -> Element:
    """Returns a colour matrix that goes part of the way, or more than all, to the given one."""
    rows = (
        decimal(*(own + (aim - own) * amount for own, aim in zip(*pair, strict=True)), 0, 0)
        for pair in zip(_UNCHANGED, matrix, strict=True)
    )
    return Element("feColorMatrix", values=f"{' '.join(rows)} 0 0 0 1 0")


def saturation(amount: float) -> Element:
    return _towards(_GREY, 1 - amount)


def _recolouring(name: str, amount: float) -> Element:
    share = min(amount, 1)
    choices = {
        "brightness": _linear(amount, 0),
        "contrast": _linear(amount, (1 - amount) / 2),
        "invert": _linear(1 - 2 * share, share),
        "opacity": _linear(share, 0, "A"),
        "sepia": _towards(_SEPIA, share),
        "saturate": saturation(amount),
        "grayscale": saturation(1 - share),
        "hue-rotate": Element("feColorMatrix", type="hueRotate", values=decimal(amount)),
    }
    if name not in choices:
        raise Invalid
    return choices[name]


def room_around(drawn: Element) -> Box:
    """Returns a box with room for the strokes, markers and inner filters of what was drawn."""
    box = bounds(drawn)
    return box.grown(10 * strokes.widest(drawn) + max(box.width, box.height) / 4 + 1)


def function(token: Token, style: Style, region: Box, canvas: Canvas) -> tuple[str, Box]:
    """Returns the url() of a filter function, and how far its result reaches beyond `region`."""
    name, arguments = function_name(token), significant(getattr(token, "arguments", ()))
    if name == "drop-shadow":
        color, x, y, blur, _ = only(read_shadows(arguments, style))
        region = region.grown(max(abs(x), abs(y)) + _REACH * blur)
        offsets = {"dx": decimal(x), "dy": decimal(y), "stdDeviation": decimal(blur)}
        primitive = Element("feDropShadow", {**offsets, "flood-color": str(color)})
    elif name == "blur":
        blur = number(only(arguments or tokens_of("0")), style.units)
        region = region.grown(_REACH * blur)
        primitive = Element("feGaussianBlur", stdDeviation=decimal(blur))
    else:
        primitive = _recolouring(name, number(only(arguments or tokens_of("1")), DEGREES, 1))
    return _define(primitive, region, canvas), region


def shadow_of(shape: Element, region: Box, shadow: Shadow, canvas: Canvas) -> Element:
    """Moves and blurs a shape that already has the shadow's colour."""
    if deviation := shadow.blur / 2:
        blur = Element("feGaussianBlur", stdDeviation=decimal(deviation))
        shape.set("filter", _define(blur, region.grown(_REACH * deviation), canvas))
    return group(shape, transform=Identity.translate(shadow.x, shadow.y))
