"""Rewrites a whole SVG: decides its size, and draws its root."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

import filetype
from fontTools.misc.transform import Identity

from studio.errors import Refusal
from studio.generations.media.limits import require_within_pixel_limit
from studio.generations.media.svg import (
    boxes,
    data_urls,
    embedded,
    filter_corrections,
    renderer,
    smil,
    source,
    strokes,
)
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.cascade import Cascade, initial_style
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.elements import Painter, Place
from studio.generations.media.svg.fonts import Fonts
from studio.generations.media.svg.geometry import Box, Size, bounds, group
from studio.generations.media.svg.shapes import Lengths
from studio.generations.media.svg.stylesheet import Stylesheet
from studio.generations.media.svg.transforms import view_box
from studio.generations.media.svg.values import unsupported

# What a browser gives an SVG that states no size.
_DEFAULT_SIZE = (300.0, 150.0)
_BUILDS_CONTENT = re.compile(r"createElement|insertAdjacent|appendChild|cloneNode")


class Plain(NamedTuple):
    """An SVG that the renderer draws right."""

    source: str
    size: Size


def _stated_side(root: Element, style: Style, side: str) -> float:
    """Returns 0 for a percentage, since there is no page around the picture."""
    for candidate in (style, _without_css_size(style)):
        small, large = (Lengths(root, candidate, (page, page)).given(side) for page in (1, 2))
        if small is None or small != large:
            continue
        if small <= 0:
            raise Refusal(f"The SVG's {side} is {small:g}. Give it a size above 0.", field="prompt")
        return small
    return 0


def _without_css_size(style: Style) -> Style:
    bare = Style()
    bare.units = style.units
    return bare


def _stated_size(root: Element, style: Style) -> Size:
    """Returns 0 for a side that neither the root nor its viewBox gives."""
    width, height = (_stated_side(root, style, side) for side in ("width", "height"))
    if not (view := view_box(root)):
        return width, height
    scale = width / view.width or height / view.height or 1
    return width or view.width * scale, height or view.height * scale


def _or_default(size: Size, default: Size = _DEFAULT_SIZE) -> Size:
    return size[0] or default[0], size[1] or default[1]


def _embed(url: str, fonts: Fonts) -> tuple[str, Size]:
    content = data_urls.content_of(url)
    if b"<svg" not in content or filetype.is_image(content):
        return embedded.raster(content)
    inner = rewrite(content.decode(errors="replace"), None, fonts)
    return embedded.data_url("svg+xml", inner.source.encode()), inner.size


def _require_self_contained(root: Element) -> None:
    for element in root.iter():
        href = element.get("href", "").strip()
        if (
            element.tag in ("image", "feImage")
            and href[:1] not in "#"
            and not data_urls.is_embedded(href)
        ):
            raise data_urls.not_loaded(href)
        if element.tag == "script" and _BUILDS_CONTENT.search(element.text or ""):
            raise unsupported("a <script> that adds to the picture", "Write out the elements.")


def _draw(root: Element, canvas: Canvas, size: Size) -> tuple[Element, Element]:
    """Returns the picture, and the part of it that is not the root's background or border."""
    style, box = canvas.cascade.in_place(root), Box(0, 0, *size)
    insets = boxes.insets(style, box.width)
    inner = insets.inside(box)
    view = view_box(root) or inner
    painter = Painter(canvas, view[2:], lambda url: _embed(url, canvas.fonts))
    content = painter.viewport(root, style, inner, Place(view[2:]))
    if style["border-radius"] or inner != box:
        content = canvas.clipped(content, boxes.outline(box, style, insets))
    picture = painter.box_effects(
        group(boxes.draw(box, style, canvas), content), style, box, root.get("transform", "")
    )
    return picture, group(content)


def rewrite(prompt: str, width: int | None, fonts: Fonts) -> Plain:
    """Returns the SVG as plain shapes, `width` pixels wide if that is given."""
    root = source.parse(prompt)
    _require_self_contained(root)
    by_id = {
        element.attrib["id"]: element
        for element in reversed(list(root.iter()))
        if "id" in element.attrib
    }
    smil.freeze(root, by_id)
    window = _or_default(_stated_size(root, initial_style(*_DEFAULT_SIZE)))
    sheet = Stylesheet(root, window)
    fonts.embed(sheet.font_faces)
    canvas = Canvas(Cascade(sheet, initial_style(*window)), fonts, by_id)
    size = _stated_size(root, canvas.cascade.in_place(root))
    if not all(size):
        # The picture then reaches as far as its shapes do.
        content = _draw(root, canvas, _or_default(size))[1]
        reach = bounds(content).grown(strokes.widest(content) / 2).corners[2]
        size = _or_default(size, _or_default((max(reach[0], 0), max(reach[1], 0))))
    scale = width / size[0] if width else 1
    pixels = Box(0, 0, *(max(round(side * scale), 1) for side in size))
    require_within_pixel_limit(*pixels[2:])
    picture, _ = _draw(root, canvas, size)
    strokes.keep_from_scaling(picture)
    zoom = scale * size[0] / view.width if (view := view_box(root)) else scale
    filter_corrections.correct_primitives(canvas, zoom)
    filter_corrections.draw_turned_filters_upright(picture, Identity.scale(scale), pixels, canvas)
    return Plain(renderer.source_of(picture, Box(0, 0, *size), pixels[2:], canvas), size)
