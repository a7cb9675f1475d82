"""Turns SVG's shapes into path data, and reads the lengths in attributes."""

import math
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element

from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, Size, polyline
from studio.generations.media.svg.values import Invalid, number, only, tokens_of, without_commas

TAGS = ("path", "rect", "circle", "ellipse", "line", "polyline", "polygon")
WITH_MARKERS = ("path", "line", "polyline", "polygon")
_ACROSS = ("x", "cx", "rx", "dx", "x1", "x2", "width")
_DOWN = ("y", "cy", "ry", "dy", "y1", "y2", "height")


def diagonal(viewport: Size) -> float:
    """Returns what 100% is for a length that has no direction, such as a stroke's width."""
    return math.hypot(*viewport) / math.sqrt(2)


class Lengths(NamedTuple):
    """An element's lengths in pixels, from CSS where it sets them and else from attributes."""

    element: Element
    style: Style
    viewport: Size

    def _whole(self, name: str) -> float:
        if name in _ACROSS or name in _DOWN:
            return self.viewport[name in _DOWN]
        return diagonal(self.viewport)

    def given(self, name: str) -> float | None:
        if callable(from_css := self.style.get(name)):
            return float(from_css(self._whole(name)))
        text = self.element.get(name, "")
        with suppress(Invalid):
            return number(only(tokens_of(text)), self.style.units, self._whole(name))
        return None

    def get(self, name: str, default: float = 0) -> float:
        value = self.given(name)
        return default if value is None else value

    def several(self, name: str) -> list[float]:
        with suppress(Invalid):
            tokens = without_commas(tokens_of(self.element.get(name, "")))
            return [number(token, self.style.units, self._whole(name)) for token in tokens]
        return []

    def box(self, width: float = 0, height: float = 0) -> Box:
        return Box(
            self.get("x"), self.get("y"), self.get("width", width), self.get("height", height)
        )


def _radii(lengths: Lengths) -> Size:
    """Either of rx and ry stands for the other when that is missing."""
    given = [r for r in (lengths.given("rx"), lengths.given("ry")) if r is not None and r >= 0]
    return (given[0], given[-1]) if given else (0, 0)


def _rect(lengths: Lengths) -> str:
    box, (rx, ry) = lengths.box(), _radii(lengths)
    if min(box.width, box.height) <= 0:
        return ""
    if not (rx and ry):
        return f"{polyline(box.corners)}Z"
    return box.outline([(min(rx, box.width / 2), min(ry, box.height / 2))] * 4)


def _ellipse(lengths: Lengths, rx: float, ry: float) -> str:
    if min(rx, ry) <= 0:
        return ""
    x, y = lengths.get("cx"), lengths.get("cy")
    quarters = ((x, y + ry), (x - rx, y), (x, y - ry), (x + rx, y))
    return f"M{x + rx} {y}" + "".join(f"A{rx} {ry} 0 0 1 {a} {b}" for a, b in quarters) + "Z"


def path_data(lengths: Lengths) -> str:
    """Returns "" for a shape that has no size, and so is not drawn."""
    element, tag = lengths.element, lengths.element.tag
    if tag == "rect":
        return _rect(lengths)
    if tag == "circle":
        return _ellipse(lengths, lengths.get("r"), lengths.get("r"))
    if tag == "ellipse":
        return _ellipse(lengths, *_radii(lengths))
    if tag == "line":
        return polyline((lengths.get(f"x{end}"), lengths.get(f"y{end}")) for end in "12")
    if tag == "path":
        return element.get("d", "") if lengths.style["d"] is None else str(lengths.style["d"])
    values = lengths.several("points")
    points = list(zip(values[::2], values[1::2], strict=False))
    return polyline(points) + "Z" * (tag == "polygon") if points else ""
