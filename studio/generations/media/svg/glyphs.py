"""Draws placed clusters as paths, with their underlines and shadows."""

import math
from collections.abc import Callable
from itertools import groupby
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Identity, Transform

from studio.generations.media.svg import filters, fonts
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import BOX_ATTRIBUTE, Box, group, polyline, set_matrix
from studio.generations.media.svg.shaping import Cluster
from studio.generations.media.svg.values import decimal

# Returns the attributes with which a style's letters are painted, or its lines if told so.
Paint = Callable[[Style, bool], dict[str, str]]


def _placement(cluster: Cluster) -> Transform:
    turned = Identity.translate(cluster.x, cluster.y).rotate(math.radians(cluster.degrees))
    return turned.scale(cluster.stretch, 1)


def _letters(cluster: Cluster) -> str:
    scale = cluster.size * cluster.font.unit
    placed = _placement(cluster).scale(scale, -scale)
    shape = Transform(*placed[:4], 0, 0)
    return "".join(
        f"M{decimal(*placed.transformPoint((x, y)))}{data}"
        for glyph, x, y in cluster.glyphs
        if (data := fonts.outline(cluster.font, glyph, shape))
    )


def _colored(cluster: Cluster, canvas: Canvas, paint: dict[str, str]) -> Element:
    """Leaves an emoji to the renderer, which knows every format of colour font."""
    face = cluster.font.face
    canvas.fonts.colored_files.add(face.path)
    attributes = {"font-family": f'"{face.family}"', "font-size": decimal(cluster.size)}
    text = Element("text", attributes, fill=paint["fill"])
    text.text = cluster.text
    set_matrix(text, _placement(cluster))
    return text


def _lines(clusters: list[Cluster], style: Style, canvas: Canvas) -> str:
    size, given = style["font-size"], style["text-decoration-thickness"]
    thickness, ascent = (
        given(size) if given else size / 12,
        canvas.fonts.choose(style).ascent * size,
    )
    tops = {
        "underline": size / 16,
        "overline": -ascent - thickness,
        "line-through": -ascent / 3 - thickness / 2,
    }
    return "".join(
        polyline(_placement(each).transformPoints(Box(0, top, each.advance, thickness).corners))
        for line, top in tops.items()
        if line in style["text-decoration-line"]
        for each in clusters
    )


def _cell(cluster: Cluster) -> list[tuple[float, float]]:
    font, size = cluster.font, cluster.size
    cell = Box(0, -font.ascent * size, cluster.advance, (font.ascent + font.descent) * size)
    return list(_placement(cluster).transformPoints(cell.corners))


def _span(clusters: list[Cluster], box: Box, canvas: Canvas, paint: Paint) -> list[Element]:
    span = clusters[0].span
    letters = "".join(_letters(each) for each in clusters if not each.font.face.colored)
    # Two points that draw nothing, so that a gradient spans the whole text as in a browser.
    anchors = "".join(f"M{decimal(*corner)}h0" for corner in box.corners[::2])
    own = paint(span.style, False) | {"stroke-linecap": "butt", "fill-rule": "nonzero"}
    parts = [
        Element("path", paint(style, True), d=_lines(clusters, style, canvas))
        for style in span.style.decorators
    ]
    parts.append(Element("path", own, d=anchors + letters))
    parts += [_colored(each, canvas, own) for each in clusters if each.font.face.colored]
    for shadow in span.style["text-shadow"]:
        shape = Element("path", d=anchors + letters, fill=str(shadow.color))
        parts.insert(0, filters.shadow_of(shape, box.grown(box.height), shadow, canvas))
    for part in parts if span.opacity < 1 else ():
        part.set("opacity", decimal(span.opacity))
    return parts


def draw(clusters: list[Cluster], canvas: Canvas, paint: Paint) -> Element:
    box = Box.around(corner for cluster in clusters for corner in _cell(cluster))
    drawn = group()
    for _, members in groupby(clusters, key=lambda cluster: id(cluster.span)):
        same = list(members)
        if same[0].span.style["visibility"] == "visible":
            drawn.extend(_span(same, box, canvas, paint))
    if clusters:
        drawn.set(BOX_ATTRIBUTE, decimal(*box))
    return drawn
