"""Lays out the HTML in a <foreignObject>: blocks, lists, one table cell, and flex rows and columns.

That covers the labels of diagram tools, and simple cards. Anything else is refused.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree.ElementTree import Element

from studio.generations.media.svg import boxes, flex
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, group
from studio.generations.media.svg.html_lines import Block, Paragraph
from studio.generations.media.svg.shaping import Span
from studio.generations.media.svg.values import unsupported

# Applies a style's opacity, transform, filter and the like to what was drawn in a box.
Effects = Callable[[Element, Style, Box], Element]

_INLINE_BLOCKS = ("inline-block", "inline-flex")
_SHRINKING = (*_INLINE_BLOCKS, "table", "table-cell")
_DISPLAYS = ("inline", "block", "list-item", "flex", "flow-root", *_SHRINKING)
_EFFECTS = ("filter", "clip-path", "mask")
_BULLETS = {"disc": "\u2022", "circle": "\u25e6", "square": "\u25aa"}
_CELL_ALIGNMENTS = {"middle": 0.5, "bottom": 1}
# A label was measured in its maker's fonts. In ours it may be wider, and must not lose a letter.
_LABEL_SLACK = 0.25


@dataclass(eq=False)
class Node:
    """An HTML element with its style, or the <foreignObject> itself."""

    tag: str
    span: Span
    canvas: Canvas
    effects: Effects
    children: list["Node | str"] = field(default_factory=list)
    # Its place among the items of a list.
    number: int = 0
    _laid_out: dict[object, Block] = field(default_factory=dict)

    @property
    def style(self) -> Style:
        return self.span.style

    def size(self, side: str, whole: float | None, inset: float, end: str = "") -> float | None:
        """Returns the width or height that its style gives its content. `end` is min- or max-."""
        length = self.style[end + side]
        if not callable(length) or (whole is None and length(0) != length(1)):
            return None
        return max(
            float(length(whole or 0)) - inset * (self.style["box-sizing"] == "border-box"), 0
        )

    def _limited(self, value: float, side: str, whole: float | None, inset: float) -> float:
        most, least = (self.size(side, whole, inset, end) for end in ("max-", "min-"))
        return max(value if most is None else min(value, most), least or 0)

    @cached_property
    def natural_width(self) -> float:
        """Its width from border to border, if no line is broken that need not be."""
        inset = boxes.insets(self.style, 0).across
        if (width := self.size("width", None, inset)) is None:
            widths = [
                part.natural_width() if isinstance(part, Paragraph) else part.outer_natural_width
                for part in self._parts(None)
            ]
            is_row = self._is_flex and self.style["flex-direction"] == "row"
            gaps = flex.gap(self.style, 0) * (len(widths) - 1)
            width = sum(widths) + gaps if is_row else max(widths, default=0)
        return self._limited(width, "width", None, inset) + inset

    @property
    def outer_natural_width(self) -> float:
        return self.natural_width + boxes.margins(self.style, 0).across

    @property
    def never_wraps(self) -> bool:
        return all(
            child.never_wraps
            if isinstance(child, Node)
            else not child.strip() or self.style["white-space"] in ("nowrap", "pre")
            for child in self.children
        )

    @property
    def _is_flex(self) -> bool:
        return self.style["display"] in ("flex", "inline-flex")

    def _parts(self, width: float | None) -> list["Node | Paragraph"]:
        """Returns its blocks, and the runs of inline content between them."""
        if self._is_flex:
            return [item for item in map(self._as_item, self.children) if item]
        parts: list[Node | Paragraph] = [Paragraph(self.style, self.canvas)]
        self._collect(parts, width)
        return [part for part in parts if isinstance(part, Node) or len(part)]

    def _as_item(self, child: "Node | str") -> "Node | None":
        if isinstance(child, Node):
            return child
        plain = self.canvas.cascade.anonymous(self.style)
        span = self.span._replace(style=plain)
        return Node("div", span, self.canvas, self.effects, [child]) if child.strip() else None

    def _collect(self, parts: list["Node | Paragraph"], width: float | None) -> None:
        for child in self.children:
            paragraph = parts[-1]
            assert isinstance(paragraph, Paragraph)  # noqa: S101
            if isinstance(child, str):
                paragraph.add_text(child, self.span)
            elif child.tag == "br":
                paragraph.end_line(self.span)
            elif child.style["display"] == "inline":
                child._collect_inline(parts, paragraph, width)
            elif child.style["display"] not in _INLINE_BLOCKS:
                parts += [child, Paragraph(paragraph.style, self.canvas)]
            elif width is None:
                paragraph.add_block(Block(group(), child.outer_natural_width, 0), child.span)
            else:
                paragraph.add_block(child.lay_out(width, None), child.span)

    def _collect_inline(
        self, parts: list["Node | Paragraph"], paragraph: Paragraph, width: float | None
    ) -> None:
        margins, insets = (read(self.style, width or 0) for read in (boxes.margins, boxes.insets))
        paragraph.add_space(margins.left, self.span)
        start = len(paragraph)
        paragraph.add_space(insets.left, self.span)
        self._collect(parts, width)
        paragraph.add_space(insets.right, self.span)
        paragraph.add_box(self.span, start)
        paragraph.add_space(margins.right, self.span)

    def flow(self, width: float, height: float | None, sealed: bool) -> Block:
        """Stacks its parts. Unless it is `sealed`, their outermost margins become its own."""
        drawn, y, baseline = group(), 0.0, None
        first_margin = pending = 0.0
        for index, part in enumerate(self._parts(width)):
            block = (
                part.lay_out(width) if isinstance(part, Paragraph) else part.lay_out(width, height)
            )
            if index or sealed:
                y += _collapsed(pending, block.margins.top)
            else:
                first_margin = block.margins.top
            drawn.append(block.at(block.margins.left, y))
            baseline = baseline if block.baseline is None else y + block.baseline
            y, pending = y + block.height, block.margins.bottom
        margins = boxes.Edges(top=first_margin, bottom=0 if sealed else pending)
        return Block(drawn, width, y + pending * sealed, baseline, margins)

    def _content(self, width: float, height: float | None, sealed: bool) -> Block:
        parts = self._parts(width) if self._is_flex or self.style["display"] == "table" else []
        items = [part for part in parts if isinstance(part, Node)]
        if self._is_flex:
            return flex.lay_out(self.style, items, width, height)
        if cells := [item for item in items if item.style["display"] == "table-cell"]:
            if len(parts) > 1:
                raise unsupported("a table in <foreignObject>", "Draw it with <rect> and <text>.")
            return cells[0].lay_out(width, height, width=width, height=height)
        return self.flow(width, height, sealed)

    def _marker(self, inner: Box) -> Iterator[Element]:
        kind = self.style["list-style-type"]
        if self.style["display"] == "list-item" and kind != "none":
            label = Paragraph(self.style, self.canvas)
            label.add_text(
                f"{_BULLETS[kind]}\xa0\xa0" if kind in _BULLETS else f"{self.number}.\xa0",
                self.span,
            )
            width = label.natural_width()
            yield label.lay_out(width).at(inner.x - width, inner.y)

    def _width(self, outer_width: float, margins: boxes.Edges, inset: float) -> float:
        """Returns its content's width, in a container of that width."""
        width = self.size("width", outer_width, inset)
        if width is None:
            width = max(outer_width - margins.across - inset, 0)
            if self.style["display"] in _SHRINKING or self.style["width"] == "fit":
                natural = self.natural_width - inset
                width = natural if self.never_wraps else min(width, natural)
        return self._limited(width, "width", outer_width, inset)

    def lay_out(
        self,
        outer_width: float,
        outer_height: float | None,
        *,
        width: float | None = None,
        height: float | None = None,
    ) -> Block:
        """Lays it out in a container. A flex row or a table may fix its size, border included."""
        # Flex boxes lay their items out twice, which would double at each level of nesting.
        key = (outer_width, outer_height if height is None else None, width, height)
        if key not in self._laid_out:
            self._laid_out[key] = self._lay_out(*key)
        return self._laid_out[key]

    def _lay_out(
        self,
        outer_width: float,
        outer_height: float | None,
        width: float | None,
        height: float | None,
    ) -> Block:
        style = self.style
        margins, insets = boxes.margins(style, outer_width), boxes.insets(style, outer_width)
        is_plain = style["display"] in ("block", "list-item") and style["overflow"] == "visible"
        own_width = (
            self._width(outer_width, margins, insets.across)
            if width is None
            else width - insets.across
        )
        own_height = (
            self.size("height", outer_height, insets.down)
            if height is None
            else height - insets.down
        )
        sealed = not is_plain or bool(insets.down) or width is not None
        content = self._content(own_width, own_height, sealed)
        if own_height is None:
            own_height = content.height
            margins = margins._replace(bottom=_collapsed(margins.bottom, content.margins.bottom))
        own_height = self._limited(own_height, "height", outer_height, insets.down)
        box = Box(0, 0, own_width + insets.across, own_height + insets.down)
        share = _CELL_ALIGNMENTS.get(style["vertical-align"], 0) * (
            style["display"] == "table-cell"
        )
        top = insets.top + max(own_height - content.height, 0) * share
        inside = content.at(insets.left, top)
        if style["overflow"] != "visible":
            inside = self.canvas.clipped(inside, boxes.outline(box, style, boxes.borders(style)))
        whole = group(
            boxes.draw(box, style, self.canvas), *self._marker(insets.inside(box)), inside
        )
        if not style["margin-left"]:
            free = max(outer_width - box.width - margins.right, 0) * (width is None)
            margins = margins._replace(left=free if style["margin-right"] else free / 2)
        return Block(
            self.effects(whole, style, box),
            box.width,
            box.height,
            None if content.baseline is None else top + content.baseline,
            margins._replace(top=_collapsed(margins.top, content.margins.top)),
        )

    def read(self, element: Element) -> "Node":
        """Takes the element's text and children as its own."""
        self.children += filter(None, [element.text])
        items = int(start) - 1 if (start := element.get("start", "")).isdecimal() else 0
        for child in element:
            style = self.canvas.cascade.style(child, self.style, html=True)
            if style["display"] not in (*_DISPLAYS, "none"):
                feature = f"display: {style['display'][:40]} in <foreignObject>"
                raise unsupported(feature, "Write block or flex, or draw it with SVG elements.")
            if style["display"] == "inline" and not self._is_flex and any(map(style.get, _EFFECTS)):
                raise unsupported("a filter, clip or mask on inline HTML", "Make it inline-block.")
            items += child.tag == "li"
            if style["display"] != "none":
                span = self.span.inner(style, _rise(style, self.style))
                if style["display"] != "inline" or self._is_flex:
                    span = span._replace(opacity=1)
                node = Node(child.tag, span, self.canvas, self.effects, number=items)
                self.children.append(node.read(child))
            self.children += filter(None, [child.tail])
        return self


def _collapsed(first: float, second: float) -> float:
    return max(first, second, 0) + min(first, second, 0)


def _rise(style: Style, outer: Style) -> float:
    if not isinstance(given := style["vertical-align"], str):
        return float(given)
    return float(
        {"super": outer["font-size"] / 3 + 1, "sub": -outer["font-size"] / 5 - 1}.get(given, 0)
    )


def draw(element: Element, style: Style, box: Box, canvas: Canvas, effects: Effects) -> Element:
    """Draws a <foreignObject> that lies in `box`."""
    root = Node(element.tag, Span(style), canvas, effects).read(element)
    inner = boxes.insets(style, box.width).inside(box)
    content = root.flow(inner.width, inner.height, sealed=True).at(inner.x, inner.y)
    if style["overflow"] != "visible":
        is_label = any(
            isinstance(c, Node) and c.style["white-space"] == "nowrap" for c in root.children
        )
        visible = box._replace(width=box.width * (1 + _LABEL_SLACK * is_label))
        content = canvas.clipped(content, visible.outline())
    return group(boxes.draw(box, style, canvas), content)
