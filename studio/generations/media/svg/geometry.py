"""Outlines, lengths and bounds of the plain shapes that we hand to the renderer."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fontTools.misc.bezierTools import segmentPointAtT
from fontTools.misc.transform import Identity, Transform
from fontTools.pens.recordingPen import RecordingPen
from fontTools.svgLib.path import parse_path

from studio.generations.media.svg.values import decimal

Point = tuple[float, float]
Size = tuple[float, float]
# Text keeps its box in this attribute, since that is the box of its line and not of its ink.
BOX_ATTRIBUTE = "data-box"
_PIECES_OF_A_CURVE = 48


class Box(NamedTuple):
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0

    @classmethod
    def around(cls, points: Iterable[Point]) -> "Box":
        xs, ys = tuple(zip(*points, strict=True)) or ((0,), (0,))
        return cls(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))

    @property
    def corners(self) -> list[Point]:
        right, bottom = self.x + self.width, self.y + self.height
        return [(self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)]

    def grown(self, by: float) -> "Box":
        return Box(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)

    def attributes(self) -> dict[str, str]:
        return {name: decimal(value) for name, value in self._asdict().items()}

    def outline(self, radii: Iterable[Size] = ((0, 0),) * 4) -> str:
        """Returns path data, with corners rounded clockwise from the top left one."""
        (ax, ay), (bx, by), (cx, cy), (dx, dy) = radii
        (left, top), _, (right, bottom), _ = self.corners
        return (
            f"M{left + ax} {top}H{right - bx}a{bx} {by} 0 0 1 {bx} {by}"
            f"V{bottom - cy}a{cx} {cy} 0 0 1 {-cx} {cy}H{left + dx}a{dx} {dy} 0 0 1 {-dx} {-dy}"
            f"V{top + ay}a{ax} {ay} 0 0 1 {ax} {-ay}Z"
        )


def polyline(points: Iterable[Point]) -> str:
    return "M" + " ".join(decimal(*point) for point in points)


def flatten(data: str) -> list[list[Point]]:
    """Returns each subpath as straight pieces. Like a browser, it stops at the first mistake."""
    pen = RecordingPen()
    with suppress(ValueError, IndexError, TypeError, ArithmeticError):
        parse_path(data, pen)
    lines: list[list[Point]] = []
    for command, points in pen.value:
        if command == "moveTo":
            lines.append(list(points))
        elif lines and len(points) > 1:
            curve = (lines[-1][-1], *points)
            steps = range(1, _PIECES_OF_A_CURVE + 1)
            lines[-1] += [segmentPointAtT(curve, step / _PIECES_OF_A_CURVE) for step in steps]
        elif lines:
            lines[-1] += points
    return lines


class Track:
    """A path, measured along its length."""

    def __init__(self, data: str, transform: Transform = Identity) -> None:
        lines = [transform.transformPoints(line) for line in flatten(data)]
        pieces = [piece for line in lines for piece in pairwise(line) if piece[0] != piece[1]]
        self._pieces = pieces or [((0, 0), (0, 0))]
        self._ends = list(accumulate(math.dist(*piece) for piece in self._pieces))
        self.length: float = self._ends[-1]

    def at(self, distance: float) -> tuple[float, float, float]:
        """Returns x, y and the direction in degrees."""
        index = min(bisect_left(self._ends, distance), len(self._ends) - 1)
        (start_x, start_y), (x, y) = self._pieces[index]
        angle, back = math.atan2(y - start_y, x - start_x), self._ends[index] - distance
        return x - back * math.cos(angle), y - back * math.sin(angle), math.degrees(angle)


def set_matrix(element: Element, transform: Transform, attribute: str = "transform") -> None:
    if transform != Identity:
        element.set(attribute, f"matrix({decimal(*transform)})")


def matrix_of(element: Element) -> Transform:
    """Reads back what `set_matrix` wrote."""
    return Transform(*map(float, element.get("transform", "")[len("matrix(") : -1].split()))


def _points(element: Element, transform: Transform) -> Iterator[Point]:
    if box := element.get(BOX_ATTRIBUTE):
        yield from transform.transformPoints(Box(*map(float, box.split())).corners)
    elif element.tag == "path":
        for line in flatten(element.get("d", "")):
            yield from transform.transformPoints(line)
    else:
        for child in element:
            yield from _points(child, transform.transform(matrix_of(child)))


def bounds(element: Element) -> Box:
    """Returns the box around an element's shapes, without strokes or its own transform."""
    return Box.around(_points(element, Identity))


def group(*children: Element, transform: Transform = Identity) -> Element:
    made = Element("g")
    made.extend(children)
    set_matrix(made, transform)
    return made


def percent_base(content: Element, size: Size) -> Element:
    """Wraps content in a viewport that moves nothing, and tells the renderer what 100% is."""
    box = Box(0, 0, *size)
    viewport = Element("svg", box.attributes(), viewBox=decimal(*box), overflow="visible")
    viewport.append(content)
    return viewport
