"""Hands plain shapes to resvg."""

from xml.etree.ElementTree import Element, tostring

import resvg_py

from studio.errors import Refusal
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.fonts import Fonts
from studio.generations.media.svg.geometry import Box, Size
from studio.generations.media.svg.values import decimal

# The renderer's stack overflows not far beyond this.
_DEEPEST = 200


def source_of(picture: Element, area: Box, pixels: Size, canvas: Canvas) -> str:
    """Returns a whole SVG that shows an area of the picture."""
    root = Element("svg", Box(0, 0, *pixels).attributes(), viewBox=decimal(*area))
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "preserveAspectRatio": "none"}
    root.extend([canvas.defs, picture])
    if canvas.fonts.colored_files:
        # Fonts are loaded only if there is a <text>, and an embedded SVG may need them.
        root.append(Element("text"))
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for element in level for child in element]
    if level:
        raise Refusal("The SVG is nested too deeply.", field="prompt")
    return tostring(root, encoding="unicode")


def png_of(source: str, fonts: Fonts) -> bytes:
    """Warnings go to standard output."""
    try:
        return resvg_py.svg_to_bytes(
            source,
            dpi=96,
            log_information=True,
            skip_system_fonts=True,
            font_files=list(map(str, fonts.colored_files)),
        )
    except ValueError as error:
        raise Refusal(f"The SVG could not be drawn: {error}.") from None
