"""Lays out <text>: positions, anchors, baselines, textLength, paths and vertical lines."""

import math
import re
import unicodedata
from itertools import accumulate, groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

from studio.generations.media.svg import conditions, shapes, shaping, transforms
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, Size, Track
from studio.generations.media.svg.shapes import Lengths
from studio.generations.media.svg.shaping import Cluster, Span
from studio.generations.media.svg.values import unsupported

_INSIDE_TEXT = ("tspan", "textPath", "a")
_POSITIONS = ("x", "y", "dx", "dy", "rotate")
_PRESERVING = ("pre", "pre-wrap", "break-spaces")
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}


class _Path(NamedTuple):
    track: Track
    offset: float


class _Extent(NamedTuple):
    """An element, and the indexes of the characters inside it."""

    lengths: Lengths
    indexes: range


def _baseline_drop(style: Style, canvas: Canvas, vertical: bool) -> float:
    """Returns how far below the given y the alphabetic baseline lies."""
    font, name = canvas.fonts.choose(style), style["alignment-baseline"]
    name = style["dominant-baseline"] if name in ("auto", "baseline") else name
    drops = {
        "middle": font.x_height / 2,
        "central": (font.ascent - font.descent) / 2,
        "hanging": font.ascent * 0.8,
        "mathematical": font.ascent / 2,
        "before-edge": font.ascent,
        "after-edge": -font.descent,
        "ideographic": -font.descent,
    }
    name = "central" if vertical and name == "auto" else name.removeprefix("text-")
    return float(drops.get(name, 0) * style["font-size"])


def _shift(style: Style, canvas: Canvas) -> float:
    if not isinstance(shift := style["baseline-shift"], str):
        return float(shift)
    font = canvas.fonts.choose(style)
    half_a_line = (font.ascent + font.descent) * style["font-size"] / 2
    return float({"super": half_a_line, "sub": -half_a_line}.get(shift, 0))


class _Content:
    """The characters of a <text>, with its white space collapsed."""

    def __init__(self, text: Element, style: Style, viewport: Size, canvas: Canvas) -> None:
        self._viewport, self._canvas = viewport, canvas
        self.letters: list[str] = []
        self.spans: list[Span] = []
        self.paths: list[_Path | None] = []
        # An element comes after those inside it.
        self.extents: list[_Extent] = []
        self._add(text, Span(style, _shift(style, canvas)), None)
        if self.letters[-1:] == [" "] and self.spans[-1].style["white-space"] not in _PRESERVING:
            del self.letters[-1], self.spans[-1], self.paths[-1]

    def _add(self, element: Element, span: Span, path: _Path | None) -> None:
        start = len(self.letters)
        self._add_text(element.text, span, path)
        for child in element:
            if child.tag in _INSIDE_TEXT and conditions.applies(child):
                self._add_child(child, span, path)
            self._add_text(child.tail, span, path)
        lengths = Lengths(element, span.style, self._viewport)
        self.extents.append(_Extent(lengths, range(start, len(self.letters))))

    def _add_child(self, child: Element, outer: Span, path: _Path | None) -> None:
        style = self._canvas.cascade.style(child, outer.style)
        if style["display"] == "none":
            return
        if style["filter"] or style["mask"] or style["clip-path"]:
            raise unsupported(f"a filter, mask or clip on <{child.tag}>", "Put it on a <text>.")
        if child.tag == "textPath" and not (path := self._path_of(child, style)):
            return
        self._add(child, outer.inner(style, _shift(style, self._canvas)), path)

    def _path_of(self, element: Element, style: Style) -> _Path | None:
        if element.get("side") == "right":
            raise unsupported('side="right" on <textPath>', "Reverse the path.")
        target = self._canvas.find(element.get("href", ""))
        if data := element.get("path"):
            track = Track(data)
        elif target is not None and target.tag in shapes.TAGS:
            own = self._canvas.cascade.in_place(target)
            moved = transforms.of(own, target.get("transform", ""), Box)
            track = Track(shapes.path_data(Lengths(target, own, self._viewport)), moved)
        else:
            return None
        stated = Lengths(element if target is None else target, style, (0, 0)).get("pathLength")
        whole = stated or track.length
        offset = Lengths(element, style, (whole, whole)).get("startOffset")
        return _Path(track, offset * track.length / whole if whole else 0)

    def _add_text(self, text: str | None, span: Span, path: _Path | None) -> None:
        text = shaping.cased(re.sub(r"[\t\r\n]", " ", text or ""), span.style)
        if span.style["white-space"] not in _PRESERVING:
            text = re.sub(" +", " ", text)
            text = text.lstrip(" ") if self.letters[-1:] in ([], [" "]) else text
        self.letters += text
        self.spans += [span] * len(text)
        self.paths += [path] * len(text)

    def positions(self) -> dict[str, dict[int, float]]:
        """Returns what x, y, dx, dy and rotate give, by the character's index."""
        given: dict[str, dict[int, float]] = {name: {} for name in _POSITIONS}
        for lengths, indexes in reversed(self.extents):
            for name in _POSITIONS if lengths.element.tag in ("text", "tspan") else ():
                values = lengths.several(name)
                values += values[-1:] * len(indexes) * (name == "rotate")
                given[name].update(zip(indexes, values, strict=False))
        return given


def _fit_lengths(clusters: list[Cluster], extents: list[_Extent]) -> None:
    at = {cluster.index: cluster for cluster in clusters}
    for lengths, indexes in extents:
        if (wanted := lengths.get("textLength")) <= 0:
            continue
        inside = [at[index] for index in indexes if index in at]
        natural = sum(cluster.advance * cluster.stretch for cluster in inside)
        if natural and lengths.element.get("lengthAdjust") == "spacingAndGlyphs":
            for cluster in inside:
                cluster.stretch *= wanted / natural
        else:
            for cluster in inside[:-1]:
                cluster.advance += (wanted - natural) / (len(inside) - 1) / cluster.stretch


def _anchor(chunk: list[Cluster], start: float) -> None:
    style = chunk[0].span.style
    share = _ANCHORS[style["text-anchor"]]
    share = 1 - share if style["direction"] == "rtl" else share
    left = min(cluster.x for cluster in chunk)
    right = max(cluster.x + cluster.advance * cluster.stretch for cluster in chunk)
    for cluster in chunk:
        cluster.x += start - left - share * (right - left)


def _bend(cluster: Cluster, path: _Path) -> bool:
    """Moves a cluster onto its path. Returns False if it falls off either end."""
    half = cluster.advance * cluster.stretch / 2
    middle, across = path.offset + cluster.x + half, cluster.y
    x, y, degrees = path.track.at(middle)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    cluster.x, cluster.y = x - half * cos - across * sin, y - half * sin + across * cos
    cluster.degrees += degrees
    return 0 <= middle <= path.track.length


def _stands_upright(cluster: Cluster) -> bool:
    orientation = cluster.span.style["text-orientation"]
    is_wide = unicodedata.east_asian_width(cluster.text[0]) in "WF"
    return bool(orientation == "upright" or (orientation == "mixed" and is_wide))


def _turn_downwards(cluster: Cluster, width: float) -> None:
    """Moves a cluster from a line that runs rightwards to the same line running downwards."""
    cluster.x, cluster.y = -cluster.y, cluster.x
    if not _stands_upright(cluster):
        cluster.degrees += 90
        return
    font = cluster.font
    middle = (font.ascent - font.descent) / 2 * cluster.size
    cluster.x += middle - width / 2
    cluster.y += cluster.advance / 2 + middle


def _along_lines(
    chunks: list[list[Cluster]], content: _Content, given: dict[str, dict[int, float]]
) -> None:
    x = y = 0.0
    path = None
    for chunk in chunks:
        first = chunk[0].index
        if content.paths[first] is not path:
            path = content.paths[first]
            x, y = (0, 0) if path else (x, y)
        x, y = given["x"].get(first, x), y if path else given["y"].get(first, y)
        start = x + given["dx"].get(first, 0)
        for cluster in shaping.from_left_to_right(chunk):
            x, y = x + given["dx"].get(cluster.index, 0), y + given["dy"].get(cluster.index, 0)
            cluster.x, cluster.y = x, y
            cluster.degrees = given["rotate"].get(cluster.index, 0)
            x += cluster.advance * cluster.stretch
        _anchor(chunk, start)


def lay_out(text: Element, style: Style, viewport: Size, canvas: Canvas) -> list[Cluster]:
    content = _Content(text, style, viewport, canvas)
    given, paths = content.positions(), content.paths
    if vertical := style["writing-mode"].startswith(("tb", "vertical")):
        for across, down in (("x", "y"), ("dx", "dy")):
            given[across], given[down] = given[down], {i: -v for i, v in given[across].items()}
    starts = {*given["x"], *given["y"]}
    starts |= {index for index in range(1, len(paths)) if paths[index] is not paths[index - 1]}
    breaks = starts.union(*given.values())
    rtl = style["direction"] == "rtl"
    clusters = shaping.shape("".join(content.letters), content.spans, canvas.fonts, rtl, breaks)
    widths = [cluster.advance for cluster in clusters]
    for cluster in filter(_stands_upright, clusters if vertical else ()):
        if unicodedata.east_asian_width(cluster.text[0]) not in "WF":
            cluster.advance = (cluster.font.ascent + cluster.font.descent) * cluster.size
    _fit_lengths(clusters, content.extents)
    numbers = list(accumulate(index in starts for index in range(len(paths))))
    chunks = groupby(clusters, key=lambda cluster: numbers[cluster.index])
    _along_lines([list(chunk) for _, chunk in chunks], content, given)
    placed = []
    for cluster, width in zip(clusters, widths, strict=True):
        cluster.y += _baseline_drop(cluster.span.style, canvas, vertical) - cluster.span.rise
        if (path := paths[cluster.index]) and not _bend(cluster, path):
            continue
        if vertical and not path:
            _turn_downwards(cluster, width)
        placed.append(cluster)
    return placed
