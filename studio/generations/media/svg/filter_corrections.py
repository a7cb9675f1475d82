"""Makes up for the places where the renderer's filters differ from a browser's."""

import math
from contextlib import suppress
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Transform

from studio.generations.media.svg import embedded, filters, renderer
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.geometry import Box, matrix_of, percent_base
from studio.generations.media.svg.values import decimal, unsupported

_LIGHTINGS = ("feDiffuseLighting", "feSpecularLighting")
# These stay on the element, since they apply after its filter.
_AFTER_THE_FILTER = ("transform", "opacity", "clip-path", "mask", "style")
_LONGEST_SIDE = 8000


def _correct(primitive: Element, relative: bool, zoom: float) -> None:
    if primitive.tag == "feColorMatrix" and primitive.get("type") == "saturate":
        # Its own saturation stops at 1.
        primitive.attrib |= filters.saturation(float(primitive.get("values", 1))).attrib
        del primitive.attrib["type"]
    elif primitive.tag in _LIGHTINGS:
        # It measures slopes by the output's pixels.
        primitive.set("surfaceScale", decimal(float(primitive.get("surfaceScale", 1)) * zoom))
    elif primitive.tag == "feDisplacementMap":
        if (scale := float(primitive.get("scale", 0))) < 0 or relative:
            raise unsupported("a negative or relative scale on <feDisplacementMap>", "Write px.")
        # It multiplies by the scale twice.
        primitive.set("scale", decimal(math.sqrt(scale)))
    elif primitive.tag == "feConvolveMatrix" and float(primitive.get("bias", 0)):
        raise unsupported("a bias on <feConvolveMatrix>", "Add it with <feComponentTransfer>.")
    elif primitive.tag in ("fePointLight", "feSpotLight") and relative:
        raise unsupported("a light placed by objectBoundingBox", "Leave primitiveUnits out.")


def correct_primitives(canvas: Canvas, zoom: float) -> None:
    """`zoom` is how many pixels one unit of the picture takes."""
    for definition in canvas.defs.findall("filter"):
        relative = definition.get("primitiveUnits") == "objectBoundingBox"
        for primitive in definition.iter():
            # The renderer itself reports a value that is not a number.
            with suppress(ValueError):
                _correct(primitive, relative, zoom)


def _overlap(first: Box, second: Box) -> Box:
    left, top = max(first.x, second.x), max(first.y, second.y)
    right, bottom = map(min, first.corners[2], second.corners[2])
    return Box(left, top, right - left, bottom - top)


def _rasterize(
    element: Element, to_pixels: Transform, visible: Box, base: Box, canvas: Canvas
) -> None:
    reach = filters.room_around(element)
    shown = Box.around(to_pixels.inverse().transformPoints(visible.corners))
    area = _overlap(reach.grown(max(reach[2:])), shown)
    if min(area[2:]) <= 0:
        return
    zoom = min(max(map(abs, to_pixels[:4])) * math.sqrt(2), _LONGEST_SIDE / max(area[2:]))
    kept = {name: element.attrib.pop(name) for name in _AFTER_THE_FILTER if name in element.attrib}
    pixels = math.ceil(area.width * zoom), math.ceil(area.height * zoom)
    source = renderer.source_of(percent_base(element, base[2:]), area, pixels, canvas)
    url = embedded.data_url("png", renderer.png_of(source, canvas.fonts))
    element.clear()
    element.tag, element.attrib = "g", kept
    element.append(Element("image", area.attributes(), href=url, preserveAspectRatio="none"))


def draw_turned_filters_upright(
    element: Element, to_pixels: Transform, visible: Box, canvas: Canvas, base: Box | None = None
) -> None:
    """Filters an element that is turned, skewed or mirrored beforehand, and turns the result.

    The renderer would filter it afterwards, so a shadow would fall in another direction.
    """
    to_pixels = to_pixels.transform(matrix_of(element))
    if element.tag == "svg":
        base = Box(*map(float, element.attrib["viewBox"].split()))
    across, skew_y, skew_x, down, *_ = to_pixels
    is_turned = skew_x or skew_y or min(across, down) < 0
    if "filter" in element.attrib and is_turned and across * down != skew_x * skew_y:
        _rasterize(element, to_pixels, visible, base or visible, canvas)
    else:
        for child in element:
            draw_turned_filters_upright(child, to_pixels, visible, canvas, base)
