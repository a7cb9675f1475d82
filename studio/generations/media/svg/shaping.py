"""Turns styled characters into clusters of glyphs, each with its font and its width."""

import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import regex
import uharfbuzz as hb

from studio.generations.media.svg import bidi
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.fonts import FaceInstance, Fonts
from studio.generations.media.svg.values import unsupported

_CHARACTER = regex.compile(r"\X")
_DIRECTION_CONTROLS = re.compile("[\u202d\u202e]")
# How many neighbours HarfBuzz looks at, to join Arabic letters across a change of style.
_CONTEXT = 5
_FAKE_SMALL_CAPS = 0.7
_FEATURES = {
    "small-caps": {"smcp": 1},
    "all-small-caps": {"smcp": 1, "c2sc": 1},
    "tabular-nums": {"tnum": 1},
    "proportional-nums": {"pnum": 1},
    "lining-nums": {"lnum": 1},
    "oldstyle-nums": {"onum": 1},
    "slashed-zero": {"zero": 1},
    "diagonal-fractions": {"frac": 1},
    "discretionary-ligatures": {"dlig": 1},
    "no-common-ligatures": {"liga": 0, "clig": 0},
    "no-contextual": {"calt": 0},
    "none": {"liga": 0, "clig": 0, "calt": 0},
    "normal": {},
    "common-ligatures": {},
    "contextual": {},
}


class Span(NamedTuple):
    """How the characters directly inside one element look."""

    style: Style
    # How far above the line's baseline they stand.
    rise: float = 0
    opacity: float = 1

    def inner(self, style: Style, rise: float) -> "Span":
        return Span(style, self.rise + rise, self.opacity * style["opacity"])


@dataclass
class Cluster:
    """The smallest piece of text that is placed by itself: a letter, a ligature or an emoji."""

    index: int
    span: Span
    font: FaceInstance
    size: float
    level: int
    text: str = ""
    advance: float = 0
    # Each glyph, with its offset in the font's units.
    glyphs: list[tuple[int, float, float]] = field(default_factory=list)
    x: float = 0
    y: float = 0
    degrees: float = 0
    stretch: float = 1


class _Run(NamedTuple):
    """What is the same for all characters that are shaped together."""

    span_id: int
    font: FaceInstance
    level: int
    script: str
    shrunk: bool
    breaks_before: int


def cased(text: str, style: Style) -> str:
    """Applies text-transform."""
    kind = style["text-transform"]
    if kind == "capitalize":
        return re.sub(r"(?<![\w'\u2019])\w", lambda match: match[0].upper(), text)
    return text.upper() if kind == "uppercase" else text.lower() if kind == "lowercase" else text


def _features(style: Style) -> dict[str, int]:
    features = {"kern": int(style["font-kerning"] != "none")}
    variants = (style[f"font-variant{kind}"] for kind in ("", "-numeric", "-ligatures"))
    for word in " ".join(variants).split():
        if word not in _FEATURES:
            raise unsupported(f"the font variant {word[:40]}", "Write font-feature-settings.")
        features |= _FEATURES[word]
    if style["letter-spacing"]:
        features |= _FEATURES["no-common-ligatures"]
    return features | {tag: int(value) for tag, value in style["font-feature-settings"]}


def _shape_run(text: str, start: int, end: int, span: Span, run: _Run) -> list[Cluster]:
    style, before = span.style, min(start, _CONTEXT)
    letters = text[start - before : end + _CONTEXT]
    buffer = hb.Buffer()
    codes = [ord(letter.upper()[0] if run.shrunk else letter) for letter in letters]
    buffer.add_codepoints(codes, before, end - start)
    buffer.direction = "rtl" if run.level % 2 else "ltr"
    buffer.guess_segment_properties()
    hb.shape(run.font.shaper, buffer, _features(style))
    size = style["font-size"] * (_FAKE_SMALL_CAPS if run.shrunk else 1)
    clusters = []
    shaped = zip(buffer.glyph_infos, buffer.glyph_positions, strict=True)
    for offset, glyphs in groupby(shaped, key=lambda pair: pair[0].cluster):
        cluster, pen = Cluster(start - before + offset, span, run.font, size, run.level), 0
        for info, position in glyphs:
            cluster.glyphs.append((info.codepoint, pen + position.x_offset, position.y_offset))
            pen += position.x_advance
        cluster.advance = pen * run.font.unit * size + (style["letter-spacing"] if pen else 0)
        clusters.append(cluster)
    clusters.sort(key=lambda cluster: cluster.index)
    for cluster, stop in zip(clusters, [*(c.index for c in clusters[1:]), end], strict=True):
        cluster.text = text[cluster.index : stop]
        cluster.advance += style["word-spacing"] * (cluster.text in " \xa0")
    return clusters


def shape(
    text: str, spans: list[Span], fonts: Fonts, rtl: bool, breaks: Container[int] = ()
) -> list[Cluster]:
    """Returns clusters in the order of the text. No ligature spans an index in `breaks`."""
    if _DIRECTION_CONTROLS.search(text):
        raise unsupported("a character that overrides the text's direction", "Leave it out.")
    levels = bidi.levels(text, rtl)
    characters, script, breaks_before = [], "", 0
    for match in _CHARACTER.finditer(text):
        index, character = match.start(), match[0]
        style = spans[index].style
        font = fonts.choose(style, character)
        if character[0].isalpha():
            script = unicodedata.name(character[0], "").partition(" ")[0]
        breaks_before += index in breaks
        small = "small-caps" in style["font-variant"] and not font.has_small_caps
        shrunk = small and character.islower()
        run = _Run(id(spans[index]), font, levels[index], script, shrunk, breaks_before)
        characters.append((run, match.span()))
    clusters = []
    for run, members in groupby(characters, key=lambda pair: pair[0]):
        places = [place for _, place in members]
        clusters += _shape_run(text, places[0][0], places[-1][1], spans[places[0][0]], run)
    return clusters


def from_left_to_right(clusters: list[Cluster]) -> list[Cluster]:
    return bidi.from_left_to_right(clusters, lambda cluster: cluster.level)
