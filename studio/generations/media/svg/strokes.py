"""Works out strokes: widths, dashes, pathLength, and those that do not scale."""

import math
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Identity, Transform

from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import (
    Size,
    Track,
    flatten,
    matrix_of,
    polyline,
    set_matrix,
)
from studio.generations.media.svg.shapes import diagonal
from studio.generations.media.svg.values import decimal, unsupported

_AS_WRITTEN = ("stroke-opacity", "stroke-linecap", "stroke-linejoin", "stroke-miterlimit")
_LENGTHS = ("stroke-width", "stroke-dasharray", "stroke-dashoffset")


def attributes(style: Style, viewport: Size) -> dict[str, str]:
    whole = diagonal(viewport)
    found = {name: str(style[name]) for name in (*_AS_WRITTEN, "paint-order", "vector-effect")}
    found["stroke-width"] = decimal(style["stroke-width"](whole))
    if dashes := style["stroke-dasharray"]:
        found["stroke-dasharray"] = decimal(*(dash(whole) for dash in dashes))
        found["stroke-dashoffset"] = decimal(style["stroke-dashoffset"](whole))
    return found


def widest(drawn: Element) -> float:
    return max(float(each.get("stroke-width", 0)) for each in drawn.iter())


def _scale(path: Element, names: tuple[str, ...], factor: float) -> None:
    for name in path.attrib.keys() & names:
        path.set(name, decimal(*(float(value) * factor for value in path.attrib[name].split())))


def apply_path_length(path: Element, stated: float) -> None:
    if stated > 0 and "stroke-dasharray" in path.attrib:
        _scale(path, _LENGTHS[1:], Track(path.attrib["d"]).length / stated)


def _unscale(path: Element, to_picture: Transform) -> None:
    across, down = math.hypot(*to_picture[:2]), math.hypot(*to_picture[2:4])
    if not to_picture.xx * to_picture.yy - to_picture.xy * to_picture.yx:
        return
    if math.isclose(across, down, rel_tol=0.02):
        _scale(path, _LENGTHS, 1 / across)
        return
    if any("url(" in value for value in path.attrib.values()):
        raise unsupported(
            "non-scaling-stroke on a stretched shape with a gradient, marker, clip or filter",
            "Draw the stroke as a shape of its own.",
        )
    # The shape is stretched beforehand, and then stroked in the picture's own units.
    lines = [to_picture.transformPoints(line) for line in flatten(path.attrib["d"])]
    path.set("d", "".join(polyline(line) + "Z" * (line[0] == line[-1]) for line in lines))
    set_matrix(path, matrix_of(path).transform(to_picture.inverse()))


def keep_from_scaling(element: Element, to_picture: Transform = Identity) -> None:
    """Undoes the transforms above each stroke that has vector-effect: non-scaling-stroke."""
    to_picture = to_picture.transform(matrix_of(element))
    if element.get("vector-effect") == "non-scaling-stroke" and element.tag == "path":
        _unscale(element, to_picture)
    for child in element:
        keep_from_scaling(child, to_picture)
