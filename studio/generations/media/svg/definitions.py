"""Copies gradients, patterns, markers, clips, masks and filters, when a shape first uses one."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from studio.generations.media.svg import gradients, transforms
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, Size, set_matrix
from studio.generations.media.svg.properties import PRESENTATION
from studio.generations.media.svg.values import (
    Invalid,
    decimal,
    fraction,
    number,
    only,
    tokens_of,
    unsupported,
)

GRADIENTS = ("linearGradient", "radialGradient")
PAINTS = (*GRADIENTS, "pattern")
_WITH_SHAPES = ("pattern", "marker", "clipPath", "mask")
_LENGTHS = {"x", "y", "width", "height", "x1", "y1", "x2", "y2", "cx", "cy", "r", "fx", "fy", "fr"}
_LENGTHS |= {"refX", "refY", "markerWidth", "markerHeight", "dx", "dy"}
_NOT_COPIED = ("id", "href", "style", "class", "transform", *PRESENTATION)
_TRANSFORMS = {"clipPath": "transform", "pattern": "patternTransform"}
_TRANSFORMS |= dict.fromkeys(GRADIENTS, "gradientTransform")
_FLOOD = ("flood-color", "flood-opacity")
_PROPERTIES = {
    "stop": ("stop-color", "stop-opacity"),
    "feFlood": _FLOOD,
    "feDropShadow": _FLOOD,
    "feDiffuseLighting": ("lighting-color",),
    "feSpecularLighting": ("lighting-color",),
    "mask": ("mask-type",),
    "marker": ("overflow",),
}


def _attributes(source: Element, style: Style) -> dict[str, str]:
    copied = {
        name: value
        for name, value in source.attrib.items()
        if name.isascii() and name.isalnum() and name not in _NOT_COPIED and name != "xmlns"
    }
    for name in copied.keys() & _LENGTHS:
        with suppress(Invalid):
            copied[name] = decimal(number(only(tokens_of(copied[name])), style.units))
        # A browser drops a word where it expects a length.
        if not re.search(r"\d", copied[name]):
            del copied[name]
    copied |= {name: str(style.resolved(name)) for name in _PROPERTIES.get(source.tag, ())}
    if source.tag.startswith("fe"):
        linear = style["color-interpolation-filters"] == "linearrgb"
        copied["color-interpolation-filters"] = "linearRGB" if linear else "sRGB"
    elif source.tag == "mask" and style["color-interpolation"] == "linearrgb":
        raise unsupported("color-interpolation: linearRGB on a mask", "Leave it out.")
    return copied


@dataclass
class Definitions:
    canvas: Canvas
    # Draws a source element, given its parent's style and whether it is inside a <clipPath>.
    draw: Callable[[Element, Style, bool], Element | None]
    # Returns a data URL that is safe to give to the renderer.
    embed: Callable[[str], str]
    viewport: Size
    _urls: dict[Element, str] = field(default_factory=dict)

    def url_of(self, reference: str | None, *tags: str) -> str | None:
        """Returns url(#…) in the output, or None if the reference leads to no such element."""
        source = self.canvas.find(reference or "")
        if source is None or source.tag not in tags:
            return None
        if source not in self._urls:
            # Known before it is filled, since it may refer to itself.
            self._urls[source] = self.canvas.define(copy := Element(source.tag))
            self._fill(copy, source)
        return self._urls[source]

    def _fill(self, copy: Element, source: Element) -> None:
        style = self.canvas.cascade.in_place(source)
        copy.attrib |= _attributes(source, style)
        if name := _TRANSFORMS.get(source.tag):
            view = Box(0, 0, *self.viewport)
            set_matrix(copy, transforms.of(style, source.get(name, ""), lambda: view), name)
        if link := self._link(source):
            copy.set("href", link)
        if source.tag not in _WITH_SHAPES:
            for child in source:
                if child.tag == "stop" or child.tag.startswith("fe"):
                    copy.append(inner := Element(child.tag))
                    self._fill(inner, child)
            if source.tag in GRADIENTS:
                self._blend(copy, source, style)
            return
        if source.tag == "clipPath" and (outer := self.url_of(style["clip-path"], "clipPath")):
            copy.set("clip-path", outer)
        drawn = (self.draw(child, style, source.tag == "clipPath") for child in source)
        copy.extend([each for each in drawn if each is not None])

    def _blend(self, copy: Element, source: Element, style: Style) -> None:
        """Replaces a gradient's stops if a browser would blend them in another colour space."""
        stops, is_linear = [], style["color-interpolation"] == "linearrgb"
        for stop in source.findall("stop"):
            own, offset = self.canvas.cascade.in_place(stop), 0.0
            with suppress(Invalid):
                offset = fraction(only(tokens_of(stop.get("offset", ""))))
            color = own.resolved("stop-color")
            stops.append((offset, color._replace(alpha=color.alpha * own["stop-opacity"])))
        space = "srgb-linear" if is_linear else gradients.default_space(stops)
        if stops[1:] and space != "srgb":
            copy[:] = gradients.blended_stops(stops, space, premultiplied=False)

    def _link(self, source: Element) -> str | None:
        """Returns the href of the template, or of the picture for <feImage>."""
        href = source.get("href", "").strip()
        if source.tag != "feImage":
            url = self.url_of(href, *(GRADIENTS if source.tag in GRADIENTS else [source.tag]))
        elif not href.startswith("#"):
            return href and self.embed(href)
        elif (target := self.canvas.find(href)) is not None:
            drawn = self.draw(target, self.canvas.cascade.in_place(target), False)
            url = None if drawn is None else self.canvas.define(drawn)
        else:
            url = None
        return url and url[len("url(") : -1]
