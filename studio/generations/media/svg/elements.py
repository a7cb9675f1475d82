"""Draws each SVG element as groups and paths."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from fontTools.misc.transform import Identity

from studio.errors import Refusal
from studio.generations.media.svg import (
    conditions,
    filters,
    glyphs,
    html,
    shapes,
    strokes,
    text,
    transforms,
)
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import CURRENT_COLOR, Reference, Style
from studio.generations.media.svg.definitions import PAINTS, Definitions
from studio.generations.media.svg.geometry import (
    BOX_ATTRIBUTE,
    Box,
    Size,
    bounds,
    group,
    matrix_of,
    percent_base,
    set_matrix,
)
from studio.generations.media.svg.shapes import Lengths
from studio.generations.media.svg.values import Invalid, decimal, unsupported, url_of

MOST_ELEMENTS = 200_000
_DRAWN = (*shapes.TAGS, "g", "a", "switch", "svg", "use", "text", "image", "foreignObject")
_SHARP = {
    "shape-rendering": ("crispedges", "optimizespeed"),
    "image-rendering": ("pixelated", "crisp-edges"),
}


class Place(NamedTuple):
    """What an element's surroundings decide about it."""

    viewport: Size
    in_clip: bool = False
    # The <use> elements through which it is drawn, the innermost last, with their styles.
    uses: tuple[tuple[Element, Style], ...] = ()


class Painter:
    def __init__(
        self, canvas: Canvas, viewport: Size, embed: Callable[[str], tuple[str, Size]]
    ) -> None:
        self._canvas, self._embed, self._count = canvas, embed, 0
        self._definitions = Definitions(
            canvas,
            lambda element, parent, in_clip: self.draw(element, parent, Place(viewport, in_clip)),
            lambda url: embed(url)[0],
            viewport,
        )

    def children(self, element: Element, style: Style, place: Place) -> Element:
        drawn = (self.draw(child, style, place) for child in element)
        return group(*(each for each in drawn if each is not None))

    def draw(self, element: Element, parent: Style, place: Place) -> Element | None:
        """Returns None for an element that shows nothing by itself."""
        # Inkscape shows it and no browser does, so its author would miss it.
        if element.tag == "flowRoot" and "".join(element.itertext()).strip():
            raise unsupported("<flowRoot>", "Convert the flowed text to plain text.")
        if element.tag not in _DRAWN or not conditions.applies(element):
            return None
        self._count += 1
        if self._count > MOST_ELEMENTS:
            raise Refusal(f"The SVG draws over {MOST_ELEMENTS:,} elements, counting each <use>.")
        style = self._canvas.cascade.style(element, parent)
        if style["display"] == "none":
            return None
        content = self._content(Lengths(element, style, place.viewport), place)
        if content is None:
            return None
        in_view = style["transform-box"] == "view-box"
        matrix = transforms.of(
            style,
            element.get("transform", ""),
            lambda: Box(0, 0, *place.viewport) if in_view else bounds(content),
        )
        set_matrix(content, matrix)
        # A <use> has its effects inside its offset, which moves them along.
        self._add_effects(content[0] if element.tag == "use" else content, style)
        return _as_clip_shape(content) if place.in_clip else content

    def _content(self, lengths: Lengths, place: Place) -> Element | None:
        element, style, _ = lengths
        match element.tag:
            case "g" | "a":
                return None if place.in_clip else self.children(element, style, place)
            case "switch":
                return None if place.in_clip else self._switch(element, style, place)
            case "svg":
                return self._clipped_viewport(element, style, lengths.box(*place.viewport), place)
            case "use":
                return self._use(lengths, place)
            case "text":
                clusters = text.lay_out(element, style, place.viewport, self._canvas)
                return glyphs.draw(clusters, self._canvas, lambda of, _: self._paint(of, place))
            case "foreignObject":
                box = lengths.box()
                if min(box.width, box.height) <= 0 and style["overflow"] != "visible":
                    return None
                return html.draw(element, style, box, self._canvas, self.box_effects)
        drawn = self._image(lengths) if element.tag == "image" else self._shape(lengths, place)
        if drawn is None or style["visibility"] == "visible":
            return drawn
        # It still counts for the box that its group's gradient, clip or filter refers to.
        return None if place.in_clip else Element("path", d=bounds(drawn).outline(), fill="none")

    def _switch(self, element: Element, style: Style, place: Place) -> Element:
        """Draws the first choice, or the picture that follows HTML which we cannot lay out."""
        choices = [c for c in element if c.tag in _DRAWN and conditions.applies(c)]
        try:
            drawn = self.draw(choices[0], style, place) if choices else None
        except Refusal:
            if choices[0].tag != "foreignObject" or [c.tag for c in choices[1:2]] != ["image"]:
                raise
            drawn = self.draw(choices[1], style, place)
        return group() if drawn is None else group(drawn)

    def _clipped_viewport(self, element: Element, style: Style, box: Box, place: Place) -> Element:
        drawn = self.viewport(element, style, box, place)
        shows_all = style["overflow"] in ("visible", "auto")
        return group(drawn if shows_all else self._canvas.clipped(drawn, box.outline()))

    def viewport(self, element: Element, style: Style, box: Box, place: Place) -> Element:
        """Draws what is inside an <svg> or a <symbol>, fitted into `box`."""
        if min(box.width, box.height) <= 0:
            return group()
        view = transforms.view_box(element) or Box(0, 0, box.width, box.height)
        content = self.children(element, style, place._replace(viewport=view[2:]))
        alignment = element.get("preserveAspectRatio", "")
        return group(
            percent_base(content, view[2:]), transform=transforms.fitting(view, box, alignment)
        )

    def _use(self, lengths: Lengths, place: Place) -> Element | None:
        element, style, _ = lengths
        target = self._canvas.find(element.get("href", ""))
        if target is None or any(element is earlier for earlier, _ in place.uses):
            return None
        target = self._canvas.cascade.sheet.instance_of(target)
        place = place._replace(uses=(*place.uses, (element, style)))
        if target.tag in ("symbol", "svg"):
            inner = self._canvas.cascade.style(target, style)
            own = Lengths(target, inner, place.viewport).box(*place.viewport)
            box = own._replace(
                width=lengths.get("width", own.width), height=lengths.get("height", own.height)
            )
            self._add_effects(drawn := self._clipped_viewport(target, inner, box, place), inner)
            view = Box(0, 0, *place.viewport)
            set_matrix(drawn, transforms.of(inner, target.get("transform", ""), lambda: view))
        elif (found := self.draw(target, style, place)) is None:
            return None
        else:
            drawn = found
        moved = Identity.translate(lengths.get("x"), lengths.get("y"))
        return group(group(drawn, transform=moved))

    def _image(self, lengths: Lengths) -> Element | None:
        element, style, _ = lengths
        if not element.get("href", "").strip():
            return None
        url, (width, height) = self._embed(element.attrib["href"])
        scale = lengths.get("width") / width or lengths.get("height") / height or 1
        box = lengths.box(width * scale, height * scale)
        image = Element("image", {**box.attributes(), BOX_ATTRIBUTE: decimal(*box)}, href=url)
        image.set("preserveAspectRatio", element.get("preserveAspectRatio", "xMidYMid"))
        if style["image-rendering"] in _SHARP["image-rendering"]:
            image.set("image-rendering", "optimizeSpeed")
        return group(image)

    def _shape(self, lengths: Lengths, place: Place) -> Element | None:
        element, style, _ = lengths
        if not (data := shapes.path_data(lengths)):
            return None
        path = Element("path", self._paint(style, place), d=data)
        if "pathLength" in element.attrib:
            strokes.apply_path_length(path, lengths.get("pathLength"))
        if style["shape-rendering"] in _SHARP["shape-rendering"]:
            path.set("shape-rendering", "crispEdges")
        for name in ("marker-start", "marker-mid", "marker-end"):
            if element.tag in shapes.WITH_MARKERS and (
                url := self._definitions.url_of(style[name], "marker")
            ):
                path.set(name, url)
                path.set("stroke-width", strokes.attributes(style, place.viewport)["stroke-width"])
        return path

    def _paint(self, style: Style, place: Place) -> dict[str, str]:
        found = {name: str(style[name]) for name in ("fill-opacity", "fill-rule", "clip-rule")}
        found["fill"] = self._paint_value(style["fill"], style, place)
        if style["stroke"] is not None:
            found["stroke"] = self._paint_value(style["stroke"], style, place)
            found |= strokes.attributes(style, place.viewport)
        return found

    def _paint_value(self, paint: Any, style: Style, place: Place) -> str:
        if isinstance(paint, Reference):
            url = self._definitions.url_of(paint.url, *PAINTS)
            return url or self._paint_value(paint.fallback, style, place)
        if paint in ("context-fill", "context-stroke") and place.uses:
            if isinstance(place.uses[-1][1][paint.removeprefix("context-")], Reference):
                raise unsupported(f"{paint} with a gradient or pattern", "Set it on the shape.")
            outer, rest = place.uses[-1][1], place._replace(uses=place.uses[:-1])
            return self._paint_value(outer[paint.removeprefix("context-")], outer, rest)
        return str(style["color"] if paint == CURRENT_COLOR else paint or "none")

    def box_effects(self, drawn: Element, style: Style, box: Box, transform: str = "") -> Element:
        """Applies a style to the root or to HTML, which turn about their centre."""
        drawn.set(BOX_ATTRIBUTE, decimal(*box))
        set_matrix(drawn, transforms.of(style, transform, lambda: box, "center"))
        self._add_effects(drawn, style)
        return drawn

    def _add_effects(self, drawn: Element, style: Style) -> None:
        if style["opacity"] < 1:
            drawn.set("opacity", decimal(style["opacity"]))
        for name, tag in (("clip-path", "clipPath"), ("mask", "mask")):
            if url := self._definitions.url_of(style[name], tag):
                drawn.set(name, url)
        if (blend := style["mix-blend-mode"]) != "normal" or style["isolation"] != "auto":
            drawn.set("style", f"mix-blend-mode:{blend};isolation:isolate")
        if style["filter"]:
            with suppress(Invalid):
                drawn.set("filter", self._filters(drawn, style))

    def _filters(self, drawn: Element, style: Style) -> str:
        urls, region = [], None
        for token in style["filter"]:
            if (reference := url_of(token)) is not None:
                url = self._definitions.url_of(reference, "filter")
            else:
                url, region = filters.function(
                    token, style, region or filters.room_around(drawn), self._canvas
                )
            urls.append(url)
        return " ".join(filter(None, urls)) or "none"


def _as_clip_shape(drawn: Element) -> Element | None:
    """Folds the groups of a <text> or a <use> into one path, since a clip takes no groups."""
    if drawn.tag == "path":
        return drawn
    inner = [shape for child in drawn if (shape := _as_clip_shape(child)) is not None]
    if not inner:
        return None
    path = Element("path", inner[0].attrib, d=" ".join(each.attrib["d"] for each in inner))
    set_matrix(path, matrix_of(drawn).transform(matrix_of(inner[0])))
    if clip := drawn.get("clip-path"):
        path.set("clip-path", clip)
    return path
