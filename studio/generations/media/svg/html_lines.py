"""Breaks inline HTML into lines, and places and draws its text."""

import math
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

import regex
from fontTools.misc.transform import Identity

from studio.generations.media.svg import boxes, glyphs, shaping
from studio.generations.media.svg.boxes import Edges
from studio.generations.media.svg.canvas import Canvas
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.geometry import Box, group
from studio.generations.media.svg.shaping import Cluster, Span

_COLLAPSING = ("normal", "nowrap", "pre-line")
# Stands in the text for a block, for padding or for a line break, and draws nothing.
_PLACEHOLDER = "\u2060"
_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Emoji_Presentation}]"
_BREAKS_BETWEEN = regex.compile(rf"[ \u200b][^ ]|[-\u2013\u2014?]\p{{L}}|{_WIDE}\w|\w{_WIDE}")
_ALIGNMENTS = {"center": 0.5, "right": 1, "end": 1}
# Text was measured in another program, so a line that is this much too long still fits.
_TOLERANCE = 0.1


class Block(NamedTuple):
    """Laid-out content, drawn with its top left corner at the origin."""

    drawn: Element
    width: float
    height: float
    # From the top, of the last line of text.
    baseline: float | None = None
    margins: Edges = Edges()

    def at(self, x: float, y: float) -> Element:
        return group(self.drawn, transform=Identity.translate(x, y))


@dataclass
class Paragraph:
    """A run of inline content, between two blocks."""

    style: Style
    canvas: Canvas
    _letters: list[str] = field(default_factory=list)
    _spans: list[Span] = field(default_factory=list)
    _widths: dict[int, float] = field(default_factory=dict)
    _blocks: dict[int, Block] = field(default_factory=dict)
    _line_ends: set[int] = field(default_factory=set)
    # The inline elements, which may have a background, and their characters.
    _boxes: list[tuple[Span, range]] = field(default_factory=list)
    _after_space: bool = True

    def __len__(self) -> int:
        return len(self._letters)

    def _add(self, text: str, span: Span) -> None:
        self._letters += text
        self._spans += [span] * len(text)

    def add_text(self, text: str, span: Span) -> None:
        white_space = span.style["white-space"]
        lines = [text] if white_space in ("normal", "nowrap") else text.split("\n")
        for number, line in enumerate(lines):
            if number:
                self.end_line(span)
            if white_space in _COLLAPSING:
                line = re.sub(r"[ \t\r\n]+", " ", line).lstrip(" " * self._after_space)
            self._add(shaping.cased(line.expandtabs(), span.style), span)
            self._after_space = line.endswith(" ") if line else self._after_space

    def end_line(self, span: Span) -> None:
        self._line_ends.add(len(self))
        self._add(_PLACEHOLDER, span)
        self._after_space = True

    def add_space(self, width: float, span: Span) -> None:
        if width:
            self._widths[len(self)] = width
            self._add(_PLACEHOLDER, span)

    def add_block(self, block: Block, span: Span) -> None:
        self._blocks[len(self)] = block
        self.add_space(block.width + block.margins.across or 1e-9, span)
        self._after_space = False

    def add_box(self, span: Span, start: int) -> None:
        """Notes that the characters from `start` on are inside an inline element."""
        self._boxes.insert(0, (span, range(start, len(self))))

    def _may_break(self, before: Cluster, after: Cluster) -> bool:
        style = before.span.style
        if style["white-space"] in ("nowrap", "pre") or after.text == " ":
            return False
        beside_block = before.index in self._blocks or after.index in self._blocks
        anywhere = beside_block or style["word-break"] == "break-all"
        return anywhere or bool(_BREAKS_BETWEEN.match(before.text[-1] + after.text[0]))

    def _lines(self, width: float) -> list[list[Cluster]]:
        rtl, placeholders = self.style["direction"] == "rtl", {*self._widths, *self._line_ends}
        breaks = placeholders | {index + 1 for index in placeholders}
        clusters = shaping.shape(
            "".join(self._letters), self._spans, self.canvas.fonts, rtl, breaks
        )
        lines: list[list[Cluster]] = [[]]
        used, word_start = 0.0, 0
        for cluster in clusters:
            cluster.advance = self._widths.get(cluster.index, cluster.advance)
            line, style = lines[-1], cluster.span.style
            if line and self._may_break(line[-1], cluster):
                word_start = len(line)
            splits_words = style["overflow-wrap"] != "normal" or style["word-break"] == "break-word"
            cut = word_start or len(line) * (splits_words and style["white-space"] != "nowrap")
            if cut and cluster.text != " " and used + cluster.advance > width + _TOLERANCE:
                lines[-1:] = line[:cut], line[cut:]
                used, word_start = sum(each.advance for each in lines[-1]), 0
            lines[-1].append(cluster)
            used += cluster.advance
            if cluster.index in self._line_ends:
                lines.append([])
                used, word_start = 0, 0
        return [_trimmed(line) for line in lines if line]

    def natural_width(self) -> float:
        return max(
            (sum(each.advance for each in line) for line in self._lines(math.inf)), default=0
        )

    def _font_extent(self, style: Style) -> tuple[float, float, float]:
        """Returns ascent, descent and line gap, in whole pixels as a browser has them."""
        font, size = self.canvas.fonts.choose(style), style["font-size"]
        return round(font.ascent * size), round(font.descent * size), round(font.line_gap * size)

    def _room(self, span: Span) -> tuple[float, float]:
        """Returns what text needs above and below the line's baseline."""
        ascent, descent, gap = self._font_extent(span.style)
        given = span.style["line-height"]
        height = given(span.style["font-size"]) if given else ascent + descent + gap
        above = ascent + (height - ascent - descent) // 2
        return above + span.rise, height - above - span.rise

    def _block_room(self, cluster: Cluster) -> tuple[float, float]:
        block, style = self._blocks[cluster.index], cluster.span.style
        height = block.height + block.margins.down
        above = height if block.baseline is None else block.margins.top + block.baseline
        if style["vertical-align"] == "middle":
            above = (
                height + self.canvas.fonts.choose(self.style).x_height * self.style["font-size"]
            ) / 2
        elif style["vertical-align"] == "top":
            above = self._room(Span(self.style))[0]
        return above + cluster.span.rise, height - above - cluster.span.rise

    def _place(self, line: list[Cluster], width: float, baseline: float, justify: bool) -> None:
        free, align = max(width - sum(each.advance for each in line), 0), self.style["text-align"]
        share = _ALIGNMENTS.get(align, 0)
        if self.style["direction"] == "rtl" and align not in ("left", "right"):
            share = 1 - share
        spaces = [each for each in line if each.text == " " and justify and align == "justify"]
        for space in spaces:
            space.advance += free / len(spaces)
        x = 0 if spaces else free * share
        for cluster in shaping.from_left_to_right(line):
            cluster.x, cluster.y = x, baseline - cluster.span.rise
            x += cluster.advance

    def _inline_boxes(self, rows: dict[int, tuple[float, Cluster]], width: float) -> list[Element]:
        drawn = []
        for span, indexes in self._boxes:
            ascent, descent, _ = self._font_extent(span.style)
            edges = boxes.insets(span.style, width)
            inside = (rows[index] for index in indexes if index in rows)
            for baseline, row in groupby(inside, key=lambda pair: pair[0]):
                clusters = [cluster for _, cluster in row]
                left, top = (
                    min(each.x for each in clusters),
                    baseline - span.rise - ascent - edges.top,
                )
                box = Box(
                    left, top, sum(each.advance for each in clusters), ascent + descent + edges.down
                )
                drawn.append(boxes.draw(box, span.style, self.canvas))
        return drawn

    def lay_out(self, width: float) -> Block:
        lines, top, baseline = self._lines(width), 0.0, None
        rows: dict[int, tuple[float, Cluster]] = {}
        blocks = []
        for line in lines:
            held = {
                each.index: self._block_room(each) for each in line if each.index in self._blocks
            }
            spans = {id(each.span): each.span for each in line if each.index not in held}
            rooms = [*held.values(), *map(self._room, (Span(self.style), *spans.values()))]
            baseline = top + max(above for above, _ in rooms)
            wrapped = line is not lines[-1] and line[-1].index not in self._line_ends
            self._place(line, width, baseline, wrapped)
            rows |= {cluster.index: (baseline, cluster) for cluster in line}
            for index, (above, _) in held.items():
                block = self._blocks[index]
                x, y = rows[index][1].x, baseline - above
                blocks.append(block.at(x + block.margins.left, y + block.margins.top))
            top = baseline + max(below for _, below in rooms)
        letters = [cluster for _, cluster in rows.values() if cluster.text != _PLACEHOLDER]
        text = glyphs.draw(letters, self.canvas, _paint)
        return Block(group(*self._inline_boxes(rows, width), *blocks, text), width, top, baseline)


def _trimmed(line: list[Cluster]) -> list[Cluster]:
    """Drops the space at which a line ends."""
    end = len(line) - (line[-1].text == _PLACEHOLDER and not line[-1].advance)
    last = line[end - 1]
    if (
        end
        and len(line) > 1
        and last.text == " "
        and last.span.style["white-space"] not in ("pre", "break-spaces")
    ):
        del line[end - 1]
    return line


def _paint(style: Style, for_lines: bool) -> dict[str, str]:
    return {"fill": str(style.resolved("text-decoration-color" if for_lines else "color"))}
