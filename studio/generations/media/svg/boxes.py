"""Draws CSS boxes, for the root element and for HTML: backgrounds, borders and shadows."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from studio.generations.media.svg import filters, gradients
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, group, polyline
from studio.generations.media.svg.shorthands import SIDES
from studio.generations.media.svg.values import Invalid, decimal, spelled, unsupported

# A dash and the gap after it, in border widths.
_DASHES = {"dashed": (3, 2), "dotted": (1, 1)}


class Edges(NamedTuple):
    top: float = 0
    right: float = 0
    bottom: float = 0
    left: float = 0

    @property
    def across(self) -> float:
        return self.left + self.right

    @property
    def down(self) -> float:
        return self.top + self.bottom

    def inside(self, box: Box) -> Box:
        width, height = max(box.width - self.across, 0), max(box.height - self.down, 0)
        return Box(box.x + self.left, box.y + self.top, width, height)


def borders(style: Style) -> Edges:
    shown = (style[f"border-{side}-style"] not in ("none", "hidden") for side in SIDES)
    return Edges(
        *(style[f"border-{side}-width"] * is_ for side, is_ in zip(SIDES, shown, strict=True))
    )


def margins(style: Style, outer_width: float) -> Edges:
    """An automatic margin counts as none."""
    lengths = (style[f"margin-{side}"] for side in SIDES)
    return Edges(*(length(outer_width) if length else 0 for length in lengths))


def insets(style: Style, outer_width: float) -> Edges:
    """Returns border and padding together."""
    paddings = (style[f"padding-{side}"](outer_width) for side in SIDES)
    return Edges(*map(sum, zip(borders(style), paddings, strict=True)))


def outline(box: Box, style: Style, inset: Edges = Edges()) -> str:  # noqa: B008
    """Returns the path around a box with its rounded corners, or one that runs inside it."""
    radii = [(radius(box.width), radius(box.height)) for radius in style["border-radius"]]
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = radii = radii or [(0, 0)] * 4
    needs = (
        (ax + bx, box.width),
        (cx + dx, box.width),
        (ay + dy, box.height),
        (by + cy, box.height),
    )
    scale = min([1, *(room / need for need, room in needs if need)])
    across, down = (
        (inset.left, inset.right, inset.right, inset.left),
        (inset.top,) * 2 + (inset.bottom,) * 2,
    )
    return inset.inside(box).outline(
        (max(x * scale - across[corner], 0), max(y * scale - down[corner], 0))
        for corner, (x, y) in enumerate(radii)
    )


def _backgrounds(box: Box, style: Style, canvas: Canvas) -> list[Element]:
    color = style.resolved("background-color")
    fills = [str(color)] if color.alpha else []
    for image in reversed(style["background-image"]):
        try:
            fills += [] if image == "," else [canvas.define(gradients.convert(image, box, style))]
        except Invalid:
            raise unsupported(
                f"the background {spelled(style['background-image'])}",
                "Draw a <rect> with a gradient, a <pattern> or an <image>.",
            ) from None
    return [Element("path", d=outline(box, style), fill=fill) for fill in fills]


def _borders(box: Box, style: Style, canvas: Canvas) -> list[Element]:
    widths = borders(style)
    ring = outline(box, style) + outline(box, style, widths)
    middle = outline(box, style, Edges(*(width / 2 for width in widths)))
    looks = [
        (style.resolved(f"border-{side}-color"), style[f"border-{side}-style"]) for side in SIDES
    ]
    # Sides meet on the line from each outer corner through the inner one, which a radius needs.
    reach = min(box.width / (widths.across or 1e-9), box.height / (widths.down or 1e-9))
    outer, inner = box.corners, Edges(*(width * reach for width in widths)).inside(box).corners
    drawn = []
    for side, (width, (color, kind)) in enumerate(zip(widths, looks, strict=True)):
        if not width:
            continue
        part = Element("path", {"fill-rule": "evenodd"}, d=ring, fill=str(color))
        if kind in _DASHES:
            dashes = decimal(*(width * share for share in _DASHES[kind]))
            stroke = {"stroke-width": decimal(width), "stroke-dasharray": dashes}
            part = Element("path", stroke, d=middle, fill="none", stroke=str(color))
        if len(set(looks)) == 1:
            return [part]
        wedge = (outer[side], outer[side - 3], inner[side - 3], inner[side])
        drawn.append(canvas.clipped(part, polyline(wedge)))
    return drawn


def _shadows(box: Box, style: Style, canvas: Canvas) -> list[Element]:
    drawn = []
    for shadow in reversed(style["box-shadow"]):
        spread = outline(box, style, Edges(*[-shadow.spread] * 4))
        shape = Element("path", d=spread, fill=str(shadow.color))
        moved = filters.shadow_of(shape, box.grown(abs(shadow.spread)), shadow, canvas)
        around = box.grown(2 * sum(map(abs, shadow[1:])))
        drawn.append(canvas.clipped(moved, around.outline() + outline(box, style)))
    return drawn


def draw(box: Box, style: Style, canvas: Canvas) -> Element:
    """`box` is the outer edge of the border."""
    if style["visibility"] != "visible" or min(box.width, box.height) <= 0:
        return group()
    return group(
        *(each for part in (_shadows, _backgrounds, _borders) for each in part(box, style, canvas))
    )
