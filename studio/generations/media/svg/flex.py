"""Lays out the items of one flex row or column."""

from collections.abc import Sequence
from typing import Protocol

from studio.generations.media.svg import boxes
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import group
from studio.generations.media.svg.html_lines import Block
from studio.generations.media.svg.shorthands import SIDES
from studio.generations.media.svg.values import unsupported

_SHARES = {"center": 0.5, "flex-end": 1, "end": 1}
_STRETCHING = ("normal", "stretch")


class Item(Protocol):
    @property
    def style(self) -> Style: ...

    @property
    def natural_width(self) -> float: ...

    @property
    def never_wraps(self) -> bool: ...

    def size(self, side: str, whole: float | None, inset: float) -> float | None: ...

    def lay_out(
        self,
        outer_width: float,
        outer_height: float | None,
        *,
        width: float | None = None,
        height: float | None = None,
    ) -> Block: ...


def gap(style: Style, whole: float) -> float:
    length = style["column-gap" if style["flex-direction"] == "row" else "row-gap"]
    return float(length(whole)) if length else 0


def _flexed(items: Sequence[Item], sizes: list[float], room: float, shrink: bool) -> list[float]:
    """Shares out the room that is left over, or that is lacking."""
    bases = [
        basis(room) if (basis := item.style["flex-basis"]) else size
        for item, size in zip(items, sizes, strict=True)
    ]
    free = room - sum(bases)
    weights = [
        item.style["flex-grow"] if free > 0 else item.style["flex-shrink"] * base * shrink
        for item, base in zip(items, bases, strict=True)
    ]
    total = sum(weights) or 1
    return [base + free * weight / total for base, weight in zip(bases, weights, strict=True)]


def _starts(style: Style, sizes: list[float], room: float) -> list[float]:
    """Returns where each item begins along the main axis."""
    between, count = gap(style, room), len(sizes)
    free = room - sum(sizes) - between * (count - 1)
    # How many gaps' worth of the free room lies before the first item.
    edge = {"space-between": 0, "space-around": 0.5, "space-evenly": 1}.get(
        style["justify-content"]
    )
    if edge is None or free < 0:
        first = free * _SHARES.get(style["justify-content"], 0)
    else:
        extra = free / (count - 1 + 2 * edge or 1)
        first, between = extra * edge, between + extra
    return [first + sum(sizes[:index]) + between * index for index in range(count)]


def _given_width(item: Item, outer_width: float) -> float | None:
    inset = boxes.insets(item.style, outer_width).across
    width = item.size("width", outer_width, inset)
    return None if width is None else width + inset


def _row(style: Style, items: Sequence[Item], width: float, height: float | None) -> Block:
    room = width - gap(style, width) * (len(items) - 1)
    room -= sum(boxes.margins(item.style, width).across for item in items)
    sizes = _flexed(items, [_given_width(i, width) or i.natural_width for i in items], room, True)
    # Text that may not wrap cannot shrink, which is how draw.io centres a label on a point.
    sizes = [
        max(size, item.natural_width) if item.never_wraps else size
        for item, size in zip(items, sizes, strict=True)
    ]
    blocks = [i.lay_out(width, height, width=size) for i, size in zip(items, sizes, strict=True)]
    across = max(b.height + b.margins.down for b in blocks) if height is None else height
    starts = _starts(style, [block.width + block.margins.across for block in blocks], width)
    drawn, share = group(), _SHARES.get(style["align-items"], 0)
    for item, block, x in zip(items, blocks, starts, strict=True):
        full = across - block.margins.down
        if (
            style["align-items"] in _STRETCHING
            and not item.style["height"]
            and full != block.height
        ):
            block = item.lay_out(width, height, width=block.width, height=full)
        drawn.append(
            block.at(x + block.margins.left, block.margins.top + (full - block.height) * share)
        )
    return Block(drawn, width, across, blocks[0].baseline)


def _column(style: Style, items: Sequence[Item], width: float, height: float | None) -> Block:
    def width_of(item: Item) -> float:
        full = width - boxes.margins(item.style, width).across
        own = full if style["align-items"] in _STRETCHING else min(full, item.natural_width)
        return _given_width(item, width) or own

    blocks = [item.lay_out(width, height, width=width_of(item)) for item in items]
    fixed = gap(style, height or 0) * (len(items) - 1) + sum(b.margins.down for b in blocks)
    sizes = [block.height for block in blocks]
    if height is not None:
        sizes = _flexed(items, sizes, height - fixed, False)
    down = fixed + sum(sizes) if height is None else height
    starts = _starts(
        style, [size + b.margins.down for size, b in zip(sizes, blocks, strict=True)], down
    )
    drawn, share = group(), _SHARES.get(style["align-items"], 0)
    for item, block, size, y in zip(items, blocks, sizes, starts, strict=True):
        if size != block.height:
            block = item.lay_out(width, height, width=block.width, height=size)
        x = block.margins.left + (width - block.width - block.margins.across) * share
        drawn.append(block.at(x, y + block.margins.top))
    return Block(drawn, width, down, blocks[0].baseline)


def lay_out(style: Style, items: Sequence[Item], width: float, height: float | None) -> Block:
    if not items:
        return Block(group(), width, 0)
    if any(not item.style[f"margin-{side}"] for item in items for side in SIDES):
        raise unsupported(
            "an automatic margin in a flex box", "Write justify-content or align-items."
        )
    return (_row if style["flex-direction"] == "row" else _column)(style, items, width, height)
